"""JSEG's palette: split colours until there are plenty, then join those that are close."""

from collections.abc import Iterator

import numpy as np

from somseg.core.parallel import map_row_blocks
from somseg.core.picture import Picture
from somseg.features.colour import colour_planes
from somseg.som.lattice import Lattice
from somseg.som.nearest import EUCLIDEAN
from somseg.som.palette import Palette
from somseg.som.training import node_sums, train_batch

FEWEST_SPLIT, MOST_SPLIT = 17, 64
AUTOMATIC_THRESHOLDS = 260.0, 400.0  # Squared L*u*v* distances.
_LLOYD = (0, 0, 0)  # With a radius of 0, a pass of batch training is one of Lloyd's.


def split_and_join(colours: np.ndarray, roughness: np.ndarray, threshold: float | None) -> Palette:
    """Return a palette for (3, N) colours, joined while two are within the squared distance `threshold`.

    Rough pixels weigh little, so that smooth areas get the finer shades.
    """
    aim = int(np.clip(round(2 * roughness.mean()), FEWEST_SPLIT, MOST_SPLIT))
    sums = _cluster_sums(colours, _split(colours, np.exp(-roughness), aim))
    stages = list(_join_closest(sums, AUTOMATIC_THRESHOLDS[1] if threshold is None else threshold))
    centres = _choose_stage(colours, stages) if threshold is None else stages[-1][0]
    lattice = Lattice(len(centres))
    return Palette(lattice, train_batch(colours, centres, lattice, _LLOYD))


def class_map(picture: Picture, palette: Palette) -> np.ndarray:
    """Return each pixel's nearest palette colour as (H, W) uint8 from 1, and 0 where masked."""
    classes = np.empty(picture.shape, np.uint8)

    def assign(rows: slice) -> None:
        classes[rows] = picture.labels_of(palette.winners(colour_planes(picture.rgb[rows], "luv")), rows)

    map_row_blocks(assign, picture.shape)
    return classes


def _cluster_sums(colours: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return (centres, 4): the sum and the number of the colours nearest to each centre that has any."""
    sums = node_sums(colours, EUCLIDEAN.finder(centres), len(centres))
    return sums[sums[:, -1] > 0]


def _split(colours: np.ndarray, weights: np.ndarray, aim: int) -> np.ndarray:
    """Split the clusters with the largest weighted error until there are `aim`, and return their (aim, 3) centres."""
    centres = (colours @ weights / weights.sum())[None]
    while (count := len(centres)) < aim:
        winners = EUCLIDEAN.finder(centres)(colours)
        squares = np.square(colours - centres.T.take(winners, axis=1)) * weights
        errors = np.column_stack([np.bincount(winners, band, count) for band in squares])
        worst = np.argsort(-errors.sum(axis=1), kind="stable")[: min(count // 2 + 1, aim - count)]
        mass = np.bincount(winners, weights, count)[worst, None]
        apart = np.sqrt(errors[worst] / np.where(mass > 0, mass, 1))
        centres = np.vstack([np.delete(centres, worst, axis=0), centres[worst] - apart, centres[worst] + apart])
        centres = train_batch(colours, centres, Lattice(len(centres)), _LLOYD, weights=weights)
    return centres


def _join_closest(sums: np.ndarray, threshold: float) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the centres, and the squared distance of their closest pair, before each join and after the last."""
    while True:
        centres = sums[:, :-1] / sums[:, -1:]
        gaps = np.square(centres[:, None] - centres).sum(axis=2)
        np.fill_diagonal(gaps, np.inf)
        a, b = divmod(int(gaps.argmin()), len(gaps))
        yield centres, gaps[a, b]
        if gaps[a, b] >= threshold:
            return
        sums[a] += sums[b]
        sums = np.delete(sums, b, axis=0)


def _choose_stage(colours: np.ndarray, stages: list[tuple[np.ndarray, float]]) -> np.ndarray:
    """Among the automatic thresholds, stop before the join that most lowers the ratio of scatters."""
    candidates = [centres for centres, gap in stages if gap >= AUTOMATIC_THRESHOLDS[0]]
    if len(candidates) == 1:
        return candidates[0]
    errors = [np.square(colours.T - centres[EUCLIDEAN.finder(centres)(colours)]).sum() for centres in candidates]
    return candidates[np.diff([1 / (error + 1e-9) for error in errors]).argmin()]
