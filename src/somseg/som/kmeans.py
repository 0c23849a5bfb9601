"""k-means of a few points, such as a map's prototypes, run until the start no longer matters.

Each restart begins with k-means++ and then moves single points whenever that lowers the error
(Hartigan's rule). This escapes most of the local minima in which Lloyd's rule stops.
"""

import numpy as np

from somseg.core.kernels.jit import helper, kernel

_MAX_SWEEPS = 100


def kmeans(
    points: np.ndarray, k: int, restarts: int, rng: np.random.Generator, weights: np.ndarray | None = None
) -> np.ndarray:
    """The cluster of each of (N, features) points, in the best restart. Fewer distinct points give fewer clusters."""
    points = np.ascontiguousarray(points, np.float64)
    count, features = points.shape
    weights = np.ones(count) if weights is None else np.ascontiguousarray(weights, np.float64)
    best = np.zeros(count, np.int32)
    scratch = np.empty(count, np.int32), np.empty(count), np.empty((k, features)), np.empty(k)
    _restarts(points, weights, rng.random((restarts, k)), best, *scratch)
    return best


def cluster_centres(points: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    members = clusters == np.arange(clusters.max() + 1)[:, None]
    return members @ points / members.sum(axis=1, keepdims=True)


@helper
def _gap(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    gap = 0.0
    for feature in range(a.shape[1]):
        gap += (a[i, feature] - b[j, feature]) ** 2
    return gap


@helper
def _seed(points: np.ndarray, weights: np.ndarray, draws: np.ndarray, labels: np.ndarray, gaps: np.ndarray) -> int:
    """Label the points by their nearest k-means++ seed, and return the number of seeds."""
    for cluster in range(len(draws)):
        whole = 0.0
        for i in range(len(points)):
            whole += weights[i] * (gaps[i] if cluster else 1.0)
        if whole == 0:
            return cluster
        left, chosen = draws[cluster] * whole, 0
        for i in range(len(points)):
            chance = weights[i] * (gaps[i] if cluster else 1.0)
            if chance > 0 and left >= 0:
                chosen = i
            left -= chance
        for i in range(len(points)):
            gap = _gap(points, i, points, chosen)
            if cluster == 0 or gap < gaps[i]:
                labels[i], gaps[i] = cluster, gap
    return len(draws)


@helper
def _add(points: np.ndarray, i: int, weight: float, centres: np.ndarray, sizes: np.ndarray, cluster: int) -> None:
    sizes[cluster] += weight
    share = weight / sizes[cluster]
    for feature in range(points.shape[1]):
        centres[cluster, feature] += share * (points[i, feature] - centres[cluster, feature])


@kernel
def _restarts(
    points: np.ndarray,
    weights: np.ndarray,
    draws: np.ndarray,
    best: np.ndarray,
    labels: np.ndarray,
    gaps: np.ndarray,
    centres: np.ndarray,
    sizes: np.ndarray,
) -> None:
    least = np.inf
    for restart in range(len(draws)):
        k = _seed(points, weights, draws[restart], labels, gaps)
        for cluster in range(k):
            sizes[cluster] = 0
            for feature in range(points.shape[1]):
                centres[cluster, feature] = 0
        for i in range(len(points)):
            _add(points, i, weights[i], centres, sizes, labels[i])
        for _ in range(_MAX_SWEEPS):
            moved = False
            for i in range(len(points)):
                own = to = labels[i]
                weight = weights[i]
                if sizes[own] <= weight * (1 + 1e-9):
                    continue
                cost = _gap(points, i, centres, own) * sizes[own] / (sizes[own] - weight) * (1 - 1e-9)
                for cluster in range(k):
                    gap = _gap(points, i, centres, cluster) * sizes[cluster]
                    if cluster != own and gap < cost * (sizes[cluster] + weight):
                        to, cost = cluster, gap / (sizes[cluster] + weight)
                if to != own:
                    _add(points, i, -weight, centres, sizes, own)
                    _add(points, i, weight, centres, sizes, to)
                    labels[i], moved = to, True
            if not moved:
                break
        error = 0.0
        for i in range(len(points)):
            error += weights[i] * _gap(points, i, centres, labels[i])
        if error < least:
            least = error
            for i in range(len(points)):
                best[i] = labels[i]
