"""TIFF and its kinds (BigTIFF, OME, ImageJ, GeoTIFF, slides), with tifffile."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from somseg.io.readers.limits import UnreadableError, check_size
from somseg.io.readers.raw import RawImage
from somseg.io.readers.tiff_codecs import needs_libtiff, own_codec, with_libtiff
from somseg.io.readers.tiff_description import TiffDescription
from somseg.io.readers.tiff_inference import refined
from somseg.io.readers.tiff_planes import Page, opened
from somseg.io.readers.tiff_windows import TiffWindows


def read(path: Path, plane: int | None) -> RawImage:
    windows = TiffWindows(path, plane)
    try:
        about, key = windows.about, windows.about.plane.series.keyframe
        check_size(*about.plane.shape, about.dtype.itemsize)
        everything = slice(0, windows.shape[0]), slice(0, windows.shape[1])
        if windows.pages and (own_codec(key) or windows.has_gaps):
            samples, valid = windows.samples(*everything, workers=key.maxworkers)
        else:
            samples = _samples(about)
            valid = None if about.mask_page is None else _whole(about.mask_page).asarray()
        return refined(about, lambda *box: samples[box]).stored(samples, valid, everything[0])
    finally:
        windows.close()


def _samples(about: TiffDescription) -> np.ndarray:
    plane, series = about.plane, about.plane.series
    height, width, _ = plane.shape
    if needs_libtiff(series.keyframe):
        parts = [with_libtiff(_whole(series[number]), about.orientation) for number in plane.page_numbers]
    elif plane.pages is None:
        if not series.is_truncated:
            for page in series:
                _whole(page)
        array = series.asarray().reshape(series.shape)
        return np.moveaxis(array, (plane.axes.index("Y"), plane.axes.index("X")), (0, 1)).reshape(height, width, -1)
    else:
        parts = [np.moveaxis(_page(series, page)[:, z], 0, 2).reshape(height, width, -1) for page, z in plane.pages]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)


def _page(series: tifffile.TiffPageSeries, index: int) -> np.ndarray:
    """(separate samples, depth, H, W, interleaved samples)"""
    key = series.keyframe
    if series.is_truncated and series.dataoffset is not None and key.dtype is not None:
        # ImageJ describes only the first page of a large stack.
        dtype, offset = key.parent.byteorder + key.dtype.char, series.dataoffset + index * key.nbytes
        return key.parent.filehandle.read_array(dtype, key.size, offset).reshape(key.shaped)
    return _whole(series[index]).asarray().reshape(key.shaped)


def _whole(page: Page | None) -> Page:
    """tifffile and some codecs would fill in what is missing."""
    page = opened(page)
    ends = (offset + count for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False))
    key: Any = page.keyframe
    plain = key.is_contiguous and not key.is_subsampled  # Some writers overstate the length of a plain strip.
    if (page.dataoffsets[0] + key.nbytes if plain else max(ends, default=0)) > page.parent.filehandle.size:
        raise UnreadableError("the file is cut short")
    return page
