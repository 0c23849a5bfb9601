"""Finding classes with no help.

Several views of the pixels are clustered: their colour, and their histograms in wider windows.
The view whose classes best predict the class two windows away, beyond chance, is kept.
"""

from dataclasses import dataclass

import numpy as np

from somseg.classes.feature_sample import FeatureSample, PixelFeatures
from somseg.classes.levels import SIGMAS, CellLayout
from somseg.classes.scorer import Scorer
from somseg.som.kmeans import kmeans
from somseg.som.lattice import Lattice
from somseg.som.palette import Palette

MOST_CLASSES_TRIED = 12
LATTICE, RADII, RESTARTS = Lattice(10, 10), (2, 1, 0.5, 0, 0), 30
DAMPING = 0.4  # A prototype weighs as its hits to this power, so that small classes survive.
BETWEEN_IMAGES = 14  # How strongly colour differences between whole images, such as stain, are discounted.
PIXEL_SHARE = 0.5  # At the finest scale, the pixel's own colour keeps borders sharp.
PURE_SHARE = 0.55  # Wide windows mix classes at borders, so only the most uniform are clustered.
WIDE_MARGIN = 0.1  # Wide windows blur borders, so they must be clearly steadier to be chosen.
DISTINCT = 0.85  # Pixels of a distinct class lie this much nearer their own centre than the next.
NEARLY_DISTINCT = 0.7
OUTLYING, LEAST_SHARE = 1.8, 0.005  # Times the gap between the closest two classes; of the pixels.
STEADY = 0.6  # Of the steadiest clustering, what each class must reach if there are to be more.


@dataclass(frozen=True)
class FeatureView:
    level: int
    texture: float  # 0 compares mean colours; above that, histograms, with this share for texture.


@dataclass(frozen=True, eq=False)
class _Clustering:
    view: FeatureView
    metric: np.ndarray  # From the view's features to the space that was clustered.
    centres: np.ndarray
    labels: np.ndarray
    variance: float
    steadiness: np.ndarray  # Of each class.
    distinctness: float  # Of the least distinct class.

    @property
    def merit(self) -> float:
        """Two classes are steadier than ten for no better reason than their number, which the last term evens out."""
        fine = (WIDE_MARGIN + 0.1 * (self.distinctness > DISTINCT)) * (self.view.level == 0)
        return float(self.steadiness.mean()) + fine + 0.008 * len(self.centres)


def find_classes(
    survey: FeatureSample, n_classes: int | None, scale: float | None, texture: float | None, seed: int
) -> tuple[Scorer, FeatureView]:
    """Classes are numbered from the darkest to the lightest."""
    tried = [_clustered(survey, view, n_classes, seed) for view in _views(scale, texture)]
    best = max(tried, key=lambda each: each.merit)
    if scale is None and best.view.texture:  # Only now: so wide a window can find steady drifts in anything.
        wider = _clustered(survey, FeatureView(best.view.level + 1, best.view.texture), n_classes, seed)
        best = max(best, wider, key=lambda each: each.merit)
    lightness = survey.points.colours[:, 0] if survey.values.bands in (1, 3) else survey.points.colours.mean(axis=1)
    order = np.argsort(np.bincount(best.labels, lightness) / np.bincount(best.labels), kind="stable")
    centres = best.centres[order]
    weights, bias = best.metric @ centres.T / best.variance, -0.5 * np.square(centres).sum(axis=1) / best.variance
    return _scorer(
        best.view, survey.points.layout, weights - weights.mean(axis=1, keepdims=True), bias - bias.mean()
    ), best.view


def _views(scale: float | None, texture: float | None) -> list[FeatureView]:
    if scale is not None:
        level = int(np.abs(np.log(SIGMAS) - np.log(max(scale, 1))).argmin())
        return [FeatureView(level, weight) for weight in ((0, 0.5, 1) if texture is None else (texture,))]
    if texture is not None:
        return [FeatureView(level, texture) for level in ((2,) if texture else (0, 2))]
    return [FeatureView(0, 0), FeatureView(2, 0.5), FeatureView(2, 1)]


