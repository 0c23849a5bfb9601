"""Small operations on label images."""

import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.parallel import map_row_blocks


def look_up(table: np.ndarray, labels: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Return `table[labels]` for (H, W) labels, on threads and without NumPy's 64-bit copy of the labels."""
    out = np.empty(labels.shape, table.dtype) if out is None else out
    map_row_blocks(lambda rows: _look_up(table, labels[rows].ravel(), out[rows].ravel()), labels.shape, block=1 << 18)
    return out


def joint_counts(a: np.ndarray, b: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Count the pixels that hold each pair of values of two (H, W) label images, in a table of `shape`."""

    def count(rows: slice) -> np.ndarray:
        table = np.zeros(shape, np.int64)
        _count_pairs(a[rows].ravel(), b[rows].ravel(), table)
        return table

    first, *rest = map_row_blocks(count, a.shape, block=max(1 << 20, 16 * shape[0] * shape[1]))
    return sum(rest, first)


def renumber_by_appearance(values: np.ndarray) -> np.ndarray:
    """Number the distinct values from 0, by where each first occurs."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first.argsort().argsort().astype(np.int32)[inverse]


@kernel
def _look_up(table: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(labels)):
        out[i] = table[np.uint32(labels[i])]


@kernel
def _count_pairs(a: np.ndarray, b: np.ndarray, table: np.ndarray) -> None:
    for i in range(len(a)):
        table[np.uint32(a[i]), np.uint32(b[i])] += 1
