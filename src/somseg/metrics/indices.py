"""Indices that judge a segmentation without any truth (Chi 2011, equations 5 to 9). Lower is better."""

from dataclasses import replace
from typing import Any

import numpy as np

from somseg.core.errors import SomsegError
from somseg.core.image import Image
from somseg.core.picture import Picture
from somseg.features.colour import grey_levels
from somseg.metrics.label_maps import dense_labels, overlaps
from somseg.regions.connect import Runs
from somseg.regions.measure import measure_runs

LAYOUT_WEIGHT, REGION_WEIGHT = 0.8, 0.2


def entropy_index(image: Any, labels: Any) -> float:
    """0.8 x the entropy of the layout + 0.2 x the mean entropy of grey levels within a label, in nats.

    `image` is an array or a `somseg.Image`. Label 0 is left out. Chi scores the class map.
    """
    picture, labels = _checked(image, labels)
    found, _, shared = overlaps(labels, grey_levels(picture.rgb))
    found, shared = found[found > 0], shared[found > 0]
    return _weighted(entropy(np.bincount(found, shared)), entropy(shared))


def entropy_index_of_table(table: np.ndarray) -> float:
    """The same from pixel counts by label and grey level."""
    return _weighted(entropy(table.sum(axis=1)), entropy(table))


def q_index(image: Any, labels: Any) -> float:
    """Borsotti's Q over the connected regions of `labels`: colour error, with a penalty on many small ones."""
    picture, labels = _checked(image, labels)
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
    """In nats."""
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _weighted(layout: float, joint: float) -> float:
    return LAYOUT_WEIGHT * layout + REGION_WEIGHT * (joint - layout)


def _checked(image: Any, labels: Any) -> tuple[Picture, np.ndarray]:
    image = image if isinstance(image, Image) else Image.from_array(image)
    labels = dense_labels(labels, "The label map")[0]
    if labels.shape != image.shape:
        raise SomsegError(f"{image.name} has shape {image.shape}, but the label map has shape {labels.shape}.")
    image = image if labels.min() else image.masked(labels)
    if image.mask is not None:
        labels *= image.mask
    return Picture.from_image(image), labels
