"""Convert a vector file's coordinates to its image's pixels. Those on a map are never taken for pixels."""

from dataclasses import replace

import numpy as np

from somseg.core.image import Georeference
from somseg.io.annotations.areas import Grid
from somseg.io.annotations.shapes import Shape
from somseg.io.readers.limits import UnreadableError

_DEGREES = "OGC:CRS84"  # What GeoJSON that names no CRS is in, if it is on a map.


def to_pixels(shapes: list[Shape], grid: Grid, crs: str | None, maybe_pixels: bool) -> list[Shape]:
    """Return the shapes in the grid's pixel coordinates.

    `crs` is the one that the file names. `maybe_pixels` is whether files of its form are usually in pixels.
    """
    if not shapes:
        return shapes
    rings = [ring for shape in shapes for ring in shape.rings]
    points, ends = np.vstack(rings), np.cumsum([len(ring) for ring in rings])[:-1]
    if not np.isfinite(points).all():
        raise UnreadableError("some of its coordinates are not numbers")
    moved = iter(np.split(_convert(points, shapes, grid, crs, maybe_pixels), ends))
    return [replace(shape, rings=[next(moved) for _ in shape.rings]) for shape in shapes]


def _convert(points: np.ndarray, shapes: list[Shape], grid: Grid, crs: str | None, maybe_pixels: bool) -> np.ndarray:
    """Decide whether (N, 2) points are in pixels, degrees or the image's CRS, and return them in pixels."""
    place = grid.place
    if crs:
        if place is None or not place.crs:
            raise UnreadableError(f"its coordinates are on a map ({crs}), but {grid.name} has no coordinate system")
        return _project(points, crs, place)
    could_be_degrees = bool((np.abs(points) <= (360, 90)).all())
    # As pixels, shapes in degrees would be specks, or all at one spot.
    sizes = [np.ptp(shape.rings[0], axis=0).max() for shape in shapes if len(shape.rings[0]) > 1]
    specks = could_be_degrees and 0 < (np.median(sizes) if sizes else np.ptp(points, axis=0).max() / 2) < 1
    if could_be_degrees and (points % 0.5).any():
        specks |= not maybe_pixels or (len(shapes) > 1 and np.ptp(points, axis=0).max() < min(grid.shape) / 20)
    as_pixels = not specks and _overlaps(points, grid)
    if place is not None:
        for candidate in [_DEGREES] * (could_be_degrees and bool(place.crs)) + [None]:
            if _overlaps(pixels := _project(points, candidate, place), grid) and not np.allclose(pixels, points):
                if as_pixels and maybe_pixels:
                    if (points % 0.5 == 0).all():  # Nobody draws on a map in whole units.
                        return points
                    raise UnreadableError('its coordinates could be pixels or on the map. Name its "crs", or use a PNG')
                return pixels
        if not (as_pixels and (maybe_pixels or not could_be_degrees)):
            raise UnreadableError(f"its coordinates do not lie on {grid.name}, on the map or as pixels")
    if specks:
        raise UnreadableError(f"its coordinates look like longitude and latitude, but {grid.name} is not georeferenced")
    return points


def _overlaps(points: np.ndarray, grid: Grid) -> bool:
    """Tell whether most of (N, 2) points are on the image, or the shapes surround it."""
    size = np.array(grid.shape[::-1])
    near = (np.abs(points - size / 2) <= size * 0.6).all(axis=1)
    return bool(near.mean() >= 0.5 or ((points.min(axis=0) <= size / 2) & (points.max(axis=0) >= size / 2)).all())


def _project(points: np.ndarray, crs: str | None, place: Georeference) -> np.ndarray:
    """Convert (N, 2) points in a CRS, or in the image's own if it is None, to pixels; NaN where that fails."""
    if crs:
        import rasterio
        from rasterio.warp import transform

        with rasterio.Env():  # Keeps GDAL's messages off stderr.
            try:
                points = np.column_stack(transform(crs, place.crs, *points.T))
            except Exception as error:  # GDAL's errors have no public base class.
                if crs != _DEGREES:
                    raise UnreadableError(f"its coordinates in {crs} cannot be brought into its image's CRS") from error
                points = points * np.nan
    matrix = np.reshape(place.transform, (2, 3))
    return np.nan_to_num(points - matrix[:, 2], nan=np.nan, posinf=np.nan) @ np.linalg.inv(matrix[:, :2]).T
