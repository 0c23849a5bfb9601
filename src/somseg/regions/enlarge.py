"""Carry labels to a larger picture, so that borders follow its edges.

Every label stays 4-connected, and labels that touched still touch. A tree of merges made at the
small size therefore holds at the large one. The kernels take `pixels` as (H, 3 W) interleaved RGB.
"""

import cv2
import numpy as np

from somseg.core.kernels.jit import helper, kernel
from somseg.core.parallel import parallel_map

SMOOTHNESS = 300  # Squared colour distance that one more unlike neighbour costs.
_MAX_MOVES = 4  # How far a border may travel at each size, in pixels.
_STRIP_ROWS = 128


def upsample_labels(labels: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """Double int32 labels to the size of (H, W, 3) `rgb`, undoing `cv2.pyrDown`.

    Even pixels keep their label, and each other one takes that of the neighbour nearest in colour.
    """
    out = np.empty(rgb.shape[:2], np.int32)
    _upsample(labels, rgb.reshape(len(rgb), -1), out)
    return out


def enlarge_labels(labels: np.ndarray, rgb: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Enlarge int32 labels by up to about two, to the size of (H, W, 3) `rgb`.

    Border pixels then move to the label whose mean colour, in the (labels + 1, 3) `colours`, fits them best.
    """
    height, width = rgb.shape[:2]
    out = cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    pixels = rgb.reshape(height, -1)

    def refine_strip(top: int) -> None:
        scratch = np.empty((width + 64 * _MAX_MOVES, 3), np.int32), np.empty(width, np.int32)
        _refine_borders(out, pixels, colours, top, min(top + _STRIP_ROWS, height), *scratch)

    # A strip reads the rows beside it, so neighbouring strips never run together.
    for first in (0, _STRIP_ROWS):
        parallel_map(refine_strip, range(first, height, 2 * _STRIP_ROWS), height * width)
    return out


@helper
def _distance(pixels: np.ndarray, y: int, x: int, v: int, u: int) -> int:
    p, q, a, b = np.uint64(3 * x), np.uint64(3 * u), np.uint64(y), np.uint64(v)
    one, two = np.uint64(1), np.uint64(2)
    red, green = np.int32(pixels[a, p]) - pixels[b, q], np.int32(pixels[a, p + one]) - pixels[b, q + one]
    return abs(red) + abs(green) + abs(np.int32(pixels[a, p + two]) - pixels[b, q + two])


@kernel
def _upsample(labels: np.ndarray, pixels: np.ndarray, out: np.ndarray) -> None:
    height, width = out.shape
    for y in range(0, height, 2):
        small, row = labels[y >> 1], out[y]
        for i in range((width - 1) >> 1):
            left, right, x = small[i], small[i + 1], 2 * i + 1
            row[2 * i] = left
            row[x] = left if _distance(pixels, y, x, y, x - 1) <= _distance(pixels, y, x, y, x + 1) else right
        row[width - 1] = row[(width - 1) & ~1] = small[len(small) - 1]
    for y in range(1, height, 2):
        below = y + 1 if y + 1 < height else y - 1
        up, row, down = out[y - 1], out[y], out[below]
        for x in range(width):
            above, under = up[x], down[x]
            row[x] = above if _distance(pixels, y, x, y - 1, x) <= _distance(pixels, y, x, below, x) else under


@helper
def _colour_error(pixels: np.ndarray, y: int, x: int, colours: np.ndarray, label: int) -> int:
    error = 0
    for band in range(3):
        error += (np.int32(pixels[y, 3 * x + band]) - colours[label, band]) ** 2
    return error


@helper
def _get(labels: np.ndarray, y: int, x: int) -> int:
    return labels[y, x] if 0 <= y < labels.shape[0] and 0 <= x < labels.shape[1] else -1


@helper
def _better_label(labels: np.ndarray, pixels: np.ndarray, colours: np.ndarray, y: int, x: int) -> int:
    """Return the label of least cost for a pixel, or its current one if a change might split or part labels."""
    old = labels[y, x]
    sides = (_get(labels, y - 1, x), _get(labels, y, x + 1), _get(labels, y + 1, x), _get(labels, y, x - 1))
    # Corner i lies between sides i and i + 1.
    corners = (
        _get(labels, y - 1, x + 1),
        _get(labels, y + 1, x + 1),
        _get(labels, y + 1, x - 1),
        _get(labels, y - 1, x - 1),
    )
    best, least = old, 1 << 30
    for turn in range(5):
        label = sides[turn - 1] if turn else old
        if label >= 0 and (turn == 0 or (label != old and label != best)):
            cost = _colour_error(pixels, y, x, colours, label)
            for i in range(4):
                cost -= SMOOTHNESS * ((sides[i] == label) + (corners[i] == label))
            if cost < least:
                best, least = label, cost
    if best == old:
        return old
    arms = 0
    for i in range(4):
        if sides[i] == old:
            arms += corners[i] != old or sides[(i + 1) & 3] != old
        elif sides[i] >= 0 and sides[i] != best and corners[i] != old and corners[(i + 3) & 3] != old:
            return old  # This may be the only place where the two touch.
    return best if arms == 1 else old  # With two arms, the pixel may be what holds its label together.


@kernel
def _refine_borders(
    labels: np.ndarray,
    pixels: np.ndarray,
    colours: np.ndarray,
    top: int,
    bottom: int,
    stack: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Relabel the border pixels of rows `top` to `bottom` in place, following each change for a few pixels.

    `stack`, with rows of y, x and moves, and the (W,) `columns` are scratch space.
    """
    height, width = labels.shape
    for y in range(top, bottom):
        up, row, down = labels[max(y - 1, 0)], labels[y], labels[min(y + 1, height - 1)]
        for x in range(width - 2):
            old = row[x + 1]
            columns[x + 1] = (old ^ row[x]) | (old ^ row[x + 2]) | (old ^ up[x + 1]) | (old ^ down[x + 1])
        columns[0] = columns[width - 1] = 1
        for start in range(width):
            if columns[start] == 0:
                continue
            stack[0, 0], stack[0, 1], stack[0, 2], waiting = y, start, 1, 1
            while waiting:
                waiting -= 1
                v, u, moves = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
                old, label = labels[v, u], _better_label(labels, pixels, colours, v, u)
                labels[v, u] = label
                if label != old and moves < _MAX_MOVES:
                    for side in range(4):
                        j, i = v + (side == 2) - (side == 0), u + (side == 1) - (side == 3)
                        if top <= j < bottom and _get(labels, j, i) == old:
                            stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = j, i, moves + 1
                            waiting += 1
