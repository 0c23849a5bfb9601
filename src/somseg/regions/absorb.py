"""Regions from classes, with those that are too small absorbed by a neighbour."""

import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.kernels.union_find import find
from somseg.regions.connect import Runs


def regions_and_classes(classes: np.ndarray, min_area: float) -> tuple[np.ndarray, np.ndarray]:
    """Split an (H, W) class image (0 is masked) into regions; return their image and each one's class.

    Smaller ones first, a region under `min_area` takes the class of the neighbour with which it
    shares the longest border. An island in the mask has no neighbour, and stays.
    """
    runs = Runs.from_labels(classes)
    regions, region_classes, areas = runs.connected()
    small = areas < min_area
    small[0] = False
    if small.any():
        numbers, region_classes = absorb_small_regions(runs.contacts(regions, small), region_classes, areas, min_area)
        regions = numbers.take(regions)
    return runs.paint(regions), region_classes


def absorb_small_regions(
    contacts: np.ndarray, classes: np.ndarray, areas: np.ndarray, min_area: float
) -> tuple[np.ndarray, np.ndarray]:
    """Absorb small regions in a region graph; return each region's new number, and each new region's class.

    `contacts` is (N, 3), as `Runs.contacts` gives it, and has those of every small region.
    `classes` and `areas` are indexed by region, and `areas` is overwritten.
    """
    parent, lists = np.arange(len(classes), dtype=np.int32), np.full((2, len(classes)), -1, np.int32)
    scratch = np.empty(2 * len(contacts), np.int32), *np.zeros((2, len(classes)), np.int32)
    small = np.flatnonzero(areas[1:] < min_area) + 1
    _absorb(contacts, small, float(min_area), classes, areas, parent, *lists, *scratch)
    numbers, new_classes = np.zeros((2, len(classes)), np.int32)
    return numbers, new_classes[: _renumber(parent, classes, numbers, new_classes) + 1]


@kernel
def _absorb(
    contacts: np.ndarray,
    waiting: np.ndarray,
    min_area: float,
    classes: np.ndarray,
    areas: np.ndarray,
    parent: np.ndarray,
    head: np.ndarray,
    tail: np.ndarray,
    next_entry: np.ndarray,
    border: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    """Join each region in `waiting` to a neighbour, in the union-find forest `parent`.

    The rest is scratch space: `head` and `tail` (-1) and `border` and `neighbours` (0) for each region,
    and `next_entry` for each side of each contact.
    """
    # Each small region has a linked list of its contacts; entry 2c + s is side s of contact c.
    for entry in range(2 * len(contacts)):
        region = contacts[entry >> 1, entry & 1]
        if areas[region] < min_area:
            if head[region] < 0:
                tail[region] = entry
            next_entry[entry], head[region] = head[region], entry
    limit, left = 1.0, len(waiting)
    while left:
        limit, kept = min(4 * limit, min_area), 0
        for turn in range(left):
            region = waiting[turn]
            if parent[region] != region or areas[region] >= min_area:
                continue
            if areas[region] >= limit:
                waiting[kept] = region
                kept += 1
                continue
            count, best, entry = 0, 0, head[region]
            while entry >= 0:
                other = find(parent, contacts[entry >> 1, 1 - (entry & 1)])
                if other != region:
                    if border[other] == 0:
                        neighbours[count] = other
                        count += 1
                    border[other] += contacts[entry >> 1, 2]
                    if border[other] > border[best] or (border[other] == border[best] and other < best):
                        best = other
                entry = next_entry[entry]
            if count == 0:
                continue
            # The region takes the best neighbour's class, and so joins every neighbour of that class.
            neighbours[count], grown = region, areas[best]
            for i in range(count + 1):
                other = neighbours[i]
                border[other] = 0
                if other != best and (other == region or classes[other] == classes[best]):
                    parent[other] = best
                    grown += areas[other]
                    if grown < min_area:
                        next_entry[tail[best]], tail[best] = head[other], tail[other]
            # A region that is still small is still waiting: its turn is to come, or it was kept.
            areas[best] = grown
        left = kept


@kernel
def _renumber(parent: np.ndarray, classes: np.ndarray, numbers: np.ndarray, new_classes: np.ndarray) -> int:
    """Fill `numbers` and `new_classes` from the forest, in order of first member, and return the count."""
    count = 0
    for region in range(1, len(parent)):
        root = find(parent, region)
        if numbers[root] == 0:
            count += 1
            numbers[root], new_classes[count] = count, classes[root]
        numbers[region] = numbers[root]
    return count
