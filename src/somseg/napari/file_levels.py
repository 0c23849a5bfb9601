"""Lazy arrays of a TIFF or Zarr file, to show it: every plane, upright and in the colours that somseg sees."""

from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import tifffile
import zarr
from zarr.storage import WrapperStore

from somseg.io.decoding import reader_of
from somseg.io.readers.encoding import PixelEncoding, interpret
from somseg.io.readers.ome_zarr import ZarrImage
from somseg.io.readers.tiff_planes import find_plane
from somseg.io.readers.tiff_windows import TiffWindows
from somseg.io.scenes import FileScene
from somseg.napari.plane import lazy


def stored_levels(path: Path) -> list[Any]:
    """The pyramid, finest first. Each level is (*planes, H, W, samples) as stored. Other formats have none."""
    if reader_of(path) == "ome_zarr":
        image = ZarrImage.open(path)
        return [_samples_last(lazy(level), image.axes) for level in image.levels]
    if reader_of(path) != "tiff":
        return []
    with tifffile.TiffFile(path) as file:
        plane = find_plane(file, 1)
        series, count = file.series.index(plane.series), len(plane.series.levels)
    stores = [_WholeChunks(tifffile.imread(path, aszarr=True, series=series, level=n)) for n in range(count)]
    axes = list(plane.axes.lower().replace("s", "c"))
    return [_samples_last(lazy(zarr.open(store, mode="r")), axes) for store in stores]


def shown_levels(path: Path, levels: list[Any]) -> list[Any]:
    """Stored levels as (*planes, H, W, bands), with what the file says of its colours and orientation applied."""
    if reader_of(path) != "tiff":
        return levels
    windows = TiffWindows(path, 1)
    if not windows.has_windows:
        return [_plane_by_plane(path, levels[0].shape[:-3])]
    meaning = windows.read(slice(0, 1), slice(0, 1)).meaning
    if meaning.model == "bands" and meaning.alpha is None and levels[0].shape[-1] > 1:
        return levels  # Showing one channel need not read the others.
    like = _colours(meaning, np.zeros((1, 1, levels[0].shape[-1]), levels[0].dtype))
    return [
        level.rechunk({-1: -1}).map_blocks(
            partial(_colours, meaning), chunks=(*level.chunks[:-1], like.shape[-1]), meta=_meta(level.ndim, like)
        )
        for level in levels
    ]


def _samples_last(level: Any, axes: list[str]) -> Any:
    planes = [i for i, axis in enumerate(axes) if axis not in ("y", "x", "c")]
    samples = [i for i, axis in enumerate(axes) if axis == "c"]
    level = level.transpose([*planes, axes.index("y"), axes.index("x"), *samples])
    return level.reshape(*level.shape[: len(planes) + 2], prod(level.shape[len(planes) + 2 :]))


def _colours(meaning: PixelEncoding, block: np.ndarray) -> np.ndarray:
    pixels = interpret(block.reshape(-1, *block.shape[-2:]), meaning)[0]
    return pixels.reshape(*block.shape[:-1], -1)


def _plane_by_plane(path: Path, planes: tuple[int, ...]) -> Any:
    """For a file whose planes can only be read whole."""

    def read(block_id: tuple[int, ...]) -> np.ndarray:
        scene = FileScene.open(path, plane=int(np.ravel_multi_index(block_id[:-3], planes)) + 1)
        return scene.window(*map(slice, (0, 0), scene.shape)).pixels[(None,) * len(planes)]

    first = read((0,) * (len(planes) + 3))
    chunks = (*((1,) * count for count in planes), *((side,) for side in first.shape[-3:]))
    return da.map_blocks(read, chunks=chunks, meta=_meta(first.ndim, first))


def _meta(ndim: int, like: np.ndarray) -> np.ndarray:
    return np.empty((0,) * ndim, like.dtype)


class _WholeChunks(WrapperStore[Any]):
    """Zarr asks for a range of an uncompressed chunk's bytes, and tifffile's store gives only whole chunks."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await self._store.get(key, prototype)
        return chunk if chunk is None or byte_range is None else chunk[byte_range.start : byte_range.end]
