"""Describe the feature pyramid: local histograms and means, in windows of five sizes.

Level 0 has a cell for each 2 x 2 pixels, and each further level has half as many each way. All
grids start at the image's origin. A cell holds the weight of its valid pixels and their mean
colour and then, if textures are asked for, their mean texture and the roots of both histograms.
"""

from dataclasses import dataclass

import numpy as np

from somseg.classes.maps import LATTICE, TEXTURE_PLANES, TEXTURE_REACH
from somseg.core.kernels.lanes import round_up

SIGMAS = (1.5, 3.5, 7, 14, 28)  # Of each level's window, in pixels.
GRID = 2 ** len(SIGMAS)


@dataclass(frozen=True)
class CellLayout:
    """Gives the slice of each feature within a cell's vector. Histograms start on a whole SIMD vector."""

    colour_planes: int
    textured: bool

    @property
    def colour(self) -> slice:
        return slice(1, 1 + self.colour_planes)

    @property
    def texture(self) -> slice:
        return slice(self.colour.stop, self.colour.stop + TEXTURE_PLANES * self.textured)

    @property
    def colour_histogram(self) -> slice:
        return slice(round_up(self.texture.stop), round_up(self.texture.stop) + LATTICE.size * self.textured)

    @property
    def texture_histogram(self) -> slice:
        return slice(self.colour_histogram.stop, self.size)

    @property
    def size(self) -> int:
        return self.colour_histogram.stop + LATTICE.size * self.textured


def reach(n_levels: int, textured: bool, masked: bool = True) -> int:
    """Return how far, in pixels, the features of a pixel look."""
    windows = 4 + sum(3 * 2**level for level in range(1, n_levels)) + 2**n_levels
    # Masked pixels within the textures' reach copy ones up to twice as far.
    return windows + TEXTURE_REACH * textured * (3 if masked else 1)


def level_shapes(shape: tuple[int, int], n_levels: int) -> list[tuple[int, int]]:
    """Return the rows and columns of cells at each level, for an image of this shape."""
    return [(-(-shape[0] >> level), -(-shape[1] >> level)) for level in range(1, n_levels + 1)]


def cells_at(cells: np.ndarray, level: int, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Interpolate a level's (rows, columns, cell size) cells at N pixels, and return (N, cell size)."""
    rows, columns = (((v - 0.5) / 2 ** (level + 1)).clip(0, n - 1) for v, n in zip((y, x), cells.shape, strict=False))
    top, left = rows.astype(np.intp), columns.astype(np.intp)
    bottom, right = np.minimum(top + 1, cells.shape[0] - 1), np.minimum(left + 1, cells.shape[1] - 1)
    down, across = (rows - top).astype(np.float32)[:, None], (columns - left).astype(np.float32)[:, None]
    upper, lower = (cells[row, left] * (1 - across) + cells[row, right] * across for row in (top, bottom))
    return upper * (1 - down) + lower * down
