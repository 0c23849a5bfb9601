"""Agreement with human segmentations, as the Berkeley benchmark measures it (Arbeláez et al. 2011)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from somseg.metrics.indices import entropy
from somseg.metrics.label_maps import overlaps, paired_maps


@dataclass(frozen=True)
class RegionScores:
    """Covering and the probabilistic Rand index (1 is best), and variation of information in bits (0 is best)."""

    covering: float
    rand_index: float
    variation_of_information: float
    human_pixels: int  # Covering is pooled over these; the other two are means over images.

    @classmethod
    def pooled(cls, images: Iterable["RegionScores"]) -> "RegionScores":
        """The scores of a set, from those of its single images."""
        rows = np.array([[s.covering, s.rand_index, s.variation_of_information, s.human_pixels] for s in images])
        covering = np.average(rows[:, 0], weights=rows[:, 3])
        return cls(float(covering), float(rows[:, 1].mean()), float(rows[:, 2].mean()), int(rows[:, 3].sum()))


def region_scores(label_maps: Iterable[Any], human_maps: Iterable[Any]) -> RegionScores:
    """Score one label map an image against one list of human maps an image.

    Labels are scored as given: 0 is a label like any other, and none is split into connected parts.
    """
    pairs = paired_maps(label_maps, human_maps)
    return RegionScores.pooled(
        [scores_of_overlaps([overlaps(found, each) for each in drawn]) for found, drawn in pairs]
    )


def class_overlap(found: np.ndarray, drawn: np.ndarray, shared: np.ndarray) -> float:
    """Mean intersection over union of the true classes, each paired with one found class at most."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    overlap = shared / (np.bincount(found, shared)[found] + np.bincount(drawn, shared)[drawn] - shared)
    rows = np.unique(drawn, return_inverse=True)[1]
    spare = np.arange(rows.max() + 1)  # Each true class may also stay unpaired.
    where = np.concatenate([rows, spare]), np.concatenate([found, found.max() + 1 + spare])
    costs = csr_array((np.concatenate([2 - overlap, np.full(len(spare), 2)]), np.array(where, np.int32)))
    return float(2 - costs[min_weight_full_bipartite_matching(costs)].mean())


def scores_of_overlaps(tables: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> RegionScores:
    """One image's scores from, for each human, the (machine label, human label, pixels) that occur."""
    rows = []
    for found, drawn, shared in tables:
        shared = shared.astype(float)
        found_sizes, drawn_sizes, total = np.bincount(found, shared), np.bincount(drawn, shared), shared.sum()
        best = np.zeros(len(drawn_sizes))
        np.maximum.at(best, drawn, shared / (found_sizes[found] + drawn_sizes[drawn] - shared))
        disagreeing = (found_sizes @ found_sizes + drawn_sizes @ drawn_sizes) / 2 - shared @ shared
        variation = (2 * entropy(shared) - entropy(found_sizes) - entropy(drawn_sizes)) / np.log(2)
        rand = 1 - disagreeing / max(total * (total - 1) / 2, 1)
        rows.append((best @ drawn_sizes / total, rand, max(variation, 0), total))
    covering, rand, variation, pixels = np.array(rows).T
    weighted = np.average(covering, weights=pixels)
    return RegionScores(float(weighted), float(rand.mean()), float(variation.mean()), int(pixels.sum()))
