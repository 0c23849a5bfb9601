"""Regions from classes, with those that are too small absorbed by a neighbour."""

import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.kernels.union_find import find
from somseg.regions.connect import Runs


def regions_and_classes(classes: np.ndarray, min_area: float) -> tuple[np.ndarray, np.ndarray]:
    """The region image of a class image (0 is masked), and the class of each region.

    Smaller ones first, a region under `min_area` takes the class of the neighbour with which it
    shares the longest border. An island in the mask has no neighbour, and stays.
    """
    runs = Runs.from_labels(classes)
    regions, kinds, areas = runs.connected()
    small = areas < min_area
    small[0] = False
    if small.any():
        numbers, kinds = absorb_small_regions(runs.contacts(regions, small), kinds, areas, min_area)
        regions = numbers.take(regions)
    return runs.paint(regions), kinds


def absorb_small_regions(
    contacts: np.ndarray, kinds: np.ndarray, areas: np.ndarray, min_area: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each region's new number, and the class of each new region. `contacts` has those of every small region."""
    owner, lists = np.arange(len(kinds), dtype=np.int32), np.full((2, len(kinds)), -1, np.int32)
    scratch = np.empty(2 * len(contacts), np.int32), *np.zeros((2, len(kinds)), np.int32)
    _absorb(contacts, np.flatnonzero(areas[1:] < min_area) + 1, float(min_area), kinds, areas, owner, *lists, *scratch)
    numbers, merged_kinds = np.zeros((2, len(kinds)), np.int32)
    return numbers, merged_kinds[: _renumber(owner, kinds, numbers, merged_kinds) + 1]


@kernel
def _absorb(
    contacts: np.ndarray,
    waiting: np.ndarray,
    min_area: float,
    kinds: np.ndarray,
    areas: np.ndarray,
    owner: np.ndarray,
    head: np.ndarray,
    tail: np.ndarray,
    following: np.ndarray,
    border: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    # Each small region has a linked list of its contacts; entry 2c + s is side s of contact c.
    for entry in range(2 * len(contacts)):
        region = contacts[entry >> 1, entry & 1]
        if areas[region] < min_area:
            if head[region] < 0:
                tail[region] = entry
            following[entry], head[region] = head[region], entry
    limit, left = 1.0, len(waiting)
    while left:
        limit, kept = min(4 * limit, min_area), 0
        for turn in range(left):
            region = waiting[turn]
            if owner[region] != region or areas[region] >= min_area:
                continue
            if areas[region] >= limit:
                waiting[kept] = region
                kept += 1
                continue
            count, best, entry = 0, 0, head[region]
            while entry >= 0:
                other = find(owner, contacts[entry >> 1, 1 - (entry & 1)])
                if other != region:
                    if border[other] == 0:
                        neighbours[count] = other
                        count += 1
                    border[other] += contacts[entry >> 1, 2]
                    if border[other] > border[best] or (border[other] == border[best] and other < best):
                        best = other
                entry = following[entry]
            if count == 0:
                continue
            # The region takes the best neighbour's class, and so joins every neighbour of that class.
            neighbours[count], grown = region, areas[best]
            for i in range(count + 1):
                other = neighbours[i]
                border[other] = 0
                if other != best and (other == region or kinds[other] == kinds[best]):
                    owner[other] = best
                    grown += areas[other]
                    if grown < min_area:
                        following[tail[best]], tail[best] = head[other], tail[other]
            # A region that is still small is still waiting: its turn is to come, or it was kept.
            areas[best] = grown
        left = kept


@kernel
def _renumber(owner: np.ndarray, kinds: np.ndarray, numbers: np.ndarray, merged_kinds: np.ndarray) -> int:
    count = 0
    for region in range(1, len(owner)):
        top = find(owner, region)
        if numbers[top] == 0:
            count += 1
            numbers[top], merged_kinds[count] = count, kinds[top]
        numbers[region] = numbers[top]
    return count
