"""Read windows of a TIFF, decoding only the tiles or strips that they touch."""

import threading
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from somseg.io.readers.encoding import RawImage
from somseg.io.readers.gdal_masks import MaskFile
from somseg.io.readers.limits import MAX_BYTES, UnreadableError, check_size
from somseg.io.readers.tiff_codecs import make_decoder, needs_libtiff
from somseg.io.readers.tiff_description import TiffDescription, describe
from somseg.io.readers.tiff_inference import refine_description
from somseg.io.readers.tiff_planes import open_page

# A strip is as wide as the image, so the windows beside each other must share it once it is decoded.
_KEPT_BYTES, _LEAST_ROWS = 200 << 20, 1024


class TiffWindows:
    """Reads windows of one plane, from any thread. Unless `has_windows`, the plane must be read whole."""

    def __init__(self, path: Path, plane: int | None) -> None:
        self._file, self._lock = tifffile.TiffFile(path), threading.RLock()
        self.description = description = describe(self._file, plane)
        series, keyframe = description.plane.series, description.plane.series.keyframe
        self.shape = description.plane.shape[:2]
        self.pixel_bytes = description.plane.shape[2] * description.header.samples.itemsize
        plain = (
            keyframe.imagedepth == 1
            and not series.is_truncated
            and (keyframe.imagelength, keyframe.imagewidth) == self.shape
        )
        plain = plain and not needs_libtiff(keyframe)
        self.has_windows = plain and description.header.orientation not in range(2, 9)
        self.cached_rows: int | None = None
        self._cache_limit = _KEPT_BYTES
        if not keyframe.is_tiled and not _is_raw(keyframe):
            # A window's first and last strips reach beyond it.
            row, spare = self.shape[1] * self.pixel_bytes, 2 * min(keyframe.rowsperstrip, self.shape[0])
            self.cached_rows = max(_KEPT_BYTES // row - spare, _LEAST_ROWS)
            self._cache_limit = min((self.cached_rows + spare) * row, MAX_BYTES)
        self.pages = [open_page(series[number]) for number in description.plane.page_numbers] if plain else []
        self._pages_and_mask = (
            [*self.pages, description.mask_page] if plain and description.mask_page is not None else self.pages
        )
        self._decoders = {id(page): make_decoder(page) for page in self._pages_and_mask}
        self._path = path
        self._refined: tuple[TiffDescription, MaskFile] | None = None
        self._cache: OrderedDict[tuple[int, int], np.ndarray] = OrderedDict()
        self._cached_bytes = 0
        self._strip_locks: dict[tuple[int, int], threading.Lock] = {}

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    __del__ = close

    @property
    def has_gaps(self) -> bool:
        """Tell whether some tiles or strips were never stored."""
        pages = (page for page in self._pages_and_mask if 0 in page.dataoffsets or 0 in page.databytecounts)
        return any(_is_missing(page, index) for page in pages for index in range(len(page.dataoffsets)))

    def read(self, rows: slice, columns: slice) -> RawImage:
        """Read a window, with all that the file and its .msk file say of it."""
        if self._refined is None:
            self._refined = (
                refine_description(self.description, lambda *box: self.samples(*box)[0]),
                MaskFile(self._path, self.shape),
            )
        description, mask = self._refined
        return mask.apply(description.to_raw(*self.samples(rows, columns), rows), rows, columns)

    def samples(self, rows: slice, columns: slice, workers: int = 1) -> tuple[np.ndarray, np.ndarray | None]:
        """Read a window as (H, W, samples), and where it is stored and not masked (None for everywhere)."""
        parts, gaps = zip(*(self._read_page(page, rows, columns, workers) for page in self.pages), strict=True)
        samples, valid = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2), None
        if boxes := [box for page_gaps in gaps for box in page_gaps]:
            missing = np.zeros(samples.shape[:2], np.uint16)
            for box in boxes:
                missing[box] += 1
            # GDAL leaves out a block of one band that is all zero or nodata, which says nothing of the other bands.
            valid = missing < (
                self.description.plane.series.keyframe.shaped[0] if self.description.header.geo_driver else 1
            )
        if self.description.mask_page is not None:
            mask = self._read_page(self.description.mask_page, rows, columns, workers)[0][:, :, 0] != 0
            valid = mask if valid is None else valid & mask
        return samples, valid

    def _read_page(self, page: Any, rows: slice, columns: slice, workers: int) -> tuple[np.ndarray, list[Any]]:
        """Read a window of one page as (H, W, samples), and list the boxes in it that missing tiles cover."""
        keyframe = page.keyframe
        planes, _, height, width, samples = keyframe.shaped
        size = (
            (keyframe.tilelength, keyframe.tilewidth)
            if keyframe.is_tiled
            else (min(keyframe.rowsperstrip, height), width)
        )
        down, across = -(-height // size[0]), -(-width // size[1])
        out = np.zeros((rows.stop - rows.start, columns.stop - columns.start, planes, samples), keyframe.dtype)
        gaps, shared = [], not keyframe.is_tiled and out.shape[:2] != self.shape

        def fill(segment: tuple[int, ...]) -> None:
            plane, y, x = segment
            index, top, left = (plane * down + y) * across + x, y * size[0], x * size[1]
            y0, y1 = max(rows.start, top), min(rows.stop, top + size[0])
            x0, x1 = max(columns.start, left), min(columns.stop, left + size[1])
            box = slice(y0 - rows.start, y1 - rows.start), slice(x0 - columns.start, x1 - columns.start)
            target = out[box][:, :, plane]
            if _is_missing(page, index):
                gaps.append(box)
                target[:] = _fill_value(keyframe, self.description.header.encoding.nodata)
            elif _is_raw(keyframe):  # One strip may be the whole image.
                file_dtype, pixel = (
                    keyframe.dtype.newbyteorder(page.parent.byteorder),
                    samples * keyframe.dtype.itemsize,
                )
                for number, row in enumerate(target, y0 - top):
                    data = self._read_bytes(
                        page, page.dataoffsets[index] + (number * width + x0) * pixel, len(row) * pixel
                    )
                    row[:] = np.frombuffer(data, file_dtype).reshape(row.shape)
            else:
                check_size(*size, samples, keyframe.dtype.itemsize)
                values = self._cached_strip(page, index) if shared else self._decoded(page, index)
                target[:] = values[y0 - top : y1 - top, x0 - left : x1 - left]

        spans = [range(part.start // n, -(-part.stop // n)) for part, n in ((rows, size[0]), (columns, size[1]))]
        with ThreadPoolExecutor(max(workers, 1)) as pool:
            list((pool.map if workers > 1 else map)(fill, product(range(planes), *spans)))
        return out.reshape(*out.shape[:2], -1), gaps

    def _cached_strip(self, page: Any, index: int) -> np.ndarray:
        """Decode a strip once, however many threads want it, and drop the oldest to make room."""
        name = id(page), index
        with self._strip_locks.setdefault(name, threading.Lock()):
            if (strip := self._cache.get(name)) is None:
                strip = self._decoded(page, index)
                with self._lock:
                    while self._cache and self._cached_bytes + strip.nbytes > self._cache_limit:
                        self._cached_bytes -= self._cache.popitem(last=False)[1].nbytes
                    self._cache[name] = strip
                    self._cached_bytes += strip.nbytes
        return strip

    def _decoded(self, page: Any, index: int) -> np.ndarray:
        return self._decoders[id(page)](
            self._read_bytes(page, page.dataoffsets[index], page.databytecounts[index]), index
        )

    def _read_bytes(self, page: Any, offset: int, count: int) -> bytes:
        with self._lock:
            handle = page.parent.filehandle
            handle.seek(offset)
            data = handle.read(count)
        if len(data) < count:
            raise UnreadableError("the file is cut short")
        return data


def _is_missing(page: Any, index: int) -> bool:
    """Tell whether a tile or strip was never stored. Some writers give no length for an image's only strip."""
    return not page.dataoffsets[index] or (not page.databytecounts[index] and len(page.dataoffsets) > 1)


def _fill_value(keyframe: Any, nodata: object) -> float:
    """Return what a missing tile holds. tifffile takes 0 for a float type's extremes, which are the usual choice."""
    if keyframe.dtype.kind != "f" or not isinstance(nodata, float):
        return keyframe.nodata
    top = float(np.finfo(keyframe.dtype).max)
    return min(max(nodata, -top), top) if np.isfinite(nodata) else nodata


def _is_raw(keyframe: Any) -> bool:
    """Tell whether a page is in plain strips, whose rows can be read in part."""
    uncompressed = keyframe.compression == keyframe.fillorder == keyframe.predictor == 1
    return uncompressed and not keyframe.is_tiled and keyframe.bitspersample == 8 * keyframe.dtype.itemsize
