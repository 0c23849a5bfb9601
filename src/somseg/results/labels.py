"""What every method returns."""

from dataclasses import dataclass

import numpy as np

from somseg.regions.absorb import regions_and_classes
from somseg.regions.labels import in_order_of_appearance
from somseg.regions.tree import Tree
from somseg.results.legend import Legend
from somseg.results.steps import Steps


@dataclass(frozen=True, eq=False)
class Labels:
    regions: np.ndarray
    n_regions: int
    steps: Steps
    region_classes: np.ndarray | None = None  # Indexed by region; None where a method makes regions only.
    tree: Tree | None = None
    legend: Legend | None = None  # Only a model has its own.

    @classmethod
    def from_tree(cls, tree: Tree, n_regions: int, steps: Steps) -> "Labels":
        return cls(tree.cut(n_regions), n_regions, steps, tree=tree)

    @classmethod
    def from_classes(cls, classes: np.ndarray, min_area: float, steps: Steps) -> "Labels":
        """Split a class image into regions, and number the classes that remain by their first pixel."""
        regions, region_classes = regions_and_classes(classes, min_area)
        return cls(regions, len(region_classes) - 1, steps, in_order_of_appearance(region_classes))
