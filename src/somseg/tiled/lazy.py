"""The result for a huge image: a plan, and Dask arrays that carry it out when they are computed."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import numpy as np

from somseg.core.content import ContentScene
from somseg.core.errors import SomsegError
from somseg.core.memo import cached_property
from somseg.core.scene import first_pixel
from somseg.core.tiles import Tile, box_shape
from somseg.regions.connect import Runs
from somseg.results import tables
from somseg.tiled.arrays import ArrayScene
from somseg.tiled.executor import Opaque
from somseg.tiled.joining import JoinedRegions, KeyedMeasures
from somseg.tiled.labellers import ModelLabeller
from somseg.tiled.plan import TilePlan


@dataclass(frozen=True, eq=False, repr=False)
class LazyResult:
    """Regions and classes of a huge image, as Dask arrays with a chunk for each tile.

    `segment` and `Model.classify` give one for a Dask or Zarr array. A chunk of a model's classes needs only its
    own tile. Regions, and absorbing small ones, need every tile.

    Attributes
    ----------
    scene, plan : object
        The image, and how its tiles are labelled. Their parts are internal.

    Examples
    --------
    >>> import dask.array as da
    >>> result = somseg.fit(photo, n_classes=2).classify(da.from_array(photo), tile=32)
    >>> result.classes[:8, :8].compute().shape
    (8, 8)
    """

    scene: ContentScene
    plan: TilePlan

    @cached_property
    def regions(self) -> Any:
        """(H, W) int32 Dask array of region numbers."""
        return self._paint(classes=False)

    @cached_property
    def classes(self) -> Any:
        """(H, W) int32 Dask array of class numbers; the same as `regions` where the method makes regions only."""
        if not self.plan.labeller.gives_classes:
            return self.regions
        if self.plan.model_legend and self.plan.labeller.min_area <= 1:
            return self._array([labels[0].astype(np.int32, copy=False) for labels in self._labels], np.int32)
        return self._paint(classes=True)

    @cached_property
    def confidence(self) -> Any:
        """(H, W) float32 Dask array of a model's confidence, as in `Classification`."""
        self._model_labeller()
        return self._array([_delay(_confidence)(labels) for labels in self._labels], np.float32)

    @cached_property
    def unusual(self) -> bool:
        """Whether a sample of the image is unlike the images that the model was fitted on."""
        labeller = self._model_labeller()
        return labeller.classifier.is_unusual(self.scene, labeller.scale)

    def table(self) -> tables.Table:
        """Measure every region of the whole image. This works through every tile, now.

        Returns
        -------
        dict of arrays
            The columns of `Segmentation.table`.

        Examples
        --------
        >>> import dask.array as da
        >>> somseg.segment(da.from_array(photo), n_regions=3).table()["region"].tolist()
        [1, 2, 3]
        """
        rows, joined = self._measures
        return tables.region_table(rows.measures, joined.region_classes, rows.ground, first_pixel(self.scene))

    def class_table(self) -> tables.Table:
        """Measure every class of the whole image. This works through every tile, now.

        Returns
        -------
        dict of arrays
            The columns of `Segmentation.class_table`.

        Examples
        --------
        >>> import dask.array as da
        >>> somseg.fit(photo, n_classes=2).classify(da.from_array(photo)).class_table()["class"].tolist()
        [1, 2]
        """
        (rows, joined), corner = self._measures, first_pixel(self.scene)
        return tables.class_table(rows.measures, joined.region_classes, rows.ground, corner, self.plan.legend(joined))

    def window(self, rows: slice, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        """Classify one box with the model now, before any minimum area, and with no graph of the whole image.

        Parameters
        ----------
        rows, columns : slice
            The box, with its start and stop inside the image.

        Returns
        -------
        classes, confidence : arrays
            Both have the box's shape.

        Examples
        --------
        >>> import dask.array as da
        >>> result = somseg.fit(photo, n_classes=2).classify(da.from_array(photo))
        >>> result.window(slice(0, 8), slice(10, 30))[0].shape
        (8, 20)
        """
        labeller = self._model_labeller()
        tile = Tile.around((rows, columns), self.scene.shape, labeller.halo, labeller.grid)
        labels = self.plan.label(tile, self.scene.window(*tile.outer))
        return labels[0], _confidence(labels)

    def cut(self, n_regions: int) -> NoReturn:
        """Refuse, since a lazy result keeps no tree of regions.

        Parameters
        ----------
        n_regions : int
            Pass this to `segment` instead.

        Examples
        --------
        >>> import dask.array as da
        >>> somseg.segment(da.from_array(photo)).cut(3)
        Traceback (most recent call last):
        somseg.core.errors.SomsegError: A lazy result keeps no tree. Pass n_regions to segment.
        """
        raise SomsegError("A lazy result keeps no tree. Pass n_regions to segment.")

    def _model_labeller(self) -> ModelLabeller:
        if not isinstance(self.plan.labeller, ModelLabeller):
            raise SomsegError("Only a model's classes have a confidence.")
        return self.plan.labeller

    def _for_each_tile(self, step: Callable[..., Any], *columns: list[Any]) -> list[Any]:
        """Add a step of the plan to the graph, once for each tile, with that tile's item of each column."""
        return [
            _delay(_run_step)(self._shared_plan, step, index, *row)
            for index, row in enumerate(zip(*columns, strict=True))
        ]

    @cached_property
    def _shared_plan(self) -> Any:
        import dask

        # Dask would copy the plan into each task, and search it for other tasks.
        return dask.delayed(Opaque(self.plan), name=f"plan-{uuid.uuid4().hex}", traverse=False)

    @cached_property
    def _windows(self) -> list[Any]:
        source, content, boxes = self.scene.source, self.scene.content, [tile.outer for tile in self.plan.tiles]
        if not isinstance(source, ArrayScene):
            return [_delay(partial(self.scene.window, *box))() for box in boxes]
        pairs = zip(source.delayed_windows(boxes), boxes, strict=True)
        return [_delay(partial(content.apply, top=box[0].start, left=box[1].start))(window) for window, box in pairs]

    @cached_property
    def _labels(self) -> list[Any]:
        return self._for_each_tile(TilePlan.label, self._windows)

    @cached_property
    def _regions(self) -> tuple[list[Any], Any]:
        """Each tile's runs, and their `JoinedRegions`."""
        found = self._for_each_tile(TilePlan.find_regions, [labels[0] for labels in self._labels])
        return [tile[0] for tile in found], _delay(TilePlan.join)(self._shared_plan.value, [tile[1] for tile in found])

    @cached_property
    def _measures(self) -> tuple[KeyedMeasures, JoinedRegions]:
        import dask

        runs, joined = self._regions
        tiles, joined = dask.compute(self._for_each_tile(TilePlan.measure, self._windows, runs), joined)
        return KeyedMeasures.sum_by_key(
            [KeyedMeasures(joined.of_tile(i)[1:], *tile) for i, tile in enumerate(tiles)]
        ), joined

    def _paint(self, classes: bool) -> Any:
        runs, joined = self._regions
        return self._array([_delay(_paint_tile)(own, joined, i, classes) for i, own in enumerate(runs)], np.int32)

    def _array(self, blocks: list[Any], dtype: Any) -> Any:
        import dask.array as da

        pairs = zip(blocks, self.plan.tiles, strict=True)
        chunks = [da.from_delayed(block, box_shape(tile.core), dtype) for block, tile in pairs]
        return da.block([chunks[row.start : row.stop] for row in self.plan.tile_rows])


def _delay(function: Callable[..., Any]) -> Any:
    import dask

    return dask.delayed(function, pure=False)


def _run_step(plan: Opaque, step: Callable[..., Any], index: int, *arguments: Any) -> Any:
    return step(plan.value, plan.value.tiles[index], *arguments)


def _confidence(labels: tuple[np.ndarray, np.ndarray | None]) -> np.ndarray:
    return np.zeros(labels[0].shape, np.float32) if labels[1] is None else labels[1]


def _paint_tile(runs: Runs, joined: JoinedRegions, index: int, classes: bool) -> np.ndarray:
    table = joined.region_classes[joined.of_tile(index)] if classes else joined.of_tile(index)
    return runs.paint(table[runs.values])
