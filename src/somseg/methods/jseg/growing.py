"""Seeds in the valleys of a relief, and regions grown from them."""

import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.parallel import parallel_map
from somseg.regions.connect import Runs
from somseg.regions.labels import look_up

SEED_LEVELS = (0.5, 0.3, 0.1, -0.1, -0.3, -0.5)  # Standard deviations above a region's mean.
FLOOD_LEVELS = 4096


def find_valleys(relief: np.ndarray, regions: np.ndarray, least_area: int) -> np.ndarray:
    """Seeds with distinct labels, and 0 between them. Each region takes the level that gives it most seeds."""
    count = int(regions.max()) + 1
    sums = np.zeros((3, count))
    _sum_heights(relief.ravel(), regions.ravel(), sums)
    mean, square = sums[1:] / np.maximum(sums[0], 1)
    deviation = np.sqrt(np.maximum(square - mean**2, 0))

    def parts(level: float) -> tuple[Runs, np.ndarray, np.ndarray]:
        runs = Runs.from_labels(regions * (relief <= look_up((mean + level * deviation).astype(np.float32), regions)))
        part_of_run, owners, areas = runs.connected()
        return runs, part_of_run, owners * (areas >= least_area)

    trials = parallel_map(parts, SEED_LEVELS, regions.size)
    best = np.argmax([np.bincount(owners, minlength=count) for *_, owners in trials], axis=0)
    best[0] = -1
    seeds, used = np.zeros(regions.shape, np.int32), 0
    for trial, (runs, part_of_run, owners) in enumerate(trials):
        if (kept := best[owners] == trial).any():
            seeds += runs.paint(((used + kept.cumsum()) * kept).astype(np.int32)[part_of_run])
            used += int(kept.sum())
    return seeds


def flood(relief: np.ndarray, top: float, seeds: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Grow the seeds, lowest ground first, each within its region. The relief runs from 0 to `top`.

    Region 0, and whatever no seed can reach, stays 0.
    """
    levels = np.pad((relief * np.float32((FLOOD_LEVELS - 1) / top)).astype(np.uint16), 1).ravel()
    labels, walled = np.pad(seeds, 1), np.pad(regions, 1).ravel()
    queues = np.full((2, FLOOD_LEVELS), -1, np.int32)
    _flood(levels, walled, labels.shape[1], labels.ravel(), *queues, np.empty(labels.size, np.int32))
    return labels[1:-1, 1:-1].copy()


@kernel
def _sum_heights(relief: np.ndarray, regions: np.ndarray, sums: np.ndarray) -> None:
    for p in range(len(relief)):
        if regions[p]:
            height = np.float64(relief[p])
            sums[0, regions[p]] += 1
            sums[1, regions[p]] += height
            sums[2, regions[p]] += height * height


@kernel
def _flood(
    levels: np.ndarray,
    regions: np.ndarray,
    width: int,
    labels: np.ndarray,
    head: np.ndarray,
    tail: np.ndarray,
    following: np.ndarray,
) -> None:
    """Each level has a first-in, first-out queue, as a linked list. The shores of the seeds go in first."""
    for p in range(width, len(labels) - width):
        if labels[p] and min(labels[p - width], labels[p - 1], labels[p + 1], labels[p + width]) == 0:
            if head[0] < 0:
                head[0] = p
            else:
                following[tail[0]] = p
            tail[0], following[p] = p, -1
    for level in range(len(head)):
        p = head[level]
        while p >= 0:
            for q in (p - width, p - 1, p + 1, p + width):
                if labels[q] == 0 and regions[q] == regions[p]:
                    labels[q] = labels[p]
                    queue = max(levels[q], level)
                    if head[queue] < 0:
                        head[queue] = q
                    else:
                        following[tail[queue]] = q
                    tail[queue], following[q] = q, -1
            p = following[p]
