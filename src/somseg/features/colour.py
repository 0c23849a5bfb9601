"""Colour features of pixels."""

import cv2
import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.parallel import map_row_blocks

# OpenCV's 8-bit Lab and Luv stretch each axis by its own factor; these undo that.
_SPACES = {
    "rgb": (None, (1.0, 1.0, 1.0)),
    "lab": (cv2.COLOR_RGB2Lab, (100 / 255, 1.0, 1.0)),
    "luv": (cv2.COLOR_RGB2Luv, (100 / 255, 354 / 255, 262 / 255)),
}
FEATURE_SETS = tuple(prefix + space for space in _SPACES for prefix in ("", "i"))


def colour_planes(rgb: np.ndarray, features: str, spare: int = 0) -> np.ndarray:
    """Convert (..., 3) uint8 RGB to (features + spare, pixels) float32; the spare planes are left for the caller.

    `features` is a colour space, after an "i" if the intensity (r + g + b) / 3 is to come first.
    Distances are the space's own; u, v, a and b keep OpenCV's offsets.
    """
    pixels = np.ascontiguousarray(rgb).reshape(1, -1, 3)
    first = len(features) - 3
    planes = np.empty((len(features) + spare, pixels.shape[1]), np.float32)
    if first:
        _fill_intensity(pixels.ravel(), planes[0])
    codes, units = colour_codes(pixels, features[-3:])
    _split_planes(codes.ravel(), units, *planes[first : first + 3])
    return planes


def colour_codes(rgb: np.ndarray, space: str) -> tuple[np.ndarray, np.ndarray]:
    """Convert (H, W, 3) uint8 RGB to a colour space's 8-bit codes; also return the (3,) size of a step on each axis."""
    code, units = _SPACES[space]
    return rgb if code is None else cv2.cvtColor(rgb, code), np.array(units, np.float32)


def grey_levels(rgb: np.ndarray) -> np.ndarray:
    """Convert (H, W, 3) uint8 RGB to (H, W) uint8 by (r + g + b) / 3, rounded."""
    grey = np.empty(rgb.shape[:-1], np.uint8)
    map_row_blocks(lambda rows: _fill_grey_levels(rgb[rows].ravel(), grey[rows].ravel()), grey.shape, block=1 << 20)
    return grey


def count_colours(rgb: np.ndarray, enough: int) -> int:
    """Count the distinct colours among (N, 3) pixels, but return `enough` if there are more."""
    for pixels in (rgb[:: max(len(rgb) // (8 * enough), 1)], rgb):
        count = len(set((pixels @ np.array([1 << 16, 1 << 8, 1])).tolist()))
        if count >= enough:
            break
    return min(count, enough)


@kernel
def _split_planes(pixels: np.ndarray, units: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    """Split (3 N,) interleaved codes into three (N,) planes, each times its unit."""
    unit_a, unit_b, unit_c = units[0], units[1], units[2]
    for i in range(len(a)):
        a[i] = np.float32(pixels[3 * i]) * unit_a
        b[i] = np.float32(pixels[3 * i + 1]) * unit_b
        c[i] = np.float32(pixels[3 * i + 2]) * unit_c


@kernel
def _fill_intensity(pixels: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = np.float32(np.int32(pixels[3 * i] + pixels[3 * i + 1] + pixels[3 * i + 2])) * np.float32(1 / 3)


@kernel
def _fill_grey_levels(pixels: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = np.uint16(pixels[3 * i] + pixels[3 * i + 1] + pixels[3 * i + 2] + 1) // np.uint16(3)
