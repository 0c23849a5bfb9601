"""Layers of a small convolutional network.

A sheet is (H + 2, W + 2 + slack, channels) float32: an image inside a frame of zeros. The slack on
the right lets kernels work on four pixels at a time.
"""

import numpy as np

from somseg.core.kernels.jit import helper, kernel
from somseg.core.kernels.lanes import LANES, aligned_empty, load, maximum, round_up, splat, store

_SLACK = 6


def new_feature_map(height: int, width: int, channels: int) -> np.ndarray:
    """Only its frame is set."""
    sheet = aligned_empty((height + 2, width + 2 + _SLACK, channels))
    _clear_frame(sheet.ravel(), sheet.shape[1] * channels, channels)
    return sheet


def interior(sheet: np.ndarray) -> np.ndarray:
    return sheet[1:-1, 1 : -1 - _SLACK]


def convolve(sheet: np.ndarray, weights: np.ndarray, bias: np.ndarray, stride: int, floor: float) -> np.ndarray:
    """Correlate with (size, size x channels in, channels out) weights, of size 1 or 3, and clip at `floor`."""
    height, width = (-(-side // stride) for side in interior(sheet).shape[:2])
    out = new_feature_map(height, width, len(bias))
    if stride == 1 and len(weights) == 3 and sheet.shape[2] % LANES == 0:
        groups, channels = round_up(width, 16) // 4, sheet.shape[2]
        spread, rows = aligned_empty((6, 5 * channels, len(bias))), aligned_empty((6, groups, 3 * channels))
        _convolve_in_fours(sheet, weights, bias, np.float32(floor), spread, rows, aligned_empty((6, 4, LANES)), out)
    else:
        _convolve(sheet.reshape(len(sheet), -1), weights, bias, stride, np.float32(floor), width, out)
    return out


def add_upsampled(sheet: np.ndarray, half: np.ndarray) -> np.ndarray:
    """The sum of a sheet and one of half its size."""
    out = new_feature_map(*interior(sheet).shape)
    _add_enlarged(sheet, half, interior(sheet).shape[1], out)
    return out


@kernel
def _clear_frame(values: np.ndarray, row: int, channels: int) -> None:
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


@helper
def _spread_weights(weights: np.ndarray, out: np.ndarray) -> None:
    """Three rows of the input take turns in three places, so the taps go round nearly twice."""
    channels = weights.shape[1] // 3
    for turn in range(5):
        tap = turn % 3
        for k in range(channels):
            for first in range(0, weights.shape[2], LANES):
                a, b = load(weights, (tap, k, first)), load(weights, (tap, channels + k, first))
                c, at = load(weights, (tap, 2 * channels + k, first)), turn * channels + k
                store(out, (0, at, first), a * (1 / 4))
                store(out, (1, at, first), (a + b + c) * (-1 / 6))
                store(out, (2, at, first), (a - b + c) * (-1 / 6))
                store(out, (3, at, first), (a + 2 * b + 4 * c) * (1 / 24))
                store(out, (4, at, first), (a - 2 * b + 4 * c) * (1 / 24))
                store(out, (5, at, first), c)


@helper
def _spread_row(row: np.ndarray, at: int, out: np.ndarray) -> None:
    for group in range(out.shape[1]):
        x = min(4 * group, len(row) - 6)  # What lies past the width goes unused.
        for k in range(0, row.shape[1], LANES):
            a, b, c = load(row, (x, k)), load(row, (x + 1, k)), load(row, (x + 2, k))
            d, e, f = load(row, (x + 3, k)), load(row, (x + 4, k)), load(row, (x + 5, k))
            store(out, (0, group, at + k), 4 * a - 5 * c + e)
            store(out, (1, group, at + k), (e - 4 * c) + (d - 4 * b))
            store(out, (2, group, at + k), (e - 4 * c) - (d - 4 * b))
            store(out, (3, group, at + k), (e - c) + 2 * (d - b))
            store(out, (4, group, at + k), (e - c) - 2 * (d - b))
            store(out, (5, group, at + k), 4 * b - 5 * d + f)


@kernel
def _convolve_in_fours(
    sheet: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    floor: float,
    spread: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """Winograd's F(4, 3) along each row: six products for four pixels, rather than twelve."""
    width, channels = sheet.shape[1] - 2 - _SLACK, sheet.shape[2]
    _spread_weights(weights, spread)
    for y in range(-2, len(out) - 2):
        _spread_row(sheet[y + 2], (y + 2) % 3 * channels, rows)
        for first in range(0, len(bias) if y >= 0 else 0, LANES):
            for group in range(0, rows.shape[1], 4):
                for term in range(6):
                    a = b = c = d = splat(0)
                    row, own = rows[term], spread[term][(2 * y) % 3 * channels :]
                    p, q, r, s = row[group], row[group + 1], row[group + 2], row[group + 3]
                    for k in range(3 * channels):
                        w = load(own, (k, first))
                        a += w * p[k]
                        b += w * q[k]
                        c += w * r[k]
                        d += w * s[k]
                    store(sums, (term, 0, 0), a)
                    store(sums, (term, 1, 0), b)
                    store(sums, (term, 2, 0), c)
                    store(sums, (term, 3, 0), d)
                for i in range(min(4, (width + 3) // 4 - group)):
                    one, two, three, four = (
                        load(sums, (1, i, 0)),
                        load(sums, (2, i, 0)),
                        load(sums, (3, i, 0)),
                        load(sums, (4, i, 0)),
                    )
                    even, odd, x = one + two + load(bias, first), one - two + load(bias, first), 4 * (group + i)
                    store(out, (y + 1, x + 1, first), maximum(even + (three + four) + load(sums, (0, i, 0)), floor))
                    store(out, (y + 1, x + 2, first), maximum(odd + 2 * (three - four), floor))
                    store(out, (y + 1, x + 3, first), maximum(even + 4 * (three + four), floor))
                    store(out, (y + 1, x + 4, first), maximum(odd + 8 * (three - four) + load(sums, (5, i, 0)), floor))
            for x in range(width + 1, width + 4):
                store(out, (y + 1, x, first), 0)


@kernel
def _add_enlarged(sheet: np.ndarray, half: np.ndarray, width: int, out: np.ndarray) -> None:
    for y in range(1, len(sheet) - 1):
        for x in range(1, width + 1):
            for k in range(0, sheet.shape[2], LANES):
                store(out, (y, x, k), load(sheet, (y, x, k)) + load(half, ((y + 1) >> 1, (x + 1) >> 1, k)))
