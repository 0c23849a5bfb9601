"""What every reader returns, and how its samples become colours and a mask.

Each pixel stands alone, so any window of an image will do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from somseg.core.image import Georeference
from somseg.io.readers.icc import from_lab, rescale_depth, to_srgb

ColourModel = Literal["bands", "rgb", "cmyk", "ycbcr", "lab", "inverted", "palette"]
SAMPLES_USED = {"rgb": 3, "ycbcr": 3, "lab": 3, "cmyk": 4}  # The other models take one.


@dataclass(frozen=True, eq=False)
class PixelEncoding:
    """Says how to understand a file's samples."""

    model: ColourModel = "bands"  # Of the first samples; any after those are plain bands.
    bits: int | None = None  # In use, where the type may have more.
    alpha: int | None = None  # Which sample it is.
    premultiplied: bool = False
    nodata: float | tuple[float, ...] | None = None  # A tuple is one colour, with a value for each sample.
    palette: np.ndarray | None = None  # (N, 3) uint8
    profile: bytes | None = None  # ICC

    def band_count(self, samples: int) -> int:
        """Return how many bands so many samples decode to."""
        return samples - (self.alpha is not None) + {"cmyk": -1, "palette": 2}.get(self.model, 0)


def decode_samples(
    samples: np.ndarray, encoding: PixelEncoding, bands: Sequence[int] | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Decode (H, W, samples) to (H, W, bands) pixels, and an (H, W) mask of those that count (None for all).

    `bands` are the indices to keep. NaN is left to `Image`.
    """
    if samples.dtype == bool:
        samples = samples.astype(np.uint8)
    samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
    white = _white_level(samples.dtype, encoding.bits)
    alpha = valid = None
    if encoding.alpha is not None:
        alpha, samples = samples[:, :, encoding.alpha], np.delete(samples, encoding.alpha, axis=2)
        valid = alpha > 0
    if encoding.nodata is not None:
        present = _has_data(samples, encoding.nodata, bands if encoding.model in ("bands", "rgb") else None)
        valid = present if valid is None else valid & present
    if alpha is not None and encoding.premultiplied:
        gain = np.float32(white) / np.where(alpha > 0, alpha, white).astype(np.float32)
        samples = _round_to(samples * gain[:, :, None], samples.dtype, white)
    pixels = _decode_colours(samples, encoding, white)
    if bands is not None:
        pixels = pixels[:, :, list(bands)]
    if pixels.dtype.kind == "i" and pixels.itemsize <= 2:
        pixels = pixels.astype(np.float32)  # Signed samples are measurements, with no white to scale by.
    return pixels, valid


def from_ycbcr(samples: np.ndarray, white: float) -> np.ndarray:
    """Convert (H, W, 3) full-range YCbCr from 0 to `white` to RGB of the same type."""
    middle = np.array([0, (white + 1) / 2, (white + 1) / 2], np.float32)
    matrix = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]], np.float32)
    return _round_to((samples - middle) @ matrix, samples.dtype, white)


def _white_level(dtype: np.dtype, bits: int | None) -> float:
    if dtype.kind == "f":
        return 1.0
    return 2**bits - 1 if bits and dtype.kind == "u" else np.iinfo(dtype).max


def _round_to(values: np.ndarray, dtype: np.dtype, white: float) -> np.ndarray:
    return (values if dtype.kind == "f" else np.rint(values).clip(0, white)).astype(dtype)


def _has_data(samples: np.ndarray, nodata: float | tuple[float, ...], bands: Sequence[int] | None) -> np.ndarray:
    """Return where no chosen band is nodata. In 8-bit colour, where shadows reach 0 and glare 255, one will do."""
    if isinstance(nodata, tuple):
        return (samples[:, :, : len(nodata)] != nodata[: samples.shape[2]]).any(axis=2)
    colour = samples.dtype == np.uint8 and samples.shape[2] in (3, 4)
    samples = samples if bands is None else samples[:, :, list(bands)]
    if samples.dtype == np.float32 and 3.4028e38 <= abs(nodata) < 3.4029e38:
        # The type's extreme, which writers round to any number of digits.
        return ~(samples * np.float32(np.sign(nodata)) >= 3.4028e38).any(axis=2)
    with np.errstate(over="ignore"):
        return (samples != nodata).any(axis=2) if colour else (samples != nodata).all(axis=2)


def _decode_colours(samples: np.ndarray, encoding: PixelEncoding, white: float) -> np.ndarray:
    """Convert the samples that the colour model covers to sRGB or grey, and keep the rest as plain bands."""
    used = SAMPLES_USED.get(encoding.model, 1)
    if encoding.model == "bands" and samples.shape[2] > 1:
        return widen_depth(samples, white)
    first, rest = samples[:, :, :used], samples[:, :, used:]
    if encoding.palette is not None:
        first, white = encoding.palette.take(first[:, :, 0], axis=0, mode="clip"), 255
    elif encoding.model == "inverted":
        first = first.dtype.type(white) - first
    elif encoding.model == "ycbcr":
        first = from_ycbcr(first, white)
    elif encoding.model == "lab":
        first = _round_to(from_lab(first, white) * np.float32(white), first.dtype, white)
    first, rest = widen_depth(first, white), widen_depth(rest, white)
    white = 255 if first.dtype == np.uint8 else white
    if encoding.profile and first.dtype in (np.uint8, np.uint16):
        first = to_srgb(first, encoding.profile, int(white))
    if first.shape[2] == 4:  # Inks with no usable profile.
        light = np.float32(white) - first.astype(np.float32)
        first = _round_to(light[:, :, :3] * (light[:, :, 3:] / np.float32(white)), first.dtype, white)
    return np.concatenate([first, rest], axis=2) if rest.size else first


def widen_depth(samples: np.ndarray, white: float) -> np.ndarray:
    """Stretch samples of under 8 bits to run from 0 to 255."""
    return rescale_depth(samples, white, 255) if samples.dtype == np.uint8 and white < 255 else samples


@dataclass(frozen=True, eq=False)
class RawImage:
    """Holds samples as the file stores them, and what it says about them. Nothing is turned upright yet."""

    samples: np.ndarray  # (H, W, samples), alpha included.
    encoding: PixelEncoding = field(default_factory=PixelEncoding)
    valid: np.ndarray | None = None  # A mask kept apart from the samples.
    orientation: int = 1  # As in EXIF.
    pixel_size: tuple[float, float] | None = None
    band_names: tuple[str, ...] | None = None
    geo_driver: str | None = None  # GDAL's driver for the file, if it holds a georeference.
    place: Georeference | None = None
    position: tuple[int, int] | None = None  # In a stack: (z, t), from 0.
