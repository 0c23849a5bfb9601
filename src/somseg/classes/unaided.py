"""Find classes with no scribbles.

Several views of the pixels are clustered: their colour, and their histograms in wider windows.
The view whose classes best predict the class two windows away, beyond chance, is kept.
"""

from dataclasses import dataclass
from operator import attrgetter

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
WIDE_MARGIN = 0.1  # Wide windows blur borders, so they must be clearly more coherent to be chosen.
DISTINCT = 0.85  # Pixels of a distinct class lie this much nearer their own centre than the next.
NEARLY_DISTINCT = 0.7
OUTLYING, LEAST_SHARE = 1.8, 0.005  # Times the gap between the closest two classes; of the pixels.
COHERENT = 0.6  # Of the most coherent clustering, what each class must reach if there are to be more.


@dataclass(frozen=True)
class FeatureView:
    """Names the features that are clustered: one level of the pyramid, and the weight of texture."""

    level: int
    texture: float  # 0 compares mean colours; above that, histograms, with this share for texture.


@dataclass(frozen=True, eq=False)
class _Clustering:
    """Holds the classes found in one view, with the sample's labels and how good they are."""

    view: FeatureView
    metric: np.ndarray  # From the view's features to the space that was clustered.
    centres: np.ndarray
    labels: np.ndarray
    variance: float
    coherence: np.ndarray  # For each class, how much more often than by chance a pixel's partner shares it.
    distinctness: float  # The median simplified silhouette of the least distinct class.

    @property
    def merit(self) -> float:
        """Rate the clustering. The last term makes up for few classes being more coherent than many."""
        fine = (WIDE_MARGIN + 0.1 * (self.distinctness > DISTINCT)) * (self.view.level == 0)
        return float(self.coherence.mean()) + fine + 0.008 * len(self.centres)


def find_classes(
    sample: FeatureSample, n_classes: int | None, scale: float | None, texture: float | None, seed: int
) -> tuple[Scorer, FeatureView]:
    """Cluster a collection's sample, and return the scorer with the view that it uses.

    Options that are None are chosen. Classes are numbered from the darkest to the lightest.
    """
    tried = [_cluster_view(sample, view, n_classes, seed) for view in _candidate_views(scale, texture)]
    best = max(tried, key=attrgetter("merit"))
    if scale is None and best.view.texture:  # Only now: so wide a window can find smooth drifts in anything.
        wider = _cluster_view(sample, FeatureView(best.view.level + 1, best.view.texture), n_classes, seed)
        best = max(best, wider, key=attrgetter("merit"))
    lightness = (
        sample.points.colours[:, 0] if sample.calibration.bands in (1, 3) else sample.points.colours.mean(axis=1)
    )
    order = np.argsort(np.bincount(best.labels, lightness) / np.bincount(best.labels), kind="stable")
    centres = best.centres[order]
    weights, bias = best.metric @ centres.T / best.variance, -0.5 * np.square(centres).sum(axis=1) / best.variance
    weights, bias = weights - weights.mean(axis=1, keepdims=True), bias - bias.mean()
    return _build_scorer(best.view, sample.points.layout, weights, bias), best.view


def _candidate_views(scale: float | None, texture: float | None) -> list[FeatureView]:
    """List the views to try, given what the user has fixed."""
    if scale is not None:
        level = int(np.abs(np.log(SIGMAS) - np.log(max(scale, 1))).argmin())
        return [FeatureView(level, weight) for weight in ((0, 0.5, 1) if texture is None else (texture,))]
    if texture is not None:
        return [FeatureView(level, texture) for level in ((2,) if texture else (0, 2))]
    return [FeatureView(0, 0), FeatureView(2, 0.5), FeatureView(2, 1)]


def _view_features(points: PixelFeatures, view: FeatureView, level: int | None = None) -> np.ndarray:
    """Return the (N, features) that a view compares, from its own level unless another is given."""
    cells, layout = points.cells[:, view.level if level is None else level].astype(float), points.layout
    if view.texture:
        return cells[:, layout.colour_histogram.start :]
    share = PIXEL_SHARE * (view.level == 0)
    return share * points.colours + (1 - share) * cells[:, layout.colour]


