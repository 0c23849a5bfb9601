"""Soft histograms of a map's nodes on a grid of cells, and their contrast.

They are Lo & Pei's local histograms with three changes: a pixel also counts towards prototypes
near its own, the window is Gaussian, and distances are taken between square roots (Hellinger).
"""

import numpy as np

from somseg.core.jit import kernel
from somseg.core.lanes import LANES, load, padded, root, splat, store, total


def soft_counts(prototypes: np.ndarray, softness: float) -> np.ndarray:
    """(nodes, bins) float32: what a pixel of each node adds to a histogram. Bins are padded to whole lanes."""
    lengths = np.square(prototypes).sum(axis=1)
    apart = lengths[:, None] + lengths - 2 * prototypes @ prototypes.T
    # The floor keeps sums away from subnormal numbers, which are slow.
    near = np.exp(np.maximum(apart * (-0.5 / softness**2), -20), dtype=np.float32)
    out = np.zeros((len(near), padded(len(near))), np.float32)
    np.divide(near, near.sum(axis=1, keepdims=True), out=out[:, : len(near)])
    return out


def cell_histograms(nodes: np.ndarray, counts: np.ndarray, cell: int) -> np.ndarray:
    """(H / cell, W / cell, bins) from an int32 image of nodes. Each sums to 1."""
    out = np.empty((-(-nodes.shape[0] // cell), -(-nodes.shape[1] // cell), counts.shape[1]), np.float32)
    _pool(nodes, counts, cell, out)
    return out


def smoothed(cells: np.ndarray, step: int = 1) -> np.ndarray:
    """Blurred by [1 2 1] each way, keeping every `step`th cell."""
    out = np.empty((-(-cells.shape[0] // step), -(-cells.shape[1] // step), cells.shape[2]), np.float32)
    _smooth(cells, step, np.empty(cells.shape[1:], np.float32), out)
    return out


def histogram_contrast(cells: np.ndarray) -> np.ndarray:
    """(H, W): Hellinger distance between the cells on either side of each, across and down together."""
    out = np.empty(cells.shape[:2], np.float32)
    _contrast(cells, np.empty((3, *cells.shape[1:]), np.float32), out)
    return out


@kernel
def _pool(nodes: np.ndarray, counts: np.ndarray, cell: int, out: np.ndarray) -> None:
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


@kernel
def _smooth(cells: np.ndarray, step: int, row: np.ndarray, out: np.ndarray) -> None:
    height, width, bins = cells.shape
    for v in range(out.shape[0]):
        y = v * step
        up, down = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            for k in range(0, bins, LANES):
                store(row, (x, k), load(cells, (up, x, k)) + 2 * load(cells, (y, x, k)) + load(cells, (down, x, k)))
        for u in range(out.shape[1]):
            x = u * step
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            for k in range(0, bins, LANES):
                store(out, (v, u, k), (load(row, (left, k)) + 2 * load(row, (x, k)) + load(row, (right, k))) * 0.0625)


@kernel
def _contrast(cells: np.ndarray, roots: np.ndarray, out: np.ndarray) -> None:
    height, width, bins = cells.shape
    for y in range(-1, height):
        below = min(y + 1, height - 1)
        up, row, down = max(y - 1, 0) % 3, max(y, 0) % 3, below % 3  # Three rows of roots take turns.
        for x in range(width):
            for k in range(0, bins, LANES):
                store(roots, (down, x, k), root(load(cells, (below, x, k))))
        for x in range(width if y >= 0 else 0):
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            squares = splat(0)
            for k in range(0, bins, LANES):
                dx = load(roots, (row, left, k)) - load(roots, (row, right, k))
                dy = load(roots, (up, x, k)) - load(roots, (down, x, k))
                squares += dx * dx + dy * dy
            out[y, x] = np.sqrt(total(squares))
