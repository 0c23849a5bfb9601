"""True areas and positions of georeferenced pixels. These need pyproj, from the `geo` extra."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from somseg.core.extras import require
from somseg.core.image import Georeference

_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3  # WGS 84
_BLOCK = 1024  # Pixels a side that are summed at once.
_NODES = 17  # A side, where pixel areas are exact.
_TOLERANCE = 1e-4  # Of interpolation between every other node; between all of them it errs a quarter as much.
_FLAT = 25e3  # Metres over which the ground is taken as flat.


def has_degrees(place: Georeference) -> bool:
    """Whether a place is on any globe. It is not without a CRS, or with a local one such as a building site's."""
    return bool(place.crs) and _crs(place.crs).ellipsoid is not None


def is_on_earth(place: Georeference) -> bool:
    return has_degrees(place) and _to_degrees(place.crs) is not None


def lon_lat(place: Georeference, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """WGS 84 degrees of positions given in pixels from the top left corner; not finite off the Earth."""
    a, b, c, d, e, f = place.transform
    x, y = np.asarray(x, float), np.asarray(y, float)
    return _to_degrees(place.crs).transform(a * x + b * y + c, d * x + e * y + f)


def ground_areas(place: Georeference, labels: np.ndarray, count: int) -> np.ndarray | None:
    """Square metres on the ellipsoid of labels 1 to `count`; None if the place has no known CRS on Earth."""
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
    """Width and height in metres of a pixel at the image's centre; None if that is at no known place on Earth."""
    if not is_on_earth(place):
        return None
    points = _points(place, shape[1] / 2 + np.array([-0.5, 0.5, 0, 0]), shape[0] / 2 + np.array([0, 0, -0.5, 0.5]))
    width, height = np.linalg.norm(points[1::2] - points[::2], axis=1)
    return (float(width), float(height)) if width > 0 and height > 0 else None


def _area_blocks(
    place: Georeference, rows: np.ndarray, columns: np.ndarray, parts: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Rows, columns and pixel areas of blocks that cover those given: smaller ones where areas change quickly."""
    y, x = (each if len(each) <= _NODES else np.linspace(each[0], each[-1], _NODES) for each in (rows, columns))
    nodes = _pixel_areas(place, y, x, parts)
    if not nodes.any():
        return
    some_y, some_x = (slice(None, None, 2 if len(each) > _NODES else 1) for each in (rows, columns))
    guess = _weights(y, y[some_y]) @ nodes[some_y, some_x] @ _weights(x, x[some_x]).T
    if (np.abs(guess - nodes) <= _TOLERANCE * nodes).all():
        yield rows, columns, _weights(rows, y) @ nodes @ _weights(columns, x).T
    elif len(rows) * len(columns) * parts**2 <= 64**2:
        yield rows, columns, _pixel_areas(place, rows, columns, parts)
    else:
        halves = (np.array_split(each, 2 if len(each) > _NODES else 1) for each in (rows, columns))
        for some_rows, some_columns in product(*halves):
            yield from _area_blocks(place, some_rows, some_columns, parts)


def _weights(positions: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """The matrix of linear interpolation."""
    return np.stack([np.interp(positions, nodes, one) for one in np.eye(len(nodes))], axis=1)


def _pixel_areas(place: Georeference, rows: np.ndarray, columns: np.ndarray, parts: int) -> np.ndarray:
    """Measured in space, where neither the antimeridian nor a pole is special. What is off the Earth has no area."""
    steps = np.linspace(0, 1, parts + 1)
    (y, at_y), (x, at_x) = (np.unique((each[:, None] + steps).ravel(), return_inverse=True) for each in (rows, columns))
    corners = _points(place, x[None, :], y[:, None])[np.ix_(at_y, at_x)]
    corners = corners.reshape(len(rows), parts + 1, len(columns), parts + 1, 3)
    diagonals = corners[:, 1:, :, 1:] - corners[:, :-1, :, :-1], corners[:, 1:, :, :-1] - corners[:, :-1, :, 1:]
    return np.nansum(np.linalg.norm(np.cross(*diagonals), axis=-1), axis=(1, 3)) / 2


def _points(place: Georeference, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Earth-centred coordinates in metres; NaN off the Earth."""
    lon, lat = (np.radians(np.where(np.isfinite(each), each, np.nan)) for each in lon_lat(place, x, y))
    lat = lat.clip(-np.pi / 2, np.pi / 2)  # Global grids may overhang the poles by half a pixel.
    normal = _RADIUS / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(lat) ** 2)
    ring = normal * np.cos(lat)
    return np.stack([ring * np.cos(lon), ring * np.sin(lon), normal * (1 - _ECCENTRICITY_SQUARED) * np.sin(lat)], -1)


@lru_cache(maxsize=64)
def _crs(text: str) -> Any:
    require("pyproj", "geo", "This image is georeferenced")
    import pyproj

    return pyproj.CRS(text)


@lru_cache(maxsize=64)
def _to_degrees(crs: str) -> Any:
    """The transformer to WGS 84, or None for another planet's CRS."""
    import pyproj

    try:
        return pyproj.Transformer.from_crs(_crs(crs), "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError:
        return None
