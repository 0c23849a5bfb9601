"""Dask and Zarr arrays in, lazy arrays out."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import numpy as np

from somseg.core.content import ContentScene
from somseg.core.errors import SomsegError
from somseg.core.image import Image
from somseg.core.memo import cached_property
from somseg.core.tiles import Box, Tile
from somseg.regions.connect import Runs
from somseg.regions.measure import Measures, measure_runs
from somseg.results import tables
from somseg.results.legend import Legend
from somseg.tiled.arrays import ArrayScene
from somseg.tiled.pieces import JoinedRegions, tile_regions
from somseg.tiled.plan import TilePlan, labelled
from somseg.tiled.tables import KeyedMeasures


@dataclass(frozen=True, eq=False)
class LazyResult:
    """`classes`, `regions` and, from a model, `confidence`, as Dask arrays with a chunk for each tile.

    A chunk of a model's classes needs only its own tile. Regions, and absorbing small ones, need every tile.
    """

    _scene: ContentScene
    _plan: TilePlan
    _legend: Legend | None = None

    @cached_property
    def regions(self) -> Any:
        return self._painted(classes=False)

    @cached_property
    def classes(self) -> Any:
        if self._plan.kind == "regions":
            return self.regions
        if self._plan.kind == "shared" and self._plan.min_area <= 1:
            return self._array([_later(_classes)(each) for each in self._labelled], np.int32)
        return self._painted(classes=True)

    @cached_property
    def confidence(self) -> Any:
        if self._plan.kind != "shared":
            raise SomsegError("Only a model's classes have a confidence.")
        return self._array([_later(_confidence)(each) for each in self._labelled], np.float32)

    def table(self) -> tables.Table:
        """One row a region of the whole image. This works through every tile, now."""
        return tables.region_table(*self._measured, None, self._part)

    def class_table(self) -> tables.Table:
        """One row a class, likewise."""
        legend = self._legend or Legend.for_one_image(int(self._measured[1].max()), self._scene.name)
        return tables.class_table(*self._measured, None, self._part, legend)

    def window(self, rows: slice, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        """A model's classes and confidence in one box, before any minimum area, with no graph of the whole image."""
        scene, labeller = self._scene, self._plan.labeller
        tile = Tile.around((rows, columns), scene.shape, labeller.halo, labeller.grid)
        found = labelled(labeller, scene.window(*tile.outer), tile)
        return found[0], _confidence(found)

    def cut(self, n_regions: int) -> NoReturn:
        raise SomsegError("A lazy result keeps no tree. Pass n_regions to segment.")

    @cached_property
    def _part(self) -> Image:
        return self._scene.window(slice(0, 1), slice(0, 1))

    def _windows(self, boxes: list[Box]) -> list[Any]:
        source, content = self._scene.source, self._scene.content
        if isinstance(source, ArrayScene):
            windows = source.delayed_windows(boxes)
        else:
            windows = [_later(partial(source.window, *box))() for box in boxes]
        pairs = zip(windows, boxes, strict=True)
        return [_later(partial(content.applied, top=box[0].start, left=box[1].start))(each) for each, box in pairs]

    @cached_property
    def _measured(self) -> tuple[Measures, np.ndarray]:
        import dask

        (runs, joined), plan = self._pieces, self._plan
        cores = self._windows([tile.core for tile in plan.tiles])
        parts = [
            _later(_measure)(own, window, tile.core) for own, window, tile in zip(runs, cores, plan.tiles, strict=True)
        ]
        parts, joined = dask.compute(parts, joined)
        rows = KeyedMeasures.sum_by_key(
            [KeyedMeasures(joined.of_tile(index)[1:], each, None) for index, each in enumerate(parts)]
        )
        return rows.measures, np.arange(len(rows.keys) + 1) if plan.kind == "regions" else joined.region_classes

    @cached_property
    def _labelled(self) -> list[Any]:
        import dask

        plan = self._plan
        label = dask.delayed(partial(_label, plan), name=f"plan-{uuid.uuid4().hex}", traverse=False)
        return [
            _later(_call)(label, i, window)
            for i, window in enumerate(self._windows([tile.outer for tile in plan.tiles]))
        ]

    @cached_property
    def _pieces(self) -> tuple[list[Any], Any]:
        plan = self._plan
        pairs = zip(self._labelled, plan.tiles, strict=True)
        pieces = [_later(tile_regions)(each[0], tile.core, plan.shape[1], plan.min_area) for each, tile in pairs]
        joined = _later(JoinedRegions.from_summaries)(
            [each[1] for each in pieces], plan.across, plan.min_area, plan.kind == "own"
        )
        return [each[0] for each in pieces], joined

    def _painted(self, classes: bool) -> Any:
        runs, joined = self._pieces
        return self._array([_later(_paint)(own, joined, i, classes) for i, own in enumerate(runs)], np.int32)

    def _array(self, blocks: list[Any], dtype: Any) -> Any:
        import dask.array as da

        shapes = [tuple(part.stop - part.start for part in tile.core) for tile in self._plan.tiles]
        chunks = [da.from_delayed(block, shape, dtype) for block, shape in zip(blocks, shapes, strict=True)]
        across = self._plan.across
        return da.block([chunks[first : first + across] for first in range(0, len(chunks), across)])


def one_by_one(function: Callable[[Any], Any], items: Sequence[Any], what: str) -> list[Any]:
    """For work that reads a Dask array, which spreads itself."""
    return list(map(function, items))


def _later(function: Callable[..., Any]) -> Any:
    import dask

    return dask.delayed(function, pure=False)


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _label(plan: TilePlan, index: int, image: Image) -> tuple[np.ndarray, np.ndarray | None]:
    return labelled(plan.labeller, image, plan.tiles[index])


def _classes(found: tuple[np.ndarray, np.ndarray | None]) -> np.ndarray:
    return found[0].astype(np.int32, copy=False)


def _confidence(found: tuple[np.ndarray, np.ndarray | None]) -> np.ndarray:
    return np.zeros(found[0].shape, np.float32) if found[1] is None else found[1]


def _measure(runs: Runs, image: Image, box: Box) -> Measures:
    return measure_runs(runs, int(runs.values.max()), image.pixels).moved(box[1].start, box[0].start)


def _paint(runs: Runs, joined: JoinedRegions, index: int, classes: bool) -> np.ndarray:
    table = joined.region_classes[joined.of_tile(index)] if classes else joined.of_tile(index)
    return runs.paint(table[runs.values])