def _features(points: PixelFeatures, view: FeatureView, level: int | None = None) -> np.ndarray:
    cells, layout = points.cells[:, view.level if level is None else level].astype(float), points.layout
    if view.texture:
        return cells[:, layout.colour_histogram.start :]
    share = PIXEL_SHARE * (view.level == 0)
    return share * points.colours + (1 - share) * cells[:, layout.colour]


def _scorer(view: FeatureView, layout: CellLayout, weights: np.ndarray, bias: np.ndarray) -> Scorer:
    layout = CellLayout(layout.colour_planes, view.texture > 0)
    of_pixel, of_levels = (
        np.zeros((layout.colour_planes, len(bias))),
        np.zeros((view.level + 1, layout.size, len(bias))),
    )
    if view.texture:
        of_levels[-1, layout.colour_histogram.start :] = weights
    else:
        of_pixel = weights * PIXEL_SHARE * (view.level == 0)
        of_levels[-1, layout.colour] = weights - of_pixel
    return Scorer(np.arange(1, len(bias) + 1, dtype=np.int32), bias, of_pixel, of_levels, layout.textured)


def _colour_metric(features: np.ndarray, owners: np.ndarray) -> np.ndarray:
    means = np.column_stack([np.bincount(owners, each) for each in features.T]) / np.bincount(owners)[:, None]
    between = np.atleast_2d(np.cov(means[owners].T, bias=True))
    within = max((features - means[owners]).var(axis=0).sum(), 0.1 * np.trace(between), 1e-6)
    spreads, axes = np.linalg.eigh(np.eye(len(between)) + BETWEEN_IMAGES * between / within)
    return axes / np.sqrt(spreads)


