"""The pyramid in a TIFF or Zarr file, with every plane, and its values as stored."""

from pathlib import Path
from typing import Any

import tifffile
import zarr
from zarr.storage import WrapperStore

from somseg.files.decoding import reader_of
from somseg.files.readers.ome_zarr import ZarrImage
from somseg.files.readers.tiff_planes import find_plane


def stored_levels(path: Path) -> tuple[list[Any], str]:
    """The levels, unread, and a letter for each axis. Other formats have none."""
    reader = reader_of(path)
    return _of_tiff(path) if reader == "tiff" else _of_zarr(path) if reader == "ome_zarr" else ([], "")


def _of_tiff(path: Path) -> tuple[list[Any], str]:
    with tifffile.TiffFile(path) as file:
        plane = find_plane(file, 0)
        series, count = file.series.index(plane.series), len(plane.series.levels)
    stores = [tifffile.imread(path, aszarr=True, series=series, level=n) for n in range(count)]
    return [zarr.open(_WholeChunks(store), mode="r") for store in stores], plane.axes.lower()


def _of_zarr(path: Path) -> tuple[list[Any], str]:
    image = ZarrImage.open(path)
    return image.levels, "".join(axis[0] for axis in image.axes)


class _WholeChunks(WrapperStore[Any]):
    """Zarr asks for a range of an uncompressed chunk's bytes, and tifffile's store gives only whole chunks."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await self._store.get(key, prototype)
        return chunk if chunk is None or byte_range is None else chunk[byte_range.start : byte_range.end]
