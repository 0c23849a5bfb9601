"""Fitting the weights of `foreground` to photos with their salient object marked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from somseg.methods.foreground.candidates import Candidates, ForegroundWeights
from somseg.methods.merge.network import Network, logistic
from somseg.methods.merge.scaling import ScaledPicture
from somseg.methods.merge.stages import Superpixels
from somseg.methods.merge.training.examples import Example
from somseg.methods.merge.training.network import train_network
from somseg.methods.merge.weights import MergeWeights

VARIANTS_EACH, REGIONS_EACH = 6, 150
UNITS, STEPS, DROPOUT, DECAY = 64, 2500, 0.5, 0.004


@dataclass(frozen=True, eq=False)
class Case:
    """Holds one picture's candidates and their targets."""

    candidates: Candidates
    shares: np.ndarray  # Of each candidate, inside the object.


def build_cases(example: Example, rng: np.random.Generator) -> list[Case]:
    """Return the cases of a photo and of its variants. The object is the highest label of the first map."""
    inside = example.humans[0] == example.humans[0].max()
    example = Example(example.rgb, [inside.astype(np.uint16)])
    variants = [example.augment(rng, 0.8, (1, 1.2), turn=False) for _ in range(VARIANTS_EACH - 1)]
    return [_build_case(variant) for variant in [example, *variants]]


def fit_foreground_weights(photos: Sequence[list[Case]], rng: np.random.Generator) -> ForegroundWeights:
    """Fit both networks to the cases of each photo."""
    # The second network must see the mistakes that the first makes on photos new to it.
    halves = [[case for cases in photos[start::2] for case in cases] for start in (0, 1)]
    second_cues = []
    for half, other in zip(halves, halves[::-1], strict=True):
        stand_in = _train(other or half, [case.candidates.cues for case in other or half], rng)
        second_cues += [case.candidates.second_cues(logistic(stand_in(case.candidates.cues))) for case in half]
    cases = halves[0] + halves[1]
    first = _train(cases, [case.candidates.cues for case in cases], rng)
    return ForegroundWeights(first, _train(cases, second_cues, rng))


def _build_case(example: Example) -> Case:
    weights = MergeWeights.load()
    superpixels = Superpixels.from_picture(ScaledPicture.as_given(example.rgb), weights.contours)
    candidates = Candidates.from_superpixels(superpixels, weights)
    inside = np.bincount(candidates.of_leaf[candidates.tree.leaves].ravel(), example.humans[0][::2, ::2].ravel())
    return Case(candidates, inside / candidates.areas)


def _train(cases: list[Case], cues: list[np.ndarray], rng: np.random.Generator) -> Network:
    """Fit a network to the cases' cues. Regions are drawn in proportion to their area, as the overlap counts them."""
    areas = [case.candidates.areas.astype(float) for case in cases]
    chosen = [rng.choice(len(sizes), REGIONS_EACH, p=sizes / sizes.sum()) for sizes in areas]
    x = np.concatenate([rows[i] for rows, i in zip(cues, chosen, strict=True)])
    y = np.concatenate([case.shares[i] for case, i in zip(cases, chosen, strict=True)])
    return train_network(x, y, UNITS, STEPS, rng, DROPOUT, DECAY)
