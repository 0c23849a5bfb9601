"""Lo & Pei's local histograms: how often each palette index occurs in the window around a pixel."""

import cv2
import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.kernels.lanes import LANES, load, round_up, splat, sqrt, store
from somseg.core.parallel import map_row_blocks
from somseg.som.nearest import NearestFinder


class WindowHistograms:
    """Counts the (H, W) uint8 indices in a square window around each pixel, with the border mirrored."""

    def __init__(self, indices: np.ndarray, bins: int, window: int, normalise: bool) -> None:
        reach = window // 2
        self._padded = cv2.copyMakeBorder(indices, reach, reach, reach, reach, cv2.BORDER_REFLECT)
        self._shape, self._width = indices.shape, indices.shape[1]
        self._bins, self._window, self._normalise = bins, window, normalise

    def winners(self, rows: slice, find: NearestFinder) -> np.ndarray:
        """Return the flat indices of the prototypes nearest to the histograms of some rows."""
        size = (rows.stop - rows.start) * self._width
        return find(self._count(rows.start, rows.stop, _EVERY, size), 0, size)

    def at(self, positions: np.ndarray) -> np.ndarray:
        """Return the (bins, N) histograms at N ascending flat positions."""

        def within(rows: slice) -> np.ndarray:
            start, stop = np.searchsorted(positions, [rows.start * self._width, rows.stop * self._width])
            if start == stop:
                return np.empty((self._bins, 0), np.float32)
            return self._count(rows.start, rows.stop, positions[start:stop], stop - start)[:, : stop - start]

        return np.ascontiguousarray(np.hstack(map_row_blocks(within, self._shape, 4 * self._window, block=1 << 20)))

    def _count(self, top: int, bottom: int, positions: np.ndarray, size: int) -> np.ndarray:
        """Return (bins, size) histograms, padded to whole lanes, of the rows `top:bottom` or of `positions` in them."""
        columns = np.zeros((self._padded.shape[1] + 1, round_up(self._bins)), np.uint8)
        planes = np.empty((self._bins, round_up(size)), np.float32)
        planes[:, size:] = 1
        counts = np.empty((_CHUNK + 1, round_up(self._bins)), np.float32)
        _slide(self._padded, top, bottom, self._window, positions, columns, counts, planes)
        if self._normalise:
            _to_unit_length(planes)
        return planes


_EVERY = np.empty(0, np.intp)
_CHUNK = 64  # Counts are made pixel by pixel, and turned into planes this many at a time.


@kernel
def _slide(
    padded: np.ndarray,
    top: int,
    bottom: int,
    window: int,
    positions: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Write to the (bins, pixels) `planes` the histograms of the rows `top:bottom`, or of `positions` if there are any.

    Each column's counts move down by one pixel in and one out, and the window moves along by one column. `columns` is
    (padded width + 1, bins) zeros, and `counts` is (_CHUNK + 1, bins) scratch.
    """
    full_width = padded.shape[1]
    width, done = full_width - window + 1, 0
    for y in range(top - window + 1, bottom):
        entering = padded[y + window - 1]
        for x in range(full_width):
            columns[x, entering[x]] += 1
        if y < top:
            continue
        for first in range(0, columns.shape[1], LANES):
            running = splat(0)
            for x in range(window):
                running += load(columns, (x, first))
            store(counts, (_CHUNK, first), running)
        for left in range(0, width, _CHUNK):
            if len(positions) and (done == len(positions) or positions[done] >= (y + 1) * width):
                break
            size = min(_CHUNK, width - left)
            for first in range(0, columns.shape[1], LANES):
                running = load(counts, (_CHUNK, first))
                for i in range(size):
                    store(counts, (i, first), running)
                    running += load(columns, (left + i + window, first)) - load(columns, (left + i, first))
                store(counts, (_CHUNK, first), running)
            while done < len(positions) and positions[done] < y * width + left + size:
                for index in range(len(planes)):
                    planes[index, done] = counts[positions[done] - y * width - left, index]
                done += 1
            if not len(positions):
                for index in range(len(planes)):
                    out = planes[index, done : done + size]
                    for i in range(size):
                        out[i] = counts[i, index]
                done += size
        leaving = padded[y]
        for x in range(full_width):
            columns[x, leaving[x]] -= 1


@kernel
def _to_unit_length(planes: np.ndarray) -> None:
    """Scale each column of the (bins, pixels) planes to unit length, in place."""
    for at in range(0, planes.shape[1], LANES):
        squares = splat(0)
        for index in range(len(planes)):
            squares += load(planes, (index, at)) * load(planes, (index, at))
        scale = 1 / sqrt(squares)
        for index in range(len(planes)):
            store(planes, (index, at), load(planes, (index, at)) * scale)
