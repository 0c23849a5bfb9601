"""Write COCO: one annotation a region, as compressed run lengths.

COCO's runs go down the columns, so they start and stop just where a column crosses a level edge of the outline.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from somseg.core.errors import SomsegError
from somseg.core.kernels.jit import kernel
from somseg.io.exports.region_set import RegionSet
from somseg.io.exports.text import json_array, json_string, write_text
from somseg.regions.outlines import Outlines, outlines

_MOST_CHARACTERS = 7  # For one count: 33 bits with the sign, at five a character.


def write_coco(regions: RegionSet, path: Path) -> list[Path]:
    height, width = regions.runs.shape
    if height * width >= 2**32:
        raise SomsegError(f"{regions.name} has more pixels than COCO's 32-bit run lengths can count. Export geojson.")
    legend, name = regions.legend, json_string(regions.name)
    head = f'{{"info":{{}},"licenses":[],"images":[{{"id":1,"file_name":{name},"width":{width},"height":{height}}}],'
    categories = json_array(f'{{"id":{number},"name":{json_string(legend.name(number))}}}' for number in legend.numbers)
    annotations = json_array(item for batch in outlines(regions.runs) for item in _annotations(regions, batch))
    return write_text(path, head, '"categories":', categories, ',"annotations":', annotations, "}\n")


def _annotations(regions: RegionSet, batch: Outlines) -> Iterator[str]:
    """Yield the JSON of each region in a batch."""
    height, width = regions.runs.shape
    first_point = batch.first_point[batch.first_ring[:-1]]
    low, high = np.minimum.reduceat(batch.points, first_point), np.maximum.reduceat(batch.points, first_point)
    boxes = np.hstack([low, high - low]).T.tolist()

    crossings, first = _crossings(batch, height)
    areas = np.add.reduceat(crossings[1::2] - crossings[::2], first[:-1] // 2).tolist()
    out = np.empty(_MOST_CHARACTERS * (len(crossings) + len(first)), np.uint8)
    offsets = np.zeros(len(first), np.int64)
    _compress(crossings, first, height * width, out, offsets)
    text = out[: offsets[-1]].tobytes().decode("ascii")
    counts = (text[start:end].replace("\\", "\\\\") for start, end in pairwise(offsets.tolist()))  # JSON needs no more.

    classes = regions.region_classes[batch.regions].tolist()
    rows = zip(batch.regions.tolist(), classes, areas, counts, *boxes, strict=True)
    size = f'"size":[{height},{width}]'
    for region, number, area, coded, left, top, across, down in rows:
        yield (
            f'{{"id":{region},"image_id":1,"category_id":{number},"iscrowd":0,"area":{area},'
            f'"bbox":[{left},{top},{across},{down}],"segmentation":{{{size},"counts":"{coded}"}}}}'
        )


def _crossings(batch: Outlines, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the column-major positions at which regions start and stop, and where each region's list begins."""
    x, y = batch.points.T
    widths = np.abs(np.diff(x, append=0))
    widths[batch.first_point[1:] - 1] = 0  # No edge leads from one ring to the next.
    edges = np.repeat(np.arange(len(x)), widths)
    columns = np.minimum(x[edges], x[edges + 1]) + np.arange(len(edges)) - (np.cumsum(widths) - widths)[edges]
    owners = np.repeat(np.arange(len(batch.regions)), np.diff(batch.first_point[batch.first_ring]))
    keys, repeats = np.unique(owners[edges] << 32 | (columns * height + y[edges]), return_counts=True)
    keys = keys[repeats == 1]  # A run that stops at the foot of a column and starts at the head of the next goes on.
    return keys & 0xFFFFFFFF, np.searchsorted(keys >> 32, np.arange(len(batch.regions) + 1))


@kernel
def _compress(crossings: np.ndarray, first: np.ndarray, pixels: int, out: np.ndarray, offsets: np.ndarray) -> None:
    """Write each region's run lengths into uint8 `out`, and where they end into `offsets[region + 1]`.

    `crossings` and `first` (regions + 1,) come from `_crossings`, and `pixels` is the image's size. Counts are signed,
    at five bits a character, lowest first. From the fourth on, each is less the count two before.
    """
    at = 0
    for region in range(len(first) - 1):
        start, stop = first[region], first[region + 1]
        position, one_before, two_before = 0, 0, 0
        for index in range(start, stop + (crossings[stop - 1] < pixels)):
            count = (crossings[index] if index < stop else pixels) - position
            value = count - two_before if index - start > 2 else count
            position, one_before, two_before = position + count, count, one_before
            more = True
            while more:
                bits, value = value & 31, value >> 5
                more = value != (-1 if bits & 16 else 0)
                out[at] = 48 + bits + 32 * more
                at += 1
        offsets[region + 1] = at
