"""Score single images, and pool their scores over a set."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from somseg.batch.evaluation.predictors import Prediction
from somseg.batch.evaluation.truth import Truth
from somseg.core.image import Image
from somseg.metrics import entropy_index, q_index
from somseg.metrics.boundaries import BoundaryScores, best_f
from somseg.metrics.regions import RegionScores


@dataclass(frozen=True, eq=False)
class ImageScores:
    """Holds one prediction's scores on one image."""

    image: str
    averaged: dict[str, float]  # By column. The other scores are pooled over a set.
    regions: RegionScores | None = None
    boundaries: np.ndarray | None = None  # (4,) boundary counts.
    levels: list[tuple[RegionScores, np.ndarray]] = field(default_factory=list)  # Both, at each setting.

    @classmethod
    def from_prediction(cls, name: str, image: Image, prediction: Prediction, truth: Truth | None) -> "ImageScores":
        """Score a prediction by Chi's indices and, if there is truth, against that."""
        regions, classes = prediction.regions, prediction.classes
        averaged: dict[str, Any] = {"regions": np.count_nonzero(np.bincount(regions.ravel())[1:])}
        averaged["seconds"] = prediction.seconds
        averaged |= {"entropy": entropy_index(image, classes), "q": q_index(image, regions)}
        if truth is None:
            return cls(name, averaged)
        averaged |= {"class_iou": truth.class_iou(classes), "unlabelled_share": 1 - truth.known[image.valid].mean()}
        levels = [(truth.region_scores(cut), truth.boundary_counts(cut)) for cut in prediction.levels or ()]
        return cls(name, averaged, truth.region_scores(regions), truth.boundary_counts(regions), levels)


def summarise(images: list[ImageScores]) -> dict[str, float]:
    """Return one row of a table for a set of images."""
    row: dict[str, float] = {}
    if regions := [image.regions for image in images if image.regions]:
        pooled = RegionScores.pooled(regions)
        row |= {"covering": pooled.covering, "pri": pooled.rand_index, "vi": pooled.variation_of_information}
        borders = BoundaryScores.from_counts(np.array([image.boundaries for image in images]).sum(axis=0))
        row |= {"boundary_f": borders.f, "boundary_precision": borders.precision, "boundary_recall": borders.recall}
    if (counts := level_counts(images)) is not None:
        row["boundary_f_ods"], row["boundary_f_ois"] = best_f(counts)
        by_image = [[scores for scores, _ in image.levels] for image in images]
        row["covering_ods"] = max(RegionScores.pooled(level).covering for level in zip(*by_image, strict=True))
        row["covering_ois"] = RegionScores.pooled(max(cuts, key=lambda s: s.covering) for cuts in by_image).covering
    return row | {name: float(np.mean([image.averaged[name] for image in images])) for name in images[0].averaged}


def level_counts(images: list[ImageScores]) -> np.ndarray | None:
    """Return (images, settings, 4) boundary counts, or None unless every image has as many settings."""
    if not images[0].levels or len({len(image.levels) for image in images}) > 1:
        return None
    return np.array([[counts for _, counts in image.levels] for image in images])
