"""Windows of a TIFF, decoding only the tiles or strips that they touch."""

import threading
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from somseg.io.readers.gdal_masks import MaskFile
from somseg.io.readers.limits import MAX_BYTES, UnreadableError, check_size
from somseg.io.readers.raw import RawImage
from somseg.io.readers.tiff_codecs import decoder, needs_libtiff
from somseg.io.readers.tiff_description import TiffDescription, describe
from somseg.io.readers.tiff_inference import refined
from somseg.io.readers.tiff_planes import opened

# A strip is as wide as the image, so the windows beside each other must share it once it is decoded.
_KEPT_BYTES, _LEAST_ROWS = 200 << 20, 1024


class TiffWindows:
    def __init__(self, path: Path, plane: int | None) -> None:
        self._file, self._lock = tifffile.TiffFile(path), threading.RLock()
        self.about = about = describe(self._file, plane)
        series, key = about.plane.series, about.plane.series.keyframe
        self.shape = about.plane.shape[:2]
        self.pixel_bytes = about.plane.shape[2] * about.dtype.itemsize
        plain = key.imagedepth == 1 and not series.is_truncated and (key.imagelength, key.imagewidth) == self.shape
        plain = plain and not needs_libtiff(key)
        self.has_windows = plain and about.orientation not in range(2, 9)
        self.rows_kept: int | None = None
        self._room = _KEPT_BYTES
        if not key.is_tiled and not _is_raw(key):
            # A window's first and last strips reach beyond it.
            row, spare = self.shape[1] * self.pixel_bytes, 2 * min(key.rowsperstrip, self.shape[0])
            self.rows_kept = max(_KEPT_BYTES // row - spare, _LEAST_ROWS)
            self._room = min((self.rows_kept + spare) * row, MAX_BYTES)
        self.pages = [opened(series[number]) for number in about.plane.page_numbers] if plain else []
        self._with_mask = [*self.pages, about.mask_page] if plain and about.mask_page is not None else self.pages
        self._decoders = {id(page): decoder(page) for page in self._with_mask}
        self._path = path
        self._settled: tuple[TiffDescription, MaskFile] | None = None
        self._kept: OrderedDict[tuple[int, int], np.ndarray] = OrderedDict()
        self._kept_bytes = 0
        self._decoding: dict[tuple[int, int], threading.Lock] = {}

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    __del__ = close

    @property
    def has_gaps(self) -> bool:
        """Whether some tiles or strips were never stored."""
        pages = (page for page in self._with_mask if 0 in page.dataoffsets or 0 in page.databytecounts)
        return any(_is_missing(page, index) for page in pages for index in range(len(page.dataoffsets)))

    def read(self, rows: slice, columns: slice) -> RawImage:
        """A window, with all that the file and its .msk file say of it."""
        if self._settled is None:
            self._settled = refined(self.about, lambda *box: self.samples(*box)[0]), MaskFile(self._path, self.shape)
        about, mask = self._settled
        return mask.applied(about.stored(*self.samples(rows, columns), rows), rows, columns)

    def samples(self, rows: slice, columns: slice, workers: int = 1) -> tuple[np.ndarray, np.ndarray | None]:
        """A window's (H, W, samples), and where its tiles are stored and its mask page is set (None: everywhere)."""
        parts, gaps = zip(*(self._window(page, rows, columns, workers) for page in self.pages), strict=True)
        samples, valid = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2), None
        if boxes := [box for each in gaps for box in each]:
            missing = np.zeros(samples.shape[:2], np.uint16)
            for box in boxes:
                missing[box] += 1
            # GDAL leaves out a block of one band that is all zero or nodata, which says nothing of the other bands.
            valid = missing < (self.about.plane.series.keyframe.shaped[0] if self.about.geo_driver else 1)
        if self.about.mask_page is not None:
            mask = self._window(self.about.mask_page, rows, columns, workers)[0][:, :, 0] != 0
            valid = mask if valid is None else valid & mask
        return samples, valid

    def _window(self, page: Any, rows: slice, columns: slice, workers: int) -> tuple[np.ndarray, list[Any]]:
        """The samples of one page, and the part of the window that each missing tile covers."""
        key = page.keyframe
        planes, _, height, width, samples = key.shaped
        size = (key.tilelength, key.tilewidth) if key.is_tiled else (min(key.rowsperstrip, height), width)
        down, across = -(-height // size[0]), -(-width // size[1])
        out = np.zeros((rows.stop - rows.start, columns.stop - columns.start, planes, samples), key.dtype)
        gaps, shared = [], not key.is_tiled and out.shape[:2] != self.shape

        def fill(segment: tuple[int, ...]) -> None:
            plane, y, x = segment
            index, top, left = (plane * down + y) * across + x, y * size[0], x * size[1]
            y0, y1 = max(rows.start, top), min(rows.stop, top + size[0])
            x0, x1 = max(columns.start, left), min(columns.stop, left + size[1])
            box = slice(y0 - rows.start, y1 - rows.start), slice(x0 - columns.start, x1 - columns.start)
            to = out[box][:, :, plane]
            if _is_missing(page, index):
                gaps.append(box)
                to[:] = _fill_value(key, self.about.meaning.nodata)
            elif _is_raw(key):  # One strip may be the whole image.
                stored, pixel = key.dtype.newbyteorder(page.parent.byteorder), samples * key.dtype.itemsize
                for number, row in enumerate(to, y0 - top):
                    data = self._bytes(page, page.dataoffsets[index] + (number * width + x0) * pixel, len(row) * pixel)
                    row[:] = np.frombuffer(data, stored).reshape(row.shape)
            else:
                check_size(*size, samples, key.dtype.itemsize)
                values = self._strip(page, index) if shared else self._decoded(page, index)
                to[:] = values[y0 - top : y1 - top, x0 - left : x1 - left]

        spans = (
            range(part.start // step, -(-part.stop // step)) for part, step in zip((rows, columns), size, strict=True)
        )
        with ThreadPoolExecutor(max(workers, 1)) as pool:
            list((pool.map if workers > 1 else map)(fill, product(range(planes), *spans)))
        return out.reshape(*out.shape[:2], -1), gaps

    def _strip(self, page: Any, index: int) -> np.ndarray:
        name = id(page), index
        with self._decoding.setdefault(name, threading.Lock()):
            if (strip := self._kept.get(name)) is None:
                strip = self._decoded(page, index)
                with self._lock:
                    while self._kept and self._kept_bytes + strip.nbytes > self._room:
                        self._kept_bytes -= self._kept.popitem(last=False)[1].nbytes
                    self._kept[name] = strip
                    self._kept_bytes += strip.nbytes
        return strip

    def _decoded(self, page: Any, index: int) -> np.ndarray:
        return self._decoders[id(page)](self._bytes(page, page.dataoffsets[index], page.databytecounts[index]), index)

    def _bytes(self, page: Any, offset: int, count: int) -> bytes:
        with self._lock:
            handle = page.parent.filehandle
            handle.seek(offset)
            data = handle.read(count)
        if len(data) < count:
            raise UnreadableError("the file is cut short")
        return data


def _is_missing(page: Any, index: int) -> bool:
    """Some writers give no length for the one strip of an image."""
    return not page.dataoffsets[index] or (not page.databytecounts[index] and len(page.dataoffsets) > 1)


def _fill_value(key: Any, nodata: object) -> float:
    """What a missing tile holds. tifffile takes 0 for a float type's extremes, which are the usual choice."""
    if key.dtype.kind != "f" or not isinstance(nodata, float):
        return key.nodata
    top = float(np.finfo(key.dtype).max)
    return min(max(nodata, -top), top) if np.isfinite(nodata) else nodata


def _is_raw(key: Any) -> bool:
    """Strips whose rows can be read in part."""
    as_it_is = key.compression == key.fillorder == key.predictor == 1
    return as_it_is and not key.is_tiled and key.bitspersample == 8 * key.dtype.itemsize
