"""From classes to 4-connected regions, working on runs of equal pixels rather than on pixels.

The kernels take the arrays of a `Runs`: `offsets` (H + 1,), and `ends` and `values` with one entry a run.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from somseg.core.kernels.jit import helper, kernel
from somseg.core.kernels.union_find import find
from somseg.core.parallel import map_row_blocks

_STRIP_PIXELS = 1 << 20


@dataclass(frozen=True, eq=False)
class Runs:
    """A label image, run-length coded. Row y holds runs `offsets[y]` to `offsets[y + 1]`."""

    shape: tuple[int, int]
    offsets: np.ndarray
    ends: np.ndarray  # The column after each run's last pixel.
    values: np.ndarray

    @classmethod
    def from_labels(cls, labels: np.ndarray) -> "Runs":
        """Encode a contiguous (H, W) uint8 or int32 image."""
        offsets = np.zeros(len(labels) + 1, np.int64)
        map_row_blocks(lambda rows: _count_runs(labels[rows], offsets[1:][rows]), labels.shape, block=_STRIP_PIXELS)
        np.cumsum(offsets, out=offsets)
        ends, values = np.empty((2, offsets[-1]), np.int32)
        runs = cls((labels.shape[0], labels.shape[1]), offsets, ends, values)
        runs._map_strips(lambda rows: _find_runs(labels[rows], offsets[rows], ends, values))
        return runs

    @classmethod
    def vstack(cls, parts: list["Runs"]) -> "Runs":
        """Join images of one width from top to bottom."""
        counts = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        ends, values = (np.concatenate([getattr(part, name) for part in parts]) for name in ("ends", "values"))
        return cls((len(counts) - 1, parts[0].shape[1]), np.cumsum(counts), ends, values)

    @classmethod
    def hstack(cls, parts: list["Runs"]) -> "Runs":
        """Join images of one height from left to right. A run that goes on across a seam becomes one."""
        height, lefts = parts[0].shape[0], np.cumsum([0, *(part.shape[1] for part in parts)]).tolist()
        shifted = cls.vstack([replace(part, ends=part.ends + left) for part, left in zip(parts, lefts, strict=False)])
        mixed = shifted.rows(np.arange(len(parts) * height).reshape(-1, height).T.ravel())
        kept = (mixed.ends == lefts[-1]) | (mixed.values != np.roll(mixed.values, -1))
        ends = mixed.ends[kept]
        return cls((height, lefts[-1]), np.append(0, np.flatnonzero(ends == lefts[-1]) + 1), ends, mixed.values[kept])

    def rows(self, chosen: np.ndarray) -> "Runs":
        """Return the image made of the rows with these indices."""
        firsts, counts = self.offsets[chosen], self.offsets[chosen + 1] - self.offsets[chosen]
        offsets = np.append(0, np.cumsum(counts))
        runs = np.arange(offsets[-1]) + np.repeat(firsts - offsets[:-1], counts)
        return Runs((len(chosen), self.shape[1]), offsets, np.asarray(self.ends[runs]), np.asarray(self.values[runs]))

    def paint(self, values: np.ndarray | None = None) -> np.ndarray:
        """Decode to an (H, W) int32 image, in which each run holds its value, or else its entry of `values`."""
        values = self.values if values is None else values
        out = np.empty(self.shape, np.int32)
        self._map_strips(lambda rows: _paint(self.offsets[rows.start :], self.ends, values, out[rows]))
        return out

    def sampled(self, table: np.ndarray, shape: tuple[int, ...], top: int, left: int, step: int) -> np.ndarray:
        """Return `table[value]` of every `step`th pixel from a row and column on, as an array of `shape`."""
        out = np.empty(shape, table.dtype)
        _paint_sampled(self.offsets[top:], self.ends, self.values, table, left, step, out)
        return out

    def connected(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Find the 4-connected regions; return the region of each run, and each region's value and area.

        Regions count from 1 in raster order; runs of value 0 make up region 0.
        """
        parent = np.empty(len(self.ends), np.int32)
        arrays = self.offsets, self.ends, self.values, parent

        def link_within(rows: slice) -> int:
            first, last = self.offsets[rows.start], self.offsets[rows.stop]
            parent[first:last] = np.arange(first, last, dtype=np.int32)
            _link_rows(rows.start + 1, rows.stop, *arrays)
            return rows.start

        for seam in self._map_strips(link_within)[1:]:
            _link_rows(seam, seam + 1, *arrays)
        values, areas = np.zeros(len(parent) + 1, np.int32), np.zeros(len(parent) + 1, np.int64)
        count = _number_regions(*arrays, values, areas)
        return parent, values[: count + 1], areas[: count + 1]

    def contacts(self, regions: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """List where regions touch, as (N, 3) rows of region, region and length of contact. Pairs repeat.

        `regions` gives each run's region, and `wanted` a bool for each region, of which a pair needs one.
        """

        def find_in_strip(rows: slice) -> np.ndarray:
            runs = self.offsets[rows.stop] - self.offsets[max(rows.start - 1, 0)]
            out = np.empty((3 * runs, 3), np.int32)
            return out[: _find_contacts(rows.start, rows.stop, self.offsets, self.ends, regions, wanted, out)]

        return np.concatenate(self._map_strips(find_in_strip))

    def _map_strips(self, function: Callable[[slice], Any]) -> list[Any]:
        return map_row_blocks(function, self.shape, block=_STRIP_PIXELS)


@kernel
def _count_runs(labels: np.ndarray, counts: np.ndarray) -> None:
    for y in range(len(labels)):
        row, changes = labels[y], np.int32(1)
        for x in range(len(row) - 1):
            changes = np.int32(changes + (row[x] != row[x + 1]))
        counts[y] = changes


@kernel
def _find_runs(labels: np.ndarray, offsets: np.ndarray, ends: np.ndarray, values: np.ndarray) -> None:
    width = labels.shape[1]
    for y in range(len(labels)):
        row, run = labels[y], np.uint64(offsets[y])
        for x in range(width - 1):  # Always writing, and only sometimes moving on, needs no branch.
            ends[run] = x + 1
            run += np.uint64(row[x] != row[x + 1])
        ends[run] = width
        for i in range(offsets[y], np.int64(run) + 1):
            values[i] = row[ends[i] - 1]


@helper
def _fill_run(row: np.ndarray, x: int, end: int, value: int) -> None:
    while x < end and x + 16 <= len(row):  # Overshooting is harmless: the next run paints over it.
        for step in range(16):
            row[np.uint64(x + step)] = value
        x += 16
    for rest in range(x, end):
        row[np.uint64(rest)] = value


@kernel
def _paint(offsets: np.ndarray, ends: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for y in range(len(out)):
        x = 0
        for run in range(offsets[y], offsets[y + 1]):
            _fill_run(out[y], x, ends[run], values[run])
            x = ends[run]


@kernel
def _paint_sampled(
    offsets: np.ndarray, ends: np.ndarray, values: np.ndarray, table: np.ndarray, left: int, step: int, out: np.ndarray
) -> None:
    for y in range(len(out)):
        x = 0
        for run in range(offsets[y * step], offsets[y * step + 1]):
            end = min((ends[run] - left + step - 1) // step if step > 1 else ends[run] - left, out.shape[1])
            _fill_run(out[y], x, end, table[np.uint32(values[run])])
            x = max(x, end)


@kernel
def _link_rows(
    first: int, last: int, offsets: np.ndarray, ends: np.ndarray, values: np.ndarray, parent: np.ndarray
) -> None:
    """Unite each run of rows `first` to `last` with the equal runs that it touches above, in the forest `parent`."""
    for y in range(first, last):
        above, run = offsets[y - 1], offsets[y]
        while run < offsets[y + 1]:
            if values[above] == values[run]:
                a, b = find(parent, above), find(parent, run)
                parent[max(a, b)] = min(a, b)
            end_above, end = ends[above], ends[run]
            above += end_above <= end
            run += end <= end_above


@kernel
def _number_regions(
    offsets: np.ndarray,
    ends: np.ndarray,
    values: np.ndarray,
    parent: np.ndarray,
    region_values: np.ndarray,
    areas: np.ndarray,
) -> int:
    """Turn `parent` into region numbers, and return their count. Parents come before children, so one pass does it."""
    count = 0
    for y in range(len(offsets) - 1):
        x = 0
        for run in range(offsets[y], offsets[y + 1]):
            if values[run] == 0:
                parent[run] = 0
            elif parent[run] == run:
                count += 1
                parent[run], region_values[count] = count, values[run]
            else:
                parent[run] = parent[parent[run]]
            areas[parent[run]] += ends[run] - x
            x = ends[run]
    return count


@helper
def _record_contact(a: int, b: int, length: int, wanted: np.ndarray, out: np.ndarray, count: int) -> int:
    """Write a contact to row `count` of `out`, and return the new count, which rises only if it is wanted."""
    out[count, 0], out[count, 1], out[count, 2] = a, b, length
    return count + ((a != b) & (a != 0) & (b != 0) & (wanted[a] | wanted[b]))


@kernel
def _find_contacts(
    first: int,
    last: int,
    offsets: np.ndarray,
    ends: np.ndarray,
    regions: np.ndarray,
    wanted: np.ndarray,
    out: np.ndarray,
) -> int:
    """Write to `out` the contacts within rows `first` to `last` and with the row above, and return their count."""
    count = 0
    for y in range(first, last):
        for run in range(offsets[y] + 1, offsets[y + 1]):
            count = _record_contact(regions[run - 1], regions[run], 1, wanted, out, count)
        above, run, x = offsets[max(y - 1, 0)], offsets[y], 0
        while y > 0 and run < offsets[y + 1]:
            end_above, end = ends[above], ends[run]
            count = _record_contact(regions[above], regions[run], min(end_above, end) - x, wanted, out, count)
            x = min(end_above, end)
            above += end_above <= end
            run += end <= end_above
    return count
