"""A plan carried out with each finished tile kept on disk, so that memory stays flat and a killed run resumes."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from somseg.core.atomic import remove, set_aside
from somseg.core.content import ContentScene
from somseg.core.image import Image
from somseg.core.memo import cached_property
from somseg.core.picture import Picture
from somseg.core.rendering import RgbConversion
from somseg.core.scene import first_pixel, sample_image
from somseg.io.writers.pyramids import Pyramid
from somseg.metrics.label_maps import dense_labels
from somseg.regions.connect import Runs
from somseg.regions.measure import measure
from somseg.results import pictures
from somseg.results.legend import Legend
from somseg.tiled.executor import TileExecutor
from somseg.tiled.joining import JoinedRegions
from somseg.tiled.labellers import ModelLabeller
from somseg.tiled.lazy import LazyResult
from somseg.tiled.plan import TilePlan
from somseg.tiled.store import TileStore

OVERVIEW_SIDE = 2048


@dataclass(frozen=True, eq=False)
class StoredResult:
    """Offers what a `Segmentation` does for writing files, with pyramids for its arrays and overviews for pictures."""

    scene: ContentScene
    plan: TilePlan
    store: TileStore
    joined: JoinedRegions
    conversion: RgbConversion

    @classmethod
    def compute(cls, result: LazyResult, folder: Path, key: str, executor: TileExecutor) -> "StoredResult":
        """Do the tiles that `folder` lacks, and join them all. `key` must change with the image and the settings."""
        scene, plan = result.scene, result.plan
        if isinstance(plan.labeller, ModelLabeller):  # Bytes are all that the confidence file holds.
            plan = replace(plan, labeller=replace(plan.labeller, confidence=np.uint8))
        store = TileStore(folder / f"{key}-{plan.side}", plan.shape, plan.side)
        for stale in set(folder.glob("*")) - {store.folder}:
            remove(set_aside(stale))
        conversion, indices = RgbConversion.from_image(sample_image(scene, 16)), range(len(plan.tiles))
        missing = [index for index in indices if not store.has(index)]
        executor.map(partial(_compute_tile, scene, plan, conversion, store), missing, "Tiles")
        joined = plan.join([store.summary(index) for index in indices])
        for index in indices:
            store.set_table(index, "regions", joined.of_tile(index))
            store.set_table(index, "classes", joined.region_classes[joined.of_tile(index)])
        return cls(scene, plan, store, joined, conversion)

    @cached_property
    def image(self) -> Image:
        """One pixel, with the whole image's bands, pixel size, place and position."""
        return replace(first_pixel(self.scene), place=self.scene.place)

    @cached_property
    def legend(self) -> Legend:
        return self.plan.legend(self.joined)

    @property
    def n_regions(self) -> int:
        return len(self.joined.region_classes) - 1

    @property
    def regions(self) -> Pyramid:
        return self._pyramid("regions", self.n_regions)

    @property
    def classes(self) -> Pyramid:
        return self._pyramid("classes", len(self.legend.colours) - 1)

    @property
    def confidence(self) -> Pyramid:
        """Out of 255."""
        return replace(self._pyramid("confidence", 255), smooth=True)

    def mean_confidence(self) -> float:
        totals = [self.store.facts(index, "confidence_sum", "areas") for index in range(len(self.plan.tiles))]
        return float(sum(total or 0 for total, _ in totals) / sum(areas[1:].sum() for _, areas in totals))

    def runs(self) -> Runs:
        """Load the runs of the whole image's regions."""

        def row_of_tiles(indices: range) -> Runs:
            tiles = ((self.store.runs(index), self.store.table(index, "regions")) for index in indices)
            return Runs.hstack([replace(runs, values=table[runs.values]) for runs, table in tiles])

        return Runs.vstack(list(map(row_of_tiles, self.plan.tile_rows)))

    def overview(self, name: str) -> np.ndarray:
        """Read every nth pixel of "regions" or "classes"."""
        every = slice(None, None, _overview_step(self.plan))
        return self.store.read(name, np.dtype(np.int32), every, every)

    def rgb_window(self, rows: slice, columns: slice) -> np.ndarray:
        return self.conversion.rgb(self.scene.window(rows, columns))

    def picture(self) -> np.ndarray:
        return pictures.grey_out_masked(self._overview[0])

    def overlay(self) -> np.ndarray:
        # Most regions are smaller than a pixel of an overview, so outlines would hide everything.
        (picture, regions), outlines = self._overview, _overview_step(self.plan) == 1
        return pictures.overlay(picture, self.joined.region_classes[regions], self.legend.colours, 0.4, outlines)

    def mean_colours(self) -> np.ndarray:
        regions, count = dense_labels(self._overview[1], "The overview")
        return pictures.paint_labels(regions, pictures.as_colours(measure(regions, count, self._overview[0].rgb).means))

    @cached_property
    def _overview(self) -> tuple[Picture, np.ndarray]:
        regions, step = self.overview("regions"), _overview_step(self.plan)
        rgb = np.zeros((*regions.shape, 3), np.uint8)
        for index, tile in enumerate(self.plan.tiles):
            if (small := self.store.facts(index, "picture")[0]) is not None:
                rgb[tuple(slice(-(-part.start // step), -(-part.stop // step)) for part in tile.core)] = small
        return Picture(rgb, regions > 0), regions

    def _pyramid(self, name: str, greatest: int) -> Pyramid:
        read, image = partial(self.store.read, name), self.image
        return Pyramid(read, self.plan.shape, np.min_scalar_type(greatest), image.place, image.pixel_size)


def _compute_tile(scene: ContentScene, plan: TilePlan, conversion: RgbConversion, store: TileStore, index: int) -> None:
    """Label and measure one tile, and keep it with its share of the overview."""
    tile, step = plan.tiles[index], _overview_step(plan)
    window = scene.window(*tile.outer)
    classes, confidence = plan.label(tile, window)
    runs, summary = plan.find_regions(tile, classes)
    facts = dict(vars(summary))
    if len(summary.classes) > 1:
        measures, facts["ground"] = plan.measure(tile, window, runs)
        facts |= {"centres": measures.centres, "boxes": measures.boxes, "means": measures.means}
        small = window.window(*tile.inner).window(*(slice(-part.start % step, None, step) for part in tile.core))
        facts["picture"] = Picture.from_image(small, conversion).rgb if small.valid.any() else None
    if confidence is not None:
        facts["confidence_sum"] = cv2.sumElems(confidence)[0] / 255
    store.save(index, runs, confidence, facts)


def _overview_step(plan: TilePlan) -> int:
    return -(-max(plan.shape) // OVERVIEW_SIDE)
