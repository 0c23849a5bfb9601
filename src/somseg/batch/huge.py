"""The outputs of an image that is worked on tile by tile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from somseg.batch.outputs import Outputs, settings_json
from somseg.core.content import ContentScene
from somseg.core.picture import Picture
from somseg.io.exports.region_set import RegionSet
from somseg.io.writers.pyramids import Pyramid
from somseg.io.writers.rasters import write_raster
from somseg.io.writers.zarr_labels import write_zarr_labels
from somseg.metrics.label_maps import dense_labels
from somseg.regions.connect import Runs
from somseg.regions.measure import measure
from somseg.results import pictures
from somseg.results.colours import label_colours
from somseg.results.legend import Legend
from somseg.tiled.engine import TileExecutor
from somseg.tiled.pieces import JoinedRegions
from somseg.tiled.plan import TilePlan
from somseg.tiled.store import TileStore
from somseg.tiled.tables import write_tables


@dataclass(frozen=True, eq=False)
class Tiling:
    """How one scene is to be tiled."""

    scene: ContentScene
    side: int
    engine: TileExecutor
    folder: Path  # For finished tiles. Its name changes with the input and the settings.

    @property
    def store(self) -> TileStore:
        return TileStore(self.folder, self.scene.shape, self.side)

    def run(
        self,
        plan: TilePlan,
        legend: Legend | None,
        outputs: Outputs,
        settings: Mapping[str, Any],
        exports: Sequence[str],
    ) -> None:
        """`legend` is a model's, if the classes are."""
        joined, part = self._joined(plan), self.scene.window(slice(0, 1), slice(0, 1))
        legend = legend or Legend.for_one_image(int(joined.region_classes.max()), self.scene.name)
        regions, classes = write_tables(self.store, plan, joined, legend, part, outputs.source.name, self.engine)
        outputs.add_tables(regions, classes, legend, plan.shape)

        name, greatest = ("classes", len(legend.colours) - 1) if legend.shared else ("regions", regions.rows)
        colours = legend.colours if legend.shared else label_colours(greatest) if greatest < 256 else None
        labels = self.pyramid(
            partial(self.store.read, name), greatest, colours=colours, nodata=0, description=settings_json(settings)
        )
        if (file := self.scene.source).path.suffix.lower() == ".zarr":
            write_zarr_labels(outputs.new("labels", ".zarr"), labels, name, file.path, file.plane, self.engine.map)
        else:
            outputs.files += labels.write_tiff(outputs.path("labels", ".tif"), self.engine.map, self.folder)
        self._draw_overview(plan, joined, legend, outputs)
        if vectors := [kind for kind in exports if kind != "masks"]:
            runs, place = self._whole_runs(plan), self.scene.place
            whole = RegionSet(runs, joined.region_classes, legend, outputs.source.name, place, part.position)
            outputs.add_exports(whole, vectors)
        with outputs.exporting("masks"):
            for number in legend.numbers if "masks" in exports else ():
                mask = self.pyramid(partial(_class_mask, self.store, number), 255)
                outputs.files += mask.write_tiff(outputs.path("masks", f"/{number}.tif"), self.engine.map, self.folder)

    def pyramid(self, read: Any, greatest: int, **more: Any) -> Pyramid:
        size = self.scene.window(slice(0, 1), slice(0, 1)).pixel_size
        return Pyramid(read, self.scene.shape, np.min_scalar_type(greatest), self.scene.place, size, **more)

    def overview(self, name: str) -> np.ndarray:
        every = slice(None, None, self.store.overview_step)
        return self.store.read(name, np.dtype(np.int32), every, every)

    def _joined(self, plan: TilePlan) -> JoinedRegions:
        store = self.store
        jobs = [(index, tile) for index, tile in enumerate(plan.tiles) if not store.has(index)]
        self.engine.map(partial(store.label, self.scene, plan.labeller, plan.rendering, plan.min_area), jobs, "Tiles")
        indices = range(len(plan.tiles))
        joined = JoinedRegions.from_summaries(
            [store.summary(index) for index in indices], plan.across, plan.min_area, plan.kind == "own"
        )
        if plan.kind == "regions":
            joined = replace(joined, region_classes=np.arange(len(joined.region_classes), dtype=np.int32))
        for index in indices:
            store.set_table(index, "regions", joined.of_tile(index))
            store.set_table(index, "classes", joined.region_classes[joined.of_tile(index)])
        return joined

    def _draw_overview(self, plan: TilePlan, joined: JoinedRegions, legend: Legend, outputs: Outputs) -> None:
        regions, step = self.overview("regions"), self.store.overview_step
        rgb = np.zeros((*regions.shape, 3), np.uint8)
        for index, tile in enumerate(plan.tiles):
            if (small := self.store.facts(index, "picture")[0]) is not None:
                rgb[tuple(slice(-(-part.start // step), -(-part.stop // step)) for part in tile.core)] = small
        picture = Picture(rgb, regions > 0)
        # Most regions are smaller than a pixel here, so outlines would hide everything.
        tinted = pictures.overlay(picture, joined.region_classes[regions], legend.colours, 0.4, outlines=step == 1)
        outputs.add_pictures(pictures.grey_out_masked(picture), tinted)
        dense, count = dense_labels(regions, "The overview")
        write_raster(
            outputs.new("means", ".png"),
            pictures.paint_labels(dense, pictures.as_colours(measure(dense, count, rgb).means)),
        )

    def _whole_runs(self, plan: TilePlan) -> Runs:
        def band(tiles: range) -> Runs:
            own = ((self.store.runs(index), self.store.table(index, "regions")) for index in tiles)
            return Runs.side_by_side([replace(runs, values=table[runs.values]) for runs, table in own])

        return Runs.stacked(
            [band(range(first, first + plan.across)) for first in range(0, len(plan.tiles), plan.across)]
        )


def _class_mask(store: TileStore, number: int, dtype: np.dtype, rows: slice, columns: slice) -> np.ndarray:
    return (store.read("classes", np.dtype(np.int32), rows, columns) == number) * dtype.type(255)
