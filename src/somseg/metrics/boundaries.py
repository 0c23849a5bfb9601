"""Boundary precision and recall, as the Berkeley benchmark measures them (Martin et al. 2004)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from somseg.metrics.label_maps import HumanMaps, paired_maps
from somseg.metrics.matching import Matcher
from somseg.regions.thinning import thin_lines

TOLERANCE = 0.0075  # Of the image's diagonal.


@dataclass(frozen=True)
class BoundaryScores:
    """How well borders agree with those that people drew. Each score runs from 0 to 1, which is best.

    Attributes
    ----------
    precision : float
        The share of the border pixels found that match some person's.
    recall : float
        The share of people's border pixels that were found.
    f : float
        The harmonic mean of the two.

    Examples
    --------
    >>> somseg.metrics.boundary_scores([np.eye(9)], [[np.eye(9)]])
    BoundaryScores(precision=1.0, recall=1.0, f=1.0)
    """

    precision: float
    recall: float
    f: float

    @classmethod
    def from_counts(cls, counts: np.ndarray) -> "BoundaryScores":
        """Compute the scores from counts of border pixels.

        Parameters
        ----------
        counts : (4,) array
            The found pixels that match, all found pixels, the human pixels that match, and all human pixels.

        Returns
        -------
        BoundaryScores
            Precision, recall and F.

        Examples
        --------
        >>> somseg.metrics.BoundaryScores.from_counts(np.array([3, 4, 3, 12])).f
        0.375
        """
        return cls(*map(float, _precision_recall_f(counts)))


def boundary_scores(label_maps: Iterable[ArrayLike], human_maps: HumanMaps) -> BoundaryScores:
    """Compute boundary precision, recall and F against human segmentations, pooled over a set of images.

    Border pixels are paired one to one, within 0.75% of the image's diagonal.

    Parameters
    ----------
    label_maps : iterable of (H, W) integer arrays
        The segmentation of each image.
    human_maps : iterable of lists of (H, W) integer arrays
        For each image, one label map for each person who segmented it. A lone NumPy array counts as a list of one.

    Returns
    -------
    BoundaryScores
        Precision, recall and F.

    References
    ----------
    D. Martin, C. Fowlkes and J. Malik, "Learning to detect natural image boundaries using local brightness, color,
    and texture cues", IEEE TPAMI 26(5), 2004.

    Examples
    --------
    >>> result = somseg.segment(photo, n_regions=10)
    >>> somseg.metrics.boundary_scores([result.regions], [[result.cut(5).regions]]).recall > 0.9
    True
    """
    pairs = paired_maps(label_maps, human_maps)
    counts = [boundary_counts(boundary_map(labels), list(map(boundary_map, humans))) for labels, humans in pairs]
    return BoundaryScores.from_counts(np.sum(counts, axis=0))


def boundary_map(labels: np.ndarray) -> np.ndarray:
    """Mark the pixels whose 2 x 2 block, down and right, holds several labels; return them thinned, as (H, W) bool."""
    padded = np.pad(labels, ((0, 1), (0, 1)), "edge")
    return thin_lines((labels != padded[1:, :-1]) | (labels != padded[:-1, 1:]) | (labels != padded[1:, 1:]))


def boundary_counts(boundaries: np.ndarray, humans: Sequence[np.ndarray]) -> np.ndarray:
    """Match (H, W) bool boundary maps, and return the four counts that `BoundaryScores` is made from."""
    matcher = Matcher(boundaries, TOLERANCE * np.hypot(*boundaries.shape))
    matched = np.array([matcher.match(human) for human in humans])
    return np.array([matched.any(axis=0).sum(), matched.shape[1], matched.sum(), sum(map(np.count_nonzero, humans))])


def best_f(counts: np.ndarray) -> tuple[float, float]:
    """Return F at the best setting for all images (ODS) and for each one (OIS), from (images, settings, 4) counts."""
    precision, recall, _ = _precision_recall_f(counts.sum(axis=0))
    settings = np.arange(counts.shape[1])
    between = np.linspace(0, settings[-1], 99 * settings[-1] + 1)
    ods = _harmonic_mean(np.interp(between, settings, precision), np.interp(between, settings, recall)).max()
    best_per_image = counts[np.arange(len(counts)), _precision_recall_f(counts)[2].argmax(axis=1)]
    return float(ods), BoundaryScores.from_counts(best_per_image.sum(axis=0)).f


def _precision_recall_f(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    precision, recall = (counts[..., i] / np.maximum(counts[..., i + 1], 1) for i in (0, 2))
    return precision, recall, _harmonic_mean(precision, recall)


def _harmonic_mean(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return 2 * a * b / np.maximum(a + b, 1e-300)
