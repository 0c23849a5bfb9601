"""A linear score for each class, from a pixel's colour and the levels around it.

The score is linear, so each level is scored on its own coarse grid and only the scores are enlarged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from somseg.classes.levels import CellLayout, level_shapes
from somseg.classes.maps import Codebooks, ImagePlanes
from somseg.classes.pyramid import scores_of_levels, streamed_scores
from somseg.core.kernels.jit import helper, kernel
from somseg.core.kernels.lanes import (
    LANES,
    aligned_empty,
    load,
    maximum,
    minimum,
    round_up,
    shuffle,
    splat,
    store,
    where_less,
)
from somseg.core.tiles import Box, box_shape

MAX_CLASSES = 64
# For sixteen pixels, from a row of cells that starts with the one before the first pixel's.
_nearest_cell = shuffle([x // 2 + 1 for x in range(LANES)])
_second_cell = shuffle([x // 2 + 2 * (x % 2) for x in range(LANES)])


@dataclass(frozen=True, eq=False)
class Scorer:
    """Each column is a candidate. Joined classes keep their columns, under one number."""

    numbers: np.ndarray  # (columns,) the class that each stands for.
    bias: np.ndarray  # (columns,)
    of_pixel: np.ndarray  # (colour planes, columns)
    of_levels: np.ndarray  # (levels, cell size, columns)
    textured: bool

    @property
    def layout(self) -> CellLayout:
        return CellLayout(len(self.of_pixel), self.textured)

    @property
    def dtype(self) -> np.dtype:
        """Of its class images."""
        return np.dtype(np.uint8 if self.numbers.max() < 256 else np.int32)

    def renumbered(self, new_numbers: dict[int, int]) -> "Scorer":
        return replace(self, numbers=np.array([new_numbers.get(n, n) for n in self.numbers.tolist()], np.int32))

    def classify(
        self,
        planes: ImagePlanes,
        features: Codebooks | Sequence[np.ndarray],
        box: Box,
        to: Box,
        classes: np.ndarray,
        sure: np.ndarray,
    ) -> None:
        """Write the class and the confidence of each pixel in `box` at `to`; 0 where masked.

        `features` is the maps to work the levels out with, or the levels themselves if they were kept.
        Confidence in bytes is out of 255.
        """
        order = np.argsort(self.numbers, kind="stable")
        weights = aligned_empty((len(self.of_levels), len(order), self.layout.size))
        weights[:] = self.of_levels[..., order].transpose(0, 2, 1)
        boxes = _cells_needed(box, level_shapes(planes.shape, len(weights)))
        if isinstance(features, Codebooks):
            scores = streamed_scores(planes, features if self.textured else None, weights, boxes)
        else:
            scores = scores_of_levels(features, weights, boxes)
        for level in range(len(scores) - 1, 0, -1):
            row = np.empty(scores[level].shape[2] + 1, np.float32)
            _add_doubled(scores.pop(), boxes[level - 1] - 2 * boxes[level], row, scores[-1])
        of_pixel = np.ascontiguousarray(self.of_pixel[:, order].T * planes.units, np.float32)
        own = of_pixel, self.bias[order].astype(np.float32), self.numbers[order].astype(np.int32)
        width = round_up(box_shape(box)[1] + 1) + LANES
        rows, lines = np.zeros((len(order), width // 2 + LANES), np.float32), aligned_empty((planes.count + 2, width))
        lines[:] = 0
        place = np.array([to[0].start, to[1].start, *box_shape(to)])
        _decide(scores[0], boxes[0], planes.codes, box[0].start, box[1].start, *own, rows, lines, place, classes, sure)
        if planes.mask is not None:
            classes[to] *= planes.mask[box]
            sure[to] *= planes.mask[box]


def _cells_needed(box: Box, shapes: list[tuple[int, int]]) -> np.ndarray:
    """Top, bottom, left and right at each level, of the cells that reach the pixels in a box."""
    first, last = np.array([part.start - 1 for part in box]), np.array([part.stop - 1 for part in box])
    boxes = []
    for shape in shapes:
        first, last = np.maximum(first, 0) // 2, np.minimum((last + 1) // 2, np.array(shape) - 1)
        boxes.append([first[0], last[0] + 1, first[1], last[1] + 1])
    return np.array(boxes)


@kernel
def _add_doubled(coarse: np.ndarray, shift: np.ndarray, row: np.ndarray, out: np.ndarray) -> None:
    """`shift` is where the box of `out` lies against twice that of `coarse`."""
    width, odd = coarse.shape[2], shift[2]
    for column in range(len(out)):
        for y in range(out.shape[1]):
            v = y + shift[0]
            upper, lower, to = (
                coarse[column, v >> 1],
                coarse[column, min((v + 1) >> 1, coarse.shape[1] - 1)],
                out[column, y],
            )
            for u in range(width):
                row[u] = upper[u] + lower[u]
            row[width] = row[width - 1]
            on, between, following = to[odd:], to[1 - odd :], row[odd:]
            for u in range((len(on) + 1) // 2):
                on[2 * u] += following[u] * np.float32(0.5)
            for u in range((len(between) + 1) // 2):
                between[2 * u] += (row[u] + row[u + 1]) * np.float32(0.25)


@kernel
def _decide(
    cells: np.ndarray,
    box: np.ndarray,
    codes: np.ndarray,
    top: int,
    left: int,
    weights: np.ndarray,
    bias: np.ndarray,
    numbers: np.ndarray,
    rows: np.ndarray,
    lines: np.ndarray,
    place: np.ndarray,
    classes: np.ndarray,
    sure: np.ndarray,
) -> None:
    """`rows` is scratch space for a row of each column's cells, and `lines` for the planes and the two results.

    `place` is the top, left, height and width of what is written.
    """
    width, across, planes = place[3], cells.shape[2], len(codes)
    start, odd = (left >> 1) - box[2], left & 1  # Lanes start on an even pixel.
    for line in range(place[2]):
        y = top + line
        near = (y >> 1) - box[0]
        other = min(max(near + 2 * (y & 1) - 1, 0), cells.shape[1] - 1)  # The second nearest row of cells.
        for column in range(len(numbers)):
            nearer, further, row = cells[column, near], cells[column, other], rows[column]
            for u in range(across):
                row[u + 1] = np.float32(3) * nearer[u] + further[u]
            row[0], row[across + 1] = row[1], row[across]
        for plane in range(planes):
            values, to = codes[plane, y][left:], lines[plane][odd:]
            for x in range(width):
                to[x] = values[x]
        for x in range(0, width + odd, LANES):
            best = second = own = splat(-np.inf)
            winner = splat(0)
            for column in range(len(numbers)):
                around = load(rows, (column, start + (x >> 1)))
                score = (3 * _nearest_cell(around) + _second_cell(around)) * 0.0625 + bias[column]
                for plane in range(planes):
                    score += weights[column, plane] * load(lines, (plane, x))
                own = maximum(own, score)
                if column + 1 == len(numbers) or numbers[column + 1] != numbers[column]:
                    winner = where_less(best, own, numbers[column], winner)
                    best, second, own = maximum(best, own), maximum(second, minimum(best, own)), splat(-np.inf)
            store(lines, (planes, x), winner)
            store(lines, (planes + 1, x), _gap_between_chances(best - second))
        winners, gaps = lines[planes][odd:], lines[planes + 1][odd:]
        of_line, sure_of_line = classes[place[0] + line][place[1] :], sure[place[0] + line][place[1] :]
        for x in range(width):
            of_line[x] = np.int32(winners[x])
        if sure.itemsize == 1:
            for x in range(width):
                sure_of_line[x] = np.int32(np.rint(gaps[x] * np.float32(255)))
        else:
            for x in range(width):
                sure_of_line[x] = gaps[x]


@helper
def _gap_between_chances(lead: Any) -> Any:
    """tanh(lead / 2) to float32 accuracy: a Pade approximant at half that, then the rule for doubling."""
    x = minimum(lead * 0.25, 4.9)
    square = x * x
    above = x * (135135 + square * (17325 + square * (378 + square)))
    below = 135135 + square * (62370 + square * (3150 + 28 * square))
    return where_less(x, 4.5, minimum(2 * above * below / (above * above + below * below), 1), 1)
