"""Convert outlines to longitude and latitude."""

from dataclasses import replace

import numpy as np

from somseg.core.errors import SomsegError
from somseg.core.image import Georeference
from somseg.regions.geodesy import is_on_earth, lon_lat
from somseg.regions.outlines import Outlines

_CELLS = 16  # The projection is sampled on a grid of so many cells each way.
_LONGEST_EDGE = 256  # Pixels.
_GREATEST_BEND = 0.01  # Pixels by which an edge, drawn straight in degrees, may miss its true course.


class LonLatProjection:
    """Converts one image's pixel coordinates to degrees."""

    def __init__(self, place: Georeference, shape: tuple[int, int], name: str) -> None:
        """Sample the projection on a grid, to choose the vertices' spacing and the decimals needed."""
        if not is_on_earth(place):
            raise SomsegError(f"{name} is not on Earth, and GeoJSON's coordinates always are. Use the label GeoTIFF.")
        cell = np.array(shape[::-1]) / _CELLS  # A grid cell's width and height in pixels.
        steps = np.arange(_CELLS + 1)
        grid = _project(place, name, (np.stack(np.meshgrid(steps, steps), axis=2) * cell).reshape(-1, 2))
        grid = grid.reshape(_CELLS + 1, _CELLS + 1, 2)
        longitudes = grid[:, :, 0]  # Unwrapped below, so that they do not jump at the antimeridian.
        longitudes[:, 0] = np.unwrap(longitudes[:, 0], period=360)
        longitudes[:] = np.unwrap(longitudes, period=360, axis=1)
        longitudes -= 360 * np.round(longitudes.mean() / 360)
        if np.abs(np.diff(longitudes, axis=0)).max() > 180:
            raise SomsegError(f"{name} surrounds a pole, where GeoJSON has no valid polygons. Use the label GeoTIFF.")

        across, down = np.diff(grid, axis=1)[:-1] / cell[0], np.diff(grid, axis=0)[:, :-1] / cell[1]
        areas = across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0]
        lengths = np.linalg.norm([across, down], axis=3)
        pixel = max(float((np.abs(areas) / np.maximum(lengths.max(axis=0), 1e-30)).min()), 1e-11)  # The narrowest.
        curvature = max(np.abs(np.diff(across, axis=1)).max() / cell[0], np.abs(np.diff(down, axis=0)).max() / cell[1])
        spacing = np.sqrt(8 * _GREATEST_BEND * pixel / max(curvature, 1e-30))  # A chord misses by c * length² / 8.
        self._place, self._name, self._cell, self._longitudes = place, name, cell, longitudes
        self._mirrored = bool(areas.sum() < 0)  # Whether the projection turns rings the other way round.
        self.spacing = int(np.clip(spacing, 1, _LONGEST_EDGE))  # Pixels between the vertices of a straight edge.
        self.decimals = int(np.clip(np.ceil(-np.log10(pixel)) + 4, 7, 13))

    def project(self, batch: Outlines) -> Outlines:
        """Convert outlines to units of the last decimal, with shells anticlockwise (RFC 7946, 3.1.6)."""
        points = batch.points
        if self._mirrored:
            first = batch.first_point
            points = points[np.repeat(first[:-1] + first[1:] - 1, np.diff(first)) - np.arange(len(points))]
        degrees = _project(self._place, self._name, points)
        column, row = np.rint(points / self._cell).astype(np.intp).T
        degrees[:, 0] += 360 * np.round((self._longitudes[row, column] - degrees[:, 0]) / 360)
        return replace(batch, points=np.rint(degrees * 10.0**self.decimals).astype(np.int64))


def _project(place: Georeference, name: str, points: np.ndarray) -> np.ndarray:
    degrees = np.column_stack(lon_lat(place, *points.T))
    if not np.isfinite(degrees).all():
        raise SomsegError(f"Part of {name} has no longitude and latitude, which GeoJSON needs. Use the label GeoTIFF.")
    return degrees
