"""The J value (Deng & Manjunath 2001): high where classes lie apart, low where they are mixed or alone."""

import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.kernels.lanes import LANES, lane_sum, load, maximum, round_up, splat
from somseg.core.parallel import parallel_map
from somseg.core.tiles import Tile, box_shape, split_into_tiles

REACH = 4
HALF_WIDTHS = (1, 3, 3, 4, 4, 4, 3, 3, 1)  # The rows of a round window of 61 cells.
MOST_J = 2.0
_BLOCK_CELLS = 96  # A side. Their counts stay in the cache, and blocks with nothing wanted are skipped.
COMPACT_SPREAD = 0.25  # Of a class's positions, as a share of its region's.


def j_image(classes: np.ndarray, n_classes: int, step: int, regions: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return J about each `wanted` cell of a grid of `step` x `step` pixels, and 0 elsewhere.

    `classes` is a uint8 image from 1, and 0 where masked. `regions` is on the grid, and a window
    counts only the cells of its centre's region. A pixel stands at the centre of its cell.
    """
    padded = np.pad(regions, REACH)
    out = np.zeros(regions.shape, np.float32)

    def fill_block(tile: Tile) -> None:
        if wanted[tile.core].any():
            (rows, columns), (height, width) = tile.outer, box_shape(tile.core)
            counts = np.zeros((height + 2 * REACH, width + 2 * REACH, round_up(n_classes)), np.float32)
            pixels = classes[rows.start * step : rows.stop * step]
            within = REACH - tile.inner[0].start, REACH - tile.inner[1].start
            _count_cells(pixels, columns.start * step, columns.stop * step, step, *within, counts)
            _j_values(counts, padded, wanted, tile.core[0].start, tile.core[1].start, out)

    parallel_map(fill_block, split_into_tiles(regions.shape, _BLOCK_CELLS, REACH), regions.size)
    return out


def uneven_regions(classes: np.ndarray, n_classes: int, regions: np.ndarray, least_area: float) -> np.ndarray:
    """Tell for each region whether its J as a whole exceeds 1, or it holds a compact class of over `least_area`."""
    sums = np.zeros((regions.max() + 1, n_classes + 1, 4))
    _sum_positions(classes, regions, sums)
    sums = sums[:, 1:]

    def scatter(moments: np.ndarray) -> np.ndarray:
        return moments[..., 3] - (moments[..., 1] ** 2 + moments[..., 2] ** 2) / np.maximum(moments[..., 0], 1)

    areas, within, whole = sums[..., 0], scatter(sums), scatter(sums.sum(axis=1))
    compact = within * areas.sum(axis=1, keepdims=True) < COMPACT_SPREAD * whole[:, None] * areas
    return (whole > 2 * within.sum(axis=1)) | (compact & (areas > least_area)).any(axis=1)


@kernel
def _count_cells(
    classes: np.ndarray, first: int, stop: int, step: int, down: int, across: int, counts: np.ndarray
) -> None:
    """Count the classes of the columns `first:stop` into (rows, columns, classes) cells, from (down, across) on."""
    for y in range(len(classes)):
        row, cells, cell, left = classes[y][first:stop], counts[y // step + down], across, step
        for x in range(len(row)):
            if row[x]:
                cells[np.uint64(cell), np.uint64(row[x] - 1)] += np.float32(1)
            left -= 1
            if left == 0:
                cell, left = cell + 1, step


@kernel
def _j_values(counts: np.ndarray, padded: np.ndarray, wanted: np.ndarray, top: int, left: int, out: np.ndarray) -> None:
    """Write J to `out` for the block of cells whose corner is (top, left).

    `counts` is the block's (rows, columns, classes), and `padded` the whole grid's regions. Both have a margin of
    `REACH`.
    """
    for y in range(len(counts) - 2 * REACH):
        for x in range(counts.shape[1] - 2 * REACH):
            if not wanted[np.uint64(top + y), np.uint64(left + x)]:
                continue
            region = padded[top + y + REACH, left + x + REACH]
            size = sum_x = sum_y = squares = explained = np.float32(0)
            for first in range(0, counts.shape[2], LANES):  # A lane is a class.
                n, along, down, square = splat(0), splat(0), splat(0), splat(0)
                for row in range(2 * REACH + 1):
                    v, in_row = np.uint64(y + row), splat(0)
                    for dx in range(-REACH, REACH + 1):  # Fixed bounds, so that the loop unrolls.
                        u = np.uint64(x + REACH + dx)
                        if abs(dx) <= HALF_WIDTHS[row] and padded[v + np.uint64(top), u + np.uint64(left)] == region:
                            cell = load(counts, (v, u, first))
                            in_row += cell
                            along += cell * dx
                            square += cell * (dx * dx)
                    n += in_row
                    down += in_row * (row - REACH)
                    square += in_row * (row - REACH) ** 2
                size, squares = size + lane_sum(n), squares + lane_sum(square)
                sum_x, sum_y = sum_x + lane_sum(along), sum_y + lane_sum(down)
                explained += lane_sum((along * along + down * down) / maximum(n, 1))
            between, within = explained - (sum_x * sum_x + sum_y * sum_y) / size, squares - explained
            # Rounding must not give a flat area a relief.
            uneven = between > 1e-6 * squares
            out[top + y, left + x] = min(between / np.maximum(within, 1e-9), MOST_J) if uneven else 0.0


@kernel
def _sum_positions(classes: np.ndarray, regions: np.ndarray, sums: np.ndarray) -> None:
    """Add to the (regions, classes, 4) `sums` each pixel's 1, x, y and squared distance from the origin."""
    for y in range(len(classes)):
        for x in range(classes.shape[1]):
            moments = sums[regions[y, x], classes[y, x]]
            moments[0] += 1
            moments[1] += x
            moments[2] += y
            moments[3] += x * x + y * y
