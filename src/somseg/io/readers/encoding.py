"""From stored samples to colours and a mask. Each pixel stands alone, so any window of an image will do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from somseg.io.readers.icc import from_lab, to_srgb

ColourModel = Literal["bands", "rgb", "cmyk", "ycbcr", "lab", "inverted", "palette"]
SAMPLES_USED = {"rgb": 3, "ycbcr": 3, "lab": 3, "cmyk": 4}  # The other models take one.


@dataclass(frozen=True, eq=False)
class PixelEncoding:
    """How to understand a file's samples."""

    model: ColourModel = "bands"  # Of the first samples; any after those are plain bands.
    bits: int | None = None  # In use, where the type may have more.
    alpha: int | None = None  # Which sample it is.
    premultiplied: bool = False
    nodata: float | tuple[float, ...] | None = None  # A tuple is one colour, with a value for each sample.
    palette: np.ndarray | None = None  # (N, 3) uint8
    profile: bytes | None = None  # ICC

    def band_count(self, samples: int) -> int:
        return samples - (self.alpha is not None) + {"cmyk": -1, "palette": 2}.get(self.model, 0)


def interpret(
    samples: np.ndarray, meaning: PixelEncoding, bands: Sequence[int] | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The pixels of (H, W, samples), and where they count (None for everywhere). NaN is left to `Image`."""
    if samples.dtype == bool:
        samples = samples.astype(np.uint8)
    samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
    top = _top(samples.dtype, meaning.bits)
    alpha = valid = None
    if meaning.alpha is not None:
        alpha, samples = samples[:, :, meaning.alpha], np.delete(samples, meaning.alpha, axis=2)
        valid = alpha > 0
    if meaning.nodata is not None:
        present = _present(samples, meaning.nodata, bands if meaning.model in ("bands", "rgb") else None)
        valid = present if valid is None else valid & present
    if alpha is not None and meaning.premultiplied:
        gain = np.float32(top) / np.where(alpha > 0, alpha, top).astype(np.float32)
        samples = _like(samples * gain[:, :, None], samples.dtype, top)
    pixels = _colours(samples, meaning, top)
    if bands is not None:
        pixels = pixels[:, :, list(bands)]
    if pixels.dtype.kind == "i" and pixels.itemsize <= 2:
        pixels = pixels.astype(np.float32)  # Signed samples are measurements, with no white to scale by.
    return pixels, valid


def from_ycbcr(samples: np.ndarray, top: float) -> np.ndarray:
    middle = np.array([0, (top + 1) / 2, (top + 1) / 2], np.float32)
    matrix = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]], np.float32)
    return _like((samples - middle) @ matrix, samples.dtype, top)


def _top(dtype: np.dtype, bits: int | None) -> float:
    if dtype.kind == "f":
        return 1.0
    return 2**bits - 1 if bits and dtype.kind == "u" else np.iinfo(dtype).max


def _like(values: np.ndarray, dtype: np.dtype, top: float) -> np.ndarray:
    return (values if dtype.kind == "f" else np.rint(values).clip(0, top)).astype(dtype)


def _present(samples: np.ndarray, nodata: float | tuple[float, ...], bands: Sequence[int] | None) -> np.ndarray:
    """Where no chosen band is nodata. In 8-bit colour, where shadows and glare reach 0 and 255, one band will do."""
    if isinstance(nodata, tuple):
        return (samples[:, :, : len(nodata)] != nodata[: samples.shape[2]]).any(axis=2)
    colour = samples.dtype == np.uint8 and samples.shape[2] in (3, 4)
    samples = samples if bands is None else samples[:, :, list(bands)]
    if samples.dtype == np.float32 and 3.4028e38 <= abs(nodata) < 3.4029e38:
        # The type's extreme, which writers round to any number of digits.
        return ~(samples * np.float32(np.sign(nodata)) >= 3.4028e38).any(axis=2)
    with np.errstate(over="ignore"):
        return (samples != nodata).any(axis=2) if colour else (samples != nodata).all(axis=2)


def _colours(samples: np.ndarray, meaning: PixelEncoding, top: float) -> np.ndarray:
    used = SAMPLES_USED.get(meaning.model, 1)
    if meaning.model == "bands" and samples.shape[2] > 1:
        return widen_depth(samples, top)
    first, rest = samples[:, :, :used], samples[:, :, used:]
    if meaning.palette is not None:
        first, top = meaning.palette.take(first[:, :, 0], axis=0, mode="clip"), 255
    elif meaning.model == "inverted":
        first = first.dtype.type(top) - first
    elif meaning.model == "ycbcr":
        first = from_ycbcr(first, top)
    elif meaning.model == "lab":
        first = _like(from_lab(first, top) * np.float32(top), first.dtype, top)
    first, rest = widen_depth(first, top), widen_depth(rest, top)
    top = 255 if first.dtype == np.uint8 else top
    if meaning.profile and first.dtype in (np.uint8, np.uint16):
        first = to_srgb(first, meaning.profile, int(top))
    if first.shape[2] == 4:  # Inks with no usable profile.
        light = np.float32(top) - first.astype(np.float32)
        first = _like(light[:, :, :3] * (light[:, :, 3:] / np.float32(top)), first.dtype, top)
    if rest.size:
        return np.concatenate([first, rest], axis=2)
    return first


def widen_depth(samples: np.ndarray, top: float) -> np.ndarray:
    """Depths under 8 bits as 0 to 255."""
    if samples.dtype != np.uint8 or top >= 255:
        return samples
    return np.rint(np.arange(256) * 255 / top).clip(0, 255).astype(np.uint8)[samples]