def _histogram_metric(survey: FeatureSample, view: FeatureView, features: np.ndarray) -> np.ndarray:
    """The directions that vary most over the collection, against how they vary within a class; strongest first."""
    steps = _features(survey.points, view, 3) - _features(survey.partners, view, 3)
    lengths = np.linalg.norm(steps, axis=1)
    steps = steps[lengths <= np.quantile(lengths, 0.6)]  # The longer ones cross borders.
    noise = steps.T @ steps / len(steps)
    spreads, axes = np.linalg.eigh(noise + (0.03 * np.trace(noise) / len(noise) + 1e-9) * np.eye(len(noise)))
    whiten = np.sqrt(np.repeat([1 - view.texture, view.texture], len(noise) // 2))[:, None] * axes / np.sqrt(spreads)
    return whiten @ np.linalg.eigh(np.cov((features @ whiten).T, bias=True))[1][:, ::-1]


def _clustered(survey: FeatureSample, view: FeatureView, n_classes: int | None, seed: int) -> _Clustering:
    features, pure = _features(survey.points, view), slice(None)
    most = n_classes or MOST_CLASSES_TRIED
    if view.texture:
        metric = _histogram_metric(survey, view, features)[:, : most + 2]
    else:
        metric = _colour_metric(features, survey.owners)
        most = min(most, len(np.unique(survey.points.colours, axis=0)))
    here, there = features @ metric, _features(survey.partners, view) @ metric
    if view.level:
        wider = _features(survey.points, view, view.level + 1 if view.level + 1 < len(SIGMAS) else view.level - 1)
        change = np.linalg.norm(wider @ metric - here, axis=1)
        pure = change <= np.quantile(change, PURE_SHARE)
    origin = here.mean(axis=0)
    planes = np.ascontiguousarray((here[pure] - origin).T, np.float32)
    palette = Palette.train(planes, LATTICE, RADII)
    hits = np.bincount(palette.winners(planes), minlength=LATTICE.size)
    prototypes, weights = palette.prototypes[hits > 0] + origin, hits[hits > 0] ** DAMPING

    def clustering(k: int) -> _Clustering:
        centres = _centres(prototypes, weights, k, seed)
        if not view.texture:
            centres = _with_outlying_classes(centres, here, prototypes, weights, seed)
        centres = centres[np.unique(_squared_gaps(here, centres).argmin(axis=1))]
        return _judged(view, metric, centres, here, there, survey.owners)

    if n_classes or most < 2:
        return clustering(most)
    return _most_classes_that_hold([clustering(k) for k in range(2, most + 1)])


def _centres(prototypes: np.ndarray, weights: np.ndarray, k: int, seed: int) -> np.ndarray:
    clusters = kmeans(prototypes, k, RESTARTS, np.random.default_rng(seed), weights)
    members = (clusters == np.arange(clusters.max() + 1)[:, None]) * weights
    return members @ prototypes / members.sum(axis=1, keepdims=True)


def _with_outlying_classes(
    centres: np.ndarray, points: np.ndarray, prototypes: np.ndarray, weights: np.ndarray, seed: int
) -> np.ndarray:
    """k-means would rather halve a large class than keep a small one, even one that lies far further off."""
    small = centres[:0]
    while len(centres) - len(small) > 1:
        closest = np.sort(_squared_gaps(centres, centres), axis=1)[:, 1].min()
        gaps = _squared_gaps(points, centres).min(axis=1)
        middle = np.median(points[gaps >= np.quantile(gaps, 1 - LEAST_SHARE)], axis=0, keepdims=True)
        near = _squared_gaps(points, middle)[:, 0] < gaps
        if near.mean() < LEAST_SHARE or np.median(gaps[near]) < OUTLYING**2 * closest:
            break
        middle = np.median(points[near], axis=0, keepdims=True)
        ratios = np.sqrt(_squared_gaps(points, middle)[:, 0] / np.maximum(gaps, 1e-9))
        if np.count_nonzero((ratios > 0.75) & (ratios < 1.33)) > 0.2 * np.count_nonzero(near):
            break  # Many pixels lie between, so it is only the tail of a large class.
        rest = _squared_gaps(prototypes, middle)[:, 0] > _squared_gaps(prototypes, centres).min(axis=1)
        prototypes, weights, small = prototypes[rest], weights[rest], np.vstack([small, middle])
        centres = np.vstack([_centres(prototypes, weights, len(centres) - len(small), seed), small])
    return centres


def _most_classes_that_hold(tried: list[_Clustering]) -> _Clustering:
    if distinct := [each for each in tried if each.distinctness > DISTINCT]:
        best = distinct[-1]
        for each in tried[tried.index(best) + 1 :]:  # Much of a small class is border, so it looks less distinct.
            if each.distinctness < NEARLY_DISTINCT or np.bincount(each.labels).min() > 0.05 * len(each.labels):
                break
            best = each
        return best
    bar = STEADY * max(each.steadiness.mean() for each in tried)
    return [tried[0], *(each for each in tried if each.steadiness.min() > bar)][-1]


def _judged(
    view: FeatureView, metric: np.ndarray, centres: np.ndarray, here: np.ndarray, there: np.ndarray, owners: np.ndarray
) -> _Clustering:
    gaps, k = _squared_gaps(here, centres), len(centres)
    labels, sizes = gaps.argmin(axis=1), np.bincount(gaps.argmin(axis=1))
    # Chance is taken within each image, or classes that merely tell images apart would look steady.
    shares = np.bincount(owners * k + labels, minlength=(owners.max() + 1) * k).reshape(-1, k)
    chance = np.bincount(labels, (shares / shares.sum(axis=1, keepdims=True))[owners, labels]) / sizes
    kept = np.bincount(labels, labels == _squared_gaps(there, centres).argmin(axis=1)) / sizes
    nearest = np.sqrt(np.sort(gaps, axis=1)[:, :2])
    clearness = 1 - nearest[:, 0] / np.maximum(nearest[:, -1], 1e-9)
    distinctness = min(float(np.median(clearness[labels == each])) for each in range(k))
    variance = max(
        np.square(nearest[:, 0]).mean() / min(here.shape[1], 3), 1e-4 * np.square(nearest[:, -1]).mean(), 1e-9
    )
    return _Clustering(view, metric, centres, labels, variance, (kept - chance) / (1.05 - chance), distinctness)


def _squared_gaps(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (np.square(points).sum(axis=1)[:, None] - 2 * points @ centres.T + np.square(centres).sum(axis=1)).clip(0)
