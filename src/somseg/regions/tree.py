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
    pairs: np.ndarray
    heights: np.ndarray  # How likely people are to draw each merge's border; never falling.

    @property
    def n_islands(self) -> int:
        return self.n_leaves - len(self.pairs)

    def regions_below(self, height: float) -> int:
        """The number of regions once every border weaker than `height` is gone."""
        return self.n_leaves - int(np.searchsorted(self.heights, height))

    def groups(self, n_regions: int) -> np.ndarray:
        """For each leaf, the lowest leaf of its region."""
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
        """The image of exactly so many regions, numbered in raster order."""
        out = np.empty_like(self.leaves)
        _paint_in_order(self.leaves.ravel(), self.groups(n_regions), np.zeros(self.n_leaves + 1, np.int32), out.ravel())
        return out

    def joining_steps(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The merge that first puts leaves a and b together; the number of merges if none does."""
        parent = np.arange(self.n_leaves + 1, dtype=np.int32)
        since, sizes = np.full_like(parent, len(self.pairs)), np.ones_like(parent)
        steps = np.empty(len(a), np.int32)
        _joining_steps(self.pairs, parent, since, sizes, np.ascontiguousarray(a), np.ascontiguousarray(b), steps)
        return steps

    def boundary_strength(self) -> np.ndarray:
        """(H, W) float32 in 0..1: at each border pixel, the height at which the border goes."""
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
        """The tree of what a mask leaves. It may split superpixels and part neighbours, so rejoin the pieces."""
        return self._rejoined(self.leaves * mask, 1)

    def with_regions(self, labels: np.ndarray, height: float) -> "MergeTree":
        """The tree with a new leaf for each non-zero label, whose border goes at `height`."""
        return self._rejoined(np.where(labels > 0, labels + np.int32(self.n_leaves), self.leaves), height)

    def _rejoined(self, leaves: np.ndarray, new_height: float) -> "MergeTree":
        runs = Runs.from_labels(leaves)
        pieces, origins, _ = runs.connected()
        contacts = runs.contacts(pieces, np.ones(len(origins), bool))
        ends = origins[contacts[:, :2]]
        new = ends.max(axis=1) > self.n_leaves
        steps = self.joining_steps(*(ends * ~new[:, None]).T)
        heights = np.where(new, new_height, np.append(self.heights, 1)[steps])
        order = np.lexsort([steps, heights])
        pairs, used = np.ascontiguousarray(contacts[order, :2]), np.empty(len(order), bool)
        _join(pairs, np.arange(len(origins), dtype=np.int32), used)
        return MergeTree(runs.paint(pieces), len(origins) - 1, pairs[used], heights[order][used])


def groups_after(pairs: np.ndarray, n_leaves: int) -> np.ndarray:
    """For each leaf, the lowest leaf that `pairs` join it to."""
    owner = np.arange(n_leaves + 1, dtype=np.int32)
    _join(pairs, owner, np.empty(len(pairs), bool))
    return owner


@kernel
def _join(pairs: np.ndarray, owner: np.ndarray, used: np.ndarray) -> None:
    for step in range(len(pairs)):
        a, b = find(owner, pairs[step, 0]), find(owner, pairs[step, 1])
        owner[max(a, b)], used[step] = min(a, b), a != b
    for leaf in range(len(owner)):
        owner[leaf] = owner[owner[leaf]]


@kernel
def _paint_in_order(leaves: np.ndarray, groups: np.ndarray, of_group: np.ndarray, out: np.ndarray) -> None:
    count = 0
    for p in range(len(leaves)):
        group = np.uint32(groups[np.uint32(leaves[p])])
        if of_group[group] == 0 and group:
            count += 1
            of_group[group] = count
        out[p] = of_group[group]


@kernel
def _joining_steps(
    pairs: np.ndarray,
    parent: np.ndarray,
    since: np.ndarray,
    sizes: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    steps: np.ndarray,
) -> None:
    # Union by size keeps paths short with no compression, so each link can carry its time.
    for step in range(len(pairs)):
        a, b = pairs[step, 0], pairs[step, 1]
        while parent[a] != a or parent[b] != b:
            a, b = parent[a], parent[b]
        if sizes[a] < sizes[b]:
            a, b = b, a
        parent[b], since[b] = a, step
        sizes[a] += sizes[b]
    for i in range(len(steps)):
        a, b, step = first[i], second[i], 0
        while a != b and step < len(pairs):
            if since[a] > since[b]:
                a, b = b, a
            step, a = since[a], parent[a]
        steps[i] = step
