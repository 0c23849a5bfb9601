"""Finished tiles on disk. A tile's folder appears whole or not at all, so a killed run resumes from them."""

import io
from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from somseg.core.atomic import replacing
from somseg.core.ground import ground_areas
from somseg.core.image import Image
from somseg.core.picture import Picture
from somseg.core.rendering import Rendering
from somseg.core.scene import Scene
from somseg.core.tiles import Tile
from somseg.regions.connect import Runs
from somseg.regions.measure import Measures, measure
from somseg.tiled.labellers import Labeller
from somseg.tiled.pieces import Summary, pieces_of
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
        self, scene: Scene, labeller: Labeller, rendering: Rendering | None, min_area: float, job: tuple[int, Tile]
    ) -> None:
        """Label, measure and keep one tile."""
        index, tile = job
        image = scene.window(*tile.outer)
        classes, confidence = labelled(labeller, image, tile)
        runs, summary = pieces_of(classes, tile.core, self.shape[1], min_area)
        count, core = len(summary.classes) - 1, image.window(*tile.inner)
        arrays = {field.name: getattr(summary, field.name) for field in fields(summary)}
        whole = {"offsets": runs.offsets, "ends": runs.ends, "values": runs.values}
        if count:
            arrays |= _measured(runs.paint(), count, core, scene, tile)
            arrays["picture"] = self._thumbnail(core, tile, rendering)
        if confidence is not None:
            whole["confidence"] = cv2.convertScaleAbs(confidence, alpha=255)
            arrays["confidence_sum"] = np.array(cv2.sumElems(whole["confidence"])[0] / 255)
        with replacing(self.folder / str(index), keep_existing=True) as partial:
            partial.mkdir()
            np.savez(partial / "facts.npz", **arrays)
            for name, array in whole.items():
                save_array(partial / f"{name}.npy", array)

    def facts(self, index: int, *names: str) -> list[Any]:
        """None for what a tile with no valid pixel lacks."""
        with np.load(self.folder / f"{index}/facts.npz") as file:
            return [file.get(name) for name in names]

    def summary(self, index: int) -> Summary:
        return Summary(*self.facts(index, *(field.name for field in fields(Summary))))

    def measures(self, index: int) -> tuple[Measures, np.ndarray | None] | None:
        areas, centres, boxes, means, ground = self.facts(index, "areas", "centres", "boxes", "means", "ground")
        return None if centres is None else (Measures(areas[1:], centres, boxes, means), ground)

    def set_table(self, index: int, name: str, table: np.ndarray) -> None:
        """What each of a tile's pieces is in the whole image: its region or its class."""
        save_array(self.folder / f"{index}/{name}.npy", table)

    def table(self, index: int, name: str) -> np.ndarray:
        return np.load(self.folder / f"{index}/{name}.npy")

    def runs(self, index: int, name: str, rows: np.ndarray | None = None) -> Runs:
        offsets, ends, values = (np.load(self.folder / f"{index}/{n}.npy", "r") for n in ("offsets", "ends", "values"))
        runs = Runs((len(offsets) - 1, int(ends[-1])), offsets, ends, values)
        runs = runs.rows(np.arange(runs.shape[0]) if rows is None else rows)
        return Runs(runs.shape, runs.offsets, runs.ends, self.table(index, name)[runs.values])

    def read(self, name: str, rows: slice, columns: slice) -> np.ndarray:
        """A window of "confidence" or of a table, which may skip pixels."""
        y, x = (np.arange(*part.indices(side)) for part, side in zip((rows, columns), self.shape, strict=True))
        out = np.zeros((len(y), len(x)), np.uint8 if name == "confidence" else np.int32)
        for down, across in product(np.unique(y // self.side).tolist(), np.unique(x // self.side).tolist()):
            index = down * -(-self.shape[1] // self.side) + across
            (y0, y1), (x0, x1) = (
                np.searchsorted(v, [n * self.side, (n + 1) * self.side]) for v, n in ((y, down), (x, across))
            )
            own_rows, own_columns = (
                y[y0:y1] % self.side,
                slice(x[x0] % self.side, x[x1 - 1] % self.side + 1, columns.step),
            )
            if name != "confidence":
                out[y0:y1, x0:x1] = self.runs(index, name, own_rows).paint()[:, own_columns]
            elif (path := self.folder / f"{index}/confidence.npy").exists():
                out[y0:y1, x0:x1] = np.load(path, "r")[own_rows, own_columns]
        return out

    def _thumbnail(self, core: Image, tile: Tile, rendering: Rendering | None) -> np.ndarray:
        step = self.overview_step
        small = core.window(*(slice(-part.start % step, None, step) for part in tile.core))
        if not small.valid.any():
            return np.zeros((*small.shape, 3), np.uint8)
        return Picture.of(small, rendering).rgb


def save_array(path: Path, array: np.ndarray) -> None:
    """Through Python's own writes: NumPy's lose the cause when the disk is full."""
    buffer = io.BytesIO()
    np.save(buffer, array)
    path.write_bytes(buffer.getbuffer())


def _measured(regions: np.ndarray, count: int, core: Image, scene: Scene, tile: Tile) -> dict[str, np.ndarray]:
    corner = tile.core[1].start, tile.core[0].start
    measures = measure(regions, count, np.ascontiguousarray(core.pixels)).moved(*corner)
    arrays = {"centres": measures.centres, "boxes": measures.boxes, "means": measures.means}
    if scene.place and (ground := ground_areas(scene.place.from_pixel(*corner), regions, count)) is not None:
        arrays["ground"] = ground
    return arrays
