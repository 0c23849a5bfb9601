"""Decode tiles and strips that tifffile would refuse, or decode to other values than were meant."""

from collections.abc import Callable
from typing import Any

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, TIFF, TiffPage

from somseg.io.readers.encoding import from_ycbcr

_APERIO = COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB
JPEG_2000S = COMPRESSION.JPEG2000, COMPRESSION.JPEG_2000_LOSSY, *_APERIO
JPEGS = COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY
_ONLY_LIBTIFF = COMPRESSION.OJPEG, COMPRESSION.THUNDERSCAN
# The tags that change what YCbCr means, and their usual values.
_USUAL_YCBCR = {"YCbCrCoefficients": (0.299, 0.587, 0.114), "ReferenceBlackWhite": (0, 255, 128, 255, 128, 255)}


def make_decoder(page: Any) -> Callable[[bytes, int], np.ndarray]:
    """Make a thread-safe function from the data and index of a tile or strip to its (rows, columns, samples)."""
    keyframe, tables = page.keyframe, page.jpegtables
    if codec := custom_codec(keyframe):
        return lambda data, _: np.atleast_3d(codec(keyframe, data, tables))
    decode = keyframe.decode
    return lambda data, index: decode(data, index, jpegtables=tables, jpegheader=keyframe.jpegheader)[0][0]


def needs_libtiff(page: TiffPage) -> bool:
    """Tell whether a page is old JPEG, ThunderScan, or YCbCr that is subsampled or on an unusual scale."""
    if page.compression in _ONLY_LIBTIFF:
        return True
    if page.photometric != PHOTOMETRIC.YCBCR or page.samplesperpixel != 3 or page.compression in JPEGS + JPEG_2000S:
        return False
    ratios = [(page.tags[name].value, usual) for name, usual in _USUAL_YCBCR.items() if name in page.tags]
    same = all(np.allclose(value[::2], np.multiply(value[1::2], usual), rtol=0.01) for value, usual in ratios)
    return page.is_subsampled or (not same and page.bitspersample == 8)


def decode_with_libtiff(page: Any, orientation: int) -> np.ndarray:
    """Decode a whole page to (H, W, 1 or 3) uint8 grey or RGB, in the file's orientation."""
    data: Any = np.memmap(page.parent.filehandle.path, np.uint8, "r")
    if page.compression not in _ONLY_LIBTIFF:  # libtiff would paint over a strip that cannot be unpacked.
        for offset, count in zip(page.dataoffsets, page.databytecounts, strict=True):
            TIFF.DECOMPRESSORS[page.compression](data[offset : offset + count].tobytes())
    rgba = imagecodecs.tiff_decode(data, index=page.index, asrgb=True)
    rgba = rgba[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]  # It flips.
    grey = page.keyframe.samplesperpixel < 3 and page.keyframe.photometric != PHOTOMETRIC.PALETTE
    return rgba[:, :, : 1 if grey else 3]


def custom_codec(page: TiffPage) -> Callable[..., np.ndarray] | None:
    """Return the function of this module that decodes a page's tiles or strips, or None if tifffile's will do."""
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


def _lerc(page: TiffPage, data: bytes, tables: None) -> np.ndarray:
    """Decode LERC, and put back what GDAL moves into its mask: NaN, and alpha that is all or nothing."""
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
    """Decode JPEG bands with no colour transform, where libjpeg would guess at one."""
    space = "RGB" if page.shaped[-1] == 3 else "GRAYSCALE"
    return imagecodecs.jpeg_decode(data, tables=tables, colorspace=space, outcolorspace=space)


def _ycbcr_jpeg_2000(page: TiffPage, data: bytes, tables: None) -> np.ndarray:
    """Decode to RGB, which the codec does only if a JP2 header names the space or the chroma is subsampled."""
    samples = imagecodecs.jpeg2k_decode(data)
    bare, chroma_step = data[:2] == b"\xff\x4f", data[46]
    return from_ycbcr(samples, 2**page.bitspersample - 1) if bare and chroma_step == 1 else samples
