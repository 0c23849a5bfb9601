"""Pairing the pixels of two boundary maps, one to one, within a distance."""

from itertools import pairwise

import numpy as np

from somseg.core.kernels.jit import kernel


class Matcher:
    """Pairs the pixels of one (H, W) bool boundary map, `found`, with those of human ones within `tolerance`.

    Found pixels are numbered in raster order, so those within reach in one row are a range of numbers.
    """

    def __init__(self, found: np.ndarray, tolerance: float) -> None:
        self.margin = margin = int(tolerance)
        found = np.pad(found, margin)
        width = found.shape[1]
        self.before = before = np.zeros(found.size + 1, np.int32)  # The found pixels before each flat position.
        before[1:] = found.ravel()
        np.cumsum(before, out=before)
        y, x = np.mgrid[-margin : margin + 1, -margin : margin + 1].reshape(2, -1)
        order = np.argsort(np.hypot(y, x), kind="stable")
        distances, offsets = np.hypot(y, x)[order], (y * width + x)[order]
        radii = [-1.0, *(radius for step in range(60) if (radius := 5.1 * 1.3**step) < tolerance), tolerance]
        # Outwards: each ring's offsets, nearest first, and the rows of its disc.
        self.rings = [(offsets[(a < distances) & (distances <= b)], _disc_rows(b, width)) for a, b in pairwise(radii)]

    def match(self, human: np.ndarray) -> np.ndarray:
        """Return which found pixels get a partner in a maximum matching. The nearest pair off first."""
        pixels = np.flatnonzero(np.pad(human, self.margin))
        human_of, reached_from = np.full((2, self.before[-1]), -1, np.int32)
        found_of, queue = np.full((2, len(pixels)), -1, np.int32)
        for offsets, spans in self.rings:
            free_before = np.append(0, np.cumsum(human_of < 0))
            _pair_nearest(pixels, self.before, free_before, offsets, spans, human_of, found_of, queue)
        _augment(pixels, self.before, self.rings[-1][1], human_of, reached_from, found_of, queue)
        return human_of >= 0


def _disc_rows(radius: float, width: int) -> np.ndarray:
    """Return the (rows, 2) flat offsets at which each row of a disc starts and stops, from the middle outwards."""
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
    """Greedily pair free pixels that lie at one of the flat `offsets`, nearest first.

    `humans` holds the human pixels' flat positions, `free_before` the running count of unpaired found pixels, and
    `spans` the disc's rows. `human_of` and `found_of` hold each pixel's partner or -1, and `queue` is scratch space.
    Only a human pixel with a free found one in its disc tries the offsets.
    """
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
    """Add pairs along augmenting paths, which unpair nothing.

    The arguments are those of `_pair_nearest`. `reached_from` is scratch space, -1 for each found pixel.
    """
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
