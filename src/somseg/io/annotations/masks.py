"""Annotations as masks, a window at a time, so that a huge one is never held whole."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from somseg.core.errors import SomsegError
from somseg.io.annotations.areas import Grid
from somseg.io.annotations.labels import LOST_NUMBERS
from somseg.io.annotations.paints import DARK
from somseg.io.annotations.rasters import Raster, read_raster
from somseg.io.annotations.shapes import Drawing
from somseg.io.annotations.vectors import BACKGROUND, IGNORED, QUPATH_IGNORE, is_vector, read_shapes
from somseg.io.decoding import wrap_read_errors
from somseg.io.readers.georeferences import declared_nodata, sidecars
from somseg.io.readers.limits import UnreadableError

Mask = Callable[[slice, slice], np.ndarray]  # From rows and columns to booleans: True where a pixel counts.
_SAMPLE_SIDE, _SAMPLES = 256, 8  # Windows, so many down and across, that show what kind of mask a large one is.


def open_mask(path: Path, grid: Grid, windows: Any = None) -> Mask:
    """`windows` reads the file in parts, as `TiffWindows` does. Without it, an image file is read whole."""
    if is_vector(path):
        return _drawn(path, grid)
    if windows:
        grid.check_fit(path, windows.shape)
        nodata, lossy = declared_nodata(sidecars(path)), False

        def read(rows: slice, columns: slice) -> Raster:
            with wrap_read_errors(f"the annotation {path}"):
                return Raster.of(windows.read(rows, columns), nodata)
    else:
        whole = read_raster(path, grid)
        if whole.palette is not None and (whole.numbers_hide_the_ground() or _is_grey(whole)):
            whole = whole.in_colour()
        lossy = whole.lossy

        def read(rows: slice, columns: slice) -> Raster:
            return Raster(whole.values[rows, columns], None if whole.alpha is None else whole.alpha[rows, columns])

    samples = [read(rows, columns) for rows in _spans(grid.shape[0]) for columns in _spans(grid.shape[1])]
    # On a transparent layer, black is a paint like any other, unless there are others.
    clear = [each for each in samples if each.alpha is not None]
    by_alpha = bool(clear) and not any(_levels(each, False).any() for each in samples)
    with wrap_read_errors(f"the annotation {path}"):
        threshold = _threshold([_levels(each, by_alpha) for each in samples], lossy)
    return lambda rows, columns: _levels(read(rows, columns), by_alpha) > threshold


def _is_grey(raster: Raster) -> bool:
    """Whether a palette shows the mask in distinct greys, which then are its values."""
    assert raster.palette is not None
    used = raster.palette[np.flatnonzero(np.bincount(raster.values.ravel()))]
    return bool((used[:, 0] == used[:, :3].T).all()) and len(set(used[:, 0])) == len(used) > 2


def _spans(size: int) -> list[slice]:
    if size <= _SAMPLE_SIDE * _SAMPLES:
        return [slice(0, size)]
    return [slice(n, n + _SAMPLE_SIDE) for n in np.linspace(0, size - _SAMPLE_SIDE, _SAMPLES).astype(int).tolist()]


def _levels(raster: Raster, by_alpha: bool) -> np.ndarray:
    """(H, W) uint8: how strongly each pixel is marked."""
    values = raster.values if raster.values.dtype == np.uint8 else (raster.values != 0) * np.uint8(255)
    if by_alpha:
        return np.full(values.shape[:2], 255, np.uint8) if raster.alpha is None else raster.alpha
    levels = values[:, :, 0] if values.shape[2] == 1 else np.maximum.reduce(list(np.moveaxis(values, 2, 0)))
    if raster.alpha is None:
        return levels
    return np.where(raster.alpha == 255, levels, np.minimum(levels, raster.alpha))


def _threshold(samples: list[np.ndarray], lossy: bool) -> int:
    """Half the level of the faintest flat area if the edges are soft or lossy, and otherwise 0."""
    counts: Any = sum(_histogram(each) for each in samples)
    if not lossy and np.count_nonzero(counts[1:]) < 4:
        return 0
    square = np.ones((3, 3), np.uint8)
    flat: Any = sum(
        _histogram(each, cv2.morphologyEx(each, cv2.MORPH_GRADIENT, square) <= 2 * lossy) for each in samples
    )
    top = int(np.flatnonzero(counts)[-1])
    if lossy and 0 < top < DARK and len(samples) == 1:
        raise UnreadableError(LOST_NUMBERS)
    areas = DARK + np.flatnonzero(flat[DARK:] > max(flat[DARK:].max() / 50, 8))
    half = int(areas[0] if len(areas) else top if top >= DARK else 255) // 2
    if lossy:
        return half
    faint = counts[1 : half + 1]
    # A label image's low numbers have flat areas of their own, and a photo has few flat areas at all.
    soft = np.count_nonzero(faint) > 1 and 4 * flat[1 : half + 1].sum() < faint.sum()
    return half if soft and 3 * flat[half + 1 :].sum() > counts[half + 1 :].sum() else 0


def _histogram(levels: np.ndarray, where: np.ndarray | None = None) -> Any:
    return cv2.calcHist([levels], [0], None if where is None else where.view(np.uint8), [256], [0, 256]).ravel()


def _drawn(path: Path, grid: Grid) -> Mask:
    """Inside any polygon, but for those to be ignored. If there are only those, everywhere else."""
    shapes = [shape for shape in read_shapes(path, grid) if shape.filled]
    drawing = Drawing([shape for shape in shapes if shape.role != "detection"] or shapes)
    counts = [shape.key not in {*IGNORED, BACKGROUND, QUPATH_IGNORE} for shape in drawing.shapes]
    if not counts:
        raise SomsegError(f"The mask {path} has no polygon.")
    if not any(shape.meets(grid.shape) for shape in drawing.shapes):
        raise SomsegError(f"The mask {path} lies outside {grid.name}.")
    table = np.array([not any(counts), *counts])
    return lambda rows, columns: table[drawing.window(rows, columns)]
