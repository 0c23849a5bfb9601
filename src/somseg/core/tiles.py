"""Rectangles that cover an image, each with a halo."""

from dataclasses import dataclass
from itertools import product

Box = tuple[slice, slice]


@dataclass(frozen=True)
class Tile:
    core: Box  # The pixels that it labels.
    outer: Box  # Those that it reads.

    @classmethod
    def around(cls, core: Box, shape: tuple[int, ...], halo: int, grid: int) -> "Tile":
        """Add a halo to `core`. The outer box starts on a multiple of `grid`, so that coarse grids line up."""
        rows, columns = (
            slice(max(part.start - halo, 0) // grid * grid, min(part.stop + halo, side))
            for part, side in zip(core, shape, strict=False)
        )
        return cls(core, (rows, columns))

    @property
    def inner(self) -> Box:
        """The core, within the outer box."""
        return shift_box(self.core, -self.outer[0].start, -self.outer[1].start)


def whole_box(shape: tuple[int, ...]) -> Box:
    return slice(0, shape[0]), slice(0, shape[1])


def box_shape(box: Box) -> tuple[int, int]:
    return box[0].stop - box[0].start, box[1].stop - box[1].start


def shift_box(box: Box, down: int, across: int) -> Box:
    return slice(box[0].start + down, box[0].stop + down), slice(box[1].start + across, box[1].stop + across)


def split_into_tiles(shape: tuple[int, ...], side: int, halo: int = 0, grid: int = 1) -> list[Tile]:
    """Cover an image with square tiles of `side` pixels, in raster order."""
    rows, columns = ([slice(start, min(start + side, n)) for start in range(0, n, side)] for n in shape[:2])
    return [Tile.around(core, shape, halo, grid) for core in product(rows, columns)]


def split_into_boxes(shape: tuple[int, ...], down: int, across: int) -> list[Box]:
    """Cover an image with `down` x `across` boxes of nearly equal size, in raster order."""
    rows, columns = (
        [slice(i * length // count, (i + 1) * length // count) for i in range(count)]
        for length, count in zip(shape, (down, across), strict=False)
    )
    return list(product(rows, columns))
