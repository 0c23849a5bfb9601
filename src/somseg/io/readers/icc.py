"""Apply ICC profiles with Little CMS: Pillow's copy for 8 bits, and imagecodecs' for 16."""

from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np

_SPACES = {1: (b"GRAY", "L", "gray"), 3: (b"RGB ", "RGB", "rgb"), 4: (b"CMYK", "CMYK", "cmyk")}
# x and y of red, green and blue, by their code in ITU-T H.273: BT.2020 and Display P3.
_WIDE_PRIMARIES = {9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046), 12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)}
_HDR_TRANSFERS = 16, 18
# From XYZ as a share of D50 white, to linear sRGB, with Bradford's adaptation.
_FROM_D50 = np.array([[3.0217, -1.6169, -0.4049], [-0.9438, 1.9161, 0.0276], [0.0694, -0.2290, 1.1596]], np.float32)


def to_srgb(pixels: np.ndarray, profile: bytes, white: int) -> np.ndarray:
    """Convert (H, W, 1, 3 or 4) grey, RGB or CMYK from 0 to `white` to sRGB on the same scale. Grey stays one band.

    As in a viewer, a damaged profile or one for another colour space is ignored.
    """
    channels = pixels.shape[2]
    if profile[16:20] != _SPACES[channels][0] or (transform := _build_transform(profile, channels)) is None:
        return pixels
    if channels == 1:
        ramp = np.arange(white + 1, dtype=pixels.dtype).reshape(1, -1, 1)
        return _convert(ramp, profile, transform, white)[0, :, 1].take(pixels, mode="clip")
    return _convert(pixels, profile, transform, white)


def from_lab(samples: np.ndarray, white: float) -> np.ndarray:
    """Convert TIFF's (H, W, 3) CIELAB, which is under D50 and has signed a and b, to sRGB from 0 to 1."""
    chroma = samples[:, :, 1:].astype(f"i{samples.itemsize}") * np.float32(256 / (white + 1))
    y = (samples[:, :, :1] * np.float32(100 / white) + 16) / 116
    roots = np.dstack([y + chroma[:, :, :1] / 500, y, y - chroma[:, :, 1:] / 200])
    linear = (np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * (108 / 841)) @ _FROM_D50.T).clip(0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def profile_for(gamut: int, transfer: int) -> bytes | None:
    """Make a profile for a wide gamut that a HEIC or AVIF file names by number; None for any other gamut."""
    if (primaries := _WIDE_PRIMARIES.get(gamut)) is None or transfer in _HDR_TRANSFERS:
        return None
    from imagecodecs import cms_profile

    ramp = np.linspace(0, 1, 1024)
    curve = np.where(ramp <= 0.04045, ramp / 12.92, ((ramp + 0.055) / 1.055) ** 2.4)
    xyy = [value for i in (0, 2, 4) for value in (*primaries[i : i + 2], 1.0)]
    table = np.rint(curve * 65535).astype(np.uint16)
    return cms_profile("rgb", whitepoint=[0.3127, 0.3290, 1.0], primaries=xyy, transferfunction=table)


def _convert(pixels: np.ndarray, profile: bytes, transform: Any, white: int) -> np.ndarray:
    """Convert (H, W, channels) uint8 or uint16 pixels to (H, W, 3) sRGB."""
    if pixels.dtype == np.uint8:
        return _convert_uint8(transform, pixels)
    from imagecodecs import cms_profile, cms_transform

    space = _SPACES[pixels.shape[2]][2]
    full = np.ascontiguousarray(rescale_depth(pixels[:, :, 0] if space == "gray" else pixels, white, 65535))
    full = cms_transform(full, profile, cms_profile("srgb"), colorspace=space, outcolorspace="rgb", planar=False)
    return rescale_depth(full, 65535, white)


def rescale_depth(samples: np.ndarray, white: float, new_white: int) -> np.ndarray:
    """Rescale uint8 or uint16 samples from 0 to `white` so that they run from 0 to `new_white`."""
    if white == new_white:
        return samples
    table = np.rint(np.arange(256.0**samples.itemsize) * new_white / white).clip(0, new_white)
    return table.astype(samples.dtype)[samples]


def _convert_uint8(transform: Any, pixels: np.ndarray) -> np.ndarray:
    import PIL.Image

    result = np.empty((*pixels.shape[:2], 3), np.uint8)
    mode, rows = _SPACES[pixels.shape[2]][1], max(1, 2**20 // pixels.shape[1])
    for y in range(0, len(pixels), rows):  # In strips, because Pillow makes several copies.
        strip = np.ascontiguousarray(pixels[y : y + rows])
        source = PIL.Image.frombuffer(mode, (strip.shape[1], strip.shape[0]), strip, "raw", mode, 0, 1)
        result[y : y + rows] = transform.apply(source)
    return result


@lru_cache(maxsize=16)
def _build_transform(profile: bytes, channels: int) -> Any:
    """Build Pillow's 8-bit transform to sRGB, or return None if there is nothing to apply.

    Most profiles are sRGB under some name, so it is tried on a grid of colours.
    """
    from PIL import ImageCms

    try:
        source, srgb = ImageCms.ImageCmsProfile(BytesIO(profile)), ImageCms.createProfile("sRGB")
        flags = ImageCms.Flags.NOCACHE  # The one-pixel cache is not for sharing between threads.
        transform = ImageCms.buildTransform(source, srgb, _SPACES[channels][1], "RGB", flags=flags)
    except (OSError, ImageCms.PyCMSError):
        return None
    if channels == 4:
        return transform
    grid = np.stack(np.meshgrid(*[np.arange(0, 256, 15, dtype=np.uint8)] * channels), -1).reshape(1, -1, channels)
    return transform if np.abs(_convert_uint8(transform, grid).astype(int) - grid).max() > 1 else None
