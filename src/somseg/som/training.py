"""Starting and training a map (Kohonen's rules, with the SOM Toolbox's defaults).

Samples are (features, N) float32 planes, their optional weights (N,), and prototypes (nodes, features).
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.parallel import BLOCK_PIXELS, parallel_map
from somseg.som.lattice import Lattice
from somseg.som.nearest import EUCLIDEAN, Distance, NearestFinder, moments

_RATE_DECAY = 99  # The learning rate ends at 1/100 of its start.


def linear_start(planes: np.ndarray, lattice: Lattice, weights: np.ndarray | None = None) -> np.ndarray:
    """Spread prototypes over the plane of the two principal axes, one standard deviation each way."""
    mean, covariance = moments(planes, weights)
    variances, axes = np.linalg.eigh(covariance)
    axes = (axes * np.sqrt(np.maximum(variances, 0))).T[:-3:-1]
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return mean + _start_grid(lattice)[:, : len(axes)] @ axes


def random_start(planes: np.ndarray, lattice: Lattice, rng: np.random.Generator) -> np.ndarray:
    """Draw prototypes from the samples."""
    count = planes.shape[1]
    return planes.T[rng.choice(count, lattice.size, replace=count < lattice.size)].astype(np.float64)


def train_batch(
    planes: np.ndarray,
    prototypes: np.ndarray,
    lattice: Lattice,
    radii: Iterable[float],
    distance: Distance = EUCLIDEAN,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Make one pass over the samples for each radius, and return the new prototypes."""
    for radius in radii:
        sums = _neighbourhood(lattice, radius) @ node_sums(planes, distance.finder(prototypes), lattice.size, weights)
        weight = sums[:, -1:]
        prototypes = np.divide(sums[:, :-1], weight, out=prototypes.copy(), where=weight > 0)
    return prototypes


def train_sequential(
    planes: np.ndarray,
    prototypes: np.ndarray,
    lattice: Lattice,
    order: np.ndarray,
    radii: tuple[float, float],
    distance: Distance = EUCLIDEAN,
    rate: float = 0.5,
) -> np.ndarray:
    """Update after each sample index in `order`, while the radius falls between `radii`; return the new prototypes."""
    prototypes = np.array(prototypes, np.float64, order="C")
    precision = np.eye(len(planes)) if distance.precision is None else distance.precision
    rule = {"inner-product": _INNER_PRODUCT, "min-max": _MIN_MAX}.get(distance.name, _LEAST_SQUARES)
    # The Mahalanobis forms are Euclidean after whitening, and the update commutes with that.
    whiten = np.linalg.cholesky(precision)
    whitened = np.ascontiguousarray(prototypes @ whiten)
    samples = np.ascontiguousarray(planes.T @ whiten)
    # A lattice has few distinct distances, so each step needs few exponentials.
    spacings, distance_index = np.unique(lattice.squared_distances().round(6), return_inverse=True)
    distance_index = distance_index.reshape(lattice.size, lattice.size)
    schedule = float(radii[0]), float(radii[1]), float(rate)
    _update_sequentially(samples, order, whitened, spacings, distance_index, schedule, rule, np.empty_like(spacings))
    return whitened @ np.linalg.inv(whiten)


def node_sums(planes: np.ndarray, find: NearestFinder, nodes: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Return a (nodes, features + 1) table: the sum of the samples that each node wins, then their number."""
    count = planes.shape[1]

    def block_sums(start: int) -> np.ndarray:
        sums = np.zeros((nodes, len(planes) + 1))
        winners = find(planes, start, min(start + BLOCK_PIXELS, count))
        _accumulate(planes, start, winners, _NO_WEIGHTS if weights is None else weights, sums)
        return sums

    first, *rest = parallel_map(block_sums, range(0, count, BLOCK_PIXELS), count * nodes // 16)
    return sum(rest, first)


@lru_cache(maxsize=16)
def _start_grid(lattice: Lattice) -> np.ndarray:
    """Return each node's (nodes, 2) position from -1 to 1 along the two principal axes."""
    sides = lattice.rows, lattice.columns
    steps = [np.linspace(-1, 1, side) if side > 1 else np.zeros(1) for side in sides]
    grid = np.stack(np.meshgrid(*steps, indexing="ij"), axis=-1).reshape(-1, 2)
    return grid if lattice.rows >= lattice.columns else grid[:, ::-1]  # The longer side takes the main axis.


def _neighbourhood(lattice: Lattice, radius: float) -> np.ndarray:
    return _small_neighbourhood(lattice, radius) if lattice.size <= 256 else lattice.neighbourhood(radius)


_small_neighbourhood = lru_cache(maxsize=64)(Lattice.neighbourhood)
_NO_WEIGHTS = np.empty(0)
_LEAST_SQUARES, _INNER_PRODUCT, _MIN_MAX = range(3)


@kernel
def _accumulate(planes: np.ndarray, start: int, winners: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Add the samples from `start` on to their winners' rows of `sums`. Empty `weights` count each sample once."""
    features = len(planes)
    for i in range(len(winners)):
        node, at = np.uint32(winners[i]), np.uint64(start + i)
        weight = weights[at] if len(weights) else 1.0
        for feature in range(features):
            sums[node, feature] += weight * planes[feature, at]
        sums[node, np.uint64(features)] += weight


@kernel
def _update_sequentially(
    samples: np.ndarray,
    order: np.ndarray,
    prototypes: np.ndarray,
    spacings: np.ndarray,
    distance_index: np.ndarray,
    schedule: tuple[float, float, float],
    rule: int,
    rates: np.ndarray,
) -> None:
    """Train (nodes, features) `prototypes` in place on (N, features) `samples`, taken in `order`.

    `spacings` holds the lattice's distinct squared distances, `distance_index` (nodes, nodes) each pair's entry,
    and `rates` is scratch space for one rate each. `schedule` is the first radius, the last, and the first rate.
    """
    first_radius, last_radius, rate = schedule
    nodes, features = prototypes.shape
    for step in range(len(order)):
        sample = samples[order[step]]
        winner, best = 0, np.inf
        for node in range(nodes):
            score = 0.0
            for feature in range(features):
                x, w = sample[feature], prototypes[node, feature]
                score += (x - w) ** 2 if rule == _LEAST_SQUARES else -(min(x, w) if rule == _MIN_MAX else x * w)
            if score < best:
                winner, best = node, score
        progress = step / max(len(order) - 1, 1)
        radius = max(first_radius + (last_radius - first_radius) * progress, 1e-3)
        for i in range(len(spacings)):
            rates[i] = rate / (1 + _RATE_DECAY * progress) * np.exp(-0.5 * spacings[i] / radius**2)
        for node in range(nodes):
            share = rates[distance_index[winner, node]]
            for feature in range(features):
                prototypes[node, feature] += share * (sample[feature] - prototypes[node, feature])
