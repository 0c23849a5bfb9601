"""A tile's own regions. Joining them needs only a summary, so pixels never leave the worker."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from somseg.core.tiles import Box
from somseg.regions.absorb import absorb_small_regions
from somseg.regions.connect import Runs
from somseg.regions.measure import Measures
from somseg.regions.tree import groups_after


@dataclass(frozen=True, eq=False)
class TileSummary:
    """What joining needs to know of one tile's regions. Entry 0 of each list stands for what is masked."""

    classes: np.ndarray
    areas: np.ndarray
    firsts: np.ndarray  # Of each region's first pixel, the flat position in the whole image.
    contacts: np.ndarray  # (N, 3): region, region, length; only where one of them may be absorbed.
    top: np.ndarray  # The regions along each side.
    bottom: np.ndarray
    left: np.ndarray
    right: np.ndarray


def tile_regions(classes: np.ndarray, box: Box, width: int, min_area: float) -> tuple[Runs, TileSummary]:
    """Find the regions of a tile's uint8 or int32 classes. `width` is the whole image's."""
    runs = Runs.from_labels(np.ascontiguousarray(classes))
    regions, region_classes, areas = runs.connected()
    runs = Runs(runs.shape, runs.offsets, runs.ends, regions)
    first_runs = np.flatnonzero(np.diff(np.maximum.accumulate(regions), prepend=0))
    y = np.searchsorted(runs.offsets, first_runs, "right") - 1
    x = np.where(first_runs == runs.offsets[y], 0, runs.ends[first_runs - 1])
    firsts = np.append(-1, (y + box[0].start) * width + x + box[1].start)
    contacts = _sum_contacts(runs.contacts(regions, areas < min_area)) if min_area > 1 else np.empty((0, 3), np.int32)
    top, bottom = runs.rows(np.array([0, len(classes) - 1])).paint()
    sides = regions[runs.offsets[:-1]], regions[runs.offsets[1:] - 1]
    return runs, TileSummary(region_classes.copy(), areas.copy(), firsts, contacts, top, bottom, *sides)


@dataclass(frozen=True, eq=False)
class JoinedRegions:
    """The regions of the whole image, numbered as if it had never been tiled."""

    numbers: np.ndarray  # Of every tile's own regions, one tile after another.
    starts: np.ndarray
    region_classes: np.ndarray

    @classmethod
    def from_summaries(cls, summaries: list[TileSummary], across: int, min_area: float) -> "JoinedRegions":
        """Join tiles that are in raster order, `across` to a row, and absorb regions under `min_area`."""
        starts = np.cumsum([0, *(len(tile.classes) for tile in summaries)])
        region_classes = np.concatenate([tile.classes for tile in summaries])
        seams = np.concatenate([np.empty((0, 3), np.int32), *_seams(summaries, starts, across)])
        alike = region_classes[seams[:, 0]] == region_classes[seams[:, 1]]
        groups = groups_after(np.ascontiguousarray(seams[alike, :2]), len(region_classes) - 1)

        firsts, joined = np.concatenate([tile.firsts for tile in summaries]), np.unique(seams[alike, :2])
        np.minimum.at(firsts, groups[joined], firsts[joined])
        roots = np.flatnonzero((groups == np.arange(len(groups), dtype=np.int32)) & (region_classes > 0))
        roots = roots[np.argsort(firsts[roots], kind="stable")]
        del firsts
        numbers = np.zeros(len(region_classes), np.int32)
        numbers[roots] = np.arange(1, len(roots) + 1, dtype=np.int32)
        numbers, region_classes = numbers[groups], np.append(np.int32(0), region_classes[roots])

        if min_area > 1:
            areas = np.bincount(numbers, np.concatenate([tile.areas for tile in summaries])).astype(np.int64)
            within = (
                tile.contacts + np.array([start, start, 0], np.int32)
                for tile, start in zip(summaries, starts, strict=False)
            )
            contacts = np.concatenate([seams[~alike], *within])
            contacts[:, :2] = numbers[contacts[:, :2]]
            merged, region_classes = absorb_small_regions(contacts, region_classes, areas, min_area)
            numbers = merged[numbers]
        return cls(numbers, starts, region_classes)

    def of_tile(self, index: int) -> np.ndarray:
        """Return the whole image's region for each of a tile's own regions."""
        return self.numbers[self.starts[index] : self.starts[index + 1]]


@dataclass(frozen=True, eq=False)
class KeyedMeasures:
    """Measures under keys, which are regions or classes and may repeat."""

    keys: np.ndarray
    measures: Measures
    ground: np.ndarray | None

    @classmethod
    def sum_by_key(cls, parts: list["KeyedMeasures"]) -> "KeyedMeasures":
        """Pool the measures that share a key. The result's keys are sorted."""
        keys, groups = np.unique(np.concatenate([item.keys for item in parts]), return_inverse=True)
        columns = zip(*(vars(item.measures).values() for item in parts), strict=True)
        measures = Measures(*map(np.concatenate, columns)).grouped(groups, len(keys))
        grounds = [item.ground for item in parts if item.ground is not None]
        return cls(keys, measures, np.bincount(groups, np.concatenate(grounds), len(keys)) if grounds else None)

    def within(self, first: int, stop: int) -> "KeyedMeasures":
        """Select the rows whose keys lie in a range."""
        kept = (first <= self.keys) & (self.keys < stop)
        measures = Measures(*(column[kept] for column in vars(self.measures).values()))
        return KeyedMeasures(self.keys[kept], measures, None if self.ground is None else self.ground[kept])


def _seams(summaries: list[TileSummary], starts: np.ndarray, across: int) -> Iterator[np.ndarray]:
    """Yield the contacts between each tile's regions and those of the tiles above and to its left."""
    for here, summary in enumerate(summaries):
        facing = [(here - across, "bottom", summary.top)] if here >= across else []
        for there, side, own in facing + ([(here - 1, "right", summary.left)] if here % across else []):
            other = getattr(summaries[there], side)
            pairs = np.column_stack([own + starts[here], other + starts[there], np.ones(len(own), int)])
            yield _sum_contacts(pairs[(own > 0) & (other > 0)])


def _sum_contacts(contacts: np.ndarray) -> np.ndarray:
    """Add up (N, 3) contacts, to one row for each pair of regions."""
    low, high = np.minimum(contacts[:, 0], contacts[:, 1]), np.maximum(contacts[:, 0], contacts[:, 1])
    pairs, inverse = np.unique(low.astype(np.int64) << 32 | high, return_inverse=True)
    return np.column_stack([pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(inverse, contacts[:, 2])]).astype(np.int32)
