"""Soft histograms of a map's nodes on a grid of cells, and their contrast.

They are Lo & Pei's local histograms with three changes: a pixel also counts towards prototypes
near its own, the window is Gaussian, and distances are taken between square roots (Hellinger).
"""

from typing import Any

import numpy as np

from somseg.core.kernels.jit import helper, kernel
from somseg.core.kernels.lanes import LANES, lane_sum, load, round_up, splat, sqrt, store


def soft_counts(prototypes: np.ndarray, softness: float) -> np.ndarray:
    """Return what a pixel of each node adds to a histogram, as (nodes, bins) float32 padded to whole lanes."""
    lengths = np.square(prototypes).sum(axis=1)
    squared_distances = lengths[:, None] + lengths - 2 * prototypes @ prototypes.T
    # The floor keeps sums away from subnormal numbers, which are slow.
    weights = np.exp(np.maximum(squared_distances * (-0.5 / softness**2), -20), dtype=np.float32)
    out = np.zeros((len(weights), round_up(len(weights))), np.float32)
    np.divide(weights, weights.sum(axis=1, keepdims=True), out=out[:, : len(weights)])
    return out


def cell_histograms(nodes: np.ndarray, counts: np.ndarray, cell: int) -> np.ndarray:
    """Pool an (H, W) int32 image of nodes and their `soft_counts` into (H / cell, W / cell, bins) that sum to 1."""
    out = np.empty((-(-nodes.shape[0] // cell), -(-nodes.shape[1] // cell), counts.shape[1]), np.float32)
    _pool_cells(nodes, counts, cell, out)
    return out


def smooth_histograms(cells: np.ndarray, step: int = 1) -> np.ndarray:
    """Blur (rows, columns, bins) histograms by [1 2 1] each way, and keep every `step`th cell."""
    out = np.empty((-(-cells.shape[0] // step), -(-cells.shape[1] // step), cells.shape[2]), np.float32)
    _smooth(cells, step, out)
    return out


def histogram_contrast(cells: np.ndarray) -> np.ndarray:
    """Return the (rows, columns) Hellinger distance between each cell's opposite neighbours, both ways together."""
    out = np.empty(cells.shape[:2], np.float32)
    _contrast(cells, np.empty((3, *cells.shape[1:]), np.float32), out)
    return out


@kernel
def _pool_cells(nodes: np.ndarray, counts: np.ndarray, cell: int, out: np.ndarray) -> None:
    height, width = nodes.shape
    for y in range(out.shape[0]):
        top, bottom = y * cell, min((y + 1) * cell, height)
        for x in range(out.shape[1]):
            left, right = x * cell, min((x + 1) * cell, width)
            share = np.float32(1) / np.float32((bottom - top) * (right - left))
            for first in range(0, counts.shape[1], LANES):
                summed = splat(0)
                for v in range(top, bottom):
                    for u in range(left, right):
                        summed += load(counts, (nodes[np.uint64(v), np.uint64(u)], first))
                store(out, (y, x, first), summed * share)


@helper
def blur_row(up: np.ndarray, middle: np.ndarray, down: np.ndarray, step: int, out: np.ndarray) -> None:
    """Write one row of `smooth_histograms`, from three (columns, bins) rows of cells. `step` is 1 or 2."""
    last = len(middle) - 1
    for first in range(0, len(out), 16):  # Each lane takes a few cells in turn, while they are in the nearest cache.
        for k in range(0, middle.shape[1], LANES):
            left = _blur_column(up, middle, down, max(first * step - 1, 0), k)
            centre = _blur_column(up, middle, down, first * step, k)
            for u in range(first, min(first + 16, len(out))):
                right = _blur_column(up, middle, down, min(u * step + 1, last), k)
                store(out, (u, k), (left + 2 * centre + right) * 0.0625)
                if step == 1:
                    left, centre = centre, right
                else:
                    left, centre = right, _blur_column(up, middle, down, min(2 * u + 2, last), k)


@helper
def _blur_column(up: np.ndarray, middle: np.ndarray, down: np.ndarray, x: int, k: int) -> Any:
    return load(up, (x, k)) + 2 * load(middle, (x, k)) + load(down, (x, k))


@kernel
def _smooth(cells: np.ndarray, step: int, out: np.ndarray) -> None:
    for v in range(len(out)):
        y = v * step
        blur_row(cells[max(y - 1, 0)], cells[y], cells[min(y + 1, len(cells) - 1)], step, out[v])


@kernel
def _contrast(cells: np.ndarray, roots: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` for `histogram_contrast`. `roots` is (3, columns, bins) scratch space."""
    height, width, bins = cells.shape
    for y in range(-1, height):
        below = min(y + 1, height - 1)
        up, row, down = max(y - 1, 0) % 3, max(y, 0) % 3, below % 3  # Three rows of roots take turns.
        for x in range(width):
            for k in range(0, bins, LANES):
                store(roots, (down, x, k), sqrt(load(cells, (below, x, k))))
        for x in range(width if y >= 0 else 0):
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            squares = splat(0)
            for k in range(0, bins, LANES):
                dx = load(roots, (row, left, k)) - load(roots, (row, right, k))
                dy = load(roots, (up, x, k)) - load(roots, (down, x, k))
                squares += dx * dx + dy * dy
            out[y, x] = np.sqrt(lane_sum(squares))
