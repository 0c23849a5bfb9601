"""Windows of a TIFF, decoding only the tiles or strips that they touch."""

import threading
from collections import OrderedDict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from somseg.files.readers.limits import MAX_BYTES, Unreadable, check_size
from somseg.files.readers.stored import Stored
from somseg.files.readers.tiff import prepared, stored_window
from somseg.files.readers.tiff_description import describe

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
        self.has_windows = plain and about.orientation not in range(2, 9)
        self.rows_kept: int | None = None
        self._room = _KEPT_BYTES
        if not key.is_tiled and not _is_raw(key):
            # A window's first and last strips reach beyond it.
            row, spare = self.shape[1] * self.pixel_bytes, 2 * min(key.rowsperstrip, self.shape[0])
            self.rows_kept = max(_KEPT_BYTES // row - spare, _LEAST_ROWS)
            self._room = min((self.rows_kept + spare) * row, MAX_BYTES)
        numbers = range(len(series)) if about.plane.pages is None else [page for page, _ in about.plane.pages]
        self._pages = [prepared(series[number]) for number in numbers] if self.has_windows else []
        self._kept: OrderedDict[tuple[int, int], np.ndarray] = OrderedDict()
        self._kept_bytes = 0
        self._decoding: dict[tuple[int, int], threading.Lock] = {}

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def read(self, rows: slice, columns: slice) -> Stored:
        parts = [self._window(page, rows, columns) for page in self._pages]
        mask = None if self.about.mask_page is None else self._window(self.about.mask_page, rows, columns)[:, :, 0]
        return stored_window(self.about, parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2), mask)

    def _window(self, page: Any, rows: slice, columns: slice) -> np.ndarray:
        key = page.keyframe
        planes, _, height, width, samples = key.shaped
        size = (key.tilelength, key.tilewidth) if key.is_tiled else (min(key.rowsperstrip, height), width)
        down, across = -(-height // size[0]), -(-width // size[1])
        out = np.full((rows.stop - rows.start, columns.stop - columns.start, planes, samples), key.nodata, key.dtype)
        spans = (
            range(part.start // step, -(-part.stop // step)) for part, step in zip((rows, columns), size, strict=True)
        )
        for plane, y, x in product(range(planes), *spans):
            index, top, left = (plane * down + y) * across + x, y * size[0], x * size[1]
            y0, y1 = max(rows.start, top), min(rows.stop, top + size[0])
            x0, x1 = max(columns.start, left), min(columns.stop, left + size[1])
            if not page.databytecounts[index]:
                continue  # Sparse files leave out what is all nodata.
            to = out[y0 - rows.start : y1 - rows.start, x0 - columns.start : x1 - columns.start, plane]
            if _is_raw(key):  # One strip may be the whole image.
                stored, pixel = key.dtype.newbyteorder(page.parent.byteorder), samples * key.dtype.itemsize
                for number, row in enumerate(to, y0 - top):
                    data = self._bytes(page, page.dataoffsets[index] + (number * width + x0) * pixel, len(row) * pixel)
                    row[:] = np.frombuffer(data, stored).reshape(row.shape)
            else:
                check_size(*size, samples, key.dtype.itemsize)
                segment = self._decoded(page, index) if key.is_tiled else self._strip(page, index)
                to[:] = segment[y0 - top : y1 - top, x0 - left : x1 - left]
        return out.reshape(*out.shape[:2], -1)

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
        data = self._bytes(page, page.dataoffsets[index], page.databytecounts[index])
        return page.keyframe.decode(data, index, jpegtables=page.jpegtables, jpegheader=page.keyframe.jpegheader)[0][0]

    def _bytes(self, page: Any, offset: int, count: int) -> bytes:
        with self._lock:
            handle = page.parent.filehandle
            handle.seek(offset)
            data = handle.read(count)
        if len(data) < count:
            raise Unreadable("the file is cut short")
        return data


def _is_raw(key: Any) -> bool:
    """Strips whose rows can be read in part."""
    return key.compression == 1 and not key.is_tiled and key.bitspersample == 8 * key.dtype.itemsize
