"""Agreement with human segmentations, as the Berkeley benchmark measures it (Arbeláez et al. 2011)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from somseg.metrics.indices import entropy
from somseg.metrics.label_maps import HumanMaps, overlaps, paired_maps


@dataclass(frozen=True)
class RegionScores:
    """How well regions agree with those that people drew.

    Attributes
    ----------
    covering : float
        The mean over people's pixels of their region's best intersection over union with a found one; 1 is best.
    rand_index : float
        The probabilistic Rand index (PRI), averaged over images; 1 is best.
    variation_of_information : float
        The variation of information (VI) in bits, averaged over images; 0 is best.
    human_pixels : int
        The number of pixels in the human maps, over which covering is pooled.

    Examples
    --------
    >>> somseg.metrics.region_scores([np.eye(2)], [[np.eye(2)]])
    RegionScores(covering=1.0, rand_index=1.0, variation_of_information=0.0, human_pixels=4)
    """

    covering: float
    rand_index: float
    variation_of_information: float
    human_pixels: int

    @classmethod
    def pooled(cls, images: Iterable["RegionScores"]) -> "RegionScores":
        """Combine the scores of single images into those of the set.

        Parameters
        ----------
        images : iterable of RegionScores
            The scores of each image.

        Returns
        -------
        RegionScores
            Covering weighted by `human_pixels`, and the plain means of PRI and VI.

        Examples
        --------
        >>> RegionScores = somseg.metrics.RegionScores
        >>> RegionScores.pooled([RegionScores(1, 1, 0, 300), RegionScores(0.5, 0.5, 1, 100)]).covering
        0.875
        """
        rows = np.array([[s.covering, s.rand_index, s.variation_of_information, s.human_pixels] for s in images])
        covering = np.average(rows[:, 0], weights=rows[:, 3])
        return cls(float(covering), float(rows[:, 1].mean()), float(rows[:, 2].mean()), int(rows[:, 3].sum()))


def region_scores(label_maps: Iterable[ArrayLike], human_maps: HumanMaps) -> RegionScores:
    """Compute covering, PRI and VI against human segmentations, over a set of images.

    Labels are scored as given: 0 is a label like any other, and none is split into connected parts.

    Parameters
    ----------
    label_maps : iterable of (H, W) integer arrays
        The segmentation of each image.
    human_maps : iterable of lists of (H, W) integer arrays
        For each image, one label map for each person who segmented it. A lone NumPy array counts as a list of one.

    Returns
    -------
    RegionScores
        The three scores of the whole set.

    References
    ----------
    P. Arbeláez, M. Maire, C. Fowlkes and J. Malik, "Contour detection and hierarchical image segmentation",
    IEEE TPAMI 33(5), 2011.

    Examples
    --------
    >>> whole, halves = np.array([[1, 1, 1, 1]]), np.array([[1, 1, 2, 2]])
    >>> somseg.metrics.region_scores([whole], [[halves]]).covering
    0.5
    """
    pairs = paired_maps(label_maps, human_maps)
    return RegionScores.pooled(scores_of_overlaps(overlaps(labels, h) for h in humans) for labels, humans in pairs)


def class_overlap(predicted: np.ndarray, truth: np.ndarray, counts: np.ndarray) -> float:
    """Return the mean intersection over union of the true classes, each paired with one predicted class at most.

    The arguments are the three arrays that `overlaps` gives.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    overlap = counts / (np.bincount(predicted, counts)[predicted] + np.bincount(truth, counts)[truth] - counts)
    rows = np.unique(truth, return_inverse=True)[1]
    spare = np.arange(rows.max() + 1)  # Each true class may also stay unpaired.
    where = np.concatenate([rows, spare]), np.concatenate([predicted, predicted.max() + 1 + spare])
    costs = csr_array((np.concatenate([2 - overlap, np.full(len(spare), 2)]), np.array(where, np.int32)))
    return float(2 - costs[min_weight_full_bipartite_matching(costs)].mean())


def scores_of_overlaps(tables: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> RegionScores:
    """Compute one image's scores from its `overlaps` with each human map."""
    scores = []
    for predicted, truth, counts in tables:
        counts = counts.astype(float)
        predicted_sizes, true_sizes, total = np.bincount(predicted, counts), np.bincount(truth, counts), counts.sum()
        best = np.zeros(len(true_sizes))
        np.maximum.at(best, truth, counts / (predicted_sizes[predicted] + true_sizes[truth] - counts))
        disagreeing = (predicted_sizes @ predicted_sizes + true_sizes @ true_sizes) / 2 - counts @ counts
        variation = (2 * entropy(counts) - entropy(predicted_sizes) - entropy(true_sizes)) / np.log(2)
        rand = 1 - disagreeing / max(total * (total - 1) / 2, 1)
        scores.append(RegionScores(best @ true_sizes / total, rand, max(variation, 0), int(total)))
    return RegionScores.pooled(scores)
