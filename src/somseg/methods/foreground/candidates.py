"""Which regions of the tree make up the salient object.

A first network rates each small region by its own cues and those of the larger regions that
hold it. A second rates them again, knowing what the first made of the object's colours and place.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from somseg.core.picture import Picture
from somseg.features.saliency import saliency_map
from somseg.methods.merge import graph as sums
from somseg.methods.merge.edges import CONTOUR
from somseg.methods.merge.graph import COLOURS, TEXTURES
from somseg.methods.merge.network import Network, logistic
from somseg.methods.merge.stages import Superpixels
from somseg.methods.merge.weights import Archive, MergeWeights, write_archive
from somseg.regions.tree import MergeTree

LEVELS = (200, 60, 24, 10, 4)  # Regions in each cut that is consulted. The first is the one that is rated.
_LEVEL_CUES = 22
FIRST_CUES = len(LEVELS) * _LEVEL_CUES + 2
SECOND_CUES = FIRST_CUES + 2 * len(LEVELS) + 7
_SPREADING_STEPS = 12


@dataclass(frozen=True, eq=False)
class ForegroundWeights:
    """Holds the two networks that rate candidates."""

    first: Network
    second: Network

    @staticmethod
    @cache
    def load_shipped() -> "ForegroundWeights":
        archive = Archive(Path(__file__).with_name("foreground.npz"))
        return ForegroundWeights(archive.network("first", FIRST_CUES), archive.network("second", SECOND_CUES))

    def save(self, path: Path) -> None:
        write_archive(path, {"first": self.first, "second": self.second})


@dataclass(frozen=True, eq=False)
class Candidates:
    """Holds the regions of the finest cut that is consulted, and their cues."""

    tree: MergeTree
    of_leaf: np.ndarray  # Indexed by leaf; entry 0 is unused.
    sums: np.ndarray  # (candidates, REGION_SUMS + 1): a `Graph`'s sums, then saliency.
    ends: np.ndarray  # (borders, 2)
    borders: np.ndarray  # (borders, 2): length, and contour strength summed along it.
    levels: list[np.ndarray]  # For each cut, (regions there, candidates) of 0 and 1.
    cues: np.ndarray  # (candidates, FIRST_CUES)

    @classmethod
    def from_superpixels(cls, superpixels: Superpixels, weights: MergeWeights) -> "Candidates":
        """Merge the superpixels, cut the tree at each of `LEVELS`, and describe the candidates."""
        graph, scaled = superpixels.graph, superpixels.scaled
        saliency = np.sqrt(saliency_map(Picture(scaled.half, scaled.half_mask)))
        leaf_sums = np.column_stack([graph.regions, np.bincount(superpixels.labels.ravel(), saliency.ravel())[1:]])
        leaf_ends, borders = graph.ends + 1, graph.borders[:, [sums.LENGTH, CONTOUR]]
        tree = superpixels.build_tree(weights)
        cuts = [tree.groups(int(np.clip(n, tree.n_islands, tree.n_leaves))) for n in LEVELS]
        firsts, of_leaf = np.unique(cuts[0], return_inverse=True)
        of_leaf = np.maximum(of_leaf - 1, 0)
        totals = _membership(of_leaf[1:]) @ leaf_sums.astype(np.float32)
        ends = of_leaf[leaf_ends]
        between = ends[:, 0] != ends[:, 1]
        ends, borders = ends[between], borders[between]
        levels = [_membership(np.unique(cut[firsts[1:]], return_inverse=True)[1]) for cut in cuts]
        context = _Context.from_sums(totals, ends, borders)
        cues = [members.T @ context.level_cues(members) for members in levels]
        return cls(tree, of_leaf, totals, ends, borders, levels, np.column_stack([*cues, *context.frame_distances()]))

    @property
    def areas(self) -> np.ndarray:
        return self.sums[:, sums.AREA]

    def predict(self, weights: ForegroundWeights) -> np.ndarray:
        """Return each candidate's probability of lying in the object."""
        return logistic(weights.second(self.second_cues(logistic(weights.first(self.cues)))))

    def second_cues(self, ratings: np.ndarray) -> np.ndarray:
        """Return (candidates, SECOND_CUES): the first cues, and those that follow from the first network's ratings."""
        areas = self.areas
        inside, outside = ratings * areas + 1e-3, (1 - ratings) * areas + 1e-3
        cues = [_odds(members.T @ (members @ inside / (members @ (inside + outside)))) for members in self.levels]
        histograms = self.sums[:, COLOURS:-1] / areas[:, None]
        by_bin = _sum_by_map(histograms * _rate_bins(histograms, inside, outside))
        cues += [members.T @ (members @ (by_bin[0] * areas) / (members @ areas)) for members in self.levels]
        places = self.sums[:, [sums.X, sums.Y]] / areas[:, None]
        offsets = np.square(places - inside @ places / inside.sum())
        spread = inside @ offsets / inside.sum() + 1e-3
        links = _adjacency(self.ends, self.borders[:, 0] / (0.05 + self.borders[:, 1] / self.borders[:, 0]), len(areas))
        around = (links @ ratings + 1e-3 * ratings) / (links.sum(axis=1) + 1e-3)
        cues += [by_bin[1], (offsets / spread).sum(axis=1), offsets.sum(axis=1), _odds(around)]
        cues += [ratings / ratings.max(), np.full(len(areas), inside.sum() / areas.sum())]
        cues += [np.full(len(areas), spread.sum())]
        return np.column_stack([self.cues, *cues])


