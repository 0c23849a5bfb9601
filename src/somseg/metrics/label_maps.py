"""Label maps from any tool, checked and made dense."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

import numpy as np
from numpy.typing import ArrayLike

from somseg.core.errors import SomsegError
from somseg.regions.labels import joint_counts, look_up

HumanMaps = Iterable[Iterable[ArrayLike]]  # For each image, one label map for each person.


def dense_labels(labels: ArrayLike, name: str) -> tuple[np.ndarray, int]:
    """Check a label map, and return an int32 copy with its greatest label. 0 stays 0, and others leave few gaps."""
    labels = np.asarray(labels)
    if labels.ndim != 2 or labels.size == 0:
        raise SomsegError(f"{name} must be a (height, width) array, not one of shape {labels.shape}.")
    if labels.dtype.kind not in "bui" and not (labels.dtype.kind == "f" and (labels == np.floor(labels)).all()):
        raise SomsegError(f"{name} must hold whole numbers.")
    greatest = labels.max()
    if labels.min() < 0 or greatest > 4 * labels.size + 1024:
        values, inverse = np.unique(labels, return_inverse=True)
        labels = (np.cumsum(values != 0) * (values != 0))[inverse].reshape(labels.shape)
        greatest = np.count_nonzero(values)
    elif greatest > 1024:
        labels, used = np.ascontiguousarray(labels, np.int32), np.zeros(int(greatest) + 1, bool)
        used[labels], used[0] = True, False
        labels, greatest = look_up(np.cumsum(used, dtype=np.int32), labels), np.count_nonzero(used)
    return np.array(labels, np.int32, order="C"), int(greatest)


def paired_maps(
    label_maps: Iterable[ArrayLike], human_maps: HumanMaps
) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """Yield each image's label map with its human maps, all checked and dense."""
    number = 0
    for number, (labels, humans) in enumerate(zip_longest(label_maps, human_maps), 1):
        if labels is None or humans is None:
            raise SomsegError(f"Image {number} has no {'label map' if labels is None else 'human maps'}.")
        if isinstance(humans, np.ndarray) and humans.ndim == 2:
            humans = [humans]
        dense = dense_labels(labels, f"Label map {number}")[0]
        dense_humans = [dense_labels(human, f"A human map of image {number}")[0] for human in humans]
        if {human.shape for human in dense_humans} != {dense.shape}:
            shapes = [human.shape for human in dense_humans]
            raise SomsegError(f"Label map {number} has shape {dense.shape}, but its human maps have {shapes}.")
        yield dense, dense_humans
    if not number:
        raise SomsegError("There is nothing to score: no label map was given.")


def overlaps(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sparse contingency table of two dense label maps: label in `a`, label in `b` and pixel count."""
    shape = int(a.max()) + 1, int(b.max()) + 1
    if shape[0] * shape[1] <= 4 * a.size:
        table = joint_counts(a, b, shape)
        rows, columns = np.nonzero(table)
        return rows, columns, table[rows, columns]
    pairs, counts = np.unique(a.astype(np.int64) * shape[1] + b, return_counts=True)
    return pairs // shape[1], pairs % shape[1], counts
