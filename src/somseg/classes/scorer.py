"""A linear score for each class, from a pixel's colour and the levels around it.

The score is linear, so each level is scored on its own coarse grid and only the scores are enlarged.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from somseg.classes.levels import Layout, level_shapes
from somseg.classes.maps import Planes
from somseg.core.jit import kernel
from somseg.core.lanes import LANES, load, padded, splat, store
from somseg.core.tiles import Box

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

    def classify(self, planes: Planes, levels: Iterable[tuple[int, Box, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's class (0 where masked), and its lead in log odds over the next class."""
        order = np.argsort(self.numbers, kind="stable")
        bias, of_pixel, of_levels = (_in_lanes(each[..., order]) for each in (self.bias, self.of_pixel, self.of_levels))
        scores = [np.zeros((*shape, len(bias)), np.float32) for shape in level_shapes(planes, len(of_levels))]
        for level, box, cells in levels:
            if of_levels[level].any():
                _project(cells, of_levels[level], scores[level], box[0].start or 0, box[1].start or 0)
        for finer, coarser in zip(scores[-2::-1], scores[:0:-1], strict=True):
            _add_doubled(coarser, finer)
        classes, leads = np.empty(planes.shape, np.int32), np.empty(planes.shape, np.float32)
        scratch = np.empty_like(scores[0][0]), np.empty((planes.shape[1], len(bias)), np.float32)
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
def _project(cells: np.ndarray, weights: np.ndarray, out: np.ndarray, top: int, left: int) -> None:
    last = cells.shape[1] - 1
    for y in range(len(cells)):
        for x in range(0, last + 1, 4):  # The last cell may be done more than once.
            i, j, m, n = x, min(x + 1, last), min(x + 2, last), min(x + 3, last)
            p, q, r, s = cells[y, i], cells[y, j], cells[y, m], cells[y, n]
            for first in range(0, out.shape[2], LANES):
                a = b = c = d = splat(0)
                for k in range(len(weights)):
                    w = load(weights, (k, first))
                    a += w * p[k]
                    b += w * q[k]
                    c += w * r[k]
                    d += w * s[k]
                store(out, (top + y, left + i, first), a)
                store(out, (top + y, left + j, first), b)
                store(out, (top + y, left + m, first), c)
                store(out, (top + y, left + n, first), d)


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
