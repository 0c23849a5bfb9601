"""Boundary precision and recall, as the Berkeley benchmark measures them (Martin et al. 2004)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from somseg.core.jit import kernel
from somseg.metrics.label_maps import paired_maps

TOLERANCE = 0.0075  # Of the image's diagonal.
# Bit i is neighbour i, anticlockwise from the east.
_BITS = np.array([[8, 4, 2], [16, 0, 1], [32, 64, 128]], np.float32)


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
    return thinned((labels != framed[1:, :-1]) | (labels != framed[:-1, 1:]) | (labels != framed[1:, 1:]))


def boundary_counts(found: np.ndarray, humans: Sequence[np.ndarray]) -> np.ndarray:
    """From boundary maps: found pixels that match some human, all found, human pixels matched, all human."""
    reach = TOLERANCE * np.hypot(*found.shape)
    frame = int(reach)
    found = np.pad(found, frame)
    y, x = np.mgrid[-frame : frame + 1, -frame : frame + 1].reshape(2, -1)
    order = np.argsort(np.hypot(y, x), kind="stable")
    offsets = (y * found.shape[1] + x)[order[np.hypot(y, x)[order] <= reach]]
    count = int(found.sum())
    # Found pixels are numbered in raster order, so those within reach in one row are a range of numbers.
    before = np.zeros(found.size + 1, np.int32)
    np.cumsum(found.ravel(), out=before[1:])
    rows = np.array(sorted(range(-frame, frame + 1), key=abs))
    half_widths = np.sqrt(reach**2 - rows**2).astype(int)
    spans = rows[:, None] * found.shape[1] + np.column_stack([-half_widths, half_widths + 1])
    matched, recalled, drawn = np.zeros(count, bool), 0, 0
    for human in humans:
        pixels = np.flatnonzero(np.pad(human, frame))
        partners, scratch = np.full((2, count), -1, np.int32), np.full((2, len(pixels)), -1, np.int32)
        _match(pixels, before, offsets, spans, *partners, *scratch)
        matched |= partners[0] >= 0
        recalled, drawn = recalled + int((partners[0] >= 0).sum()), drawn + len(pixels)
    return np.array([matched.sum(), count, recalled, drawn])


def best_f(counts: np.ndarray) -> tuple[float, float]:
    """From (images, settings, 4) counts: F at the best setting for all images (ODS), and at each one's own (OIS)."""
    precision, recall, _ = _curve(counts.sum(axis=0))
    settings = np.arange(counts.shape[1])
    between = np.linspace(0, settings[-1], 99 * settings[-1] + 1)
    ods = _harmonic(np.interp(between, settings, precision), np.interp(between, settings, recall)).max()
    own = counts[np.arange(len(counts)), _curve(counts)[2].argmax(axis=1)]
    return float(ods), BoundaryScores.of_counts(own.sum(axis=0)).f


def thinned(marks: np.ndarray) -> np.ndarray:
    """Guo and Hall's two-pass thinning."""
    image, size = marks.astype(np.uint8), -1
    while size != (size := cv2.countNonZero(image)):
        for stays in _STAYS:
            image &= cv2.LUT(cv2.filter2D(image, -1, _BITS, borderType=cv2.BORDER_CONSTANT), stays)
    return image.astype(bool)


def _thinning_tables() -> list[np.ndarray]:
    x = np.arange(256) >> np.arange(8)[:, None] & 1 > 0
    sides, corners, next_sides = x[::2], x[1::2], np.roll(x[::2], -1, axis=0)
    one_arm = (~sides & (corners | next_sides)).sum(axis=0) == 1
    thickness = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    removable = one_arm & (thickness >= 2) & (thickness <= 3)
    faces = (x[1] | x[2] | ~x[7]) & x[0], (x[5] | x[6] | ~x[3]) & x[4]
    return [(~removable | face).astype(np.uint8) for face in faces]


_STAYS = _thinning_tables()


def _curve(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    precision, recall = (counts[..., i] / np.maximum(counts[..., i + 1], 1) for i in (0, 2))
    return precision, recall, _harmonic(precision, recall)


def _harmonic(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return 2 * a * b / np.maximum(a + b, 1e-300)


@kernel
def _match(
    humans: np.ndarray,
    before: np.ndarray,
    offsets: np.ndarray,
    spans: np.ndarray,
    human_of: np.ndarray,
    reached_from: np.ndarray,
    found_of: np.ndarray,
    queue: np.ndarray,
) -> None:
    """The most pairs, one to one: the nearest first, then along augmenting paths, which unpair nothing."""
    waiting = 0
    for human in range(len(humans)):
        at, near = humans[human], False
        for row in range(len(spans)):
            near |= before[at + spans[row, 0]] < before[at + spans[row, 1]]
        queue[waiting] = human
        waiting += near
    for offset in offsets:
        left, waiting = waiting, 0
        for human in queue[:left]:
            found = before[humans[human] + offset]
            if found < before[humans[human] + offset + 1] and human_of[found] < 0:
                found_of[human], human_of[found] = found, human
            else:
                queue[waiting] = human
                waiting += 1
    for start in range(len(humans)):
        queue[0], head, tail, free = start, 0, np.int64(found_of[start] < 0), -1
        while head < tail and free < 0:
            human = queue[head]
            head += 1
            for row in range(len(spans)):
                for found in range(before[humans[human] + spans[row, 0]], before[humans[human] + spans[row, 1]]):
                    if reached_from[found] < 0 and free < 0:
                        reached_from[found] = human
                        if human_of[found] < 0:
                            free = found
                        else:
                            queue[tail] = human_of[found]
                            tail += 1
        if free < 0:
            continue  # What a failed search reached can never lead anywhere, so it stays marked.
        for i in range(1, tail):
            queue[i] = found_of[queue[i]]
        queue[0] = free
        while free >= 0:
            human = reached_from[free]
            human_of[free], previous = human, found_of[human]
            found_of[human], free = free, previous
        for i in range(tail):
            reached_from[queue[i]] = -1
