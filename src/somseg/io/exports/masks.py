"""Write one black and white image a class."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from somseg.io.exports.region_set import RegionSet
from somseg.io.writers.pyramids import Pyramid
from somseg.io.writers.rasters import write_raster


def write_masks(regions: RegionSet, folder: Path) -> Iterator[Path]:
    """Write a mask for each class in the legend, even one that the image lacks, so that all images get the same."""
    for number in regions.legend.numbers:
        if tiled := regions.tiled:
            pyramid = replace(tiled.classes, read=partial(_read_mask, tiled.classes, number), dtype=np.dtype(np.uint8))
            yield from pyramid.write_tiff(folder / f"{number}.tif", tiled.mapper, tiled.scratch)
        else:
            table = (regions.region_classes == number) * np.uint8(255)
            mask = regions.runs.sampled(table, regions.runs.shape, 0, 0, 1)
            yield from write_raster(folder / f"{number}{'.tif' if regions.place else '.png'}", mask, regions.place)


def _read_mask(classes: Pyramid, number: int, dtype: np.dtype, rows: slice, columns: slice) -> np.ndarray:
    return (classes.read(classes.dtype, rows, columns) == number) * dtype.type(255)
