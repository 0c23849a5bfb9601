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
    candidates: Candidates
    shares: np.ndarray  # Of each candidate, inside the object.


def cases_of(example: Example, rng: np.random.Generator) -> list[Case]:
    """The photo and its variants. The object is the highest label of the first map."""
    marked = example.humans[0] == example.humans[0].max()
    example = Example(example.rgb, [marked.astype(np.uint16)])
    variants = [example.varied(rng, 0.8, (1, 1.2), turn=False) for _ in range(VARIANTS_EACH - 1)]
    return [_case(each) for each in [example, *variants]]


def fit_foreground_weights(photos: Sequence[list[Case]], rng: np.random.Generator) -> ForegroundWeights:
    # The second network must see the mistakes that the first makes on photos new to it.
    halves = [[case for cases in photos[start::2] for case in cases] for start in (0, 1)]
    second_cues = []
    for half, other in zip(halves, halves[::-1], strict=True):
        stand_in = _trained(other or half, [case.candidates.cues for case in other or half], rng)
        second_cues += [case.candidates.second_cues(logistic(stand_in(case.candidates.cues))) for case in half]
    cases = halves[0] + halves[1]
    first = _trained(cases, [case.candidates.cues for case in cases], rng)
    return ForegroundWeights(first, _trained(cases, second_cues, rng))


def _case(example: Example) -> Case:
    weights = MergeWeights.load()
    candidates = Candidates.from_superpixels(
        Superpixels.from_picture(ScaledPicture.as_given(example.rgb), weights.contours), weights
    )
    inside = np.bincount(candidates.of_leaf[candidates.tree.leaves].ravel(), example.humans[0][::2, ::2].ravel())
    return Case(candidates, inside / candidates.areas)


def _trained(cases: list[Case], cues: list[np.ndarray], rng: np.random.Generator) -> Network:
    """Regions are drawn in proportion to their area, as they count in the overlap."""
    areas = [case.candidates.areas.astype(float) for case in cases]
    chosen = [rng.choice(len(each), REGIONS_EACH, p=each / each.sum()) for each in areas]
    x = np.concatenate([rows[i] for rows, i in zip(cues, chosen, strict=True)])
    y = np.concatenate([case.shares[i] for case, i in zip(cases, chosen, strict=True)])
    return train_network(x, y, UNITS, STEPS, rng, DROPOUT, DECAY)
