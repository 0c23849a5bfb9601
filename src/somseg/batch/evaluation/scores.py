"""Scores of single images, and of a set."""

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
    image: str
    plain: dict[str, float]  # These are averaged over a set; the rest are pooled.
    regions: RegionScores | None = None
    boundaries: np.ndarray | None = None
    levels: list[tuple[RegionScores, np.ndarray]] = field(default_factory=list)

    @classmethod
    def from_prediction(cls, name: str, image: Image, entry: Prediction, truth: Truth | None) -> "ImageScores":
        plain: dict[str, Any] = {
            "regions": np.count_nonzero(np.bincount(entry.regions.ravel())[1:]),
            "seconds": entry.seconds,
        }
        plain |= {"entropy": entropy_index(image, entry.classes), "q": q_index(image, entry.regions)}
        if truth is None:
            return cls(name, plain)
        plain |= {"class_iou": truth.class_iou(entry.classes), "unlabelled_share": 1 - truth.known[image.valid].mean()}
        levels = [(truth.region_scores(each), truth.boundary_counts(each)) for each in entry.levels or ()]
        return cls(name, plain, truth.region_scores(entry.regions), truth.boundary_counts(entry.regions), levels)


def summary(images: list[ImageScores]) -> dict[str, float]:
    row: dict[str, float] = {}
    if regions := [each.regions for each in images if each.regions]:
        pooled = RegionScores.pooled(regions)
        row |= {"covering": pooled.covering, "pri": pooled.rand_index, "vi": pooled.variation_of_information}
        borders = BoundaryScores.of_counts(np.array([each.boundaries for each in images]).sum(axis=0))
        row |= {"boundary_f": borders.f, "boundary_precision": borders.precision, "boundary_recall": borders.recall}
    if (counts := level_counts(images)) is not None:
        row["boundary_f_ods"], row["boundary_f_ois"] = best_f(counts)
        by_image = [[scores for scores, _ in each.levels] for each in images]
        row["covering_ods"] = max(RegionScores.pooled(level).covering for level in zip(*by_image, strict=True))
        row["covering_ois"] = RegionScores.pooled(max(own, key=lambda s: s.covering) for own in by_image).covering
    return row | {name: float(np.mean([each.plain[name] for each in images])) for name in images[0].plain}


def level_counts(images: list[ImageScores]) -> np.ndarray | None:
    """(images, settings, 4) boundary counts, if every image has the same settings."""
    if not images[0].levels or len({len(each.levels) for each in images}) > 1:
        return None
    return np.array([[counts for _, counts in each.levels] for each in images])
