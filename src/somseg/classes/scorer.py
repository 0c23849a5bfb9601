"""Score each class linearly, from a pixel's colour and the feature pyramid around it, and pick the best.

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
    """Holds a linear score for each candidate. Joined classes keep their candidates, under one number."""

    numbers: np.ndarray  # (candidates,) the class that each stands for.
    bias: np.ndarray  # (candidates,)
    of_pixel: np.ndarray  # (colour planes, candidates)
    of_levels: np.ndarray  # (levels, cell size, candidates)
    textured: bool

    @property
    def layout(self) -> CellLayout:
        return CellLayout(len(self.of_pixel), self.textured)

    @property
    def dtype(self) -> np.dtype:
        """Return the type of its class images."""
        return np.dtype(np.uint8 if self.numbers.max() < 256 else np.int32)

    def renumber(self, new_numbers: dict[int, int]) -> "Scorer":
        """Return a scorer whose classes have new numbers; those that get the same one are joined."""
        return replace(self, numbers=np.array([new_numbers.get(n, n) for n in self.numbers.tolist()], np.int32))

    def classify(
        self,
        planes: ImagePlanes,
        features: Codebooks | Sequence[np.ndarray],
        box: Box,
        target: Box,
        classes: np.ndarray,
        confidence: np.ndarray,
    ) -> None:
        """Write the class and confidence of each pixel in `box` to the box `target` of two arrays; 0 where masked.

        `features` is the codebooks to build the pyramid with, or its levels if they were kept.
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
            _add_upsampled(scores.pop(), boxes[level - 1] - 2 * boxes[level], row, scores[-1])
        of_pixel = np.ascontiguousarray(self.of_pixel[:, order].T * planes.units, np.float32)
        terms = of_pixel, self.bias[order].astype(np.float32), self.numbers[order].astype(np.int32)
        width = round_up(box_shape(box)[1] + 1) + LANES
        rows, lines = np.zeros((len(order), width // 2 + LANES), np.float32), aligned_empty((planes.count + 2, width))
        lines[:] = 0
        out_box = np.array([target[0].start, target[1].start, *box_shape(target)])
        corner, outs = (box[0].start, box[1].start), (classes, confidence)
        _pick_classes(scores[0], boxes[0], planes.codes, corner, terms, (rows, lines), out_box, outs)
        if planes.mask is not None:
            classes[target] *= planes.mask[box]
            confidence[target] *= planes.mask[box]


def _cells_needed(box: Box, shapes: list[tuple[int, int]]) -> np.ndarray:
    """Return (levels, 4): the top, bottom, left and right of the cells that reach the pixels in a box."""
    first, last = np.array([part.start - 1 for part in box]), np.array([part.stop - 1 for part in box])
    boxes = []
    for shape in shapes:
        first, last = np.maximum(first, 0) // 2, np.minimum((last + 1) // 2, np.array(shape) - 1)
        boxes.append([first[0], last[0] + 1, first[1], last[1] + 1])
    return np.array(boxes)


@kernel
def _add_upsampled(coarse: np.ndarray, shift: np.ndarray, row: np.ndarray, out: np.ndarray) -> None:
    """Enlarge (candidates, rows, columns) scores to twice the size, bilinearly, and add them to `out`.

    `shift` is the box of `out` less twice that of `coarse`, and `row` is (columns + 1,) scratch space.
    """
    width, odd = coarse.shape[2], shift[2]
    for candidate in range(len(out)):
        for y in range(out.shape[1]):
            v = y + shift[0]
            upper, lower = coarse[candidate, v >> 1], coarse[candidate, min((v + 1) >> 1, coarse.shape[1] - 1)]
            target = out[candidate, y]
            for u in range(width):
                row[u] = upper[u] + lower[u]
            row[width] = row[width - 1]
            on, between, following = target[odd:], target[1 - odd :], row[odd:]
            for u in range((len(on) + 1) // 2):
                on[2 * u] += following[u] * np.float32(0.5)
            for u in range((len(between) + 1) // 2):
                between[2 * u] += (row[u] + row[u + 1]) * np.float32(0.25)


@kernel
def _pick_classes(
    cells: np.ndarray,
    box: np.ndarray,
    codes: np.ndarray,
    corner: tuple[int, int],
    terms: tuple[np.ndarray, ...],
    scratch: tuple[np.ndarray, ...],
    out_box: np.ndarray,
    outs: tuple[np.ndarray, ...],
) -> None:
    """Enlarge the finest scores to pixels, add each pixel's colour term, and write the best class and its margin.

    cells : (candidates, rows, columns) scores of level 0, within `box`: top, bottom, left, right
    codes : (planes, H, W) of the image, whose pixels are classified from the row and column `corner` on
    terms : (candidates, planes) weights, (candidates,) bias and (candidates,) class numbers in rising order
    scratch : a row of cells for each candidate, and a row of pixels for each plane and for both results
    out_box : the top, left, height and width of what is written
    outs : the images of classes and of confidence
    """
    (top, left), (weights, bias, numbers), (rows, lines), (classes, confidence) = corner, terms, scratch, outs
    width, across, planes = out_box[3], cells.shape[2], len(codes)
    start, odd = (left >> 1) - box[2], left & 1  # Lanes start on an even pixel.
    for line in range(out_box[2]):
        y = top + line
        near = (y >> 1) - box[0]
        other = min(max(near + 2 * (y & 1) - 1, 0), cells.shape[1] - 1)  # The second nearest row of cells.
        for candidate in range(len(numbers)):
            nearer, further, row = cells[candidate, near], cells[candidate, other], rows[candidate]
            for u in range(across):
                row[u + 1] = np.float32(3) * nearer[u] + further[u]
            row[0], row[across + 1] = row[1], row[across]
        for plane in range(planes):
            values, target = codes[plane, y][left:], lines[plane][odd:]
            for x in range(width):
                target[x] = values[x]
        for x in range(0, width + odd, LANES):
            best = second = class_score = splat(-np.inf)
            winner = splat(0)
            for candidate in range(len(numbers)):
                around = load(rows, (candidate, start + (x >> 1)))
                score = (3 * _nearest_cell(around) + _second_cell(around)) * 0.0625 + bias[candidate]
                for plane in range(planes):
                    score += weights[candidate, plane] * load(lines, (plane, x))
                class_score = maximum(class_score, score)
                if candidate + 1 == len(numbers) or numbers[candidate + 1] != numbers[candidate]:
                    winner = where_less(best, class_score, numbers[candidate], winner)
                    best, second = maximum(best, class_score), maximum(second, minimum(best, class_score))
                    class_score = splat(-np.inf)
            store(lines, (planes, x), winner)
            store(lines, (planes + 1, x), _probability_margin(best - second))
        winners, margins = lines[planes][odd:], lines[planes + 1][odd:]
        class_row = classes[out_box[0] + line][out_box[1] :]
        confidence_row = confidence[out_box[0] + line][out_box[1] :]
        for x in range(width):
            class_row[x] = np.int32(winners[x])
        if confidence.itemsize == 1:
            for x in range(width):
                confidence_row[x] = np.int32(np.rint(margins[x] * np.float32(255)))
        else:
            for x in range(width):
                confidence_row[x] = margins[x]


@helper
def _probability_margin(lead: Any) -> Any:
    """Return tanh(lead / 2): how far the best class's probability exceeds the second's, of the two alone.

    A Pade approximant at half that, then the rule for doubling, gives float32 accuracy.
    """
    x = minimum(lead * 0.25, 4.9)
    square = x * x
    above = x * (135135 + square * (17325 + square * (378 + square)))
    below = 135135 + square * (62370 + square * (3150 + 28 * square))
    return where_less(x, 4.5, minimum(2 * above * below / (above * above + below * below), 1), 1)
