"""The steps of a tiled run: label a tile, find and measure its regions, and join all the tiles.

A plan holds no pixels, so it can be sent to any worker. `LazyResult` makes its steps into a Dask graph, and
`StoredResult` runs them with each tile kept on disk.
"""

from dataclasses import dataclass, replace

import numpy as np

from somseg.core.content import ContentScene
from somseg.core.errors import check_whole
from somseg.core.image import Georeference, Image
from somseg.core.memo import cached_property
from somseg.core.scene import is_huge
from somseg.core.tiles import Tile, box_shape, split_into_tiles
from somseg.regions.connect import Runs
from somseg.regions.geodesy import ground_areas
from somseg.regions.labels import renumber_by_appearance
from somseg.regions.measure import Measures, measure_runs
from somseg.results.legend import Legend
from somseg.tiled.joining import JoinedRegions, TileSummary, tile_regions
from somseg.tiled.labellers import Labeller

_WIDEST_HALOS = 400  # Of a model, above and below.


@dataclass(frozen=True, eq=False)
class TilePlan:
    """Everything that is settled before the first tile is labelled."""

    labeller: Labeller
    shape: tuple[int, int]
    side: int
    name: str
    place: Georeference | None
    model_legend: Legend | None  # None where the classes are the image's own, and so not known until it is joined.

    @classmethod
    def for_scene(
        cls, scene: ContentScene, labeller: Labeller, side: int | None, legend: Legend | None = None
    ) -> "TilePlan":
        """Plan a scene's tiles. By default they are large enough that halos cost little, and no larger."""
        source = scene.source
        if side is None:
            side = 2048 if source.pixel_bytes <= 8 else 1024 if source.pixel_bytes <= 64 else 512
            side = 4096 if source.pixel_bytes <= 3 and is_huge(scene.shape, source.pixel_bytes) else side
            if source.cached_rows:  # Whole rows are decoded at once, so a row of tiles and its halos must fit in those.
                side = min(side, (source.cached_rows - _WIDEST_HALOS) // 256 * 256)
        check_whole("tile", side, 1)
        return cls(labeller, scene.shape, side, scene.name, scene.place, legend)

    @cached_property
    def tiles(self) -> list[Tile]:
        """The tiles in raster order."""
        return split_into_tiles(self.shape, self.side, self.labeller.halo, self.labeller.grid)

    @property
    def tile_rows(self) -> list[range]:
        """The indices of the tiles in each row of them."""
        across = -(-self.shape[1] // self.side)
        return [range(first, first + across) for first in range(0, len(self.tiles), across)]

    def label(self, tile: Tile, window: Image) -> tuple[np.ndarray, np.ndarray | None]:
        """From a tile's outer box, return its core's uint8 or int32 classes, and their confidence if there is any."""
        if window.mask is not None and not window.mask[tile.inner].any():
            return np.zeros(box_shape(tile.core), np.uint8), None
        classes, confidence = self.labeller(window, tile)
        return np.ascontiguousarray(classes, np.uint8 if classes.dtype == np.uint8 else np.int32), confidence

    def find_regions(self, tile: Tile, classes: np.ndarray) -> tuple[Runs, TileSummary]:
        """Split a tile's classes into its own regions, and summarise those for `join`."""
        return tile_regions(classes, tile.core, self.shape[1], self.labeller.min_area)

    def measure(self, tile: Tile, window: Image, runs: Runs) -> tuple[Measures, np.ndarray | None]:
        """Measure a tile's own regions in the whole image's coordinates, and in square metres if it is a map."""
        (rows, columns), count = tile.core, int(runs.values.max())
        measures = measure_runs(runs, count, window.pixels, (tile.inner[0].start, tile.inner[1].start))
        ground = (
            ground_areas(self.place.from_pixel(columns.start, rows.start), runs.paint(), count) if self.place else None
        )
        return measures.moved(columns.start, rows.start), ground

    def join(self, summaries: list[TileSummary]) -> JoinedRegions:
        """Join the regions of all the tiles, absorb small ones, and number regions and classes as in memory."""
        joined = JoinedRegions.from_summaries(summaries, len(self.tile_rows[0]), self.labeller.min_area)
        if not self.labeller.gives_classes:
            return replace(joined, region_classes=np.arange(len(joined.region_classes), dtype=np.int32))
        classes = joined.region_classes
        return replace(joined, region_classes=classes if self.model_legend else renumber_by_appearance(classes))

    def legend(self, joined: JoinedRegions) -> Legend:
        return self.model_legend or Legend.for_one_image(int(joined.region_classes.max()), self.name)
