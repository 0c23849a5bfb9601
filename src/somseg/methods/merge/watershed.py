"""Superpixels as the basins of a relief, by a watershed."""

import cv2
import numpy as np

from somseg.core.kernels.jit import kernel


def basins(relief: np.ndarray, mask: np.ndarray | None = None) -> tuple[np.ndarray, int]:
    """Label each pixel, from 1, by the pit that it drains to, and count the pits. Basins are 4-connected.

    Draining needs no queue, unlike flooding. Each pixel of a flat area is a pit, so tilt those first.
    """
    if mask is not None:
        relief = np.where(mask, relief, np.float32(np.inf))
    padded = cv2.copyMakeBorder(relief, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=np.inf)
    drains, labels = np.empty((2, *relief.shape), np.int32)
    _find_drains(padded, drains)
    count = _follow_drains(drains.ravel(), relief.ravel(), labels.ravel())
    return labels, count


@kernel
def _find_drains(padded: np.ndarray, drains: np.ndarray) -> None:
    """Write to the (H, W) `drains` the flat index of the lowest of each pixel and its four neighbours."""
    height, width = drains.shape
    for y in range(height):
        up, row, down, to = padded[y], padded[y + 1], padded[y + 2], drains[y]
        for x in range(width):
            here = row[x + 1]
            lowest, step = min(here, row[x]), np.int32(-1 if row[x] < here else 0)
            step = np.int32(1 if row[x + 2] < lowest else step)
            lowest = min(lowest, row[x + 2])
            step = np.int32(-width if up[x + 1] < lowest else step)
            lowest = min(lowest, up[x + 1])
            step = np.int32(width if down[x + 1] < lowest else step)
            to[x] = np.int32(y * width + x) + np.int32(step if here < np.float32(np.inf) else 0)


@kernel
def _follow_drains(drains: np.ndarray, relief: np.ndarray, labels: np.ndarray) -> int:
    """Label each pixel by the pit at the end of its drains, and return the number of pits. All arrays are flat."""
    size, count = len(drains), 0
    for p in range(size):
        pit = (drains[p] == p) & (relief[p] < np.float32(np.inf))
        count += pit
        labels[p] = count * pit
    # Each sweep at least halves every path, and has no branch to mispredict.
    changed = 1
    while changed:
        for p in range(size - 1, -1, -1):
            drains[np.uint32(p)] = drains[np.uint32(drains[np.uint32(p)])]
        for p in range(size):
            drains[p] = drains[np.uint32(drains[np.uint32(drains[p])])]
        changed = 0
        for p in range(size):
            end = np.uint32(drains[p])
            changed |= drains[end] ^ drains[p]
    for p in range(size):
        labels[p] = labels[np.uint32(drains[p])]
    return count
