"""The winning prototype of each sample. Samples are always (features, N) float32 planes."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.kernels.lanes import LANES, load, minimum, round_up, splat, store, where_less

DistanceName = Literal["euclidean", "inner-product", "min-max", "mahalanobis", "simplified-mahalanobis"]
DISTANCES = get_args(DistanceName)
_GROUP = 4  # Prototypes scored together, to reuse each load.


@dataclass(frozen=True, eq=False)
class Distance:
    """One of the five ways to pick a winner in Lo & Pei 1999, equations 1 to 5."""

    name: str = "euclidean"
    precision: np.ndarray | None = None  # The inverse covariance, for the Mahalanobis forms.

    @classmethod
    def fit(cls, name: str, planes: np.ndarray) -> "Distance":
        """Make the named distance, taking the covariance of (features, N) samples if it needs one."""
        if "mahalanobis" not in name:
            return cls(name)
        covariance = moments(planes)[1]
        if name == "simplified-mahalanobis":
            covariance = np.diag(np.diag(covariance))
        # Histogram counts sum to a constant, so their covariance is singular.
        ridge = 1e-6 * np.trace(covariance) / len(covariance) or 1.0
        return cls(name, np.linalg.inv(covariance + ridge * np.eye(len(covariance))))

    def finder(self, prototypes: np.ndarray) -> "NearestFinder":
        """Prepare a search among (nodes, features) prototypes. All but min-max seek the least `bias + weights . x`."""
        if self.name == "min-max":
            return NearestFinder(prototypes, np.zeros(len(prototypes)), overlap=True)
        if self.name == "inner-product":
            return NearestFinder(-prototypes, np.zeros(len(prototypes)))
        # Working from the prototypes' centre keeps float32 accurate far from the origin.
        centre = prototypes.sum(axis=0) / len(prototypes)
        offsets = prototypes - centre
        weighted = offsets if self.precision is None else offsets @ self.precision
        return NearestFinder(-2 * weighted, (weighted * (prototypes + centre)).sum(axis=1))


EUCLIDEAN = Distance()


class NearestFinder:
    """Gives each sample the row with the least linear score, or the greatest overlap; the first on a tie."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray, overlap: bool = False) -> None:
        count = len(weights)
        self._weights = np.zeros((round_up(count, _GROUP), weights.shape[1]), np.float32)
        self._bias = np.full(len(self._weights), np.inf, np.float32)
        self._weights[:count], self._bias[:count] = weights, bias
        self._overlap = overlap

    def __call__(self, planes: np.ndarray, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Return the int32 winners of the samples from `start` to `stop` of (features, N) planes."""
        count = (planes.shape[1] if stop is None else stop) - start
        if count < LANES:
            planes, start = np.pad(planes[:, start : start + count], ((0, 0), (0, LANES - count))), 0
        winners = np.empty(max(count, LANES), np.int32)
        search = _most_overlap if self._overlap else _least_score
        search(np.ascontiguousarray(planes), start, self._weights, self._bias, winners)
        return winners[:count]


def moments(planes: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted mean and covariance of (features, N) samples."""
    centred = planes.astype(np.float64)
    total = planes.shape[1] if weights is None else weights.sum()
    mean = (centred.sum(axis=1) if weights is None else centred @ weights) / total
    centred -= mean[:, None]
    return mean, (centred if weights is None else centred * weights) @ centred.T / total


@kernel
def _least_score(planes: np.ndarray, start: int, weights: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    """For the samples from `start` on, write to `out` the row with the least `bias + weights . sample`.

    `planes` is (features, N), `weights` (rows, features) and `bias` (rows,), with rows a multiple of `_GROUP`.
    `out` holds at least `LANES` samples.
    """
    for block in range(0, len(out), LANES):
        at = min(block, len(out) - LANES)  # The last block overlaps the one before.
        best, winner = splat(np.inf), splat(0)
        for k in range(0, len(bias), _GROUP):
            a, b, c, d = splat(bias[k]), splat(bias[k + 1]), splat(bias[k + 2]), splat(bias[k + 3])
            for feature in range(len(planes)):
                x = load(planes, (feature, start + at))
                a += x * weights[k, feature]
                b += x * weights[k + 1, feature]
                c += x * weights[k + 2, feature]
                d += x * weights[k + 3, feature]
            first, second = minimum(a, b), minimum(c, d)
            which = where_less(second, first, where_less(d, c, 3, 2), where_less(b, a, 1, 0))
            least = minimum(first, second)
            winner = where_less(least, best, which + k, winner)
            best = minimum(least, best)
        store(out, at, winner)


@kernel
def _most_overlap(planes: np.ndarray, start: int, weights: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    """Do as `_least_score`, but seek the greatest sum over features of `min(sample, weights)`."""
    for block in range(0, len(out), LANES):
        at = min(block, len(out) - LANES)
        best, winner = splat(np.inf), splat(0)
        for k in range(len(bias)):
            score = splat(bias[k])
            for feature in range(len(planes)):
                score -= minimum(load(planes, (feature, start + at)), weights[k, feature])
            winner = where_less(score, best, k, winner)
            best = minimum(score, best)
        store(out, at, winner)
