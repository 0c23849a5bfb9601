"""One black and white image a class."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from somseg.io.exports.region_set import RegionSet
from somseg.io.writers.rasters import write_raster


def write_masks(regions: RegionSet, folder: Path) -> Iterator[Path]:
    """A model's class that the image lacks gets a black mask, so that every image has the same files."""
    runs = regions.runs
    lengths = np.diff(runs.ends, prepend=0)
    lengths[runs.offsets[:-1]] = runs.ends[runs.offsets[:-1]]
    classes = regions.region_classes[runs.values]
    for number in regions.legend.numbers:
        path = folder / f"{number}{'.png' if regions.place is None else '.tif'}"
        mask = np.repeat((classes == number) * np.uint8(255), lengths).reshape(runs.shape)
        yield from write_raster(path, mask, regions.place)
