"""A tree of merges over superpixels: merge once, cut many times."""

from dataclasses import dataclass

import numpy as np

from somseg.core.errors import SomsegError, check_whole
from somseg.core.kernels.jit import kernel
from somseg.core.kernels.union_find import find
from somseg.regions.connect import Runs


@dataclass(frozen=True, eq=False)
class MergeTree:
    """Merge i joins the regions that hold the two leaves `pairs[i]`, which touch. Leaves count from 1."""

    leaves: np.ndarray  # (H, W) int32; 0 where masked.
    n_leaves: int
    pairs: np.ndarray  # (merges, 2) int32.
    heights: np.ndarray  # How likely people are to draw each merge's border; never falling.

    @property
    def n_islands(self) -> int:
        """The number of regions that are left after every merge, since a mask keeps them apart."""
        return self.n_leaves - len(self.pairs)

    def regions_below(self, height: float) -> int:
        """Count the regions that are left once every border weaker than `height` is gone."""
        return self.n_leaves - int(np.searchsorted(self.heights, height))

    def groups(self, n_regions: int) -> np.ndarray:
        """Cut the tree into `n_regions`, and return for each leaf the lowest leaf of its region."""
        check_whole("n_regions", n_regions, 1)
        if n_regions > self.n_leaves:
            raise SomsegError(
                f"Cannot make {n_regions} regions from {self.n_leaves} superpixels. "
                "Ask for fewer, or for more superpixels with a higher detail."
            )
        if n_regions < self.n_islands:
            raise SomsegError(f"Cannot make {n_regions} connected regions: the mask has {self.n_islands} islands.")
        return groups_after(self.pairs[: self.n_leaves - n_regions], self.n_leaves)

    def cut(self, n_regions: int) -> np.ndarray:
        """Return the (H, W) int32 image of exactly `n_regions` regions, numbered in raster order."""
        out = np.empty_like(self.leaves)
        _paint_groups(self.leaves.ravel(), self.groups(n_regions), np.zeros(self.n_leaves + 1, np.int32), out.ravel())
        return out

    def joining_steps(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Find the merge that first unites each pair of leaves `a[i]`, `b[i]`; the number of merges if none does."""
        parent = np.arange(self.n_leaves + 1, dtype=np.int32)
        link_steps, sizes = np.full_like(parent, len(self.pairs)), np.ones_like(parent)
        steps = np.empty(len(a), np.int32)
        _joining_steps(self.pairs, parent, link_steps, sizes, np.ascontiguousarray(a), np.ascontiguousarray(b), steps)
        return steps

    def boundary_strength(self) -> np.ndarray:
        """Return (H, W) float32 in 0..1: at each border pixel, the height at which the border goes."""
        out = np.zeros(self.leaves.shape, np.float32)
        heights = np.append(self.heights, 1).astype(np.float32)
        leaves, flat, width = self.leaves.ravel(), out.ravel(), self.leaves.shape[1]
        for step, across in (1, True), (width, False):
            border = np.flatnonzero(leaves[:-step] != leaves[step:])
            a, b = leaves[border], leaves[border + step]
            kept = (a > 0) & (b > 0) & ((border % width < width - 1) if across else True)
            border = border[kept]
            flat[border] = np.maximum(flat[border], heights[self.joining_steps(a[kept], b[kept])])
        return out

    def masked(self, mask: np.ndarray) -> "MergeTree":
        """Return the tree of the pixels that an (H, W) mask keeps. It may split superpixels and part neighbours."""
        return self._rebuild(self.leaves * mask, 1)

    def with_regions(self, labels: np.ndarray, height: float) -> "MergeTree":
        """Return the tree with a new leaf for each non-zero (H, W) label, whose border goes at `height`."""
        return self._rebuild(np.where(labels > 0, labels + np.int32(self.n_leaves), self.leaves), height)

    def _rebuild(self, leaves: np.ndarray, new_height: float) -> "MergeTree":
        """Make a tree over the connected pieces of edited `leaves`, by Kruskal's algorithm on this tree's heights."""
        runs = Runs.from_labels(leaves)
        pieces, origins, _ = runs.connected()
        contacts = runs.contacts(pieces, np.ones(len(origins), bool))
        ends = origins[contacts[:, :2]]
        new = ends.max(axis=1) > self.n_leaves
        steps = self.joining_steps(*(ends * ~new[:, None]).T)
        heights = np.where(new, new_height, np.append(self.heights, 1)[steps])
        order = np.lexsort([steps, heights])
        pairs, used = np.ascontiguousarray(contacts[order, :2]), np.empty(len(order), bool)
        _join_pairs(pairs, np.arange(len(origins), dtype=np.int32), used)
        return MergeTree(runs.paint(pieces), len(origins) - 1, pairs[used], heights[order][used])


def groups_after(pairs: np.ndarray, n_leaves: int) -> np.ndarray:
    """Return for each leaf the lowest leaf that the (merges, 2) `pairs` join it to."""
    parent = np.arange(n_leaves + 1, dtype=np.int32)
    _join_pairs(pairs, parent, np.empty(len(pairs), bool))
    return parent


@kernel
def _join_pairs(pairs: np.ndarray, parent: np.ndarray, used: np.ndarray) -> None:
    """Unite the pairs in order, leave each leaf's root in `parent`, and mark as `used` the pairs that were apart."""
    for step in range(len(pairs)):
        a, b = find(parent, pairs[step, 0]), find(parent, pairs[step, 1])
        parent[max(a, b)], used[step] = min(a, b), a != b
    for leaf in range(len(parent)):
        parent[leaf] = parent[parent[leaf]]


@kernel
def _paint_groups(leaves: np.ndarray, groups: np.ndarray, numbers: np.ndarray, out: np.ndarray) -> None:
    """Give each pixel of the flat `leaves` its group's number, by first appearance. `numbers` starts as zeros."""
    count = 0
    for p in range(len(leaves)):
        group = np.uint32(groups[np.uint32(leaves[p])])
        if numbers[group] == 0 and group:
            count += 1
            numbers[group] = count
        out[p] = numbers[group]


@kernel
def _joining_steps(
    pairs: np.ndarray,
    parent: np.ndarray,
    link_steps: np.ndarray,
    sizes: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Fill `steps` for the leaves `first` and `second`. `parent`, `link_steps` and `sizes` hold a fresh forest."""
    # Union by size keeps paths short with no compression, so each link can carry its time.
    for step in range(len(pairs)):
        a, b = pairs[step, 0], pairs[step, 1]
        while parent[a] != a or parent[b] != b:
            a, b = parent[a], parent[b]
        if sizes[a] < sizes[b]:
            a, b = b, a
        parent[b], link_steps[b] = a, step
        sizes[a] += sizes[b]
    for i in range(len(steps)):
        a, b, step = first[i], second[i], 0
        while a != b and step < len(pairs):
            if link_steps[a] > link_steps[b]:
                a, b = b, a
            step, a = link_steps[a], parent[a]
        steps[i] = step
