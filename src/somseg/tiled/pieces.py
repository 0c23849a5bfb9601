"""A tile's own regions. Joining them needs only a summary, so pixels never leave the worker."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from somseg.core.tiles import Box
from somseg.regions.absorb import absorb_small_regions
from somseg.regions.connect import Runs
from somseg.regions.labels import renumber_by_appearance
from somseg.regions.tree import groups_after


@dataclass(frozen=True, eq=False)
class TileSummary:
    """Entry 0 of each list of regions stands for what is masked."""

    classes: np.ndarray
    areas: np.ndarray
    firsts: np.ndarray  # Of each region's first pixel, the flat position in the whole image.
    contacts: np.ndarray  # (N, 3): region, region, length; only where one of them may be absorbed.
    top: np.ndarray  # The regions along each side.
    bottom: np.ndarray
    left: np.ndarray
    right: np.ndarray


def tile_regions(classes: np.ndarray, box: Box, width: int, min_area: float) -> tuple[Runs, TileSummary]:
    """The regions of a tile's uint8 or int32 classes. `width` is the whole image's."""
    runs = Runs.from_labels(np.ascontiguousarray(classes))
    regions, kinds, areas = runs.connected()
    runs = Runs(runs.shape, runs.offsets, runs.ends, regions)
    first_runs = np.flatnonzero(np.diff(np.maximum.accumulate(regions), prepend=0))
    y = np.searchsorted(runs.offsets, first_runs, "right") - 1
    x = np.where(first_runs == runs.offsets[y], 0, runs.ends[first_runs - 1])
    firsts = np.append(-1, (y + box[0].start) * width + x + box[1].start)
    contacts = _summed(runs.contacts(regions, areas < min_area)) if min_area > 1 else np.empty((0, 3), np.int32)
    top, bottom = runs.rows(np.array([0, len(classes) - 1])).paint()
    sides = regions[runs.offsets[:-1]], regions[runs.offsets[1:] - 1]
    return runs, TileSummary(kinds.copy(), areas.copy(), firsts, contacts, top, bottom, *sides)


@dataclass(frozen=True, eq=False)
class JoinedRegions:
    """The regions of the whole image, numbered as if it had never been tiled."""

    numbers: np.ndarray  # Of every tile's pieces, one tile after another.
    starts: np.ndarray
    region_classes: np.ndarray

    @classmethod
    def from_summaries(
        cls, summaries: list[TileSummary], across: int, min_area: float, renumber: bool
    ) -> "JoinedRegions":
        """From tiles in raster order, `across` to a row. `renumber` numbers classes by their first pixel."""
        starts = np.cumsum([0, *(len(each.classes) for each in summaries)])
        kinds = np.concatenate([each.classes for each in summaries])
        seams = np.concatenate([np.empty((0, 3), np.int32), *_seams(summaries, starts, across)])
        alike = kinds[seams[:, 0]] == kinds[seams[:, 1]]
        groups = groups_after(np.ascontiguousarray(seams[alike, :2]), len(kinds) - 1)

        firsts, joined = np.concatenate([each.firsts for each in summaries]), np.unique(seams[alike, :2])
        np.minimum.at(firsts, groups[joined], firsts[joined])
        heads = np.flatnonzero((groups == np.arange(len(groups), dtype=np.int32)) & (kinds > 0))
        heads = heads[np.argsort(firsts[heads], kind="stable")]
        del firsts
        numbers = np.zeros(len(kinds), np.int32)
        numbers[heads] = np.arange(1, len(heads) + 1, dtype=np.int32)
        numbers, kinds = numbers[groups], np.append(np.int32(0), kinds[heads])

        if min_area > 1:
            areas = np.bincount(numbers, np.concatenate([each.areas for each in summaries])).astype(np.int64)
            within = (
                each.contacts + np.array([start, start, 0], np.int32)
                for each, start in zip(summaries, starts, strict=False)
            )
            contacts = np.concatenate([seams[~alike], *within])
            contacts[:, :2] = numbers[contacts[:, :2]]
            merged, kinds = absorb_small_regions(contacts, kinds, areas, min_area)
            numbers = merged[numbers]
        return cls(numbers, starts, renumber_by_appearance(kinds) if renumber else kinds)

    def of_tile(self, index: int) -> np.ndarray:
        """The region of each of a tile's pieces."""
        return self.numbers[self.starts[index] : self.starts[index + 1]]


def _seams(summaries: list[TileSummary], starts: np.ndarray, across: int) -> Iterator[np.ndarray]:
    for here, summary in enumerate(summaries):
        facing = [(here - across, "bottom", summary.top)] if here >= across else []
        for there, side, own in facing + ([(here - 1, "right", summary.left)] if here % across else []):
            other = getattr(summaries[there], side)
            pairs = np.column_stack([own + starts[here], other + starts[there], np.ones(len(own), int)])
            yield _summed(pairs[(own > 0) & (other > 0)])


def _summed(contacts: np.ndarray) -> np.ndarray:
    """One row for each pair of regions."""
    low, high = np.minimum(contacts[:, 0], contacts[:, 1]), np.maximum(contacts[:, 0], contacts[:, 1])
    pairs, inverse = np.unique(low.astype(np.int64) << 32 | high, return_inverse=True)
    return np.column_stack([pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(inverse, contacts[:, 2])]).astype(np.int32)
