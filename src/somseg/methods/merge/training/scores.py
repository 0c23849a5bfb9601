"""Fitting the weights of `merge` to human segmentations."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from somseg.methods.merge.contours import ContourNetwork
from somseg.methods.merge.cues import CUES, SMALLER_SHARE, BorderScorer
from somseg.methods.merge.edges import RELIEF, EdgeFeatures
from somseg.methods.merge.graph import Graph
from somseg.methods.merge.network import Network
from somseg.methods.merge.scaling import ScaledPicture
from somseg.methods.merge.stages import EARLY, LATE, Stage, Superpixels
from somseg.methods.merge.training.contours import contour_targets, train_contours
from somseg.methods.merge.training.examples import Example
from somseg.methods.merge.training.network import train_network
from somseg.methods.merge.weights import MergeWeights
from somseg.metrics.label_maps import overlaps
from somseg.regions.tree import groups_after

CONTOUR_STEPS, SCORE_STEPS = 24_000, 4000
VARIANTS = 1600  # Pictures that the scores are fitted on.
BORDERS_EACH = 200
SMALL_SHARE = 0.08  # Of the variants, shrunk to thumbnails.


@dataclass(frozen=True, eq=False)
class _TrainingGraph:
    graph: Graph
    unit_area: float
    overlaps: list[tuple[np.ndarray, np.ndarray, np.ndarray]]  # Of the superpixels with each human map.


def fit_merge_weights(
    examples: Sequence[Example], seed: int = 0, effort: float = 1, report: Callable[[str], None] = lambda _: None
) -> MergeWeights:
    """Fit the contour network, and then the early and the late score. `effort` scales every step count.

    The same examples, seed and processor give the same weights.
    """
    rng = np.random.default_rng(seed)

    def contour_example() -> tuple[np.ndarray, np.ndarray]:
        example = examples[int(rng.integers(len(examples)))].augment(rng, 0.5, (0.65, 1.35), turn=True)
        edges = EdgeFeatures.from_picture(ScaledPicture.as_given(example.rgb))
        return edges.network_input, contour_targets(example.humans)

    report("Fitting the contour network")
    contours = train_contours(contour_example, max(round(CONTOUR_STEPS * effort), 1), rng)
    report("Fitting the early score")
    count, steps = max(round(VARIANTS * effort), len(examples)), max(round(SCORE_STEPS * effort), 1)
    cases = [_build_graph(_variant(examples, number, rng), contours) for number in range(count)]
    early = _fit_stage(cases, EARLY, _weakest_relief_first(), 16, steps, rng)
    for case in cases:
        EARLY.run(case.graph, early, case.unit_area)
    report("Fitting the late score")
    return MergeWeights(contours, early, _fit_stage(cases, LATE, early, 64, steps, rng))


def _variant(examples: Sequence[Example], number: int, rng: np.random.Generator) -> Example:
    """Return each example as it is for the first numbers, and augmented for later ones."""
    example = examples[number % len(examples)]
    if number < len(examples):
        return example
    if rng.random() < SMALL_SHARE:
        return example.augment(rng, 0.4, (0.15, 0.7), turn=False)
    return example.augment(rng, 0.75, (1, 1.2), turn=False)


def _build_graph(example: Example, contours: ContourNetwork) -> _TrainingGraph:
    scaled = ScaledPicture.as_given(example.rgb)
    superpixels = Superpixels.from_picture(scaled, contours)
    labels = scaled.at_full_size(superpixels.labels, len(superpixels.graph.regions))
    shared = [overlaps(labels, human.astype(np.int32)) for human in example.humans]
    return _TrainingGraph(superpixels.graph, scaled.unit_area, shared)


def _weakest_relief_first() -> Network:
    """Return the score that fitting starts from, which merges small regions across low relief."""
    hidden, output = np.zeros((CUES + 1, 16), np.float32), np.zeros(17, np.float32)
    hidden[[RELIEF, SMALLER_SHARE, CUES], 0], output[0] = (1, 0.3, 20), 1
    return Network(np.full(CUES, 1e-5, np.float32), hidden, output)


def _fit_stage(
    cases: list[_TrainingGraph], stage: Stage, network: Network, units: int, steps: int, rng: np.random.Generator
) -> Network:
    """Learn from the borders that merging itself meets: merge, fit, and merge again with the new score."""
    samples: list[tuple[np.ndarray, np.ndarray]] = []
    for turn in range(3):
        fresh = [found for case in cases for found in _sample_borders(case, stage, network, rng)]
        samples = fresh if turn < 2 else samples + fresh  # What the starting score met is not typical.
        if samples:
            cues, targets = (np.concatenate(part) for part in zip(*samples, strict=True))
            network = train_network(cues, targets, units, steps, rng)
    return network


def _sample_borders(
    case: _TrainingGraph, stage: Stage, network: Network, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Merge a copy of the graph, and return (N, CUES) cues and (N,) targets sampled from up to ten rounds.

    A border weighs as the root of its smaller region's area.
    """
    graph, rounds = deepcopy(case.graph), []
    scorer = BorderScorer(graph, network, case.unit_area, keep_cues=True)
    for most in stage.rounds(graph):
        scores = scorer()
        cues = scorer.cues[: len(scores)].copy()
        weights = np.sqrt(cues[:, SMALLER_SHARE]) * most / len(graph.regions)
        rounds.append((replace(graph, ends=graph.ends.copy(), leaves=graph.leaves.copy()), cues, weights))
        graph.merge_cheapest(scores, most, stage.growth)
    rounds = [rounds[i] for i in rng.permutation(len(rounds))[:10]]
    rate = BORDERS_EACH / (sum(weights.sum() for _, _, weights in rounds) or 1)
    chosen = [np.flatnonzero(rng.random(len(weights)) < rate * weights) for _, _, weights in rounds]
    return [(cues[i], _border_targets(case, state, i)) for (state, cues, _), i in zip(rounds, chosen, strict=True)]


def _border_targets(case: _TrainingGraph, graph: Graph, borders: np.ndarray) -> np.ndarray:
    """Rate how differently people label the two sides of each border: 0 for alike, 1 for nothing in common."""
    count, groups = len(graph.leaves), groups_after(graph.pairs[: graph.merges], len(graph.pairs))
    region_of_group = np.zeros(len(groups), np.intp)
    region_of_group[groups[graph.leaves]] = np.arange(count)
    region, alike = region_of_group[groups], np.zeros(len(borders))
    for leaves, drawn, pixels in case.overlaps:
        labels = drawn.max() + 1
        table = np.bincount(region[leaves] * labels + drawn, pixels, count * labels).reshape(count, labels)
        a, b = table[graph.ends[borders].T]
        alike += (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
    return np.clip(1 - alike / len(case.overlaps), 0, 1)
