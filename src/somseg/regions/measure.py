"""Size, place and mean colour of every label."""

from dataclasses import dataclass

import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.regions.connect import Runs


@dataclass(frozen=True, eq=False)
class Measures:
    """One row for each label from 1. Positions are in pixels from the image's top left corner."""

    areas: np.ndarray
    centres: np.ndarray  # x, y; the first pixel's centre is at 0.5, 0.5.
    boxes: np.ndarray  # left, top, right, bottom; right and bottom lie just outside.
    means: np.ndarray  # One column a band.

    def moved(self, x: int, y: int) -> "Measures":
        """Shift the positions right by `x` and down by `y`."""
        shift = np.array([x, y, x, y], np.int32)
        return Measures(self.areas, self.centres + shift[:2], self.boxes + shift, self.means)

    def grouped(self, groups: np.ndarray, count: int) -> "Measures":
        """Measure unions of labels, given each label's group from 0. An empty group has NaN centre and means."""
        areas = np.bincount(groups, self.areas, count)
        totals = [np.bincount(groups, column * self.areas, count) for column in (*self.centres.T, *self.means.T)]
        means = np.column_stack(totals) / np.where(areas > 0, areas, np.nan)[:, None]
        boxes = np.zeros((4, count), self.boxes.dtype)
        boxes[:, groups] = self.boxes.T
        for side, extreme in enumerate((np.minimum, np.minimum, np.maximum, np.maximum)):
            extreme.at(boxes[side], groups, self.boxes[:, side])
        return Measures(areas.astype(np.int64), means[:, :2], boxes.T, means[:, 2:])


def measure(labels: np.ndarray, count: int, pixels: np.ndarray) -> Measures:
    """Measure labels 1 to `count` of an (H, W) int32 image over (H, W, C) pixels. An absent label gets zeros."""
    return measure_runs(Runs.from_labels(labels), count, pixels)


def measure_runs(runs: Runs, count: int, pixels: np.ndarray, corner: tuple[int, int] = (0, 0)) -> Measures:
    """Do as `measure` for runs that start at `corner`, a row and column of the pixels. Positions count from there."""
    sums = np.zeros((count + 1, 3 + pixels.shape[2]))
    boxes = np.zeros((count + 1, 4), np.int32)
    rows = np.ascontiguousarray(pixels[corner[0] :]).reshape(len(pixels) - corner[0], -1)
    _sum_runs(runs.offsets, runs.ends, runs.values, rows, corner[1], sums, boxes)
    areas = sums[1:, 0]
    means = sums[1:, 1:] / np.maximum(areas, 1)[:, None]
    return Measures(areas.astype(np.int64), means[:, :2], boxes[1:], means[:, 2:])


@kernel
def _sum_runs(
    offsets: np.ndarray,
    ends: np.ndarray,
    labels: np.ndarray,
    pixels: np.ndarray,
    left: int,
    sums: np.ndarray,
    boxes: np.ndarray,
) -> None:
    """Add each run to its label's row of `sums` (area, x, y, then the bands) and of `boxes`.

    `pixels` is (H, W x bands), and the runs start at its column `left`.
    """
    bands = sums.shape[1] - 3
    for y in range(len(offsets) - 1):
        values, start = pixels[y][left * bands :], 0
        for run in range(offsets[y], offsets[y + 1]):
            label, end = np.uint32(labels[run]), ends[run]
            if label:
                totals, box, length = sums[label], boxes[label], end - start
                if totals[0] == 0:
                    box[0], box[1] = start, y
                box[0], box[2], box[3] = min(box[0], start), max(box[2], end), y + 1
                totals[0] += length
                totals[1] += length * (start + end) / 2
                totals[2] += length * (y + 0.5)
                for first in range(0, bands, 3):  # Three sums at once hide each other's latency.
                    second, third = min(first + 1, bands - 1), min(first + 2, bands - 1)
                    a, b, c = totals[3 + first], totals[3 + second], totals[3 + third]
                    for at in range(start * bands, end * bands, bands):
                        a += values[np.uint64(at + first)]
                        b += values[np.uint64(at + second)]
                        c += values[np.uint64(at + third)]
                    totals[3 + first], totals[3 + second], totals[3 + third] = a, b, c
            start = end
