"""A linear score for each class, from a pixel's colour and the levels around it.

The score is linear, so each level is scored on its own coarse grid and only the scores are enlarged.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from somseg.classes.levels import Layout
from somseg.classes.maps import Planes
from somseg.core.jit import kernel
from somseg.core.lanes import LANES, load, padded, splat, store

MAX_CLASSES = 64


@dataclass(frozen=True, eq=False)
class Scorer:
    """Each column is a candidate. Joined classes keep their columns, under one number."""

    numbers: np.ndarray  # (columns,) the class that each stands for.
    bias: np.ndarray  # (columns,)
    of_pixel: np.ndarray  # (colour planes, columns)
    of_levels: np.ndarray  # (levels, cell size, columns)
    textured: bool

    @property
    def layout(self) -> Layout:
        return Layout(len(self.of_pixel), self.textured)

    def renumbered(self, new_numbers: dict[int, int]) -> "Scorer":
        return replace(self, numbers=np.array([new_numbers.get(n, n) for n in self.numbers.tolist()], np.int32))

    def classify(
        self, planes: Planes, levels: Iterable[tuple[int, slice, np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's class (0 where masked), and its lead in log odds over the next class."""
        order = np.argsort(self.numbers, kind="stable")
        bias, of_pixel, of_levels = (_in_lanes(each[..., order]) for each in (self.bias, self.of_pixel, self.of_levels))
        height, width = (side // 2 for side in planes.grey.shape)
        scores = [np.zeros((-(-height >> n), -(-width >> n), len(bias)), np.float32) for n in range(len(of_levels))]
        for level, rows, cells in levels:
            if of_levels[level].any():
                _project(
                    cells.reshape(-1, cells.shape[2]), of_levels[level], scores[level][rows].reshape(-1, len(bias))
                )
        for finer, coarser in zip(scores[-2::-1], scores[:0:-1], strict=True):
            _add_doubled(coarser, finer)
        classes, leads = np.empty(planes.shape, np.int32), np.empty(planes.shape, np.float32)
        scratch = np.empty((width, len(bias)), np.float32), np.empty((planes.shape[1], len(bias)), np.float32)
        _decide(scores[0], planes.colour, of_pixel, bias, self.numbers[order], *scratch, classes, leads)
        if planes.mask is not None:
            valid = planes.mask[: len(classes), : classes.shape[1]]
            classes *= valid
            leads *= valid
        return classes, leads


def _in_lanes(array: np.ndarray) -> np.ndarray:
    out = np.zeros((*array.shape[:-1], padded(array.shape[-1])), np.float32)
    out[..., : array.shape[-1]] = array
    return out


@kernel
def _project(cells: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    last = len(cells) - 1
    for i in range(0, len(cells), 4):
        j, m, n = np.uint64(min(i + 1, last)), np.uint64(min(i + 2, last)), np.uint64(min(i + 3, last))
        for first in range(0, out.shape[1], LANES):
            a = b = c = d = splat(0)
            for k in range(len(weights)):
                w = load(weights, (k, first))
                a += w * cells[np.uint64(i), k]
                b += w * cells[j, k]
                c += w * cells[m, k]
                d += w * cells[n, k]
            store(out, (n, first), d)
            store(out, (m, first), c)
            store(out, (j, first), b)
            store(out, (i, first), a)


@kernel
def _add_doubled(coarse: np.ndarray, out: np.ndarray) -> None:
    for y in range(out.shape[0]):
        top, bottom = y >> 1, min((y + 1) >> 1, coarse.shape[0] - 1)
        for x in range(out.shape[1]):
            left, right = x >> 1, min((x + 1) >> 1, coarse.shape[1] - 1)
            for k in range(0, out.shape[2], LANES):
                upper = load(coarse, (top, left, k)) + load(coarse, (top, right, k))
                lower = load(coarse, (bottom, left, k)) + load(coarse, (bottom, right, k))
                store(out, (y, x, k), load(out, (y, x, k)) + (upper + lower) * 0.25)


@kernel
def _decide(
    cells: np.ndarray,
    colour: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    numbers: np.ndarray,
    row: np.ndarray,
    scores: np.ndarray,
    classes: np.ndarray,
    leads: np.ndarray,
) -> None:
    height, width = classes.shape
    lowest = np.float32(-np.inf)
    for y in range(height):
        other = min(max((y >> 1) + 2 * (y & 1) - 1, 0), len(cells) - 1)  # The second nearest row of cells.
        for k in range(0, len(bias), LANES):
            for u in range(len(row)):
                blend = load(cells, (y >> 1, u, k)) * 0.75 + load(cells, (other, u, k)) * 0.25
                store(row, (u, k), blend + load(bias, k))
            for x in range(width):
                beside = min(max((x >> 1) + 2 * (x & 1) - 1, 0), len(row) - 1)
                score = load(row, (x >> 1, k)) * 0.75 + load(row, (beside, k)) * 0.25
                for plane in range(len(colour)):
                    score += load(weights, (plane, k)) * colour[plane, y, x]
                store(scores, (x, k), score)
        for x in range(width):
            best, second, own, winner = lowest, lowest, lowest, 0
            for column in range(len(numbers)):
                own = max(own, scores[x, column])
                if column + 1 == len(numbers) or numbers[column + 1] != numbers[column]:
                    winner = column if own > best else winner
                    best, second, own = max(best, own), max(second, min(best, own)), lowest
            classes[y, x], leads[y, x] = numbers[np.uint64(winner)], min(best - second, np.float32(100))