def _build_scorer(view: FeatureView, layout: CellLayout, weights: np.ndarray, bias: np.ndarray) -> Scorer:
    """Make a scorer from (features, classes) weights on a view's features and a (classes,) bias."""
    layout = CellLayout(layout.colour_planes, view.texture > 0)
    of_pixel = np.zeros((layout.colour_planes, len(bias)))
    of_levels = np.zeros((view.level + 1, layout.size, len(bias)))
    if view.texture:
        of_levels[-1, layout.colour_histogram.start :] = weights
    else:
        of_pixel = weights * PIXEL_SHARE * (view.level == 0)
        of_levels[-1, layout.colour] = weights - of_pixel
    return Scorer(np.arange(1, len(bias) + 1, dtype=np.int32), bias, of_pixel, of_levels, layout.textured)


def _colour_metric(features: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Return a square matrix that shrinks the colour directions in which whole images differ."""
    means = np.column_stack([np.bincount(owners, feature) for feature in features.T]) / np.bincount(owners)[:, None]
    between = np.atleast_2d(np.cov(means[owners].T, bias=True))
    within = max((features - means[owners]).var(axis=0).sum(), 0.1 * np.trace(between), 1e-6)
    spreads, axes = np.linalg.eigh(np.eye(len(between)) + BETWEEN_IMAGES * between / within)
    return axes / np.sqrt(spreads)


def _histogram_metric(sample: FeatureSample, view: FeatureView, features: np.ndarray) -> np.ndarray:
    """Return as columns the directions that vary most over the collection against within a class, best first."""
    steps = _view_features(sample.points, view, 3) - _view_features(sample.partners, view, 3)
    lengths = np.linalg.norm(steps, axis=1)
    steps = steps[lengths <= np.quantile(lengths, 0.6)]  # The longer ones cross borders.
    noise = steps.T @ steps / len(steps)
    spreads, axes = np.linalg.eigh(noise + (0.03 * np.trace(noise) / len(noise) + 1e-9) * np.eye(len(noise)))
    whiten = np.sqrt(np.repeat([1 - view.texture, view.texture], len(noise) // 2))[:, None] * axes / np.sqrt(spreads)
    return whiten @ np.linalg.eigh(np.cov((features @ whiten).T, bias=True))[1][:, ::-1]


def _cluster_view(sample: FeatureSample, view: FeatureView, n_classes: int | None, seed: int) -> _Clustering:
    """Train a self-organising map on one view of the sample, and group its prototypes into classes."""
    features, pure = _view_features(sample.points, view), slice(None)
    most = n_classes or MOST_CLASSES_TRIED
    if view.texture:
        metric = _histogram_metric(sample, view, features)[:, : most + 2]
    else:
        metric = _colour_metric(features, sample.owners)
        most = min(most, len(np.unique(sample.points.colours, axis=0)))
    points, partners = features @ metric, _view_features(sample.partners, view) @ metric
    if view.level:
        wider = _view_features(sample.points, view, view.level + 1 if view.level + 1 < len(SIGMAS) else view.level - 1)
        change = np.linalg.norm(wider @ metric - points, axis=1)
        pure = change <= np.quantile(change, PURE_SHARE)
    origin = points.mean(axis=0)
    planes = np.ascontiguousarray((points[pure] - origin).T, np.float32)
    palette = Palette.train(planes, LATTICE, RADII)
    hits = np.bincount(palette.winners(planes), minlength=LATTICE.size)
    prototypes, weights = palette.prototypes[hits > 0] + origin, hits[hits > 0] ** DAMPING

    def clustering(k: int) -> _Clustering:
        centres = _cluster_prototypes(prototypes, weights, k, seed)
        if not view.texture:
            centres = _add_outlying_classes(centres, points, prototypes, weights, seed)
        centres = centres[np.unique(_squared_distances(points, centres).argmin(axis=1))]
        return _rate_clustering(view, metric, centres, (points, partners), sample.owners)

    if n_classes or most < 2:
        return clustering(most)
    return _choose_class_count([clustering(k) for k in range(2, most + 1)])


def _cluster_prototypes(prototypes: np.ndarray, weights: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Return the (k, features) centres that weighted k-means finds among the prototypes."""
    clusters = kmeans(prototypes, k, RESTARTS, np.random.default_rng(seed), weights)
    members = (clusters == np.arange(clusters.max() + 1)[:, None]) * weights
    return members @ prototypes / members.sum(axis=1, keepdims=True)


def _add_outlying_classes(
    centres: np.ndarray, points: np.ndarray, prototypes: np.ndarray, weights: np.ndarray, seed: int
) -> np.ndarray:
    """Return as many centres, with some moved to small groups of points that lie far off.

    k-means would rather halve a large class than keep a small one.
    """
    small = centres[:0]
    while len(centres) - len(small) > 1:
        closest = np.sort(_squared_distances(centres, centres), axis=1)[:, 1].min()
        distances = _squared_distances(points, centres).min(axis=1)
        middle = np.median(points[distances >= np.quantile(distances, 1 - LEAST_SHARE)], axis=0, keepdims=True)
        near = _squared_distances(points, middle)[:, 0] < distances
        if near.mean() < LEAST_SHARE or np.median(distances[near]) < OUTLYING**2 * closest:
            break
        middle = np.median(points[near], axis=0, keepdims=True)
        ratios = np.sqrt(_squared_distances(points, middle)[:, 0] / np.maximum(distances, 1e-9))
        if np.count_nonzero((ratios > 0.75) & (ratios < 1.33)) > 0.2 * np.count_nonzero(near):
            break  # Many pixels lie between, so it is only the tail of a large class.
        rest = _squared_distances(prototypes, middle)[:, 0] > _squared_distances(prototypes, centres).min(axis=1)
        prototypes, weights, small = prototypes[rest], weights[rest], np.vstack([small, middle])
        centres = np.vstack([_cluster_prototypes(prototypes, weights, len(centres) - len(small), seed), small])
    return centres


def _choose_class_count(tried: list[_Clustering]) -> _Clustering:
    """Choose, from clusterings in order of size, the largest whose classes are distinct or else coherent."""
    if distinct := [candidate for candidate in tried if candidate.distinctness > DISTINCT]:
        best = distinct[-1]
        # Much of a small class is border, so it looks less distinct.
        for candidate in tried[tried.index(best) + 1 :]:
            smallest = np.bincount(candidate.labels).min()
            if candidate.distinctness < NEARLY_DISTINCT or smallest > 0.05 * len(candidate.labels):
                break
            best = candidate
        return best
    threshold = COHERENT * max(candidate.coherence.mean() for candidate in tried)
    return [tried[0], *(candidate for candidate in tried if candidate.coherence.min() > threshold)][-1]


def _rate_clustering(
    view: FeatureView, metric: np.ndarray, centres: np.ndarray, pairs: tuple[np.ndarray, np.ndarray], owners: np.ndarray
) -> _Clustering:
    """Label points by their nearest centre, and measure the classes. `pairs` is the points and their partners."""
    points, partners = pairs
    distances, k = _squared_distances(points, centres), len(centres)
    sizes = np.bincount(labels := distances.argmin(axis=1))
    # Chance is taken within each image, or classes that merely tell images apart would look coherent.
    shares = np.bincount(owners * k + labels, minlength=(owners.max() + 1) * k).reshape(-1, k)
    chance = np.bincount(labels, (shares / shares.sum(axis=1, keepdims=True))[owners, labels]) / sizes
    agreement = np.bincount(labels, labels == _squared_distances(partners, centres).argmin(axis=1)) / sizes
    nearest = np.sqrt(np.sort(distances, axis=1)[:, :2])
    silhouettes = 1 - nearest[:, 0] / np.maximum(nearest[:, -1], 1e-9)
    distinctness = min(float(np.median(silhouettes[labels == label])) for label in range(k))
    to_first, to_second = np.square(nearest[:, 0]).mean(), np.square(nearest[:, -1]).mean()
    variance = max(to_first / min(points.shape[1], 3), 1e-4 * to_second, 1e-9)
    return _Clustering(view, metric, centres, labels, variance, (agreement - chance) / (1.05 - chance), distinctness)


def _squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return (points, centres) squared Euclidean distances."""
    return (np.square(points).sum(axis=1)[:, None] - 2 * points @ centres.T + np.square(centres).sum(axis=1)).clip(0)
