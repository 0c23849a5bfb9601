"""Indices that judge a segmentation without any truth (Chi 2011, equations 5 to 9). Lower is better."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from somseg.core.errors import SomsegError
from somseg.core.image import Image
from somseg.core.picture import Picture
from somseg.features.colour import grey_levels
from somseg.metrics.label_maps import dense_labels, overlaps
from somseg.regions.connect import Runs
from somseg.regions.measure import measure_runs

LAYOUT_WEIGHT, REGION_WEIGHT = 0.8, 0.2


def entropy_index(image: ArrayLike | Image, labels: ArrayLike) -> float:
    """Score a segmentation without any truth, by the entropy of its layout and of its grey levels.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array, or Image
        The image that was segmented.
    labels : (H, W) integer array
        The label of each pixel; Chi scores the classes. Label 0 and masked pixels are left out.

    Returns
    -------
    float
        0.8 x the entropy of the labels + 0.2 x the mean entropy of grey levels within a label, in nats.
        Lower is better.

    References
    ----------
    D. Chi, "Self-organizing map-based color image segmentation with k-means clustering and saliency map",
    ISRN Signal Processing, 2011.

    Examples
    --------
    >>> round(somseg.metrics.entropy_index(np.eye(2), [[1, 2], [2, 1]]), 3)  # 0.8 ln 2
    0.555
    """
    picture, labels = _check_inputs(image, labels)
    present, _, counts = overlaps(labels, grey_levels(picture.rgb))
    present, counts = present[present > 0], counts[present > 0]
    return _combine_entropies(entropy(np.bincount(present, counts)), entropy(counts))


def entropy_index_of_table(table: np.ndarray) -> float:
    """Compute `entropy_index` from a (labels, grey levels) table of pixel counts."""
    return _combine_entropies(entropy(table.sum(axis=1)), entropy(table))


def q_index(image: ArrayLike | Image, labels: ArrayLike) -> float:
    """Score a segmentation without any truth, by Borsotti's Q: colour error, with a penalty on small regions.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array, or Image
        The image that was segmented.
    labels : (H, W) integer array
        The label of each pixel; each connected part is a region. Label 0 and masked pixels are left out.

    Returns
    -------
    float
        Lower is better. A region's error is the sum of its squared RGB distances from its mean, where
        Chi's equation 5 squares the sum.

    References
    ----------
    M. Borsotti, P. Campadelli and R. Schettini, "Quantitative evaluation of color image segmentation results",
    Pattern Recognition Letters 19(8), 1998.

    Examples
    --------
    >>> score = somseg.metrics.q_index(photo, somseg.segment(photo).regions)
    """
    picture, labels = _check_inputs(image, labels)
    runs = Runs.from_labels(labels)
    runs = replace(runs, values=runs.connected()[0])
    count = int(runs.values.max())
    measures = measure_runs(runs, count, picture.rgb)
    areas = measures.areas
    squares = measure_runs(runs, count, np.square(picture.rgb, dtype=np.uint16)).means
    errors = areas * np.maximum(squares - measures.means**2, 0).sum(axis=1)
    _, same_area, sharing = np.unique(areas, return_inverse=True, return_counts=True)
    terms = errors / (1 + np.log(areas)) + (sharing[same_area] / areas) ** 2
    return float(count**0.5 / (10_000 * areas.sum()) * terms.sum())


def entropy(counts: np.ndarray) -> float:
    """Return the entropy of a histogram, in nats."""
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _combine_entropies(layout: float, joint: float) -> float:
    return LAYOUT_WEIGHT * layout + REGION_WEIGHT * (joint - layout)


def _check_inputs(image: ArrayLike | Image, labels: ArrayLike) -> tuple[Picture, np.ndarray]:
    """Return the image as a picture, and dense labels that are 0 exactly where it is masked."""
    image = image if isinstance(image, Image) else Image.from_array(image)
    labels = dense_labels(labels, "The label map")[0]
    if labels.shape != image.shape:
        raise SomsegError(f"{image.name} has shape {image.shape}, but the label map has shape {labels.shape}.")
    image = image if labels.min() else image.masked(labels)
    if image.mask is not None:
        labels *= image.mask
    return Picture.from_image(image), labels
