"""Boundary precision and recall, as the Berkeley benchmark measures them (Martin et al. 2004)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from somseg.metrics.label_maps import paired_maps
from somseg.metrics.matching import Matcher
from somseg.regions.thinning import thin_lines

TOLERANCE = 0.0075  # Of the image's diagonal.


@dataclass(frozen=True)
class BoundaryScores:
    """Precision, recall and F, each from 0 to 1."""

    precision: float
    recall: float
    f: float

    @classmethod
    def of_counts(cls, counts: np.ndarray) -> "BoundaryScores":
        return cls(*map(float, _curve(counts)))


def boundary_scores(label_maps: Iterable[Any], human_maps: Iterable[Any]) -> BoundaryScores:
    """Score the borders of one label map an image against those of one list of human label maps an image."""
    pairs = paired_maps(label_maps, human_maps)
    counts = [boundary_counts(boundary_map(found), list(map(boundary_map, drawn))) for found, drawn in pairs]
    return BoundaryScores.of_counts(np.sum(counts, axis=0))


def boundary_map(labels: np.ndarray) -> np.ndarray:
    """Where the 2 x 2 block with a pixel at its top left holds several labels, thinned to one pixel."""
    framed = np.pad(labels, ((0, 1), (0, 1)), "edge")
    return thin_lines((labels != framed[1:, :-1]) | (labels != framed[:-1, 1:]) | (labels != framed[1:, 1:]))


def boundary_counts(found: np.ndarray, humans: Sequence[np.ndarray]) -> np.ndarray:
    """From boundary maps: found pixels that match some human, all found, human pixels matched, all human."""
    matcher = Matcher.of(found, TOLERANCE * np.hypot(*found.shape))
    matched = np.array([matcher.matched(human) for human in humans])
    return np.array([matched.any(axis=0).sum(), matched.shape[1], matched.sum(), sum(map(np.count_nonzero, humans))])


def best_f(counts: np.ndarray) -> tuple[float, float]:
    """From (images, settings, 4) counts: F at the best setting for all images (ODS), and at each one's own (OIS)."""
    precision, recall, _ = _curve(counts.sum(axis=0))
    settings = np.arange(counts.shape[1])
    between = np.linspace(0, settings[-1], 99 * settings[-1] + 1)
    ods = _harmonic(np.interp(between, settings, precision), np.interp(between, settings, recall)).max()
    own = counts[np.arange(len(counts)), _curve(counts)[2].argmax(axis=1)]
    return float(ods), BoundaryScores.of_counts(own.sum(axis=0)).f


def _curve(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    precision, recall = (counts[..., i] / np.maximum(counts[..., i + 1], 1) for i in (0, 2))
    return precision, recall, _harmonic(precision, recall)


def _harmonic(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return 2 * a * b / np.maximum(a + b, 1e-300)
