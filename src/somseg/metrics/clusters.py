"""Indices that judge a clustering of points."""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from somseg.core.errors import SomsegError

REPRESENTATIVES = 10
SHRINK_FACTORS = np.arange(1, 9) / 10


def davies_bouldin(points: ArrayLike, labels: ArrayLike) -> float:
    """Compute the Davies-Bouldin index of a clustering, with mean distance to the centre as a cluster's spread.

    Parameters
    ----------
    points : (N, features) array
        The points.
    labels : (N,) array
        The cluster of each point. There must be at least two clusters.

    Returns
    -------
    float
        Lower is better. It is infinite if two clusters share a centre.

    References
    ----------
    D. L. Davies and D. W. Bouldin, "A cluster separation measure", IEEE TPAMI 1(2), 1979.

    Examples
    --------
    >>> somseg.metrics.davies_bouldin([[0], [2], [10], [12]], [1, 1, 2, 2])
    0.2
    """
    clusters = _split_clusters(points, labels)
    centres = np.array([cluster.mean(axis=0) for cluster in clusters])
    spreads = np.array([_distances(c.mean(axis=0, keepdims=True), c).mean() for c in clusters])
    distances = _distances(centres, centres)
    ratios = np.divide(spreads[:, None] + spreads, distances, out=np.full_like(distances, np.inf), where=distances > 0)
    np.fill_diagonal(ratios, 0)
    return float(ratios.max(axis=1).mean())


def cdbw(points: ArrayLike, labels: ArrayLike) -> float:
    """Compute the CDbw index of a clustering: cohesion x separation x compactness.

    Parameters
    ----------
    points : (N, features) array
        The points.
    labels : (N,) array
        The cluster of each point. There must be at least two clusters.

    Returns
    -------
    float
        Higher is better. It is 0 when no cluster has any spread, since densities are then undefined.

    References
    ----------
    M. Halkidi and M. Vazirgiannis, "A density-based cluster validity approach using multi-representatives",
    Pattern Recognition Letters 29(6), 2008.

    Examples
    --------
    >>> points = [[0], [1], [2], [10], [11], [12]]
    >>> somseg.metrics.cdbw(points, [1, 1, 1, 2, 2, 2]) > somseg.metrics.cdbw(points, [1, 2, 1, 2, 1, 2])
    True
    """
    clusters = _split_clusters(points, labels)
    spreads = np.array([np.sqrt(c.var(axis=0).sum() * len(c) / max(len(c) - 1, 1)) for c in clusters])
    if not spreads.any():
        return 0.0
    representatives = [_representatives(cluster) for cluster in clusters]
    density = np.zeros(len(SHRINK_FACTORS))
    for cluster, spread, reps in zip(clusters, spreads, representatives, strict=True):
        for step, shrink in enumerate(SHRINK_FACTORS):
            density[step] += (_distances(reps + shrink * (cluster.mean(axis=0) - reps), cluster) < spread).mean()
    density /= spreads.sum()
    compactness = density.mean()
    cohesion = compactness / (1 + np.abs(np.diff(density)).mean())
    return float(cohesion * _separation(clusters, spreads, representatives) * compactness)


def _separation(clusters: list[np.ndarray], spreads: np.ndarray, representatives: list[np.ndarray]) -> float:
    """Return the mean gap to the nearest cluster, discounted by the density of points between clusters."""
    count = len(clusters)
    gaps, densities = np.full((count, count), np.inf), np.zeros((count, count))
    for i, j in combinations(range(count), 2):
        distances = _distances(representatives[i], representatives[j])
        nearest = distances.argmin(axis=1)
        a = np.flatnonzero(distances.argmin(axis=0)[nearest] == np.arange(len(nearest)))
        b = nearest[a]
        gaps[i, j] = gaps[j, i] = distances[a, b].mean()
        if radius := (spreads[i] + spreads[j]) / 2:
            both = np.concatenate([clusters[i], clusters[j]])
            near = (_distances((representatives[i][a] + representatives[j][b]) / 2, both) < radius).mean(axis=1)
            densities[i, j] = densities[j, i] = (near * distances[a, b] / (2 * radius)).mean()
    return float(gaps.min(axis=1).mean() / (1 + densities.max(axis=1).mean()))


def _representatives(cluster: np.ndarray) -> np.ndarray:
    """Pick members that lie far from the centre and from each other."""
    chosen = [int(_distances(cluster.mean(axis=0, keepdims=True), cluster).argmax())]
    gaps = _distances(cluster[chosen], cluster)[0]
    while len(chosen) < REPRESENTATIVES and gaps.max() > 0:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, _distances(cluster[chosen[-1:]], cluster)[0])
    return cluster[chosen]


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.linalg.norm(a[:, None] - b, axis=2)


def _split_clusters(points: ArrayLike, labels: ArrayLike) -> list[np.ndarray]:
    """Check the points and labels, and return each cluster's (members, features) array."""
    points, labels = np.asarray(points, np.float64), np.asarray(labels)
    if points.ndim != 2 or labels.shape != points.shape[:1]:
        raise SomsegError(f"Give (N, features) points and N labels, not shapes {points.shape} and {labels.shape}.")
    if not np.isfinite(points).all():
        raise SomsegError("The points hold NaN or infinity.")
    clusters = [points[labels == label] for label in np.unique(labels)]
    if len(clusters) < 2:
        raise SomsegError(f"The index needs at least two clusters, not {len(clusters)}.")
    return clusters
