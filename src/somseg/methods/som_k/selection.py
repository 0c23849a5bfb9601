"""What SOM-K, SOM-KS and their k-means baseline share: the choice of k."""

from collections.abc import Callable

import numpy as np

from somseg.core.picture import Picture
from somseg.features.colour import count_colours
from somseg.metrics import cdbw, davies_bouldin, q_index
from somseg.metrics.indices import entropy_index_of_table
from somseg.results.steps import Choice

MOST_CLASSES_TRIED = 9  # The root of the 81 nodes.


def class_counts(n_classes: int | None, colours: np.ndarray) -> range:
    """Return the values of k to try; never more classes than the (N, 3) sampled pixels have colours."""
    most = count_colours(colours, n_classes or MOST_CLASSES_TRIED)
    return range(most if n_classes else min(2, most), most + 1)


def choose_k(
    criterion: str,
    picture: Picture,
    points: np.ndarray,
    clusterings: dict[int, np.ndarray],
    grey_table: Callable[[int], np.ndarray],
    class_image: Callable[[int], np.ndarray],
) -> Choice:
    """Score each k's clustering of the (N, features) points by the criterion, and choose the best.

    For a k, `grey_table` gives the (k, 256) pixels of each class and grey level, and `class_image` the (H, W) classes.
    """
    if criterion == "entropy" or not all(clusters.any() for clusters in clusterings.values()):
        scores = {k: entropy_index_of_table(grey_table(k)) for k in clusterings}
    elif criterion == "q":
        scores = {k: q_index(picture.rgb, class_image(k)) for k in clusterings}
    else:
        index = cdbw if criterion == "cdbw" else davies_bouldin
        scores = {k: index(points, clusters) for k, clusters in clusterings.items()}
    best = np.argmax if criterion == "cdbw" else np.argmin
    return Choice(criterion, scores, list(scores)[best(list(scores.values()))])
