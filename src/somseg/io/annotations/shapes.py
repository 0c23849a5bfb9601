"""Find the pixels that polygons, lines and points cover."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from somseg.io.annotations.areas import Key

_LINE_WIDTH, _CANVAS_SIDE = 3, 2048

# A "locked" shape or a "detection" is usually a program's work. A "region" only says where to look.
Role = Literal["drawn", "locked", "detection", "region"]


@dataclass(frozen=True, eq=False)
class Shape:
    """Holds one polygon, line or point, and its class."""

    rings: list[np.ndarray]  # Each (N, 2) x and y, from the top left corner. A line or a point has one.
    filled: bool
    key: Key | None = None  # Its class.
    colour: str | None = None
    role: Role = "drawn"
    position: tuple[int, int] | None = None  # The plane (z, t) that it lies on; None for any.

    def overlaps(self, size: tuple[int, int]) -> bool:
        """Tell whether its bounding box touches an image of that height and width."""
        points = np.vstack(self.rings)
        return bool(((points.max(axis=0) >= 0) & (points.min(axis=0) <= size[::-1])).all())


class Drawing:
    """Rasterises shapes in pixel coordinates. Smaller ones lie on top, so one inside another wins in any order."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes = sorted(shapes, key=lambda shape: (*_size(shape), str(shape.key)), reverse=True)
        boxes = [(points.min(axis=0), points.max(axis=0)) for points in (np.vstack(s.rings) for s in self.shapes)]
        low, high = np.array(boxes).reshape(-1, 2, 2).swapaxes(0, 1)
        self._low, self._high = low - _LINE_WIDTH, high + _LINE_WIDTH

    def window(self, rows: slice, columns: slice, step: int = 1, first: int = 0) -> np.ndarray:
        """Return the top shape's number from 1, or 0, at every `step`th pixel, leaving out shapes before `first`."""
        y, x = (np.arange(span.start, span.stop, step) + 0.5 for span in (rows, columns))
        out = np.zeros((len(y), len(x)), np.int32)
        near = ((self._high >= (columns.start, rows.start)) & (self._low <= (columns.stop, rows.stop))).all(axis=1)
        for index in np.flatnonzero(near[first:]) + first:
            (left, top), (right, bottom), shape = self._low[index], self._high[index], self.shapes[index]
            down, across = slice(*np.searchsorted(y, (top, bottom))), slice(*np.searchsorted(x, (left, right)))
            if (part := out[down, across]).size:
                at = shape.rings, y[down], x[across]
                part[_fill_polygon(*at) if shape.filled else _draw_line(*at, step)] = index + 1
        return out

    def pixels(self, size: tuple[int, int]) -> Iterator[tuple[Shape, np.ndarray]]:
        """Yield each shape with the (2, N) rows and columns at which it is on top. A vast one is sampled on a grid."""
        for index, shape in enumerate(self.shapes):
            low, high = (corner[index, ::-1].clip(0, size).astype(int) for corner in (self._low, self._high))
            step = int((high - low).max()) // _CANVAS_SIDE + 1
            window = self.window(slice(low[0], high[0]), slice(low[1], high[1]), step, index)
            yield shape, np.array(np.nonzero(window == index + 1)) * step + low[:, None]


def _size(shape: Shape) -> tuple[float, float]:
    """Return a key that sorts lines and points before polygons, and small before large."""
    box = float(np.ptp(np.vstack(shape.rings), axis=0).prod())
    return (box, cv2.contourArea(shape.rings[0].astype(np.float32))) if shape.filled else (-1, box)


def _fill_polygon(rings: list[np.ndarray], y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return which pixel centres have an odd number of edges to their left, as (len(y), len(x)) booleans.

    OpenCV would add the pixels that an edge grazes.
    """
    (x0, y0), (x1, y1) = np.vstack(rings).T, np.vstack([np.roll(ring, -1, axis=0) for ring in rings]).T
    first, last = np.searchsorted(y, np.minimum(y0, y1)), np.searchsorted(y, np.maximum(y0, y1))
    edge = np.repeat(np.arange(len(y0)), last - first)
    row = np.arange(len(edge)) + (last - np.cumsum(last - first))[edge]
    crossing = x0[edge] + (y[row] - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    crossings = np.zeros((len(y), len(x) + 1), np.uint8)
    np.add.at(crossings, (row, np.searchsorted(x, crossing)), 1)
    return (crossings.cumsum(axis=1, dtype=np.uint8)[:, :-1] & 1).view(bool)


def _draw_line(rings: list[np.ndarray], y: np.ndarray, x: np.ndarray, step: int) -> np.ndarray:
    """Return which pixel centres a line or point covers, as (len(y), len(x)) booleans."""
    canvas = np.zeros((len(y), len(x)), np.uint8)
    points = ((rings[0] - (x[0], y[0])) / step * 16).round().astype(np.int32)
    cv2.polylines(canvas, [np.vstack([points, points[-1:]])], False, 1, _LINE_WIDTH - 1, shift=4)
    return canvas.view(bool)