@dataclass(frozen=True, eq=False)
class _Context:
    """Holds what a region is compared with: the whole picture, its frame and its centre."""

    totals: np.ndarray
    ends: np.ndarray
    borders: np.ndarray
    by_bin: np.ndarray  # Two ratings of each histogram bin: likelier in the centre than the frame, and scattered.
    frames: np.ndarray  # Rooted histograms of the whole picture, the sides, the top and the bottom.

    @classmethod
    def from_sums(cls, totals: np.ndarray, ends: np.ndarray, borders: np.ndarray) -> "_Context":
        areas, contacts = totals[:, sums.AREA], totals[:, [sums.SIDES, sums.TOP, sums.BOTTOM]]
        histograms, places = totals[:, COLOURS:-1] / areas[:, None], totals[:, [sums.X, sums.Y]] / areas[:, None]
        central = areas * np.exp(np.square(places - 0.5).sum(axis=1) / (-2 * 0.2**2))
        counts = totals[:, COLOURS:-1].T + 1e-6
        counts /= counts.sum(axis=1, keepdims=True)
        scatter = (counts @ np.square(places) - np.square(counts @ places)).sum(axis=1).clip(0)
        by_bin = np.stack([_rate_bins(histograms, central, contacts @ [1, 1, 0.4]), scatter])
        sides = np.column_stack([areas, contacts]).T + 1e-6
        return cls(totals, ends, borders, by_bin, np.sqrt(sides @ histograms / sides.sum(axis=1, keepdims=True)))

    def level_cues(self, members: np.ndarray) -> np.ndarray:
        """Return (regions, _LEVEL_CUES) for one cut, whose `members` are (regions, candidates) of 0 and 1."""
        totals, whole = members @ self.totals, self.totals.sum(axis=0)
        areas = totals[:, sums.AREA]
        means, usual = (totals / areas[:, None]).T, whole / whole[sums.AREA]
        ends = members.argmax(axis=0)[self.ends]
        between = ends[:, 0] != ends[:, 1]
        length, contour = (
            np.bincount(ends[between].ravel(), column.repeat(2), len(areas)) for column in self.borders[between].T
        )
        histograms = means[COLOURS:-1].T
        colours = np.sqrt(histograms[:, : TEXTURES - COLOURS])
        unlike = (1 - colours @ self.frames[:, : TEXTURES - COLOURS].T).clip(0)
        contacts = totals[:, sums.SIDES : sums.BOTTOM + 1].T
        cues = [areas / whole[sums.AREA], *contacts / np.sqrt(areas) + 0.02, contacts.sum(axis=0) / (length + 1) + 0.02]
        cues += [np.abs(means[sums.X] - 0.5) + 0.1, means[sums.Y] + 0.5]
        cues += [means[sums.X_SQUARED] - means[sums.X] + 0.25, means[sums.Y_SQUARED] - means[sums.Y] + 0.25]
        cues += [means[k] / (usual[k] + 1e-3) for k in (-1, sums.ROUGHNESS)]
        cues += [means[sums.LIGHT] + 30, np.exp(means[sums.HUE_A] / 60), np.exp(means[sums.HUE_B] / 60)]
        cues += [contour / (length + 1), unlike[:, 0], unlike[:, 1], unlike[:, 1:].min(axis=1)]
        cues += [*_sum_by_map(histograms * self.by_bin[0]), *_sum_by_map(histograms * self.by_bin[1])]
        return np.column_stack(cues).clip(0).astype(np.float32)

    def frame_distances(self) -> list[np.ndarray]:
        """Return, from the frame to each region, the least sum of contours crossed and the least greatest contour."""
        strengths = np.tile(self.borders[:, 1], 2), np.tile(self.borders[:, 0], 2)
        count = len(self.totals)
        pairs, index = np.unique(np.concatenate([self.ends @ [count, 1], self.ends @ [1, count]]), return_inverse=True)
        source, target = np.divmod(pairs, count)
        steps = np.bincount(index, strengths[0], len(pairs)) / np.bincount(index, strengths[1], len(pairs))
        framed = self.totals[:, sums.SIDES] + self.totals[:, sums.TOP] > 0
        distances = [np.where(framed, 0.0, 3.0), np.where(framed, 0.0, 1.0)]
        for _ in range(_SPREADING_STEPS):
            for distance, combine in zip(distances, (np.add, np.maximum), strict=True):
                np.minimum.at(distance, target, combine(distance[source], steps))
        return [distance + 0.05 for distance in distances]


def _membership(groups: np.ndarray) -> np.ndarray:
    """Turn the group numbers of N items into a (groups, N) matrix of 0 and 1."""
    return (groups == np.arange(groups.max() + 1)[:, None]).astype(np.float32)


def _adjacency(ends: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Sum the weights of borders into a symmetric (count, count) matrix."""
    links = np.bincount(ends @ [count, 1], weights, count * count).reshape(count, count)
    return links + links.T


def _odds(ratings: np.ndarray) -> np.ndarray:
    return (ratings + 0.03) / (1.03 - ratings)


def _rate_bins(histograms: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Return, for each bin, the probability that a pixel of it lies inside, if inside and outside are equally large."""
    a, b = (weights @ histograms / (weights.sum() + 1e-6) + 1e-4 for weights in (inside, outside))
    return a / (a + b)


def _sum_by_map(by_bin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sum (N, bins) values over the colour map's bins, and over the texture map's."""
    return by_bin[:, : TEXTURES - COLOURS].sum(axis=1), by_bin[:, TEXTURES - COLOURS :].sum(axis=1)
