"""What every method returns."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from somseg.core.picture import Picture
from somseg.regions.absorb import regions_and_classes
from somseg.regions.labels import renumber_by_appearance
from somseg.regions.tree import MergeTree
from somseg.results.legend import Legend
from somseg.results.steps import Steps


class PixelClassifier(Protocol):
    """What a method learned from one picture, ready to classify another. Tiles are labelled this way."""

    @property
    def reach(self) -> int:
        """The radius, in pixels, of the neighbourhood that decides a pixel's class."""

    def __call__(self, picture: Picture) -> np.ndarray:
        """Return the (H, W) classes from 1, and 0 where masked."""


@dataclass(frozen=True, eq=False)
class MethodResult:
    """The labels of one picture, before they are wrapped as a `Segmentation`."""

    regions: np.ndarray  # (H, W) int32 from 1; 0 where masked.
    n_regions: int
    steps: Steps
    region_classes: np.ndarray | None = None  # Indexed by region; None where a method makes regions only.
    tree: MergeTree | None = None
    legend: Legend | None = None  # Only a model has its own.
    rule: PixelClassifier | None = None  # For methods that classify each pixel from its neighbourhood.

    @classmethod
    def from_tree(cls, tree: MergeTree, n_regions: int, steps: Steps) -> "MethodResult":
        """Cut a tree into `n_regions` regions, and keep the tree for other cuts."""
        return cls(tree.cut(n_regions), n_regions, steps, tree=tree)

    @classmethod
    def from_classes(
        cls, classes: np.ndarray, min_area: float, steps: Steps, rule: PixelClassifier | None = None
    ) -> "MethodResult":
        """Split a class image into regions, and number the classes that remain by their first pixel."""
        regions, region_classes = regions_and_classes(classes, min_area)
        return cls(regions, len(region_classes) - 1, steps, renumber_by_appearance(region_classes), rule=rule)
