"""Write one black and white image a class."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from somseg.io.exports.region_set import RegionSet
from somseg.io.writers.pyramids import Pyramid
from somseg.io.writers.rasters import write_raster
from somseg.regions.connect import Runs


def write_masks(regions: RegionSet, folder: Path) -> Iterator[Path]:
    """Write a mask for each class in the legend, even one that the image lacks, so that all images get the same."""
    runs, place, dtype = regions.runs, regions.place, np.dtype(np.uint8)
    for number in regions.legend.numbers:
        paint = partial(_paint_window, runs, (regions.region_classes == number) * np.uint8(255))
        if tiled := regions.tiled:
            pyramid = Pyramid(paint, runs.shape, dtype, place, tiled.pixel_size)
            yield from pyramid.write_tiff(folder / f"{number}.tif", tiled.mapper, tiled.scratch)
        else:
            path = folder / f"{number}{'.png' if place is None else '.tif'}"
            yield from write_raster(path, paint(dtype, slice(None), slice(None)), place)


def _paint_window(runs: Runs, table: np.ndarray, dtype: np.dtype, rows: slice, columns: slice) -> np.ndarray:
    """Give each pixel of a window its region's entry of `table`. The slices may have a step, the same in both."""
    y, x = range(runs.shape[0])[rows], range(runs.shape[1])[columns]
    return runs.sampled(table.astype(dtype, copy=False), (len(y), len(x)), y.start, x.start, y.step)
