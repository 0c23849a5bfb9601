"""Join neighbouring regions that hold the classes in like shares."""

import heapq

import numpy as np

from somseg.regions.connect import Runs
from somseg.regions.labels import joint_counts, renumber_by_appearance


def merge_by_histogram(regions: np.ndarray, classes: np.ndarray, n_classes: int, threshold: float) -> np.ndarray:
    """Join the closest pair while their histograms, each summing to 1, are less than `threshold` apart.

    Takes and returns (H, W) labels. Regions in raster order stay so, and region 0 joins nothing.
    """
    runs, count = Runs.from_labels(regions), int(regions.max()) + 1
    counts = joint_counts(regions, classes, (count, n_classes + 1))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    contacts = runs.contacts(runs.values, np.ones(count, bool)).astype(np.int64)
    neighbours: list[set[int]] = [set() for _ in range(count)]
    for pair in np.unique(contacts[:, 0] * count + contacts[:, 1]).tolist():
        neighbours[pair // count].add(pair % count)
        neighbours[pair % count].add(pair // count)
    parent, versions = np.arange(count), [0] * count
    queue: list[tuple[float, int, int, int, int]] = []

    # One offer a region is enough: of the closest pair, the one that changed last has seen the other.
    def offer(region: int) -> None:
        if others := sorted(neighbours[region]):
            gaps = np.square(shares[others] - shares[region]).sum(axis=1)
            best = gaps.argmin()
            if gaps[best] < threshold**2:
                other = others[best]
                heapq.heappush(queue, (float(gaps[best]), region, other, versions[region], versions[other]))

    for region in range(count):
        offer(region)
    while queue:
        _, a, b, version_a, version_b = heapq.heappop(queue)
        if versions[a] != version_a:
            continue
        if versions[b] == version_b:
            if len(neighbours[a]) < len(neighbours[b]):
                a, b = b, a
            parent[b], versions[a], versions[b] = a, versions[a] + 1, versions[b] + 1
            counts[a] += counts[b]
            shares[a] = counts[a] / counts[a].sum()
            for other in neighbours[b]:
                neighbours[other].remove(b)
                if other != a:
                    neighbours[other].add(a)
                    neighbours[a].add(other)
        offer(a)
    while (parent[parent] != parent).any():
        parent = parent[parent]
    return runs.paint(renumber_by_appearance(parent)[runs.values])
