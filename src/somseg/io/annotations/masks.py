"""Read annotations as masks, a window at a time, so that a huge one is never held whole."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from somseg.core.errors import SomsegError
from somseg.io.annotations.areas import Grid
from somseg.io.annotations.labels import LOST_NUMBERS, read_labels
from somseg.io.annotations.paints import DARK, local_range
from somseg.io.annotations.rasters import Raster, read_raster
from somseg.io.annotations.shapes import Drawing
from somseg.io.annotations.vectors import BACKGROUND, IGNORED, QUPATH_IGNORE, is_vector, read_shapes
from somseg.io.decoding import wrap_read_errors
from somseg.io.readers.georeferences import declared_nodata, sidecars
from somseg.io.readers.limits import UnreadableError

Mask = Callable[[slice, slice], np.ndarray]  # From rows and columns to booleans: True where a pixel counts.
_SAMPLE_SIDE, _SAMPLES = 256, 8  # Windows, so many down and across, that show what kind of mask a large one is.


def open_mask(path: Path, grid: Grid, windows: Any = None) -> Mask:
    """Open an image or vector file as a function from a window to its (H, W) booleans.

    `windows` reads the file in parts, as `TiffWindows` does. Without it, an image file is read whole.
    """
    if is_vector(path):
        return _polygon_mask(path, grid)
    if windows:
        grid.check_fit(path, windows.shape)
        nodata, lossy = declared_nodata(sidecars(path)), False

        def read(rows: slice, columns: slice) -> Raster:
            with wrap_read_errors(f"the annotation {path}"):
                return Raster.from_raw(windows.read(rows, columns), nodata)
    else:
        raster = read_raster(path, grid)
        if raster.palette is not None and (
            raster.has_nonzero_background() or _has_grey_palette(raster.values, raster.palette)
        ):
            raster = raster.apply_palette()
        lossy = raster.lossy
        if _is_painted_over(raster):
            painted = read_labels(path, grid, "strokes").labels > 0
            return lambda rows, columns: painted[rows, columns]

        def read(rows: slice, columns: slice) -> Raster:
            return Raster(raster.values[rows, columns], None if raster.alpha is None else raster.alpha[rows, columns])

    samples = [read(rows, columns) for rows in _spans(grid.shape[0]) for columns in _spans(grid.shape[1])]
    # On a transparent layer, black is a paint like any other, unless there are others.
    has_alpha = any(sample.alpha is not None for sample in samples)
    by_alpha = has_alpha and not any(_mask_levels(sample, False).any() for sample in samples)
    with wrap_read_errors(f"the annotation {path}"):
        threshold = _threshold([_mask_levels(sample, by_alpha) for sample in samples], lossy)
    return lambda rows, columns: _mask_levels(read(rows, columns), by_alpha) > threshold


def _is_painted_over(raster: Raster) -> bool:
    """Tell whether a mask is in colour and has no black or transparent part, like paint on white or on the image."""
    some = raster.values[::7, ::7]
    opaque = raster.alpha is None or raster.alpha.all()
    return bool(opaque and some.shape[2] == 3 and np.ptp(some, axis=2).any() and some.any(axis=2).mean() > 0.99)


def _has_grey_palette(indices: np.ndarray, palette: np.ndarray) -> bool:
    """Tell whether a palette shows the mask in distinct greys, which then are its values."""
    used = palette[np.flatnonzero(np.bincount(indices.ravel()))]
    return bool((used[:, 0] == used[:, :3].T).all()) and len(set(used[:, 0])) == len(used) > 2


def _spans(size: int) -> list[slice]:
    """Return the slices along one side at which a mask is sampled."""
    if size <= _SAMPLE_SIDE * _SAMPLES:
        return [slice(0, size)]
    return [slice(n, n + _SAMPLE_SIDE) for n in np.linspace(0, size - _SAMPLE_SIDE, _SAMPLES).astype(int).tolist()]


def _mask_levels(raster: Raster, by_alpha: bool) -> np.ndarray:
    """Return how strongly each pixel is marked, as (H, W) uint8."""
    values = raster.values if raster.values.dtype == np.uint8 else (raster.values != 0) * np.uint8(255)
    if by_alpha:
        return np.full(values.shape[:2], 255, np.uint8) if raster.alpha is None else raster.alpha
    levels = values[:, :, 0] if values.shape[2] == 1 else np.maximum.reduce(list(np.moveaxis(values, 2, 0)))
    if raster.alpha is None:
        return levels
    return np.where(raster.alpha == 255, levels, np.minimum(levels, raster.alpha))


def _threshold(samples: list[np.ndarray], lossy: bool) -> int:
    """Return half the level of the faintest flat area if the samples' edges are soft or lossy, and otherwise 0."""
    counts: Any = sum(_histogram(sample) for sample in samples)
    if not lossy and np.count_nonzero(counts[1:]) < 4:
        return 0
    flat: Any = sum(_histogram(sample, local_range(sample) <= 2 * lossy) for sample in samples)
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


def _polygon_mask(path: Path, grid: Grid) -> Mask:
    """Keep what is inside any polygon but those to be ignored. If there are only those, keep all the rest."""
    shapes = [shape for shape in read_shapes(path, grid) if shape.filled]
    drawing = Drawing([shape for shape in shapes if shape.role != "detection"] or shapes)
    included = [shape.key not in {*IGNORED, BACKGROUND, QUPATH_IGNORE} for shape in drawing.shapes]
    if not included:
        raise SomsegError(f"The mask {path} has no polygon.")
    if not any(shape.overlaps(grid.shape) for shape in drawing.shapes):
        raise SomsegError(f"The mask {path} lies outside {grid.name}.")
    table = np.array([not any(included), *included])
    return lambda rows, columns: table[drawing.window(rows, columns)]
