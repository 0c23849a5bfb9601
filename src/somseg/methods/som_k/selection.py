"""What SOM-K, SOM-KS and their k-means baseline share: the choice of k."""

from collections.abc import Callable

import numpy as np

from somseg.core.picture import Picture
from somseg.features.colour import count_colours
from somseg.metrics import cdbw, davies_bouldin, q_index

MOST_CLASSES_TRIED = 9  # The root of the 81 nodes.


def class_counts(n_classes: int | None, colours: np.ndarray) -> range:
    """Return the values of k to try; never more classes than the (N, 3) sampled pixels have colours."""
    most = count_colours(colours, n_classes or MOST_CLASSES_TRIED)
    return range(most if n_classes else min(2, most), most + 1)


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
