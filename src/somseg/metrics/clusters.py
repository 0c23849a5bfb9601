"""Indices that judge a clustering of points."""

from itertools import combinations
from typing import Any

import numpy as np

from somseg.core.errors import SomsegError

REPRESENTATIVES = 10
SHRINK_FACTORS = np.arange(1, 9) / 10


def davies_bouldin(points: Any, labels: Any) -> float:
    """Davies & Bouldin 1979, with mean distance to the centre as a cluster's spread. Lower is better."""
    clusters = _clusters(points, labels)
    centres = np.array([cluster.mean(axis=0) for cluster in clusters])
    spreads = np.array([_distances(c.mean(axis=0, keepdims=True), c).mean() for c in clusters])
    apart = _distances(centres, centres)
    ratios = np.divide(spreads[:, None] + spreads, apart, out=np.full_like(apart, np.inf), where=apart > 0)
    np.fill_diagonal(ratios, 0)
    return float(ratios.max(axis=1).mean())


def cdbw(points: Any, labels: Any) -> float:
    """Halkidi & Vazirgiannis 2008: cohesion x separation x compactness. Higher is better.

    It is 0 when no cluster has any spread, since its densities are then undefined.
    """
    clusters = _clusters(points, labels)
    spreads = np.array([np.sqrt(c.var(axis=0).sum() * len(c) / max(len(c) - 1, 1)) for c in clusters])
    if not spreads.any():
        return 0.0
    chosen = [_representatives(cluster) for cluster in clusters]
    within = np.zeros(len(SHRINK_FACTORS))
    for cluster, spread, marks in zip(clusters, spreads, chosen, strict=True):
        for step, shrink in enumerate(SHRINK_FACTORS):
            within[step] += (_distances(marks + shrink * (cluster.mean(axis=0) - marks), cluster) < spread).mean()
    within /= spreads.sum()
    compactness = within.mean()
    cohesion = compactness / (1 + np.abs(np.diff(within)).mean())
    return float(cohesion * _separation(clusters, spreads, chosen) * compactness)


def _separation(clusters: list[np.ndarray], spreads: np.ndarray, chosen: list[np.ndarray]) -> float:
    count = len(clusters)
    gaps, densities = np.full((count, count), np.inf), np.zeros((count, count))
    for i, j in combinations(range(count), 2):
        apart = _distances(chosen[i], chosen[j])
        nearest = apart.argmin(axis=1)
        a = np.flatnonzero(apart.argmin(axis=0)[nearest] == np.arange(len(nearest)))
        b = nearest[a]
        gaps[i, j] = gaps[j, i] = apart[a, b].mean()
        if reach := (spreads[i] + spreads[j]) / 2:
            both = np.concatenate([clusters[i], clusters[j]])
            near = (_distances((chosen[i][a] + chosen[j][b]) / 2, both) < reach).mean(axis=1)
            densities[i, j] = densities[j, i] = (near * apart[a, b] / (2 * reach)).mean()
    return float(gaps.min(axis=1).mean() / (1 + densities.max(axis=1).mean()))


def _representatives(cluster: np.ndarray) -> np.ndarray:
    """Members that lie far from the centre and from each other."""
    chosen = [int(_distances(cluster.mean(axis=0, keepdims=True), cluster).argmax())]
    gaps = _distances(cluster[chosen], cluster)[0]
    while len(chosen) < REPRESENTATIVES and gaps.max() > 0:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, _distances(cluster[chosen[-1:]], cluster)[0])
    return cluster[chosen]


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.linalg.norm(a[:, None] - b, axis=2)


def _clusters(points: Any, labels: Any) -> list[np.ndarray]:
    points, labels = np.asarray(points, np.float64), np.asarray(labels)
    if points.ndim != 2 or labels.shape != points.shape[:1]:
        raise SomsegError(f"Give (N, features) points and N labels, not shapes {points.shape} and {labels.shape}.")
    if not np.isfinite(points).all():
        raise SomsegError("The points hold NaN or infinity.")
    clusters = [points[labels == label] for label in np.unique(labels)]
    if len(clusters) < 2:
        raise SomsegError(f"The index needs at least two clusters, not {len(clusters)}.")
    return clusters
