"""TIFF and its kinds (BigTIFF, OME, ImageJ, GeoTIFF, Aperio), with tifffile."""

from pathlib import Path

import numpy as np
import tifffile

from somseg.files.readers.limits import Unreadable, check_size
from somseg.files.readers.stored import Stored
from somseg.files.readers.tiff_codecs import prepare
from somseg.files.readers.tiff_description import TiffDescription, describe
from somseg.files.readers.tiff_planes import Plane

Page = tifffile.TiffPage | tifffile.TiffFrame


def read(path: Path, plane: int | None) -> Stored:
    with tifffile.TiffFile(path) as file:
        about = describe(file, plane)
        check_size(*about.plane.shape, about.dtype.itemsize)
        mask = None if about.mask_page is None else _whole(about.mask_page).asarray()
        return stored_window(about, _samples(about.plane), mask)


def stored_window(about: TiffDescription, samples: np.ndarray, mask: np.ndarray | None = None) -> Stored:
    """Any (H, W, samples) window of the plane, and the same window of its mask page, with their description."""
    return Stored(
        samples,
        about.meaning,
        mask,
        about.orientation,
        about.pixel_size,
        about.band_names,
        about.geo_driver,
        position=about.plane.position,
    )


def _samples(plane: Plane) -> np.ndarray:
    height, width, _ = plane.shape
    series = plane.series
    if plane.pages is None:
        if not series.is_truncated:
            for page in series:
                _whole(page)
        array = series.asarray().reshape(series.shape)
        return np.moveaxis(array, (plane.axes.index("Y"), plane.axes.index("X")), (0, 1)).reshape(height, width, -1)
    parts = [np.moveaxis(_page(series, page)[:, depth], 0, 2).reshape(height, width, -1) for page, depth in plane.pages]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)


def _page(series: tifffile.TiffPageSeries, index: int) -> np.ndarray:
    """(separate samples, depth, H, W, interleaved samples)"""
    key = series.keyframe
    if series.is_truncated and series.dataoffset is not None and key.dtype is not None:
        # ImageJ describes only the first page of a large stack.
        dtype, offset = key.parent.byteorder + key.dtype.char, series.dataoffset + index * key.nbytes
        return key.parent.filehandle.read_array(dtype, key.size, offset).reshape(key.shaped)
    return _whole(series[index]).asarray().reshape(key.shaped)


def prepared(page: Page | None) -> Page:
    if page is None:
        raise Unreadable("some of its planes are missing, or are in another file that is")
    page.parent.filehandle.open()  # tifffile closes the other files of a multi-file series.
    prepare(page.keyframe)
    return page


def _whole(page: Page | None) -> Page:
    """tifffile and some codecs would fill in what is missing."""
    page = prepared(page)
    ends = (offset + count for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False))
    if max(ends, default=0) > page.parent.filehandle.size:
        raise Unreadable("the file is cut short")
    return page
