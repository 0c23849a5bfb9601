"""Layers of a small convolutional network.

A feature map is (H + 2, W + 2 + slack, channels) float32: an image inside a frame of zeros. The slack on
the right lets kernels work on four pixels at a time.
"""

import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.kernels.lanes import LANES, aligned_empty, load, maximum, store

_SLACK = 6  # Three spare pixels at a stride of two.


def new_feature_map(height: int, width: int, channels: int) -> np.ndarray:
    """Allocate a feature map in which only the frame is set."""
    features = aligned_empty((height + 2, width + 2 + _SLACK, channels))
    _clear_frame(features.ravel(), features.shape[1] * channels, channels)
    return features


def interior(features: np.ndarray) -> np.ndarray:
    """Return a view of a feature map's (H, W, channels) image."""
    return features[1:-1, 1 : -1 - _SLACK]


def convolve(features: np.ndarray, weights: np.ndarray, bias: np.ndarray, stride: int, floor: float) -> np.ndarray:
    """Correlate with (size, size x channels in, channels out) weights, of size 1 or 3, and clip below at `floor`."""
    height, width = (-(-side // stride) for side in interior(features).shape[:2])
    out = new_feature_map(height, width, len(bias))
    _convolve(features.reshape(len(features), -1), weights, bias, stride, np.float32(floor), width, out)
    return out


def add_upsampled(features: np.ndarray, half: np.ndarray) -> np.ndarray:
    """Add to a feature map one of half its size, and return the sum."""
    out = new_feature_map(*interior(features).shape)
    _add_upsampled(features, half, interior(features).shape[1], out)
    return out


@kernel
def _clear_frame(values: np.ndarray, row: int, channels: int) -> None:
    """Zero the frame and slack of a flattened feature map that has `row` values in each row."""
    for start in range(0, len(values), row):
        whole = start == 0 or start + row == len(values)
        for k in range(row if whole else channels):
            values[np.uint64(start + k)] = 0
        for k in range(row - (1 + _SLACK) * channels, row):
            values[np.uint64(start + k)] = 0


@kernel
def _convolve(
    rows: np.ndarray, weights: np.ndarray, bias: np.ndarray, stride: int, floor: float, width: int, out: np.ndarray
) -> None:
    """Fill the feature map `out`, which is `width` wide, from one whose `rows` are flattened."""
    size, span = weights.shape[:2]
    channels, margin = span // size, 1 - size // 2
    step = stride * channels
    for y in range(len(out) - 2):
        for first in range(0, len(bias), LANES):
            for x in range(0, width, 4):
                a = b = c = d = load(bias, first)
                at = x * step + margin * channels
                for tap in range(size):
                    row = rows[y * stride + tap + margin]
                    for k in range(span):
                        w = load(weights, (tap, k, first))
                        a += w * row[np.uint64(at + k)]
                        b += w * row[np.uint64(at + step + k)]
                        c += w * row[np.uint64(at + 2 * step + k)]
                        d += w * row[np.uint64(at + 3 * step + k)]
                store(out, (y + 1, x + 1, first), maximum(a, floor))
                store(out, (y + 1, x + 2, first), maximum(b, floor))
                store(out, (y + 1, x + 3, first), maximum(c, floor))
                store(out, (y + 1, x + 4, first), maximum(d, floor))
            for x in range(width + 1, width + 4):
                store(out, (y + 1, x, first), 0)


@kernel
def _add_upsampled(features: np.ndarray, half: np.ndarray, width: int, out: np.ndarray) -> None:
    for y in range(1, len(features) - 1):
        for x in range(1, width + 1):
            for k in range(0, features.shape[2], LANES):
                store(out, (y, x, k), load(features, (y, x, k)) + load(half, ((y + 1) >> 1, (x + 1) >> 1, k)))
