"""True areas and positions of georeferenced pixels. These need pyproj, from the `geo` extra.

pyproj places pixel corners in space, and a pixel's area is a cross product there. `pyproj.Geod` would be shorter, but
its rounding error is some 6% of a 1 cm pixel, as drones take them (see benchmarks/by_hand.py).
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from somseg.core.errors import require
from somseg.core.image import Georeference

_BLOCK = 1024  # Pixels a side that are summed at once.
_NODES = 17  # A side, where pixel areas are exact.
_TOLERANCE = 1e-4  # Of interpolation between every other node; between all of them it errs a quarter as much.
_FLAT = 25e3  # Metres over which the ground is taken as flat.


def has_degrees(place: Georeference) -> bool:
    """Tell whether a place is on any globe. It is not without a CRS, or with a local one such as a building site's."""
    return bool(place.crs) and _crs(place.crs).ellipsoid is not None


def is_on_earth(place: Georeference) -> bool:
    """Tell whether a place can be converted to WGS 84."""
    return has_degrees(place) and _to_degrees(place.crs) is not None


def lon_lat(place: Georeference, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Convert positions in pixels from the top left corner to WGS 84 degrees; they are not finite off the Earth."""
    a, b, c, d, e, f = place.transform
    x, y = np.asarray(x, float), np.asarray(y, float)
    return _to_degrees(place.crs).transform(a * x + b * y + c, d * x + e * y + f)


def ground_areas(place: Georeference, labels: np.ndarray, count: int) -> np.ndarray | None:
    """Return the (count,) square metres of labels 1 to `count` of an (H, W) image; None if it is not on Earth."""
    if not is_on_earth(place):
        return None
    height, width = labels.shape
    # Pixels of a world map are curved, so they are measured in parts.
    parts = int(np.clip(np.ceil(max(ground_pixel_size(place, (height, width)) or (0,)) / _FLAT), 1, 16))
    totals = np.zeros(count + 1)
    for top, left in product(range(0, height, _BLOCK), range(0, width, _BLOCK)):
        rows, columns = np.arange(top, min(top + _BLOCK, height)), np.arange(left, min(left + _BLOCK, width))
        for y, x, areas in _area_blocks(place, rows, columns, parts):
            block = labels[y[0] : y[-1] + 1, x[0] : x[-1] + 1]
            sums = np.bincount(block.astype(np.intp).ravel(), areas.ravel())[: count + 1]
            totals[: len(sums)] += sums
    return totals[1:]


def ground_pixel_size(place: Georeference, shape: tuple[int, int]) -> tuple[float, float] | None:
    """Return the width and height in metres of the pixel at the image's centre; None if that is not on Earth."""
    if not is_on_earth(place):
        return None
    points = _geocentric(place, shape[1] / 2 + np.array([-0.5, 0.5, 0, 0]), shape[0] / 2 + np.array([0, 0, -0.5, 0.5]))
    width, height = np.linalg.norm(points[1::2] - points[::2], axis=1)
    return (float(width), float(height)) if width > 0 and height > 0 else None


def _area_blocks(
    place: Georeference, rows: np.ndarray, columns: np.ndarray, parts: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield the rows, columns and pixel areas of blocks that cover those given.

    Areas are measured at a few nodes and interpolated between. Where that errs, the block is split.
    """
    y, x = (axis if len(axis) <= _NODES else np.linspace(axis[0], axis[-1], _NODES) for axis in (rows, columns))
    nodes = _pixel_areas(place, y, x, parts)
    if not nodes.any():
        return
    coarse_y, coarse_x = (slice(None, None, 2 if len(axis) > _NODES else 1) for axis in (rows, columns))
    estimate = _linear_weights(y, y[coarse_y]) @ nodes[coarse_y, coarse_x] @ _linear_weights(x, x[coarse_x]).T
    if (np.abs(estimate - nodes) <= _TOLERANCE * nodes).all():
        yield rows, columns, _linear_weights(rows, y) @ nodes @ _linear_weights(columns, x).T
    elif len(rows) * len(columns) * parts**2 <= 64**2:
        yield rows, columns, _pixel_areas(place, rows, columns, parts)
    else:
        halves = (np.array_split(axis, 2 if len(axis) > _NODES else 1) for axis in (rows, columns))
        for half_rows, half_columns in product(*halves):
            yield from _area_blocks(place, half_rows, half_columns, parts)


def _linear_weights(positions: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Return the (positions, nodes) weights of linear interpolation."""
    return np.stack([np.interp(positions, nodes, one) for one in np.eye(len(nodes))], axis=1)


def _pixel_areas(place: Georeference, rows: np.ndarray, columns: np.ndarray, parts: int) -> np.ndarray:
    """Return the (rows, columns) areas of those pixels, each cut into `parts` x `parts` flat pieces.

    They are measured in space, where neither the antimeridian nor a pole is special. What is off the Earth has no area.
    """
    steps = np.linspace(0, 1, parts + 1)
    (y, at_y), (x, at_x) = (np.unique((axis[:, None] + steps).ravel(), return_inverse=True) for axis in (rows, columns))
    corners = _geocentric(place, x[None, :], y[:, None])[np.ix_(at_y, at_x)]
    corners = corners.reshape(len(rows), parts + 1, len(columns), parts + 1, 3)
    diagonals = corners[:, 1:, :, 1:] - corners[:, :-1, :, :-1], corners[:, 1:, :, :-1] - corners[:, :-1, :, 1:]
    return np.nansum(np.linalg.norm(np.cross(*diagonals), axis=-1), axis=(1, 3)) / 2


def _geocentric(place: Georeference, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Convert positions in pixels to (..., 3) Earth-centred coordinates in metres; NaN off the Earth."""
    lon, lat = lon_lat(place, x, y)
    lat = lat.clip(-90, 90)  # Global grids may overhang the poles by half a pixel.
    points = np.stack(_to_geocentric().transform(lon, lat, np.zeros_like(lat)), -1)
    return np.where(np.isfinite(points), points, np.nan)


@lru_cache(maxsize=1)
def _to_geocentric() -> Any:
    import pyproj

    return pyproj.Transformer.from_pipeline("+proj=cart +ellps=WGS84")


@lru_cache(maxsize=64)
def _crs(text: str) -> Any:
    require("pyproj", "geo", "This image is georeferenced")
    import pyproj

    return pyproj.CRS(text)


@lru_cache(maxsize=64)
def _to_degrees(crs: str) -> Any:
    """Return the transformer to WGS 84, or None for another planet's CRS."""
    import pyproj

    try:
        return pyproj.Transformer.from_crs(_crs(crs), "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError:
        return None
