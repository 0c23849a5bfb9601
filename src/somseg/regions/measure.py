"""Size, place and mean colour of every label."""

from dataclasses import dataclass

import numpy as np

from somseg.core.jit import kernel


@dataclass(frozen=True, eq=False)
class Measures:
    """One row for each label from 1. Positions are in pixels from the image's top left corner."""

    areas: np.ndarray
    centres: np.ndarray  # x, y; the first pixel's centre is at 0.5, 0.5.
    boxes: np.ndarray  # left, top, right, bottom; right and bottom lie just outside.
    means: np.ndarray  # One column a band.

    def moved(self, x: int, y: int) -> "Measures":
        return Measures(
            self.areas, self.centres + np.array([x, y]), self.boxes + np.array([x, y, x, y], np.int32), self.means
        )

    def grouped(self, groups: np.ndarray, count: int) -> "Measures":
        """The measures of unions of labels, numbered from 0. An empty group has NaN for its centre and means."""
        areas = np.bincount(groups, self.areas, count)
        totals = [np.bincount(groups, each * self.areas, count) for each in (*self.centres.T, *self.means.T)]
        means = np.column_stack(totals) / np.where(areas > 0, areas, np.nan)[:, None]
        boxes = np.zeros((4, count), self.boxes.dtype)
        boxes[:, groups] = self.boxes.T
        for side, extreme in enumerate((np.minimum, np.minimum, np.maximum, np.maximum)):
            extreme.at(boxes[side], groups, self.boxes[:, side])
        return Measures(areas.astype(np.int64), means[:, :2], boxes.T, means[:, 2:])


def measure(labels: np.ndarray, count: int, pixels: np.ndarray) -> Measures:
    """Measure labels 1 to `count` of an int32 image. A label that does not occur gets zeros."""
    sums = np.zeros((count + 1, 3 + pixels.shape[2]))
    boxes = np.zeros((count + 1, 4), np.int32)
    _sum_runs(labels, pixels.reshape(len(pixels), -1), sums, boxes)
    areas = sums[1:, 0]
    means = sums[1:, 1:] / np.maximum(areas, 1)[:, None]
    return Measures(areas.astype(np.int64), means[:, :2], boxes[1:], means[:, 2:])


@kernel
def _sum_runs(labels: np.ndarray, pixels: np.ndarray, sums: np.ndarray, boxes: np.ndarray) -> None:
    height, width = labels.shape
    bands = sums.shape[1] - 3
    for y in range(height):
        row, values, start = labels[y], pixels[y], 0
        while start < width:
            label, end = row[start], start + 1
            while end < width and row[np.uint64(end)] == label:
                end += 1
            if label:
                if sums[label, 0] == 0:
                    boxes[label, 0], boxes[label, 1] = start, y
                boxes[label, 0], boxes[label, 2] = min(boxes[label, 0], start), max(boxes[label, 2], end)
                boxes[label, 3] = y + 1
                length = end - start
                sums[label, 0] += length
                sums[label, 1] += length * (start + end) / 2
                sums[label, 2] += length * (y + 0.5)
                for band in range(bands):
                    value = 0.0
                    for x in range(start, end):
                        value += values[np.uint64(x * bands + band)]
                    sums[label, 3 + band] += value
            start = end
