"""Regions and the borders between them, as sums that merging only has to add up."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from somseg.core.kernels.jit import helper, kernel
from somseg.core.kernels.lanes import LANES, aligned_empty, load, store
from somseg.core.kernels.union_find import find
from somseg.methods.merge import edges as plane
from somseg.methods.merge.contours import ANY_BORDER
from somseg.methods.merge.edges import EdgeFeatures

# A region's row: these sums over its pixels, then its colour and texture histograms.
AREA, LIGHT, HUE_A, HUE_B, LIGHT_SQUARED, HUE_SQUARED, X, Y, X_SQUARED, Y_SQUARED = range(10)
LIGHT_GRADIENT, HUE_GRADIENT, ROUGHNESS, SIDES, TOP, BOTTOM = range(10, LANES)
COLOURS = LANES
TEXTURES = COLOURS + plane.COLOUR_MAP.size
REGION_SUMS = TEXTURES + plane.TEXTURE_MAP.size

# A border's row: sums over the pairs of pixels that face each other across it.
LENGTH, LIGHT_STEP, HUE_STEP = range(3)  # Then the planes that are not colours, in their own places.
LEVEL = plane.PLANES  # How much of the border runs level.
SIGNED, NORMAL = LEVEL + 1, LEVEL + 4  # Colour steps and the border's normal, from the lower region to the higher.
ACROSS, ALONG, DIAGONAL = LANES, LANES + 4, LANES + 8  # The contour network's output, for lines of each length.
THROUGH, ROOT_CONTOUR, CONTOUR_SQUARED, LEAST_GRADIENT, ROOT_GRADIENT = range(LANES + 11, 2 * LANES)
BORDER_SUMS = 2 * LANES
_SIGNS = np.ones((2, BORDER_SUMS), np.float32)
_SIGNS[1, SIGNED : NORMAL + 2] = -1


@dataclass(eq=False)
class Graph:
    """Holds a region adjacency graph. Regions count from 0. The first four arrays shrink, in place, as they merge."""

    regions: np.ndarray  # (regions, REGION_SUMS)
    leaves: np.ndarray  # (regions,): one superpixel of each region.
    ends: np.ndarray  # (borders, 2): the two regions, the lower first.
    borders: np.ndarray  # (borders, BORDER_SUMS)
    pairs: np.ndarray  # (superpixels, 2): room for every merge, as two superpixels.
    scores: np.ndarray  # (superpixels,): the score of each merge's border.

    @classmethod
    def from_superpixels(
        cls, superpixels: np.ndarray, count: int, edges: EdgeFeatures, contours: np.ndarray
    ) -> "Graph":
        """Sum the edge features and the contour network's output over (H, W) labels from 1 to `count`."""
        colour, texture = edges.colour, edges.texture
        regions = aligned_empty((count + 1, REGION_SUMS))
        regions[:] = 0
        _sum_regions(superpixels, edges.planes, colour.nodes, colour.counts, texture.nodes, texture.counts, regions)
        most = 3 * count  # The graph is planar.
        ends, borders = np.empty((most, 2), np.int32), aligned_empty((most, BORDER_SUMS))
        borders[:] = 0
        columns = np.empty(superpixels.shape[1], np.int32)
        found = _sum_borders(superpixels, edges.planes, contours, _new_slots(most), ends, borders, regions[1:], columns)
        record = np.zeros((count, 2), np.int32), np.zeros(count, np.float32)
        return cls(regions[1:], np.arange(1, count + 1, dtype=np.int32), ends[:found], borders[:found], *record)

    @property
    def merges(self) -> int:
        return len(self.pairs) - len(self.regions)

    def merge_cheapest(self, scores: np.ndarray, most: int, growth: float) -> None:
        """Remove up to `most` borders, each the cheapest of one of its regions.

        A region that has grown by the factor `growth` waits until its borders are scored again.
        No border that is more likely drawn than not goes while a less likely one is left.
        """
        count, done = len(self.regions), self.merges
        keys = np.empty(count, np.int64)
        keys = keys[: _cheapest_borders(self.ends, scores, keys)]
        keys.sort()
        graph = self.regions, self.ends, self.borders, self.leaves, self.pairs[done:], self.scores[done:]
        scratch = np.empty((2, count), np.int32), np.empty(count, np.float32), _new_slots(len(self.ends))
        regions, borders = _merge(keys[:most], scores, growth, *graph, *scratch, _SIGNS)
        self.regions, self.leaves = self.regions[:regions], self.leaves[:regions]
        self.ends, self.borders = self.ends[:borders], self.borders[:borders]


def _new_slots(borders: int) -> np.ndarray:
    """Return an empty hash table with room for so many borders."""
    return np.zeros(2 << borders.bit_length(), np.int32)


