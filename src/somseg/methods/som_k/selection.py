"""What SOM-K, SOM-KS and their k-means baseline share: their options and the choice of k."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from somseg.core.errors import check_choice, check_whole
from somseg.core.picture import Picture
from somseg.features.colour import FEATURE_SETS, count_colours
from somseg.methods.small_regions import SmallRegions
from somseg.metrics import cdbw, davies_bouldin, q_index

CRITERIA = ("entropy", "q", "davies-bouldin", "cdbw")
MOST_CLASSES_TRIED = 9  # The root of the 81 nodes.
MAX_CLASSES = 81


@dataclass(frozen=True)
class ClusteringOptions(SmallRegions):
    DEFAULT_SHARE: ClassVar[float] = 0.001
    n_classes: int | None = None
    criterion: str = "entropy"
    features: str = "iluv"
    restarts: int = 10

    def __post_init__(self) -> None:
        if self.n_classes is not None:
            check_whole("n_classes", self.n_classes, 1, MAX_CLASSES)
        check_choice("criterion", self.criterion, CRITERIA)
        check_choice("features", str(self.features).lower(), FEATURE_SETS)
        check_whole("restarts", self.restarts, 1, 10_000)
        super().__post_init__()

    def class_counts(self, colours: np.ndarray) -> range:
        """The values of k to try; never more classes than a sample of pixels has colours."""
        most = count_colours(colours, self.n_classes or MOST_CLASSES_TRIED)
        return range(most if self.n_classes else min(2, most), most + 1)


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
