"""Open a TIFF or Zarr file as Dask arrays for display: every plane, upright and in the colours that somseg sees."""

from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import tifffile
import zarr
from zarr.storage import WrapperStore

from somseg.core.tiles import whole_box
from somseg.io.dask_arrays import as_dask
from somseg.io.decoding import reader_of
from somseg.io.readers.encoding import PixelEncoding, decode_samples
from somseg.io.readers.ome_zarr import ZarrImage
from somseg.io.readers.tiff_planes import find_plane
from somseg.io.readers.tiff_windows import TiffWindows
from somseg.io.scenes import FileScene


def open_levels(path: Path) -> list[da.Array]:
    """Return a file's pyramid, finest first, each as (*planes, H, W, samples). Other formats give no levels."""
    if reader_of(path) == "ome_zarr":
        image = ZarrImage.open(path)
        return [_samples_last(as_dask(level), image.axes) for level in image.levels]
    if reader_of(path) != "tiff":
        return []
    with tifffile.TiffFile(path) as file:
        plane = find_plane(file, 1)
        series, count = file.series.index(plane.series), len(plane.series.levels)
    stores = [_WholeChunks(tifffile.imread(path, aszarr=True, series=series, level=n)) for n in range(count)]
    axes = list(plane.axes.lower().replace("s", "c"))
    return [_samples_last(as_dask(zarr.open(store, mode="r")), axes) for store in stores]


def decode_levels(path: Path, levels: list[da.Array]) -> list[da.Array]:
    """Apply the file's colours and orientation to what `open_levels` gave, making (*planes, H, W, bands)."""
    if reader_of(path) != "tiff":
        return levels
    windows = TiffWindows(path, 1)
    if not windows.has_windows:
        return [_read_by_plane(path, levels[0].shape[:-3])]
    encoding = windows.read(slice(0, 1), slice(0, 1)).encoding
    if encoding.model == "bands" and encoding.alpha is None and levels[0].shape[-1] > 1:
        return levels  # Showing one channel need not read the others.
    example = _decode_block(encoding, np.zeros((1, 1, levels[0].shape[-1]), levels[0].dtype))
    decode, bands, meta = partial(_decode_block, encoding), example.shape[-1], _meta(levels[0].ndim, example)
    levels = [level.rechunk({-1: -1}) for level in levels]
    return [level.map_blocks(decode, chunks=(*level.chunks[:-1], bands), meta=meta) for level in levels]


def _samples_last(level: da.Array, axes: list[str]) -> da.Array:
    """Reorder a level's named axes to (*planes, H, W, samples)."""
    planes = [i for i, axis in enumerate(axes) if axis not in ("y", "x", "c")]
    samples = [i for i, axis in enumerate(axes) if axis == "c"]
    level = level.transpose([*planes, axes.index("y"), axes.index("x"), *samples])
    return level.reshape(*level.shape[: len(planes) + 2], prod(level.shape[len(planes) + 2 :]))


def _decode_block(encoding: PixelEncoding, block: np.ndarray) -> np.ndarray:
    pixels = decode_samples(block.reshape(-1, *block.shape[-2:]), encoding)[0]
    return pixels.reshape(*block.shape[:-1], -1)


def _read_by_plane(path: Path, planes: tuple[int, ...]) -> da.Array:
    """Return (*planes, H, W, bands) with a chunk for each plane, for a file that cannot be read in windows."""

    def read(block_id: tuple[int, ...]) -> np.ndarray:
        scene = FileScene.open(path, plane=int(np.ravel_multi_index(block_id[:-3], planes)) + 1)
        return scene.window(*whole_box(scene.shape)).pixels[(None,) * len(planes)]

    first = read((0,) * (len(planes) + 3))
    chunks = (*((1,) * count for count in planes), *((side,) for side in first.shape[-3:]))
    return da.map_blocks(read, chunks=chunks, meta=_meta(first.ndim, first))


def _meta(ndim: int, example: np.ndarray) -> np.ndarray:
    return np.empty((0,) * ndim, example.dtype)


class _WholeChunks(WrapperStore[Any]):
    """Serves the byte ranges that Zarr asks of uncompressed chunks, which tifffile's store gives only whole."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await self._store.get(key, prototype)
        return chunk if chunk is None or byte_range is None else chunk[byte_range.start : byte_range.end]
