"""Learn classes from scribbled pixels, by logistic regression on every level of the pyramid at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from somseg.classes.feature_sample import FeatureSample, PixelFeatures
from somseg.classes.levels import SIGMAS
from somseg.classes.scorer import MAX_CLASSES, Scorer
from somseg.classes.scribbles import FOLDS, PIXELS_PER_CLASS, ScribblePixels, assign_folds
from somseg.core.errors import SomsegError
from somseg.core.memo import cached_property

PIXEL_WEIGHT = 3
GROUP_WEIGHTS = 2, 2, 0.6, 0.6  # Means carry over to other images better than histograms do.
BETWEEN_IMAGES = 2.5
PRIOR_POWER = 0.7  # 0 takes the classes as equally common; 1 trusts their estimated shares fully.
_MOST_EFFECTIVE_PIXELS = 100  # Neighbouring pixels say the same, so a class's marks count as at most this many.
_UNMARKED_PIXELS = 3000


@dataclass(frozen=True, eq=False)
class SupervisedTrainer:
    """Fits scorers to scribbles, and keeps what it works out from the collection's unmarked sample."""

    sample: FeatureSample

    def fit(
        self, examples: Sequence[tuple[PixelFeatures, ScribblePixels]], accuracy: bool
    ) -> tuple[Scorer, dict[int, float | None] | None]:
        """Fit a scorer to each image's scribbled pixels and their features.

        If `accuracy` is set, also return each class's cross-validated recall, or None where it cannot be tested.
        """
        scribbles = [pixels for _, pixels in examples]
        marks = np.concatenate([np.empty(0, np.int32), *(pixels.marks for pixels in scribbles)])
        if not 2 <= (found := len(np.unique(marks))) <= MAX_CLASSES:
            raise SomsegError(f"Mark from 2 to {MAX_CLASSES} classes on valid pixels. The scribbles have {found}.")
        points = PixelFeatures.concatenate([features for features, _ in examples])
        # Sorting by content makes the result the same in any order of images, and thinning bounds its cost.
        order = np.lexsort([points.cells[:, 2, 1], points.cells[:, 0, 1], marks])
        by_class = np.split(order, np.flatnonzero(np.diff(marks[order])) + 1)
        order = np.concatenate([rows[:: len(rows) // (2 * PIXELS_PER_CLASS) + 1] for rows in by_class])
        points, marks = points.at_rows(order), marks[order]
        numbers, targets = np.unique(marks, return_inverse=True)
        rows, unmarked = self._damp_image_axes(self._standardise(points)), self._unmarked
        weights, bias = _fit_with_priors(rows, targets, len(numbers), unmarked)
        weights = self._damp_image_axes(weights.T).T * self._scaling[1][:, None]
        planes = points.colours.shape[1]
        of_levels = weights[planes:].reshape(len(SIGMAS), -1, len(numbers))
        scorer = Scorer(numbers.astype(np.int32), bias - self._scaling[0] @ weights, weights[:planes], of_levels, True)
        if not accuracy:
            return scorer, None
        recalls = _cross_validate(rows, targets, assign_folds(scribbles)[order], unmarked)
        return scorer, dict(zip(numbers.tolist(), recalls, strict=True))

    @cached_property
    def _scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the centre and gain of each feature. A group's weak members are raised only half way."""
        points, layout = self.sample.points, self.sample.points.layout
        spreads = points.cells.std(axis=0, dtype=float)
        gains = np.zeros_like(spreads)
        groups = layout.colour, layout.texture, layout.colour_histogram, layout.texture_histogram
        for group, least, weight in zip(groups, (0.5, 0.02, 0.005, 0.005), GROUP_WEIGHTS, strict=True):
            part = np.maximum(spreads[:, group], least)
            group_spread = np.sqrt(np.square(part).mean(axis=1, keepdims=True))
            gains[:, group] = weight / np.sqrt(part * group_spread * part.shape[1])
        of_pixel = PIXEL_WEIGHT / (points.colours.std(axis=0, dtype=float) + 1) / layout.colour_planes**0.5
        return points.rows().mean(axis=0, dtype=float), np.concatenate([of_pixel, gains.ravel()])

    @cached_property
    def _unmarked(self) -> np.ndarray:
        """Return (N, features) of unmarked pixels, for estimating how common each class is."""
        rows = self._standardise(self.sample.points)
        return self._damp_image_axes(rows[:: max(len(rows) // _UNMARKED_PIXELS, 1)])

    @cached_property
    def _image_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the (axes, features) directions in which whole images differ, and how much of each to take out."""
        rows, owners = self._standardise(self.sample.points), self.sample.owners
        means = np.array([rows[owners == owner].mean(axis=0) for owner in range(owners.max() + 1)])
        weighted = means * np.sqrt(np.bincount(owners) / len(owners))[:, None]
        _, spreads, axes = np.linalg.svd(weighted, full_matrices=False)
        return axes.astype(np.float32), (1 - 1 / np.sqrt(1 + BETWEEN_IMAGES * spreads**2)).astype(np.float32)

    def _damp_image_axes(self, rows: np.ndarray) -> np.ndarray:
        """Shrink (N, features) rows along the directions in which whole images differ.

        Strokes would otherwise teach their image's stain or lighting. The map is symmetric, so it suits weights too.
        """
        axes, shares = self._image_axes
        return rows - (rows @ axes.T * shares) @ axes

    def _standardise(self, points: PixelFeatures) -> np.ndarray:
        return ((points.rows() - self._scaling[0]) * self._scaling[1]).astype(np.float32)


def _fit_with_priors(
    rows: np.ndarray, targets: np.ndarray, k: int, unmarked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return (features, k) weights, and a (k,) bias that allows for the classes' shares of `unmarked`."""
    weights, bias = _logistic_regression(rows, targets, k)
    return weights, bias + PRIOR_POWER * np.log(_class_shares(_softmax(weights.T @ unmarked.T + bias[:, None])))


def _cross_validate(
    rows: np.ndarray, targets: np.ndarray, folds: np.ndarray, unmarked: np.ndarray
) -> list[float | None]:
    """Return for each class the share of its marked pixels that comes out right when their fold is left out."""
    right, tested = np.zeros((2, len(targets)))
    for fold in range(FOLDS):
        left_out = (folds == fold) & np.isin(targets, targets[folds != fold])
        if left_out.any():
            weights, bias = _fit_with_priors(rows[~left_out], targets[~left_out], targets.max() + 1, unmarked)
            right[left_out], tested[left_out] = (rows[left_out] @ weights + bias).argmax(axis=1) == targets[left_out], 1
    pairs = zip(np.bincount(targets, right), np.bincount(targets, tested), strict=True)
    return [float(good / count) if count else None for good, count in pairs]


def _softmax(scores: np.ndarray) -> np.ndarray:
    """Take the softmax over the first axis. The floor keeps subnormal numbers, which are slow, out."""
    probabilities = np.exp(np.maximum(scores - scores.max(axis=0), -40))
    return probabilities / probabilities.sum(axis=0)


def _logistic_regression(rows: np.ndarray, targets: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Fit (N, features) rows to (N,) targets below k, and return (features, k) weights and a (k,) bias.

    The weights have a unit Gaussian prior, and the classes weigh alike.
    """
    from scipy.optimize import minimize

    counts = np.bincount(targets, minlength=k)
    row_weights = (np.clip(counts.mean(), 20, _MOST_EFFECTIVE_PIXELS) / counts[targets]).astype(np.float32)
    columns, one_hot = np.ascontiguousarray(rows.T), targets == np.arange(k)[:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = flat[k:].reshape(k, -1), flat[:k]
        probabilities = _softmax((weights.astype(np.float32) @ columns) + bias[:, None])
        errors = ((probabilities - one_hot) * row_weights).astype(np.float32)
        value = -row_weights @ np.log(probabilities[targets, np.arange(len(targets))]) + 0.5 * np.square(weights).sum()
        return value, np.concatenate([errors.sum(axis=1), (errors @ rows + weights).ravel()])

    start = np.zeros(k * (rows.shape[1] + 1))
    flat = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-4, "maxiter": 100}).x
    return flat[k:].reshape(k, -1).T.astype(np.float32), flat[:k]


def _class_shares(probabilities: np.ndarray) -> np.ndarray:
    """Estimate how common each class is from the (k, N) probabilities of unmarked pixels (Saerens et al. 2002).

    Strokes say nothing of that.
    """
    shares = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(20):
        shares *= probabilities @ (1 / (shares @ probabilities)) / probabilities.shape[1]
    return np.maximum(shares, 0.01)
