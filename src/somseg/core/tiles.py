"""Rectangles that cover an image, each with a halo."""

from dataclasses import dataclass
from itertools import product

Box = tuple[slice, slice]


@dataclass(frozen=True)
class Tile:
    core: Box  # The pixels that it answers for.
    outer: Box  # Those that it reads.

    @classmethod
    def around(cls, core: Box, shape: tuple[int, ...], halo: int, grid: int) -> "Tile":
        """The outer box starts on a multiple of `grid`, so that coarse grids line up with the image's."""
        rows, columns = (
            slice(max(part.start - halo, 0) // grid * grid, min(part.stop + halo, side))
            for part, side in zip(core, shape, strict=False)
        )
        return cls(core, (rows, columns))

    @property
    def inner(self) -> Box:
        """The core, within the outer box."""
        rows, columns = (slice(c.start - o.start, c.stop - o.start) for c, o in zip(self.core, self.outer, strict=True))
        return rows, columns


def tiles_of(shape: tuple[int, ...], side: int, halo: int = 0, grid: int = 1, even: bool = False) -> list[Tile]:
    """In raster order. `even` shrinks the tiles to equal sizes, leaving no slivers."""
    spans = []
    for length in shape[:2]:
        step = -(-length // -(-length // side)) if even else side
        spans.append([slice(start, min(start + step, length)) for start in range(0, length, step)])
    return [Tile.around((rows, columns), shape, halo, grid) for rows, columns in product(*spans)]
