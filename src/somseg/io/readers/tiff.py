"""Read TIFF and its kinds (BigTIFF, OME, ImageJ, GeoTIFF, slides) whole, with tifffile."""

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from somseg.core.tiles import whole_box
from somseg.io.readers.encoding import RawImage
from somseg.io.readers.limits import UnreadableError, check_size
from somseg.io.readers.tiff_codecs import custom_codec, decode_with_libtiff, needs_libtiff
from somseg.io.readers.tiff_description import TiffDescription
from somseg.io.readers.tiff_inference import refine_description
from somseg.io.readers.tiff_planes import Page, open_page
from somseg.io.readers.tiff_windows import TiffWindows


def read(path: Path, plane: int | None) -> RawImage:
    with closing(TiffWindows(path, plane)) as windows:
        description, keyframe = windows.description, windows.description.plane.series.keyframe
        check_size(*description.plane.shape, description.header.samples.itemsize)
        everything = whole_box(windows.shape)
        if windows.pages and (custom_codec(keyframe) or windows.has_gaps):
            samples, valid = windows.samples(*everything, workers=keyframe.maxworkers)
        else:
            samples = _read_samples(description)
            valid = None if description.mask_page is None else _check_complete(description.mask_page).asarray()
        return refine_description(description, lambda *box: samples[box]).to_raw(samples, valid, everything[0])


def _read_samples(description: TiffDescription) -> np.ndarray:
    """Read a plane as (H, W, samples), with libtiff if tifffile cannot decode it."""
    plane, series = description.plane, description.plane.series
    height, width, _ = plane.shape
    if needs_libtiff(series.keyframe):
        parts = [
            decode_with_libtiff(_check_complete(series[number]), description.header.orientation)
            for number in plane.page_numbers
        ]
    elif plane.pages is None:
        if not series.is_truncated:
            for page in series:
                _check_complete(page)
        array = series.asarray().reshape(series.shape)
        return np.moveaxis(array, (plane.axes.index("Y"), plane.axes.index("X")), (0, 1)).reshape(height, width, -1)
    else:
        parts = [
            np.moveaxis(_read_page(series, page)[:, z], 0, 2).reshape(height, width, -1) for page, z in plane.pages
        ]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)


def _read_page(series: tifffile.TiffPageSeries, index: int) -> np.ndarray:
    """Read one page as (separate samples, depth, H, W, interleaved samples)."""
    keyframe = series.keyframe
    if series.is_truncated and series.dataoffset is not None and keyframe.dtype is not None:
        # ImageJ describes only the first page of a large stack.
        dtype, offset = keyframe.parent.byteorder + keyframe.dtype.char, series.dataoffset + index * keyframe.nbytes
        return keyframe.parent.filehandle.read_array(dtype, keyframe.size, offset).reshape(keyframe.shaped)
    return _check_complete(series[index]).asarray().reshape(keyframe.shaped)


def _check_complete(page: Page | None) -> Page:
    """Return a page, or refuse it if it is cut short: tifffile and some codecs would fill in the rest."""
    page = open_page(page)
    ends = (offset + count for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False))
    keyframe: Any = page.keyframe
    plain = keyframe.is_contiguous and not keyframe.is_subsampled  # Some writers overstate the length of a plain strip.
    if (page.dataoffsets[0] + keyframe.nbytes if plain else max(ends, default=0)) > page.parent.filehandle.size:
        raise UnreadableError("the file is cut short")
    return page
