"""Tiles and strips that tifffile alone would refuse, or decode to other values than their writer meant."""

from collections.abc import Callable
from functools import partial
from typing import Any

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, TiffPage

from somseg.files.readers.meaning import from_ycbcr

JPEG_2000S = (
    COMPRESSION.APERIO_JP2000_YCBC,
    COMPRESSION.JPEG_2000_LOSSY,
    COMPRESSION.APERIO_JP2000_RGB,
    COMPRESSION.JPEG2000,
)
_NODATA = 42113


def nodata(page: TiffPage) -> float | None:
    try:
        return float(page.tags.valueof(_NODATA, "").replace(",", "."))
    except ValueError:
        return None


def prepare(page: Any) -> None:
    """Set how a key page fills and decodes its segments. Whole reads and windows both go by that."""
    if page.dtype.kind == "f" and (fill := nodata(page)) is not None:
        # For the gaps in a sparse file. tifffile takes 0 for the type's extremes, which are the usual choice.
        top = float(np.finfo(page.dtype).max)
        page.nodata = np.clip(fill, -top, top) if np.isfinite(fill) else fill
    if not isinstance(vars(page).get("decode"), partial) and (codec := _codec(page)):
        page.subsampling = 1, 1  # The codec undoes any, but tifffile would refuse the page.
        page.decode = partial(_decode, page.decode, partial(codec, page))


def _codec(page: TiffPage) -> Callable[..., np.ndarray] | None:
    interleaved = page.planarconfig == PLANARCONFIG.CONTIG and page.samplesperpixel == 3
    if page.compression == COMPRESSION.LERC and (page.sampleformat == 3 or page.extrasamples[-1:] == (2,)):
        return _lerc
    if page.compression == COMPRESSION.JPEG and not page.is_jfif:
        apart = page.planarconfig == PLANARCONFIG.SEPARATE and page.photometric == PHOTOMETRIC.RGB
        return _plain_jpeg if apart or (interleaved and page.photometric == PHOTOMETRIC.MINISBLACK) else None
    # Aperio's YCbCr is tagged as RGB. Bio-Formats uses the same number for true RGB.
    aperio = page.compression == COMPRESSION.APERIO_JP2000_YCBC and page.parent.is_svs
    if page.compression in JPEG_2000S and interleaved and (aperio or page.photometric == PHOTOMETRIC.YCBCR):
        return _ycbcr_jpeg_2000
    return None


def _decode(locate: Any, codec: Any, data: bytes | None, index: int, **options: Any) -> tuple[Any, Any, Any]:
    """As `TiffPage.decode`, which gives only a segment's position and shape when it has no data."""
    _, position, shape = locate(None, index, **options)
    if data is None:
        return None, position, shape
    return np.atleast_3d(codec(data, options.get("jpegtables")))[None], position, shape


def _lerc(page: TiffPage, data: bytes, tables: None) -> np.ndarray:
    """GDAL moves NaN, and alpha that is all or nothing, into LERC's own mask."""
    values, valid = imagecodecs.lerc_decode(data, masks=True)
    width, samples = page.tilewidth or page.imagewidth, page.shaped[-1]
    if values.dtype.kind == "f":
        if valid is not None:
            values[~valid] = np.nan
        if valid is not None and valid.ndim == 3:  # With a mask for each band, the bands come first.
            values = np.moveaxis(values, 0, 2)
    elif (values := np.atleast_3d(values)).shape[2] == samples - 1:
        values = np.dstack([values, np.full(values.shape[:2], 255, np.uint8) * (True if valid is None else valid)])
    return values.reshape(-1, width, samples)


def _plain_jpeg(page: TiffPage, data: bytes, tables: bytes | None) -> np.ndarray:
    """Bands with no colour transform, where libjpeg would guess at one."""
    space = "RGB" if page.shaped[-1] == 3 else "GRAYSCALE"
    return imagecodecs.jpeg8_decode(data, tables=tables, colorspace=space, outcolorspace=space)


def _ycbcr_jpeg_2000(page: TiffPage, data: bytes, tables: None) -> np.ndarray:
    """The codec converts to RGB only if a JP2 header names the colour space, or the chroma is subsampled."""
    samples = imagecodecs.jpeg2k_decode(data)
    bare, chroma_step = data[:2] == b"\xff\x4f", data[46]
    return from_ycbcr(samples, 2**page.bitspersample - 1) if bare and chroma_step == 1 else samples
