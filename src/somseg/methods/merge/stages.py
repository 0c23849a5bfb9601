"""From a picture to superpixels, and from those to a tree, in rounds.

A round scores every border and removes the cheapest few. Rounds need no priority queue, and
let a score use what has happened around a border since the last one.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from somseg.methods.merge.contours import ContourNetwork
from somseg.methods.merge.cues import BorderScorer
from somseg.methods.merge.edges import RELIEF, EdgeFeatures
from somseg.methods.merge.graph import Graph
from somseg.methods.merge.network import Network, logistic
from somseg.methods.merge.scaling import ScaledPicture
from somseg.methods.merge.watershed import basins
from somseg.methods.merge.weights import MergeWeights
from somseg.regions.tree import MergeTree


@dataclass(frozen=True)
class Stage:
    """Sets the pace of merging, down to some number of regions."""

    until: int  # Regions left at its end, in a picture of detail 1.
    share: float  # Of the regions, merged in one round.
    growth: float  # How far a region may grow within a round.

    def rounds(self, graph: Graph, detail: float = 1) -> Iterator[int]:
        """Yield the number of merges to ask for in each round, as the caller merges the graph."""
        until = max(round(self.until * detail**2), 1)
        while len(graph.regions) > until and len(graph.ends):
            yield max(int(len(graph.regions) * self.share), 1)

    def run(self, graph: Graph, network: Network, unit_area: float, detail: float = 1) -> None:
        """Merge the graph in place, by the network's scores."""
        scores = BorderScorer(graph, network, unit_area)
        for most in self.rounds(graph, detail):
            graph.merge_cheapest(scores(), most, self.growth)


# Slower schedules gain nothing. Stage(150, 0.65, 8), Stage(0, 0.2, 1.15) saves a tenth of the time and loses a little.
EARLY, LATE = Stage(150, 0.35, 3.0), Stage(0, 0.13, 1.2)


@dataclass(frozen=True, eq=False)
class Superpixels:
    """Holds the basins of a picture's relief, and their graph."""

    scaled: ScaledPicture
    edges: EdgeFeatures
    labels: np.ndarray  # Of `scaled.half`, from 1.
    graph: Graph

    @classmethod
    def from_picture(cls, scaled: ScaledPicture, contours: ContourNetwork) -> "Superpixels":
        edges = EdgeFeatures.from_picture(scaled)
        probabilities = edges.add_contours(contours)
        labels, count = basins(edges.planes[RELIEF], scaled.half_mask)
        return cls(scaled, edges, labels, Graph.from_superpixels(labels, count, edges, probabilities))

    def build_tree(self, weights: MergeWeights) -> MergeTree:
        """Merge until each island is one region. This uses the graph up."""
        graph, unit_area = self.graph, self.scaled.unit_area
        EARLY.run(graph, weights.early, unit_area, self.scaled.detail)
        handover = graph.merges
        LATE.run(graph, weights.late, unit_area)
        heights = logistic(graph.scores[: graph.merges])
        # A border lasts as long as any that went before it. The hasty early scores may not raise later ones.
        heights[handover:] = np.maximum.accumulate(heights[handover:])
        heights = np.minimum.accumulate(heights[::-1])[::-1]
        return MergeTree(self.labels, len(graph.pairs), graph.pairs[: graph.merges], heights)
