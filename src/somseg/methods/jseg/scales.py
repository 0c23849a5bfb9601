"""Regions of a class map at one of JSEG's scales. Each scale works on a grid half as fine as the one below."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from somseg.core.parallel import parallel_map
from somseg.core.tiles import Tile, split_into_tiles
from somseg.methods.jseg import MOST_SCALES
from somseg.methods.jseg.growing import find_valleys, flood
from somseg.methods.jseg.j_image import MOST_J, j_image, uneven_regions
from somseg.regions.absorb import regions_and_classes
from somseg.regions.labels import look_up

# Areas in cells, and so the same at every scale.
BASE_AREA = 64 * 64
SEED_AREA = 32
BORDER_REACH = 2  # How many cells a border may move on reaching a finer grid.
_BLOCK_CELLS, _HALO_CELLS = 768, 16  # Flooding jumps about, so it is done in blocks that stay in the cache.


@dataclass(frozen=True, eq=False)
class JsegScale:
    """Holds a class map, and its regions on the grid of one scale."""

    classes: np.ndarray  # Of every pixel, from 1; 0 is masked.
    n_classes: int
    number: int  # Scale 1 has a cell for each pixel.
    regions: np.ndarray  # Of each cell; 0 if all its pixels are masked.

    @classmethod
    def coarsest(cls, classes: np.ndarray, n_classes: int) -> "JsegScale":
        """Start with the image as one region, on the coarsest grid that has the base area."""
        area = np.count_nonzero(classes)
        number = 1 + sum(area >= BASE_AREA * 4**level for level in range(1, MOST_SCALES))
        return cls(classes, n_classes, number, _valid_cells(classes, number))

    def j_image(self, regions: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        return j_image(self.classes, self.n_classes, 1 << (self.number - 1), regions, wanted)

    def split(self, chosen: np.ndarray | None = None) -> "JsegScale":
        """Find seeds in each region, or in the `chosen` ones, and grow them. A region with no seed stays whole."""
        within = self.regions if chosen is None else self.regions * look_up(chosen, self.regions)
        if not within.any():
            return self
        relief = self.j_image(within, within > 0)
        grown = flood(relief, MOST_J, find_valleys(relief, within, SEED_AREA), within)
        return self._with_regions(np.where(grown > 0, grown + self.regions.max(), self.regions))

    def split_where_uneven(self) -> "JsegScale":
        """Split only the regions whose classes lie apart."""
        step = 1 << (self.number - 1)
        sample = np.ascontiguousarray(self.classes[::step, ::step])
        return self.split(uneven_regions(sample, self.n_classes, self.regions, 2 * SEED_AREA))

    def finer(self) -> "JsegScale":
        """Return the next scale down, with each border moved to the ridge of that scale's J image."""
        step = 1 << (self.number - 2)
        regions = np.empty([-(-side // step) for side in self.classes.shape], np.int32)

        def sharpen(tile: Tile) -> None:
            pixels = tuple(slice(part.start * step, part.stop * step) for part in tile.outer)
            cells = tuple(slice(part.start // 2, -(-part.stop // 2)) for part in tile.outer)
            part = replace(self, classes=np.ascontiguousarray(self.classes[pixels]), regions=self.regions[cells])
            regions[tile.core] = part._sharpen_borders()[tile.inner]

        parallel_map(sharpen, split_into_tiles(regions.shape, _BLOCK_CELLS, _HALO_CELLS, 2), regions.size)
        return replace(self, number=self.number - 1)._with_regions(regions)

    def _sharpen_borders(self) -> np.ndarray:
        """Double the regions' grid, and flood the cells near borders again."""
        valid = _valid_cells(self.classes, self.number - 1)
        doubled = cv2.resize(self.regions, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        regions = doubled[: valid.shape[0], : valid.shape[1]] * valid
        unsure = _near_borders(regions)
        relief = replace(self, number=self.number - 1).j_image(valid, unsure)
        grown = flood(relief, MOST_J, regions * ~unsure, valid)
        return np.where(grown > 0, grown, regions)

    def _with_regions(self, labels: np.ndarray) -> "JsegScale":
        """Take new labels. Moving a border can cut a scrap off a region, which a neighbour then absorbs."""
        return replace(self, regions=regions_and_classes(labels, SEED_AREA)[0])


def grow_regions(scale: JsegScale, scales: int | None) -> np.ndarray:
    """Split from `scale` to finer ones, and return (H, W) labels. Below the `scales` used, borders only sharpen."""
    top = scale.number
    used = scales or (2 if top > 2 else 1)
    for depth in range(top):
        if depth:
            scale = scale.finer()
        if depth < used:
            scale = scale.split()
        elif depth == used and scales is None:
            scale = scale.split_where_uneven()
    return scale.regions


def _valid_cells(classes: np.ndarray, number: int) -> np.ndarray:
    """Return an int32 grid of a scale, with 1 in each cell that holds a valid pixel."""
    step = 1 << (number - 1)
    highest = cv2.dilate(classes, np.ones((step, step), np.uint8), anchor=(0, 0))
    return (highest[::step, ::step] > 0).astype(np.int32)


def _near_borders(regions: np.ndarray) -> np.ndarray:
    """Mark the valid cells within reach of another region. The edge of the mask is no border."""
    valid, border = regions > 0, np.zeros(regions.shape, bool)
    for a, b in (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]):
        differ = (regions[a] != regions[b]) & valid[a] & valid[b]
        border[a] |= differ
        border[b] |= differ
    square = np.ones((2 * BORDER_REACH - 1,) * 2, np.uint8)
    return (cv2.dilate(border.view(np.uint8), square) > 0) & valid
