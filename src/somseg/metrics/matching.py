"""Pairing the pixels of two boundary maps, one to one, within a distance."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from somseg.core.kernels.jit import kernel


@dataclass(frozen=True, eq=False)
class Matcher:
    """Found pixels are numbered in raster order, so those within reach in one row are a range of numbers."""

    frame: int
    before: np.ndarray  # For each place in the framed map, how many found pixels come before it.
    rings: list[tuple[np.ndarray, np.ndarray]]  # Outwards: each one's offsets, nearest first, and its disc's rows.

    @classmethod
    def of(cls, found: np.ndarray, reach: float) -> "Matcher":
        frame = int(reach)
        found = np.pad(found, frame)
        before = np.zeros(found.size + 1, np.int32)
        before[1:] = found.ravel()
        np.cumsum(before, out=before)
        y, x = np.mgrid[-frame : frame + 1, -frame : frame + 1].reshape(2, -1)
        order = np.argsort(np.hypot(y, x), kind="stable")
        apart, offsets = np.hypot(y, x)[order], (y * found.shape[1] + x)[order]
        radii = [-1.0, *(radius for step in range(60) if (radius := 5.1 * 1.3**step) < reach), reach]
        rings = [(offsets[(a < apart) & (apart <= b)], _spans(b, found.shape[1])) for a, b in pairwise(radii)]
        return cls(frame, before, rings)

    def matched(self, human: np.ndarray) -> np.ndarray:
        """Which found pixels get a partner, in the most pairs there can be. The nearest pair off first."""
        pixels = np.flatnonzero(np.pad(human, self.frame))
        human_of, reached_from = np.full((2, self.before[-1]), -1, np.int32)
        found_of, queue = np.full((2, len(pixels)), -1, np.int32)
        for offsets, spans in self.rings:
            free_before = np.append(0, np.cumsum(human_of < 0))
            _pair_nearest(pixels, self.before, free_before, offsets, spans, human_of, found_of, queue)
        _augment(pixels, self.before, self.rings[-1][1], human_of, reached_from, found_of, queue)
        return human_of >= 0


def _spans(radius: float, width: int) -> np.ndarray:
    """Where each row of a disc starts and stops, from the middle outwards."""
    rows = np.array(sorted(range(-int(radius), int(radius) + 1), key=abs))
    half_widths = np.sqrt(radius**2 - rows**2).astype(int)
    return rows[:, None] * width + np.column_stack([-half_widths, half_widths + 1])


@kernel
def _pair_nearest(
    humans: np.ndarray,
    before: np.ndarray,
    free_before: np.ndarray,
    offsets: np.ndarray,
    spans: np.ndarray,
    human_of: np.ndarray,
    found_of: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Only a human pixel with a free found one in its disc tries the offsets."""
    waiting = 0
    for human in range(len(humans)):
        at, near = humans[human], False
        for row in range(len(spans) if found_of[human] < 0 else 0):
            near |= free_before[before[at + spans[row, 0]]] < free_before[before[at + spans[row, 1]]]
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


@kernel
def _augment(
    humans: np.ndarray,
    before: np.ndarray,
    spans: np.ndarray,
    human_of: np.ndarray,
    reached_from: np.ndarray,
    found_of: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Add pairs along augmenting paths, which unpair nothing."""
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
                if free >= 0:
                    break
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
