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
    """Cluster (N, features) points, and return the (N,) labels from 0 of the best restart.

    Fewer than `k` distinct points give fewer clusters.
    """
    points = np.ascontiguousarray(points, np.float64)
    count, features = points.shape
    weights = np.ones(count) if weights is None else np.ascontiguousarray(weights, np.float64)
    best = np.zeros(count, np.int32)
    scratch = np.empty(count, np.int32), np.empty(count), np.empty((k, features)), np.empty(k)
    _best_of_restarts(points, weights, rng.random((restarts, k)), best, *scratch)
    return best


def cluster_centres(points: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Return the (k, features) means of (N, features) points, given their (N,) labels from 0."""
    members = clusters == np.arange(clusters.max() + 1)[:, None]
    return members @ points / members.sum(axis=1, keepdims=True)


@helper
def _squared_gap(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    distance = 0.0
    for feature in range(a.shape[1]):
        distance += (a[i, feature] - b[j, feature]) ** 2
    return distance


@helper
def _choose_seeds(
    points: np.ndarray, weights: np.ndarray, draws: np.ndarray, labels: np.ndarray, distances: np.ndarray
) -> int:
    """Label the points by their nearest k-means++ seed, and return the number of seeds."""
    for cluster in range(len(draws)):
        total = 0.0
        for i in range(len(points)):
            total += weights[i] * (distances[i] if cluster else 1.0)
        if total == 0:
            return cluster
        left, chosen = draws[cluster] * total, 0
        for i in range(len(points)):
            chance = weights[i] * (distances[i] if cluster else 1.0)
            if chance > 0 and left >= 0:
                chosen = i
            left -= chance
        for i in range(len(points)):
            distance = _squared_gap(points, i, points, chosen)
            if cluster == 0 or distance < distances[i]:
                labels[i], distances[i] = cluster, distance
    return len(draws)


@helper
def _update_centre(
    points: np.ndarray, i: int, weight: float, centres: np.ndarray, sizes: np.ndarray, cluster: int
) -> None:
    """Add point `i` to a cluster's running mean; a negative weight takes it out."""
    sizes[cluster] += weight
    share = weight / sizes[cluster]
    for feature in range(points.shape[1]):
        centres[cluster, feature] += share * (points[i, feature] - centres[cluster, feature])


@kernel
def _best_of_restarts(
    points: np.ndarray,
    weights: np.ndarray,
    draws: np.ndarray,
    best: np.ndarray,
    labels: np.ndarray,
    distances: np.ndarray,
    centres: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Write the (N,) labels with the least error to `best`.

    `points` is (N, features), `weights` (N,), and `draws` (restarts, k) random numbers from 0 to 1.
    `labels` and `distances` (N,), `centres` (k, features) and `sizes` (k,) are scratch space.
    """
    least = np.inf
    for restart in range(len(draws)):
        k = _choose_seeds(points, weights, draws[restart], labels, distances)
        for cluster in range(k):
            sizes[cluster] = 0
            for feature in range(points.shape[1]):
                centres[cluster, feature] = 0
        for i in range(len(points)):
            _update_centre(points, i, weights[i], centres, sizes, labels[i])
        for _ in range(_MAX_SWEEPS):
            moved = False
            for i in range(len(points)):
                current = target = labels[i]
                weight = weights[i]
                if sizes[current] <= weight * (1 + 1e-9):
                    continue
                cost = (
                    _squared_gap(points, i, centres, current) * sizes[current] / (sizes[current] - weight) * (1 - 1e-9)
                )
                for cluster in range(k):
                    distance = _squared_gap(points, i, centres, cluster) * sizes[cluster]
                    if cluster != current and distance < cost * (sizes[cluster] + weight):
                        target, cost = cluster, distance / (sizes[cluster] + weight)
                if target != current:
                    _update_centre(points, i, -weight, centres, sizes, current)
                    _update_centre(points, i, weight, centres, sizes, target)
                    labels[i], moved = target, True
            if not moved:
                break
        error = 0.0
        for i in range(len(points)):
            error += weights[i] * _squared_gap(points, i, centres, labels[i])
        if error < least:
            least = error
            for i in range(len(points)):
                best[i] = labels[i]
