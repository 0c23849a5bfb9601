"""The result object."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from somseg.core.errors import SomsegError, check_number
from somseg.core.image import Image
from somseg.core.memo import cached_property
from somseg.core.picture import Picture
from somseg.regions.geodesy import ground_areas
from somseg.regions.labels import look_up
from somseg.regions.measure import Measures, measure
from somseg.regions.tree import MergeTree
from somseg.results import pictures, tables
from somseg.results.legend import Legend
from somseg.results.method_result import MethodResult
from somseg.results.steps import Steps


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """Regions and classes of one image.

    A class is a kind of pixel and may lie in many places. A region is 4-connected. Both count
    from 1, and 0 means masked. Regions are numbered by their first pixel in raster order.

    Attributes
    ----------
    image : the image that was segmented
    settings : the method, its options and the seed
    """

    image: Image
    settings: Mapping[str, Any]
    _seen: Picture | None  # What the method saw, if it made a picture.
    _labels: MethodResult

    @cached_property
    def _picture(self) -> Picture:
        return self._seen or Picture.from_image(self.image)

    @property
    def regions(self) -> np.ndarray:
        """(H, W) int32."""
        return self._labels.regions

    @cached_property
    def classes(self) -> np.ndarray:
        """(H, W) int32; the same array as `regions` where the method makes regions only."""
        table = self._labels.region_classes
        return self.regions if table is None else look_up(table, self.regions)

    @property
    def n_regions(self) -> int:
        return self._labels.n_regions

    @property
    def n_classes(self) -> int:
        return len(self._labels.legend.numbers) if self._labels.legend else int(self.region_classes.max())

    @property
    def region_classes(self) -> np.ndarray:
        """The class of each region, indexed by the region's number."""
        table = self._labels.region_classes
        return np.arange(self.n_regions + 1, dtype=np.int32) if table is None else table

    @cached_property
    def legend(self) -> Legend:
        """The classes' names and colours."""
        return self._labels.legend or Legend.for_one_image(self.n_classes, self.image.name)

    @property
    def steps(self) -> Steps:
        """The maps, planes and index values that the method passed through."""
        return self._labels.steps

    @property
    def region_range(self) -> tuple[int, int]:
        """The fewest and the most regions that `cut` can give."""
        return self._tree.n_islands, self._tree.n_leaves

    def cut(self, n_regions: int) -> "Segmentation":
        """Another level of the tree, with exactly so many regions. Coarser levels are unions of finer ones."""
        labels = MethodResult.from_tree(self._tree, n_regions, self.steps)
        return replace(self, settings={**self.settings, "n_regions": n_regions}, _labels=labels)

    def regions_at(self, strength: float) -> int:
        """How many regions are left once every border weaker than `strength` is gone."""
        return self._tree.regions_below(strength)

    def boundary_strength(self) -> np.ndarray:
        """(H, W) float32 in 0..1: the whole tree, as the height at which each border goes."""
        return self._tree.boundary_strength()

    @property
    def has_tree(self) -> bool:
        return self._labels.tree is not None

    @property
    def _tree(self) -> MergeTree:
        if self._labels.tree is None:
            raise SomsegError(f"The {self.settings['method']} method makes no tree of regions. Use the merge method.")
        return self._labels.tree

    def table(self) -> tables.Table:
        """One row a region: its class, area, centre, box and mean colour."""
        return tables.region_table(self._measures, self.region_classes, self._ground_areas, self.image)

    def class_table(self) -> tables.Table:
        """One row a class: its name, number of regions, area, centre, box and mean colour."""
        return tables.class_table(self._measures, self.region_classes, self._ground_areas, self.image, self.legend)

    @cached_property
    def _measures(self) -> Measures:
        return measure(self.regions, self.n_regions, self.image.pixels)

    @cached_property
    def _ground_areas(self) -> np.ndarray | None:
        return None if self.image.place is None else ground_areas(self.image.place, self.regions, self.n_regions)

    @cached_property
    def region_colours(self) -> np.ndarray:
        """(regions + 1, 3) uint8: the mean colour in which each region shows, indexed by its number."""
        own = self._picture.rgb is self.image.pixels
        means = (self._measures if own else measure(self.regions, self.n_regions, self._picture.rgb)).means
        return pictures.as_colours(means)

    def picture(self) -> np.ndarray:
        """(H, W, 3) uint8: the image as the method saw it, grey where masked."""
        return pictures.grey_out_masked(self._picture)

    def overlay(self, opacity: float = 0.4) -> np.ndarray:
        """(H, W, 3) uint8: the image tinted by class, with the regions outlined."""
        check_number("opacity", opacity, 0, 1)
        colours = self.legend.colours[self.region_classes]
        return pictures.overlay(self._picture, self.regions, colours, opacity)

    def mean_colours(self) -> np.ndarray:
        """(H, W, 3) uint8: each region in its mean colour."""
        return pictures.paint_labels(self.regions, self.region_colours)

    def explain(self) -> np.ndarray:
        """An RGB sheet of the method's steps: prototypes, hits, U-matrix, saliency, the index against k."""
        from somseg.results.explain import explain

        planes = {"Boundary strength": self.boundary_strength()} if self.has_tree else {}
        return explain(self._picture, replace(self.steps, planes=self.steps.planes | planes), self.overlay())

    def __repr__(self) -> str:
        height, width = self.image.shape
        return f"<Segmentation of {width} x {height} pixels: {self.n_regions} regions, {self.n_classes} classes>"

    def _repr_png_(self) -> bytes:
        return cv2.imencode(".png", pictures.shrink(self.overlay(), 900)[:, :, ::-1])[1].tobytes()