@helper
def _border_number(low: int, high: int, slots: np.ndarray, ends: np.ndarray, count: int) -> Any:
    """Look a border up in the hash table `slots`. A new one gets the number `count`."""
    wrap = np.uint64(len(slots) - 1)
    slot = (np.uint64(low) * np.uint64(0x9E3779B1) + np.uint64(high) * np.uint64(0x85EBCA6B)) >> np.uint64(9)
    while slots[slot & wrap]:
        border = np.uint32(slots[slot & wrap] - 1)
        if (ends[border, 0] == low) & (ends[border, 1] == high):
            return np.int64(border)
        slot += np.uint64(1)
    slots[slot & wrap], ends[count, 0], ends[count, 1] = count + 1, low, high
    return count


@kernel
def _sum_regions(
    labels: np.ndarray,
    planes: np.ndarray,
    colours: np.ndarray,
    colour_counts: np.ndarray,
    textures: np.ndarray,
    texture_counts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each pixel of the (H, W) `labels` to its row of `out`, which is (labels + 1, REGION_SUMS).

    `planes` is (PLANES, H, W). `colours` and `textures` are (H, W) nodes, and their counts are (nodes, nodes).
    """
    height, width = labels.shape
    for y in range(height):
        down = np.float32((y + 0.5) / height)
        for x in range(width):
            r = np.uint32(labels[y, x])
            light, a, b = planes[plane.LIGHT, y, x], planes[plane.HUE_A, y, x], planes[plane.HUE_B, y, x]
            across = (np.float32(x) + np.float32(0.5)) * np.float32(1 / width)
            out[r, AREA] += np.float32(1)
            out[r, LIGHT] += light
            out[r, HUE_A] += a
            out[r, HUE_B] += b
            out[r, LIGHT_SQUARED] += light * light
            out[r, HUE_SQUARED] += a * a + b * b
            out[r, X] += across
            out[r, Y] += down
            out[r, X_SQUARED] += across * across
            out[r, Y_SQUARED] += down * down
            out[r, LIGHT_GRADIENT] += planes[plane.LIGHT_GRADIENT, y, x]
            out[r, HUE_GRADIENT] += planes[plane.HUE_GRADIENT, y, x]
            out[r, ROUGHNESS] += planes[plane.ROUGHNESS, y, x]
            colour, texture = np.uint32(colours[y, x]), np.uint32(textures[y, x])
            for k in range(COLOURS, TEXTURES, LANES):
                store(out, (r, k), load(out, (r, k)) + load(colour_counts, (colour, k - COLOURS)))
            for k in range(TEXTURES, REGION_SUMS, LANES):
                store(out, (r, k), load(out, (r, k)) + load(texture_counts, (texture, k - TEXTURES)))
        out[labels[y, 0], SIDES] += 1
        out[labels[y, width - 1], SIDES] += 1
    for x in range(width):
        out[labels[0, x], TOP] += 1
        out[labels[height - 1, x], BOTTOM] += 1


@helper
def _add_facing_pixels(
    planes: np.ndarray, contours: np.ndarray, y: int, x: int, v: int, u: int, down: int, sign: float, out: np.ndarray
) -> None:
    """Add pixel (y, x) and its neighbour (v, u), which is below it if `down`, to one border's sums, `out`."""
    out[LENGTH] += np.float32(1)
    for k in range(3):
        step = planes[k, v, u] - planes[k, y, x]
        out[HUE_STEP if k else LIGHT_STEP] += abs(step)
        out[SIGNED + k] += sign * step
    for k in range(3, plane.PLANES):
        out[k] += max(planes[k, y, x], planes[k, v, u])
    out[LEVEL] += np.float32(down)
    out[np.uint64(NORMAL + down)] += sign
    cell = contours[np.uint32(v) // np.uint32(2) + np.uint32(1), np.uint32(u) // np.uint32(2) + np.uint32(1)]
    for k in range(4):
        out[ACROSS + k] += cell[np.uint64(2 * k + down)]
        out[ALONG + k] += cell[np.uint64(2 * k + 1 - down)]
    for k in range(3):
        out[DIAGONAL + k] += max(cell[8 + 2 * k], cell[9 + 2 * k])
    out[THROUGH] += cell[ANY_BORDER]
    # Roots and squares tell an even border from one that is strong only in places.
    contour = max(planes[plane.CONTOUR, y, x], planes[plane.CONTOUR, v, u])
    out[ROOT_CONTOUR] += np.sqrt(contour)
    out[CONTOUR_SQUARED] += contour * contour
    here = planes[plane.LIGHT_GRADIENT, y, x] + planes[plane.HUE_GRADIENT, y, x]
    there = planes[plane.LIGHT_GRADIENT, v, u] + planes[plane.HUE_GRADIENT, v, u]
    out[LEAST_GRADIENT] += min(here, there)
    out[ROOT_GRADIENT] += np.sqrt(here + there)


@kernel
def _sum_borders(
    labels: np.ndarray,
    planes: np.ndarray,
    contours: np.ndarray,
    slots: np.ndarray,
    ends: np.ndarray,
    out: np.ndarray,
    regions: np.ndarray,
    columns: np.ndarray,
) -> int:
    """Find the borders of the (H, W) `labels`, write their `ends`, sum them into `out`, and return their number.

    `contours` is the network's feature map, and `columns` is (W,) scratch. In `regions`, contact with the mask counts
    as contact with the sides of the frame.
    """
    height, width = labels.shape
    count = 0
    for y in range(height):
        for down in range(2 if y + 1 < height else 1):
            v, found = np.uint64(y + down), 0
            for i in range(width - 1 + down):
                columns[np.uint64(found)] = i
                found += labels[y, i] != labels[v, np.uint64(i + 1 - down)]
            for i in range(found):
                x = np.uint64(columns[i])
                u = x + np.uint64(1 - down)
                a, b = labels[y, x] - 1, labels[v, u] - 1
                if min(a, b) < 0:
                    regions[max(a, b), SIDES] += 1
                    continue
                number = _border_number(min(a, b), max(a, b), slots, ends, count)
                count += number == count
                sign = np.float32(1 if a < b else -1)
                _add_facing_pixels(planes, contours, np.uint64(y), x, v, u, down, sign, out[np.uint64(number)])
    return count


@kernel
def _cheapest_borders(ends: np.ndarray, scores: np.ndarray, keys: np.ndarray) -> int:
    """Write each region's cheapest border to `keys`, once, and return how many there are.

    A key is an integer that sorts by score and ends in the border's number.
    """
    nothing = np.int64(1) << 62
    for region in range(len(keys)):
        keys[region] = nothing
    for border in range(len(ends)):
        key = (np.int64(min(max(scores[border], -100), 100) * 1e6) << 32) + border
        a, b = np.uint32(ends[border, 0]), np.uint32(ends[border, 1])
        keys[a], keys[b] = min(keys[a], key), min(keys[b], key)
    count = 0
    for region in range(len(keys)):
        key = keys[region]
        if key != nothing:
            high = ends[key & 0xFFFFFFFF, 1]
            keys[count] = key
            count += (high == region) | (keys[high] != key)
    return count


@kernel
def _merge(
    keys: np.ndarray,
    scores: np.ndarray,
    growth: float,
    regions: np.ndarray,
    ends: np.ndarray,
    borders: np.ndarray,
    leaves: np.ndarray,
    pairs: np.ndarray,
    pair_scores: np.ndarray,
    scratch: np.ndarray,
    areas: np.ndarray,
    slots: np.ndarray,
    signs: np.ndarray,
) -> tuple[int, int]:
    """Remove the borders of the sorted `keys`, compact a `Graph`'s arrays, and return the regions and borders left.

    Each merge is recorded in `pairs` and `pair_scores`. `scratch` is (2, regions), and `areas` (regions,).
    """
    parent, numbers = scratch[0], scratch[1]
    for region in range(len(regions)):
        parent[region], areas[region] = region, regions[region, AREA]
    done = 0
    for key in keys:
        border = key & 0xFFFFFFFF
        if keys[0] < 0 <= key:
            break
        first, second = ends[border, 0], ends[border, 1]
        a, b = find(parent, first), find(parent, second)
        if areas[a] <= growth * regions[first, AREA] and areas[b] <= growth * regions[second, AREA]:
            pairs[done, 0], pairs[done, 1], pair_scores[done] = leaves[first], leaves[second], scores[border]
            parent[max(a, b)], areas[min(a, b)] = min(a, b), areas[a] + areas[b]
            done += 1
    count = 0
    for region in range(len(regions)):  # A parent comes before its children, so rows only move up.
        new = parent[region] == region
        to = count if new else numbers[parent[region]]
        numbers[region], leaves[to], kept = to, leaves[region], np.float32(0 if new else 1)
        count += new
        for k in range(0, REGION_SUMS, LANES):
            store(regions, (to, k), load(regions, (to, k)) * kept + load(regions, (region, k)))
    left = 0
    for border in range(len(ends)):
        a, b = numbers[np.uint32(ends[border, 0])], numbers[np.uint32(ends[border, 1])]
        if a != b:
            to = _border_number(min(a, b), max(a, b), slots, ends, left)
            kept = np.float32(0 if to == left else 1)
            left += to == left
            for k in range(0, BORDER_SUMS, LANES):
                moved = load(borders, (border, k)) * load(signs, (np.int64(a > b), k))
                store(borders, (to, k), load(borders, (to, k)) * kept + moved)
    return count, left
