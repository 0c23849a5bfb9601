"""Seeds in the valleys of a relief, and regions grown from them."""

import numpy as np

from somseg.core.kernels.jit import helper, kernel
from somseg.core.parallel import parallel_map
from somseg.regions.connect import Runs
from somseg.regions.labels import look_up

SEED_LEVELS = (0.5, 0.3, 0.1, -0.1, -0.3, -0.5)  # Standard deviations above a region's mean.
FLOOD_LEVELS = 4096


def find_valleys(relief: np.ndarray, regions: np.ndarray, least_area: int) -> np.ndarray:
    """Label the seeds in an (H, W) relief, with 0 between them. Each region takes the level that gives it most."""
    count = int(regions.max()) + 1
    sums = np.zeros((3, count))
    _sum_heights(relief.ravel(), regions.ravel(), sums)
    mean, square = sums[1:] / np.maximum(sums[0], 1)
    deviation = np.sqrt(np.maximum(square - mean**2, 0))

    def find_parts(level: float) -> tuple[Runs, np.ndarray, np.ndarray]:
        runs = Runs.from_labels(regions * (relief <= look_up((mean + level * deviation).astype(np.float32), regions)))
        part_of_run, owners, areas = runs.connected()
        return runs, part_of_run, owners * (areas >= least_area)

    trials = parallel_map(find_parts, SEED_LEVELS, regions.size)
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
    labels, padded = np.pad(seeds, 1), np.pad(regions, 1).ravel()
    queues = np.full((2, FLOOD_LEVELS), -1, np.int32)
    _flood(levels, padded, labels.shape[1], labels.ravel(), *queues, np.empty(labels.size, np.int32))
    return labels[1:-1, 1:-1].copy()


@kernel
def _sum_heights(relief: np.ndarray, regions: np.ndarray, sums: np.ndarray) -> None:
    """Add to the (3, regions) `sums` each region's area, heights and squared heights, from flat images."""
    for p in range(len(relief)):
        if regions[p]:
            height = np.float64(relief[p])
            sums[0, regions[p]] += 1
            sums[1, regions[p]] += height
            sums[2, regions[p]] += height * height


@helper
def _enqueue(pixel: int, level: int, head: np.ndarray, tail: np.ndarray, following: np.ndarray) -> None:
    if head[level] < 0:
        head[level] = pixel
    else:
        following[tail[level]] = pixel
    tail[level], following[pixel] = pixel, -1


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
    """Grow `labels` in place. The images are flat, padded with zeros, and `width` wide.

    Each level has a first-in, first-out queue: a list from `head[level]` to `tail[level]`, linked by
    `following[pixel]`. The shores of the seeds go in first.
    """
    for p in range(width, len(labels) - width):
        if labels[p] and min(labels[p - width], labels[p - 1], labels[p + 1], labels[p + width]) == 0:
            _enqueue(p, 0, head, tail, following)
    for level in range(len(head)):
        p = head[level]
        while p >= 0:
            for q in (p - width, p - 1, p + 1, p + width):
                if labels[q] == 0 and regions[q] == regions[p]:
                    labels[q] = labels[p]
                    _enqueue(q, max(levels[q], level), head, tail, following)
            p = following[p]
