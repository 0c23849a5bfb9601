"""The result of segmenting one image."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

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
    """The regions and classes of one image, as `segment` returns them.

    A class is a kind of pixel and may lie in many places. A region is 4-connected. Both count
    from 1, and 0 means masked. Regions are numbered by their first pixel in raster order.

    Attributes
    ----------
    image : Image
        The image that was segmented.
    settings : mapping of str to object
        The method, its options and the seed.

    Examples
    --------
    >>> result = somseg.segment(photo, n_regions=5)
    >>> result.n_regions, result.regions.shape == photo.shape[:2]
    (5, True)
    """

    image: Image
    settings: Mapping[str, object]
    _method_picture: Picture | None  # What the method saw, if it made a picture.
    _result: MethodResult

    @cached_property
    def _picture(self) -> Picture:
        return self._method_picture or Picture.from_image(self.image)

    @property
    def regions(self) -> np.ndarray:
        """The region of each pixel, as an (H, W) int32 array."""
        return self._result.regions

    @cached_property
    def classes(self) -> np.ndarray:
        """The class of each pixel, as an (H, W) int32 array; `regions` itself if the method makes regions only."""
        table = self._result.region_classes
        return self.regions if table is None else look_up(table, self.regions)

    @property
    def n_regions(self) -> int:
        """The number of regions."""
        return self._result.n_regions

    @property
    def n_classes(self) -> int:
        """The number of classes. A model's classes all count, even those that are not in this image."""
        return len(self._result.legend.numbers) if self._result.legend else int(self.region_classes.max())

    @property
    def region_classes(self) -> np.ndarray:
        """The class of each region, as an (n_regions + 1,) array indexed by the region's number."""
        table = self._result.region_classes
        return np.arange(self.n_regions + 1, dtype=np.int32) if table is None else table

    @cached_property
    def legend(self) -> Legend:
        """The names and colours of the classes."""
        return self._result.legend or Legend.for_one_image(self.n_classes, self.image.name)

    @property
    def steps(self) -> Steps:
        """The method's intermediate results, which `explain` draws."""
        return self._result.steps

    @property
    def region_range(self) -> tuple[int, int]:
        """The fewest and the most regions that `cut` can give."""
        return self._tree.n_islands, self._tree.n_leaves

    def cut(self, n_regions: int) -> "Segmentation":
        """Cut the tree at another level, without segmenting again.

        Parameters
        ----------
        n_regions : int
            The exact number of regions, within `region_range`.

        Returns
        -------
        Segmentation
            A new result. The regions of a coarser cut are unions of those of a finer one.

        Examples
        --------
        >>> somseg.segment(photo).cut(12).n_regions
        12
        """
        result = MethodResult.from_tree(self._tree, n_regions, self.steps)
        return replace(self, settings={**self.settings, "n_regions": n_regions}, _result=result)

    def regions_at(self, strength: float) -> int:
        """Count the regions that are left once every border weaker than a threshold is gone.

        Parameters
        ----------
        strength : float
            The threshold, from 0 to 1, on the scale of `boundary_strength`.

        Returns
        -------
        int
            A number of regions to pass to `cut`.

        Examples
        --------
        >>> result = somseg.segment(photo)
        >>> result.regions_at(0.2) > result.regions_at(0.8)
        True
        """
        return self._tree.regions_below(strength)

    def boundary_strength(self) -> np.ndarray:
        """Draw the whole tree as one map of its borders.

        Returns
        -------
        (H, W) float32 array
            On a border, the height from 0 to 1 at which its two sides merge; elsewhere 0.

        Examples
        --------
        >>> strong_borders = somseg.segment(photo).boundary_strength() > 0.5
        """
        return self._tree.boundary_strength()

    @property
    def has_tree(self) -> bool:
        """Whether the method made a tree of regions, as `cut` needs. Only "merge" does."""
        return self._result.tree is not None

    @property
    def _tree(self) -> MergeTree:
        if self._result.tree is None:
            raise SomsegError(f"The {self.settings['method']} method makes no tree of regions. Use the merge method.")
        return self._result.tree

    def table(self) -> tables.Table:
        """Measure each region.

        Returns
        -------
        dict of str to (n_regions,) array
            Columns that `pandas.DataFrame` accepts: `region`, `class`, `area_pixels`, `area_share`, the centre, the
            bounding box and each band's mean. `area_m2` and `area_um2` are added where the image's scale is known.

        Examples
        --------
        >>> somseg.segment(photo, n_regions=3).table()["region"]
        array([1, 2, 3])
        """
        return tables.region_table(self._measures, self.region_classes, self._ground_areas, self.image)

    def class_table(self) -> tables.Table:
        """Measure each class.

        Returns
        -------
        dict of str to (n_classes,) array
            `class`, `class_name`, the number of `regions`, and the measurements of `table`.
            A class that does not occur has area 0, and NaN for its centre and means.

        Examples
        --------
        >>> table = somseg.segment(photo, "som-k").class_table()
        >>> round(table["area_share"].sum())
        1
        """
        return tables.class_table(self._measures, self.region_classes, self._ground_areas, self.image, self.legend)

    @cached_property
    def _measures(self) -> Measures:
        return measure(self.regions, self.n_regions, self.image.pixels)

    @cached_property
    def _ground_areas(self) -> np.ndarray | None:
        return None if self.image.place is None else ground_areas(self.image.place, self.regions, self.n_regions)

    @cached_property
    def region_colours(self) -> np.ndarray:
        """The mean colour of each region, as an (n_regions + 1, 3) uint8 array indexed by the region's number."""
        unconverted = self._picture.rgb is self.image.pixels
        means = (self._measures if unconverted else measure(self.regions, self.n_regions, self._picture.rgb)).means
        return pictures.as_colours(means)

    def picture(self) -> np.ndarray:
        """Return the image as the method saw it.

        Returns
        -------
        (H, W, 3) uint8 array
            RGB, grey where masked.

        Examples
        --------
        >>> somseg.segment(photo / 255).picture().dtype
        dtype('uint8')
        """
        return pictures.grey_out_masked(self._picture)

    def overlay(self, opacity: float = 0.4) -> np.ndarray:
        """Tint the image by class, and outline the regions.

        Parameters
        ----------
        opacity : float
            The strength of the tint, from 0 to 1.

        Returns
        -------
        (H, W, 3) uint8 array
            RGB, grey where masked.

        Examples
        --------
        >>> outlines_only = somseg.segment(photo).overlay(opacity=0)
        """
        check_number("opacity", opacity, 0, 1)
        colours = self.legend.colours[self.region_classes]
        return pictures.overlay(self._picture, self.regions, colours, opacity)

    def mean_colours(self) -> np.ndarray:
        """Paint each region in its mean colour.

        Returns
        -------
        (H, W, 3) uint8 array
            RGB, grey where masked.

        Examples
        --------
        >>> poster = somseg.segment(photo, n_regions=30).mean_colours()
        """
        return pictures.paint_labels(self.regions, self.region_colours)

    def explain(self) -> np.ndarray:
        """Draw the method's steps: prototypes, hits, U-matrix, saliency, and the index against k.

        Returns
        -------
        (height, width, 3) uint8 array
            An RGB figure of titled panels.

        Examples
        --------
        >>> figure = somseg.segment(photo, "som-ks").explain()
        """
        from somseg.results.explain import explain

        planes = {"Boundary strength": self.boundary_strength()} if self.has_tree else {}
        return explain(self._picture, replace(self.steps, planes=self.steps.planes | planes), self.overlay())

    def __repr__(self) -> str:
        height, width = self.image.shape
        return f"<Segmentation of {width} x {height} pixels: {self.n_regions} regions, {self.n_classes} classes>"

    def _repr_png_(self) -> bytes:
        return cv2.imencode(".png", pictures.shrink(self.overlay(), 900)[:, :, ::-1])[1].tobytes()
