"""Finished tiles on disk. A tile's folder appears whole or not at all, so a killed run resumes from them."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from somseg.core.atomic import atomic_path
from somseg.core.image import Image
from somseg.core.picture import Picture
from somseg.core.rendering import RgbConversion
from somseg.core.scene import Scene
from somseg.core.tiles import Tile
from somseg.regions.connect import Runs
from somseg.regions.geodesy import ground_areas
from somseg.regions.measure import Measures, measure_runs
from somseg.tiled.labellers import Labeller
from somseg.tiled.pieces import TileSummary, tile_regions
from somseg.tiled.plan import labelled

OVERVIEW_SIDE = 2048


@dataclass(frozen=True)
class TileStore:
    folder: Path
    shape: tuple[int, int]
    side: int

    @property
    def overview_step(self) -> int:
        return -(-max(self.shape) // OVERVIEW_SIDE)

    def has(self, index: int) -> bool:
        return (self.folder / str(index)).exists()

    def label(
        self, scene: Scene, labeller: Labeller, rendering: RgbConversion | None, min_area: float, job: tuple[int, Tile]
    ) -> None:
        """Label, measure and keep one tile. Any confidence comes in bytes."""
        index, tile = job
        image = scene.window(*tile.outer)
        classes, levels = labelled(labeller, image, tile)
        runs, summary = tile_regions(classes, tile.core, self.shape[1], min_area)
        arrays = {field.name: getattr(summary, field.name) for field in fields(summary)}
        if count := len(summary.classes) - 1:
            arrays |= _measured(runs, count, image, scene, tile)
            arrays["picture"] = self._thumbnail(image.window(*tile.inner), tile, rendering)
        with atomic_path(self.folder / str(index), keep_existing=True) as partial:
            partial.mkdir()
            if levels is not None:
                arrays["confidence_sum"] = np.array(cv2.sumElems(levels)[0] / 255)
                _save(partial / "confidence", levels)
            _save(partial / "runs", runs.offsets, runs.ends, runs.values)
            np.savez(partial / "facts.npz", **arrays)

    def facts(self, index: int, *names: str) -> list[Any]:
        """None for what a tile with no valid pixel lacks."""
        with np.load(self.folder / f"{index}/facts.npz") as file:
            return [file.get(name) for name in names]

    def summary(self, index: int) -> TileSummary:
        return TileSummary(*self.facts(index, *(field.name for field in fields(TileSummary))))

    def measures(self, index: int) -> tuple[Measures, np.ndarray | None] | None:
        areas, centres, boxes, means, ground = self.facts(index, "areas", "centres", "boxes", "means", "ground")
        return None if centres is None else (Measures(areas[1:], centres, boxes, means), ground)

    def set_table(self, index: int, name: str, table: np.ndarray) -> None:
        """What each of a tile's pieces is in the whole image: its region or its class."""
        _save(self.folder / f"{index}/{name}", table.astype(np.int32))

    def table(self, index: int, name: str) -> np.ndarray:
        return np.fromfile(self.folder / f"{index}/{name}", np.int32)

    def runs(self, index: int) -> Runs:
        """Of the tile's own pieces."""
        shape, stored = self._shape_of(index), _mapped(self.folder / f"{index}/runs")
        offsets, rest = np.split(stored, [8 * (shape[0] + 1)])
        return Runs(shape, offsets.view(np.int64), *rest.view(np.int32).reshape(2, -1))

    def read(self, name: str, dtype: np.dtype, rows: slice, columns: slice) -> np.ndarray:
        """A window of "confidence" or of a table. It may skip pixels, as many down as across."""
        y, x = (range(*part.indices(side)) for part, side in zip((rows, columns), self.shape, strict=True))
        out = np.zeros((len(y), len(x)), dtype)
        for (down, top, out_rows), (across, left, out_columns) in product(self._spans(y), self._spans(x)):
            index, to = down * self._across + across, out[out_rows, out_columns]
            if name != "confidence":
                to[:] = self.runs(index).sampled(self.table(index, name).astype(dtype), to.shape, top, left, y.step)
            elif (path := self.folder / f"{index}/confidence").exists():
                levels = _mapped(path).reshape(self._shape_of(index))
                to[:] = levels[top :: y.step, left :: y.step][: len(to), : to.shape[1]]
        return out

    @property
    def _across(self) -> int:
        return -(-self.shape[1] // self.side)

    def _shape_of(self, index: int) -> tuple[int, int]:
        down, across = divmod(index, self._across)
        return min(self.side, self.shape[0] - down * self.side), min(self.side, self.shape[1] - across * self.side)

    def _spans(self, positions: range) -> Iterator[tuple[int, int, slice]]:
        """Each tile that some rows or columns fall in, the first one's place in it, and which they are."""
        first = 0
        while first < len(positions):
            tile, within = divmod(positions[first], self.side)
            stop = first - (within - self.side) // positions.step
            yield tile, within, slice(first, stop)
            first = stop

    def _thumbnail(self, core: Image, tile: Tile, rendering: RgbConversion | None) -> np.ndarray:
        step = self.overview_step
        small = core.window(*(slice(-part.start % step, None, step) for part in tile.core))
        if not small.valid.any():
            return np.zeros((*small.shape, 3), np.uint8)
        return Picture.from_image(small, rendering).rgb


def _save(path: Path, *arrays: np.ndarray) -> None:
    """Bare bytes, through Python's own writes: NumPy's lose the cause when the disk is full."""
    with path.open("wb") as file:
        file.writelines(np.ascontiguousarray(array).data for array in arrays)


def _mapped(path: Path) -> np.ndarray:
    return np.asarray(np.memmap(path, np.uint8, "r"))


def _measured(runs: Runs, count: int, image: Image, scene: Scene, tile: Tile) -> dict[str, np.ndarray]:
    corner = tile.core[1].start, tile.core[0].start
    measures = measure_runs(runs, count, image.pixels, (tile.inner[0].start, tile.inner[1].start)).moved(*corner)
    arrays = {"centres": measures.centres, "boxes": measures.boxes, "means": measures.means}
    if scene.place and (ground := ground_areas(scene.place.from_pixel(*corner), runs.paint(), count)) is not None:
        arrays["ground"] = ground
    return arrays
