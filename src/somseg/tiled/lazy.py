"""Dask and Zarr arrays in, lazy arrays out."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import numpy as np

from somseg.core.errors import SomsegError, check_whole
from somseg.core.extras import require
from somseg.core.image import Image
from somseg.core.memo import cached_property
from somseg.core.tiles import Box, Tile
from somseg.regions.connect import Runs
from somseg.regions.measure import Measures, measure_runs
from somseg.results import tables
from somseg.results.legend import Legend
from somseg.tiled.pieces import Joined, pieces_of
from somseg.tiled.plan import Plan, default_side, labelled
from somseg.tiled.tables import Rows


@dataclass(frozen=True, eq=False)
class ArrayScene:
    array: Any
    mask: Any = None
    name: str = "The image"
    place: None = None

    def __post_init__(self) -> None:
        require("dask", "dask", "Lazy arrays are worked on tile by tile")
        Image.from_array(
            np.zeros(
                [min(side, 32) for side in self.array.shape[:2]] + [min(side, 513) for side in self.array.shape[2:]],
                self.array.dtype,
            )
        )
        if self.mask is not None and np.shape(self.mask) != self.shape:
            raise SomsegError(f"The image has shape {self.shape}, but the mask has shape {np.shape(self.mask)}.")

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape[0], self.array.shape[1]

    @property
    def pixel_bytes(self) -> int:
        return int(np.prod(self.array.shape[2:])) * self.array.dtype.itemsize

    def tile_side(self, wanted: int | None) -> int:
        if wanted is not None:
            check_whole("tile", wanted, 1)
        return wanted or default_side(self.pixel_bytes)

    def blank(self) -> Image:
        """One pixel of the right kind, made without reading any."""
        return Image.from_array(np.zeros((1, 1, *self.array.shape[2:]), self.array.dtype))

    def window(self, rows: slice, columns: slice) -> Image:
        return _image(self.array[rows, columns], None if self.mask is None else self.mask[rows, columns])

    def lazy_windows(self, tiles: list[Tile]) -> Iterator[tuple[Any, Any]]:
        """Pixels and mask of each outer box, as parts of a graph."""
        import dask.array as da

        def lazy(array: Any) -> Any:
            return (
                array
                if array is None or isinstance(array, da.Array)
                else da.from_array(array, chunks="auto", name=False)
            )

        array, mask = lazy(self.array), lazy(self.mask)
        return ((array[tile.outer], None if mask is None else mask[tile.outer]) for tile in tiles)


@dataclass(frozen=True, eq=False)
class LazyResult:
    """`classes`, `regions` and, from a model, `confidence`, as Dask arrays with a chunk for each tile.

    A chunk of a model's classes needs only its own tile. Regions, and absorbing small ones, need every tile.
    """

    _scene: ArrayScene
    _plan: Plan
    _legend: Legend | None = None

    @cached_property
    def regions(self) -> Any:
        return self._painted(classes=False)

    @cached_property
    def classes(self) -> Any:
        if self._plan.kind == "regions":
            return self.regions
        if self._plan.kind == "shared" and self._plan.min_area <= 1:
            return self._array([each[0] for each in self._labelled], np.int32)
        return self._painted(classes=True)

    @cached_property
    def confidence(self) -> Any:
        if self._plan.kind != "shared":
            raise SomsegError("Only a model's classes have a confidence.")
        return self._array([_later(_confidence)(each) for each in self._labelled], np.float32)

    def table(self) -> tables.Table:
        """One row a region of the whole image. This works through every tile, now."""
        return tables.region_table(*self._measured, None, self._scene.blank())

    def class_table(self) -> tables.Table:
        """One row a class, likewise."""
        legend = self._legend or Legend.of_one_image(int(self._measured[1].max()), self._scene.name)
        return tables.class_table(*self._measured, None, self._scene.blank(), legend)

    def cut(self, n_regions: int) -> NoReturn:
        raise SomsegError("A lazy result keeps no tree. Pass n_regions to segment.")

    @cached_property
    def _measured(self) -> tuple[Measures, np.ndarray]:
        import dask

        (runs, joined), plan = self._pieces, self._plan
        cores = self._scene.lazy_windows([Tile(tile.core, tile.core) for tile in plan.tiles])
        parts = [
            _later(_measure)(own, pixels, tile.core)
            for own, (pixels, _), tile in zip(runs, cores, plan.tiles, strict=True)
        ]
        parts, joined = dask.compute(parts, joined)
        rows = Rows.summed([Rows(joined.of_tile(index)[1:], each, None) for index, each in enumerate(parts)])
        return rows.measures, np.arange(len(rows.keys) + 1) if plan.kind == "regions" else joined.region_classes

    @cached_property
    def _labelled(self) -> list[Any]:
        import dask

        plan = self._plan
        label = dask.delayed(partial(_label, plan), name=f"plan-{uuid.uuid4().hex}", traverse=False)
        return [_later(_call)(label, i, *window) for i, window in enumerate(self._scene.lazy_windows(plan.tiles))]

    @cached_property
    def _pieces(self) -> tuple[list[Any], Any]:
        plan = self._plan
        pairs = zip(self._labelled, plan.tiles, strict=True)
        pieces = [_later(pieces_of)(each[0], tile.core, plan.shape[1], plan.min_area) for each, tile in pairs]
        joined = _later(Joined.of)([each[1] for each in pieces], plan.across, plan.min_area, plan.kind == "own")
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


def _image(pixels: Any, mask: Any) -> Image:
    pixels = np.asanyarray(pixels.compute() if hasattr(pixels, "compute") else pixels)
    return Image.from_array(pixels, bands_last=True).masked(mask)


def _label(plan: Plan, index: int, pixels: Any, mask: Any) -> tuple[np.ndarray, np.ndarray | None]:
    return labelled(plan.labeller, _image(pixels, mask), plan.tiles[index])


def _confidence(found: tuple[np.ndarray, np.ndarray | None]) -> np.ndarray:
    return np.zeros(found[0].shape, np.float32) if found[1] is None else found[1]


def _measure(runs: Runs, pixels: Any, box: Box) -> Measures:
    return measure_runs(runs, int(runs.values.max()), _image(pixels, None).pixels).moved(box[1].start, box[0].start)


def _paint(runs: Runs, joined: Joined, index: int, classes: bool) -> np.ndarray:
    table = joined.region_classes[joined.of_tile(index)] if classes else joined.of_tile(index)
    return runs.paint(table[runs.values])
