"""What SOM-K, SOM-KS and their k-means baseline share: options, features and the choice of k."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from somseg.core.errors import check_choice, check_number, check_whole
from somseg.core.parallel import over_rows
from somseg.core.picture import Picture, sample_positions
from somseg.features.colour import FEATURE_SETS, colour_planes, count_colours
from somseg.metrics import cdbw, davies_bouldin, q_index
from somseg.som.nearest import Distance

CRITERIA = ("entropy", "q", "davies-bouldin", "cdbw")
MOST_CLASSES_TRIED = 9  # The root of the 81 nodes.
MAX_CLASSES = 81
# A feature that varies less is not scaled up: it holds only rounding noise, as u and v do in a grey image.
LEAST_SPREAD = 2.0


@dataclass(frozen=True)
class ClusteringOptions:
    n_classes: int | None = None
    criterion: str = "entropy"
    features: str = "iluv"
    restarts: int = 10
    min_region_share: float = 0.001

    def __post_init__(self) -> None:
        if self.n_classes is not None:
            check_whole("n_classes", self.n_classes, 1, MAX_CLASSES)
        check_choice("criterion", self.criterion, CRITERIA)
        check_choice("features", str(self.features).lower(), FEATURE_SETS)
        check_whole("restarts", self.restarts, 1, 10_000)
        check_number("min_region_share", self.min_region_share, 0, 1)


class PixelFeatures:
    """Colour features of the median-filtered picture, and perhaps saliency, each scaled to unit variance."""

    def __init__(self, picture: Picture, features: str, sample_size: int, saliency: np.ndarray | None = None) -> None:
        self._picture, self._features, self._saliency = picture, features.lower(), saliency
        self._filtered = _median_filtered(picture.rgb)
        positions = sample_positions(picture.shape, picture.mask, sample_size)
        self._colours = picture.rgb.reshape(-1, 3).take(positions, axis=0)
        sample = self._planes(self._filtered.reshape(-1, 3).take(positions, axis=0), positions)
        self._mean = sample.mean(axis=1, dtype=np.float64)
        sample -= self._mean[:, None].astype(np.float32)
        self._spread = np.maximum(np.sqrt(np.einsum("ij,ij->i", sample, sample) / len(positions)), LEAST_SPREAD)
        self.sample = sample / self._spread[:, None]

    def class_counts(self, options: ClusteringOptions) -> range:
        """The values of k to try; never more classes than the picture has colours."""
        most = count_colours(self._colours, options.n_classes or MOST_CLASSES_TRIED)
        return range(most if options.n_classes else min(2, most), most + 1)

    def nearest(self, *prototype_sets: np.ndarray) -> np.ndarray:
        """For each set of prototypes, a uint8 image of each pixel's nearest, counted from 1; 0 where masked."""
        # Scaling the prototypes back, and weighting the distance, saves scaling every pixel.
        distance = Distance("simplified-mahalanobis", np.diag(self._spread**-2.0))
        finders = [distance.finder(prototypes * self._spread + self._mean) for prototypes in prototype_sets]
        width = self._picture.shape[1]
        out = np.empty((len(finders), *self._picture.shape), np.uint8)

        def assign(rows: slice) -> None:
            planes = self._planes(self._filtered[rows], slice(rows.start * width, rows.stop * width))
            for find, labels in zip(finders, out, strict=True):
                labels[rows] = self._picture.labels_of(find(planes), rows)

        over_rows(assign, self._picture.shape, block=1 << 17)
        return out

    def _planes(self, rgb: np.ndarray, where: np.ndarray | slice) -> np.ndarray:
        planes = colour_planes(rgb, self._features, spare=int(self._saliency is not None))
        if self._saliency is not None:
            np.multiply(self._saliency.ravel()[where], 255, out=planes[-1])
        return planes


def scores(
    criterion: str,
    picture: Picture,
    points: np.ndarray,
    clusterings: list[np.ndarray],
    entropy_of: Callable[[int], float],
    class_image_of: Callable[[int], np.ndarray],
) -> list[float]:
    """The criterion for each clustering of `points`. The two functions take a position in `clusterings`."""
    if criterion == "entropy" or not all(clusters.any() for clusters in clusterings):
        return [entropy_of(i) for i in range(len(clusterings))]
    if criterion == "q":
        return [q_index(picture.rgb, class_image_of(i)) for i in range(len(clusterings))]
    index = cdbw if criterion == "cdbw" else davies_bouldin
    return [index(points, clusters) for clusters in clusterings]


def best_of(criterion: str, values: list[float]) -> int:
    return int(np.argmax(values) if criterion == "cdbw" else np.argmin(values))


def _median_filtered(rgb: np.ndarray) -> np.ndarray:
    out = np.empty_like(rgb)

    def filter_strip(rows: slice) -> None:
        top = max(rows.start - 1, 0)
        out[rows] = cv2.medianBlur(rgb[top : rows.stop + 1], 3)[rows.start - top : rows.stop - top]

    over_rows(filter_strip, rgb.shape, least_rows=32, block=1 << 18)
    return out
