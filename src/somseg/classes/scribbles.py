"""Choose the scribbled pixels that teaching uses, and split them into folds."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from somseg.core.errors import SomsegError
from somseg.core.image import drop_spare_axes
from somseg.core.scene import Scene
from somseg.core.tiles import Box

FOLDS = 3
_PLASTIC = 1.324717957244746  # It spreads points over a plane as the golden ratio does along a line.
_TILE_SIDE = 1024
MAX_CLASS_NUMBER = 65_535
PIXELS_PER_CLASS = 400  # From each image.


@dataclass(frozen=True, eq=False)
class ScribblePixels:
    """Holds a sample of one image's scribbled pixels, as four (N,) arrays."""

    y: np.ndarray
    x: np.ndarray
    marks: np.ndarray  # Each pixel's class.
    strokes: np.ndarray  # Which of its class's strokes in this image each pixel is part of.

    @classmethod
    def from_array(cls, scribbles: ArrayLike, scene: Scene) -> "ScribblePixels":
        """Sample an (H, W) image of class numbers, which is 0 or -1 where unmarked."""
        marks = drop_spare_axes(np.asarray(scribbles), scene.shape)
        if marks.shape != scene.shape:
            raise SomsegError(f"{scene.name} has shape {scene.shape}, but its scribbles have shape {marks.shape}.")
        if marks.dtype.kind not in "buif":
            raise SomsegError(f"Scribbles must be whole numbers, not {marks.dtype}.")
        y, x = np.divmod(np.flatnonzero(marks), marks.shape[1])
        used = marks[y, x] != -1  # Many tools' value for "ignore".
        return cls.from_pixels(y[used], x[used], marks[y, x][used], scene)

    @classmethod
    def from_pixels(cls, y: np.ndarray, x: np.ndarray, marks: np.ndarray, scene: Scene) -> "ScribblePixels":
        """Sample the scribbled pixels with these rows, columns and classes, less those that the scene masks."""
        valid = np.ones(len(marks), bool)
        for near, (rows, columns) in group_by_tile(y, x):
            if (mask := scene.window(rows, columns).mask) is not None:
                valid[near] = mask[y[near] - rows.start, x[near] - columns.start]
        y, x, marks = y[valid], x[valid], marks[valid]
        if len(marks) and not (0 < marks.min() <= marks.max() <= MAX_CLASS_NUMBER and (marks % 1 == 0).all()):
            raise SomsegError(f"Scribbles must be whole numbers from 1 to {MAX_CLASS_NUMBER}, and 0 where unmarked.")
        chosen, strokes = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for number in np.unique(marks):
            in_class = np.flatnonzero(marks == number)
            subset = _spread_sample(y[in_class], x[in_class])
            chosen.append(in_class[subset])
            strokes.append(_stroke_numbers(y[in_class], x[in_class])[subset])
        kept = np.concatenate(chosen)
        return cls(y[kept], x[kept], marks[kept].astype(np.int32), np.concatenate(strokes))


def _spread_sample(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return the indices of evenly spread pixels. Ranks are fixed, so a new stroke brings in no old pixel."""
    if len(y) <= PIXELS_PER_CLASS:
        return np.arange(len(y))
    ranks = (x / _PLASTIC + y / _PLASTIC**2) % 1
    return np.sort(np.argpartition(ranks, PIXELS_PER_CLASS)[:PIXELS_PER_CLASS])


def group_by_tile(y: np.ndarray, x: np.ndarray) -> Iterator[tuple[np.ndarray, Box]]:
    """Group pixels by tile, and yield each group's indices and bounding box."""
    tiles = y // _TILE_SIDE << 24 | x // _TILE_SIDE
    order = np.argsort(tiles, kind="stable")
    for chosen in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(order) else ():
        rows, columns = (slice(int(v[chosen].min()), int(v[chosen].max()) + 1) for v in (y, x))
        yield chosen, (rows, columns)


def assign_folds(scribbles: list[ScribblePixels]) -> np.ndarray:
    """Return each pixel's fold for cross-validation. A stroke stays whole, unless it is its class's only one."""
    marks, y, x = (np.concatenate([getattr(pixels, name) for pixels in scribbles]) for name in ("marks", "y", "x"))
    stroke_ids = np.concatenate([pixels.strokes * len(scribbles) + number for number, pixels in enumerate(scribbles)])
    folds = np.empty(len(marks), np.intp)
    for number in np.unique(marks):
        in_class = marks == number
        numbered = np.unique(stroke_ids[in_class], return_inverse=True)[1]
        along = max(y[in_class], x[in_class], key=np.ptp)
        folds[in_class] = numbered % FOLDS if numbered.any() else (along - along.min()) * FOLDS // (np.ptp(along) + 1)
    return folds


def _stroke_numbers(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Number the connected strokes that pixels lie in, on a grid coarse enough to stay small."""
    step = int(max(np.ptp(y), np.ptp(x))) // 1024 + 1
    y, x = (y - y.min()) // step, (x - x.min()) // step
    canvas = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
    canvas[y, x] = 1
    return cv2.connectedComponents(canvas)[1][y, x].astype(np.intp)
