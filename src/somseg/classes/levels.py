"""Local histograms and means, in windows of five sizes.

Level 0 has a cell for each 2 x 2 pixels, and each further level has half as many each way. All
grids start at the image's origin. A cell holds the weight of its valid pixels and their mean
colour and then, if textures are asked for, their mean texture and the roots of both histograms.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from somseg.classes.maps import LATTICE, TEXTURE_PLANES, TEXTURE_REACH, Maps, Planes
from somseg.core.jit import kernel
from somseg.core.lanes import LANES, load, padded, root, splat, store
from somseg.core.tiles import Box, tiles_of
from somseg.features.histograms import smoothed

SIGMAS = (1.5, 3.5, 7, 14, 28)  # Of each level's window, in pixels.
GRID = 2 ** len(SIGMAS)
_BLOCK_CELLS = 64
WHOLE = slice(None), slice(None)


@dataclass(frozen=True)
class Layout:
    """Where things lie in a cell."""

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
        return slice(padded(self.texture.stop), padded(self.texture.stop) + LATTICE.size * self.textured)

    @property
    def texture_histogram(self) -> slice:
        return slice(self.colour_histogram.stop, self.size)

    @property
    def size(self) -> int:
        return self.colour_histogram.stop + LATTICE.size * self.textured


def reach(n_levels: int, textured: bool) -> int:
    """How far, in pixels, the features of a pixel look."""
    windows = 4 + sum(3 * 2**level for level in range(1, n_levels)) + 2**n_levels
    return windows + 3 * TEXTURE_REACH * textured  # Masked pixels within that reach copy ones up to twice as far.


def levels_of(planes: Planes, maps: Maps | None, n_levels: int) -> Iterator[tuple[int, Box, np.ndarray]]:
    """Level, box and cells, finest first. Level 0 comes in blocks, which stay in the cache."""
    layout = Layout(len(planes.colour), maps is not None)
    height, width = (side // 2 for side in planes.grey.shape)
    textures = _NO_TEXTURES
    if maps is not None:
        nodes = maps.colour.nodes(planes.colour), maps.texture.nodes(planes.texture)
        textures = planes.texture, *nodes, maps.colour.counts, maps.texture.counts
    mask = _NO_MASK if planes.mask is None else planes.mask
    halved = np.empty(((height + 1) // 2 * (n_levels > 1), (width + 1) // 2, layout.size), np.float32)
    for block in tiles_of((height, width), _BLOCK_CELLS, halo=2, grid=2):
        rows, columns = block.outer
        cells = np.empty((rows.stop - rows.start, columns.stop - columns.start, layout.size), np.float32)
        _pool(planes.colour, mask, *textures, rows.start, columns.start, cells)
        cells = smoothed(cells)
        if n_levels > 1:
            halved[_halved(block.core)] = smoothed(cells, 2)[_halved(block.inner)]
        yield 0, block.core, _finished(cells, layout)[block.inner]
    for level in range(1, n_levels):
        cells = smoothed(halved)
        halved = smoothed(cells, 2)
        yield level, WHOLE, _finished(cells, layout)


def whole_levels(planes: Planes, maps: Maps | None, n_levels: int) -> list[np.ndarray]:
    size = Layout(len(planes.colour), maps is not None).size
    levels = [np.empty((*shape, size), np.float32) for shape in level_shapes(planes, n_levels)]
    for level, box, cells in levels_of(planes, maps, n_levels):
        levels[level][box] = cells
    return levels


def level_shapes(planes: Planes, n_levels: int) -> list[tuple[int, int]]:
    height, width = planes.shape
    return [(-(-height >> level), -(-width >> level)) for level in range(1, n_levels + 1)]


def cells_at(cells: np.ndarray, level: int, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """(N, cell size): a level's cells, interpolated at pixels."""
    rows, columns = (((v - 0.5) / 2 ** (level + 1)).clip(0, n - 1) for v, n in zip((y, x), cells.shape, strict=False))
    top, left = rows.astype(np.intp), columns.astype(np.intp)
    bottom, right = np.minimum(top + 1, cells.shape[0] - 1), np.minimum(left + 1, cells.shape[1] - 1)
    down, across = (rows - top).astype(np.float32)[:, None], (columns - left).astype(np.float32)[:, None]
    upper, lower = (cells[row, left] * (1 - across) + cells[row, right] * across for row in (top, bottom))
    return upper * (1 - down) + lower * down


def _halved(box: Box) -> Box:
    rows, columns = (slice(part.start // 2, (part.stop + 1) // 2) for part in box)
    return rows, columns


def _finished(cells: np.ndarray, layout: Layout) -> np.ndarray:
    _normalise(cells.reshape(-1, layout.size), layout.colour_histogram.start)
    return cells


_NO_MASK = np.empty((0, 0), bool)
_NO_TEXTURES = np.empty((0, 0, 0), np.float32), *np.empty((2, 0, 0), np.int32), *np.empty((2, 0, 0), np.float32)


@kernel
def _pool(
    colour: np.ndarray,
    mask: np.ndarray,
    texture: np.ndarray,
    colour_nodes: np.ndarray,
    texture_nodes: np.ndarray,
    colour_counts: np.ndarray,
    texture_counts: np.ndarray,
    top: int,
    left: int,
    out: np.ndarray,
) -> None:
    bins, one = colour_counts.shape[1], np.float32(1)
    histograms = out.shape[2] - 2 * bins
    for row in range(len(out)):
        v = np.uint64(top + row)
        y, below = v + v, v + v + np.uint64(1)
        for column in range(out.shape[1]):
            cell, u = out[row, column], np.uint64(left + column)
            x, beside = u + u, u + u + np.uint64(1)
            a = b = c = d = one
            if len(mask):
                a, b, c, d = one * mask[y, x], one * mask[y, beside], one * mask[below, x], one * mask[below, beside]
            weight = a + b + c + d
            store(cell, histograms - LANES, 0)
            cell[0] = weight
            for k in range(len(colour)):
                upper = a * colour[k, y, x] + b * colour[k, y, beside]
                cell[k + 1] = upper + c * colour[k, below, x] + d * colour[k, below, beside]
            for k in range(len(texture)):
                cell[np.uint64(len(colour) + k + 1)] = weight * texture[k, v, u]
            for k in range(0, bins, LANES):
                summed = splat(0)
                summed += a * load(colour_counts, (colour_nodes[y, x], k))
                summed += b * load(colour_counts, (colour_nodes[y, beside], k))
                summed += c * load(colour_counts, (colour_nodes[below, x], k))
                summed += d * load(colour_counts, (colour_nodes[below, beside], k))
                store(cell, histograms + k, summed)
                store(cell, histograms + bins + k, weight * load(texture_counts, (texture_nodes[v, u], k)))


@kernel
def _normalise(cells: np.ndarray, histograms: int) -> None:
    for i in range(len(cells)):
        share = np.float32(1) / max(cells[i, 0], np.float32(1e-12))
        for k in range(0, histograms, LANES):
            store(cells, (i, k), load(cells, (i, k)) * share)
        for k in range(histograms, cells.shape[1], LANES):
            store(cells, (i, k), root(load(cells, (i, k)) * share))
