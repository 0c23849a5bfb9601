"""From a sparse label image to the pixels that teaching uses."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from somseg.core.axes import without_spare_axes
from somseg.core.errors import SomsegError
from somseg.core.scene import Scene
from somseg.core.tiles import Box

FOLDS = 3
_PLASTIC = 1.324717957244746  # It spreads points over a plane as the golden ratio does along a line.
_TILE_SIDE = 1024
MAX_CLASS_NUMBER = 65_535
PIXELS_A_CLASS = 400  # From each image.


@dataclass(frozen=True, eq=False)
class ScribblePixels:
    y: np.ndarray
    x: np.ndarray
    marks: np.ndarray
    strokes: np.ndarray  # Which of its class's strokes in this image each pixel is part of.

    @classmethod
    def from_array(cls, scribbles: Any, scene: Scene) -> "ScribblePixels":
        marks = _checked(scribbles, scene)
        y, x = np.divmod(np.flatnonzero(marks), marks.shape[1])
        used = marks[y, x] != -1  # Many tools' value for "ignore".
        return cls.from_pixels(y[used], x[used], marks[y, x][used], scene)

    @classmethod
    def from_pixels(cls, y: np.ndarray, x: np.ndarray, marks: np.ndarray, scene: Scene) -> "ScribblePixels":
        """From every marked pixel. Those that the scene masks are left out."""
        valid = np.ones(len(marks), bool)
        for near, (rows, columns) in by_tile(y, x):
            if (mask := scene.window(rows, columns).mask) is not None:
                valid[near] = mask[y[near] - rows.start, x[near] - columns.start]
        y, x, marks = y[valid], x[valid], marks[valid]
        if len(marks) and not (0 < marks.min() <= marks.max() <= MAX_CLASS_NUMBER and (marks % 1 == 0).all()):
            raise SomsegError(f"Scribbles must be whole numbers from 1 to {MAX_CLASS_NUMBER}, and 0 where unmarked.")
        chosen, strokes = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for number in np.unique(marks):
            own = np.flatnonzero(marks == number)
            some = _spread_among(y[own], x[own])
            chosen.append(own[some])
            strokes.append(_stroke_numbers(y[own], x[own])[some])
        kept = np.concatenate(chosen)
        return cls(y[kept], x[kept], marks[kept].astype(np.int32), np.concatenate(strokes))


def _spread_among(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Some pixels, evenly spread. Each has a fixed rank, so a new stroke brings in none from the old ones."""
    if len(y) <= PIXELS_A_CLASS:
        return np.arange(len(y))
    ranks = (x / _PLASTIC + y / _PLASTIC**2) % 1
    return np.sort(np.argpartition(ranks, PIXELS_A_CLASS)[:PIXELS_A_CLASS])


def by_tile(y: np.ndarray, x: np.ndarray) -> Iterator[tuple[np.ndarray, Box]]:
    """Groups of pixels that lie near each other, each with its box."""
    tiles = y // _TILE_SIDE << 24 | x // _TILE_SIDE
    order = np.argsort(tiles, kind="stable")
    for chosen in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(order) else ():
        rows, columns = (slice(int(v[chosen].min()), int(v[chosen].max()) + 1) for v in (y, x))
        yield chosen, (rows, columns)


def assign_folds(strokes: list[ScribblePixels]) -> np.ndarray:
    """Whole strokes are left out together. A class's only stroke is cut across into parts."""
    marks, y, x = (np.concatenate([getattr(each, name) for each in strokes]) for name in ("marks", "y", "x"))
    names = np.concatenate([each.strokes * len(strokes) + number for number, each in enumerate(strokes)])
    folds = np.empty(len(marks), np.intp)
    for number in np.unique(marks):
        own = marks == number
        numbered = np.unique(names[own], return_inverse=True)[1]
        along = max(y[own], x[own], key=np.ptp)
        folds[own] = numbered % FOLDS if numbered.any() else (along - along.min()) * FOLDS // (np.ptp(along) + 1)
    return folds


def _stroke_numbers(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Connected parts, on a grid coarse enough to stay small."""
    step = int(max(np.ptp(y), np.ptp(x))) // 1024 + 1
    y, x = (y - y.min()) // step, (x - x.min()) // step
    canvas = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
    canvas[y, x] = 1
    return cv2.connectedComponents(canvas)[1][y, x].astype(np.intp)


def _checked(scribbles: Any, image: Scene) -> np.ndarray:
    marks = without_spare_axes(np.asarray(scribbles), image.shape)
    if marks.shape != image.shape:
        raise SomsegError(f"{image.name} has shape {image.shape}, but its scribbles have shape {marks.shape}.")
    if marks.dtype.kind not in "buif":
        raise SomsegError(f"Scribbles must be whole numbers, not {marks.dtype}.")
    return marks
