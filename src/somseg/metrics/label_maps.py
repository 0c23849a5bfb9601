"""Label maps from any tool, checked and made dense."""

from typing import Any

import numpy as np

from somseg.core.errors import SomsegError
from somseg.regions.labels import joint_counts


def dense_labels(labels: Any, name: str) -> tuple[np.ndarray, int]:
    """An int32 copy in which 0 stays 0 and other labels count from 1 with few gaps, and the greatest label."""
    labels = np.asarray(labels)
    if labels.ndim != 2 or labels.size == 0:
        raise SomsegError(f"{name} must be a (height, width) array, not one of shape {labels.shape}.")
    if labels.dtype.kind not in "bui" and not (labels.dtype.kind == "f" and (labels == np.floor(labels)).all()):
        raise SomsegError(f"{name} must hold whole numbers.")
    if labels.min() < 0 or labels.max() > 1024:
        values, inverse = np.unique(labels, return_inverse=True)
        labels = (np.cumsum(values != 0) * (values != 0))[inverse].reshape(labels.shape)
    return np.array(labels, np.int32, order="C"), int(labels.max())


def overlaps(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs of labels that occur together in two dense label maps, and how many pixels each has."""
    shape = int(a.max()) + 1, int(b.max()) + 1
    if shape[0] * shape[1] <= 4 * a.size:
        table = joint_counts(a, b, shape)
        rows, columns = np.nonzero(table)
        return rows, columns, table[rows, columns]
    pairs, counts = np.unique(a.astype(np.int64) * shape[1] + b, return_counts=True)
    return pairs // shape[1], pairs % shape[1], counts
