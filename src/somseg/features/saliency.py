"""Chi's saliency map (2011, section 3.3): local contrast of intensity, four hues and line responses."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from somseg.core.kernels.jit import helper, kernel
from somseg.core.parallel import map_row_blocks, parallel_map
from somseg.core.picture import Picture

LEVELS = 5
REACH = 96  # Pixels. Wider than this, the pyramid's weights are all but zero.
DARK_SHARE = 0.1  # Hue cannot be seen below this share of the brightest intensity.
_LINE_MASKS = np.array(
    [
        [[-1, -1, -1], [2, 2, 2], [-1, -1, -1]],
        [[-1, -1, 2], [-1, 2, -1], [2, -1, -1]],
        [[-1, 2, -1], [-1, 2, -1], [-1, 2, -1]],
        [[2, -1, -1], [-1, 2, -1], [-1, -1, 2]],
    ],
    np.float32,
)
_MIN_CONTRAST = 0.01  # A channel with less contrast than this holds only rounding error.


@dataclass(frozen=True)
class SaliencyScale:
    """The statistics that saliency takes from the whole image. With them, a tile's map fits its neighbours'."""

    brightest: int  # The greatest r + g + b.
    ranges: list[tuple[float, float]]  # Each channel's least contrast, and the gain that makes its greatest 1.


def saliency_map(picture: Picture) -> np.ndarray:
    """Return the saliency as (H, W) float32 in 0..1, and 0 where masked."""
    return scaled_saliency(picture)[0]


def scaled_saliency(picture: Picture, scale: SaliencyScale | None = None) -> tuple[np.ndarray, SaliencyScale]:
    """Return the saliency map and its scale, which is measured on this picture unless it is given."""
    rgb, (height, width) = picture.rgb, picture.shape
    if scale is None:
        brightest = max(map_row_blocks(lambda rows: _max_rgb_sum(rgb[rows].ravel()), rgb.shape, block=1 << 20))
    channels = _half_size_channels(rgb, scale.brightest if scale else brightest)
    jobs = [(channels[0], _add_line_contrast), *((channel, _add_contrast) for channel in channels)]
    mask = None if picture.mask is None else cv2.pyrDown(picture.mask * np.uint8(255))
    maps = parallel_map(lambda job: _conspicuity(job[0], job[1], mask), jobs, height * width)
    scale = scale or SaliencyScale(brightest, [(low, gain) for _, low, gain in maps])
    out = np.empty(picture.shape, np.float32)

    def enlarge_and_square(halves: slice) -> None:
        top, rows = max(halves.start - 1, 0), slice(2 * halves.start, min(2 * halves.stop, height))
        mean = np.zeros_like(channels[0, top : halves.stop + 1])
        for (plane, _, _), (low, gain) in zip(maps, scale.ranges, strict=True):
            cv2.addWeighted(mean, 1, plane[top : halves.stop + 1], gain / len(maps), -low * gain / len(maps), mean)
        strip = cv2.pyrUp(np.clip(mean, 0, 1 - 1e-6, out=mean))[rows.start - 2 * top : rows.stop - 2 * top, :width]
        np.square(strip, out=out[rows])
        if picture.mask is not None:
            out[rows] *= picture.mask[rows]

    map_row_blocks(enlarge_and_square, (channels.shape[1], 2 * width), least_rows=16, block=1 << 18)
    return out, scale


def _half_size_channels(rgb: np.ndarray, brightest: int) -> np.ndarray:
    """Return I, R, G, B and Y as (5, H/2, W/2), made strip by strip so that they never exist at full size."""
    height, width = rgb.shape[:2]
    halves = np.empty((5, (height + 1) // 2, (width + 1) // 2), np.float32)

    def shrink(rows: slice) -> None:
        top = max(rows.start - 1, 0)
        strip = rgb[2 * top : 2 * rows.stop + 2]
        full = np.empty((4, strip.shape[0] * width), np.float32)
        _opponent_colours(strip.ravel(), np.float32(DARK_SHARE * brightest), *full)
        for channel, plane in zip((0, 1, 2, 4), full, strict=True):
            halves[channel, rows] = cv2.pyrDown(plane.reshape(-1, width))[rows.start - top : rows.stop - top]
        halves[3, rows] = -(halves[1, rows] + halves[2, rows])  # R + G + B = 0.

    map_row_blocks(shrink, (halves.shape[1], 2 * width), least_rows=32, block=1 << 16)
    return halves


def _conspicuity(
    level: np.ndarray, add_contrast: Callable[[np.ndarray, np.ndarray], None], mask: np.ndarray | None
) -> tuple[np.ndarray, float, float]:
    """Sum one channel's contrast over its pyramid; also return the offset and gain that scale that to 0..1."""
    levels = [level]
    while len(levels) < LEVELS:
        levels.append(cv2.pyrDown(levels[-1]))
    summed = np.zeros_like(levels[-1])
    add_contrast(levels.pop(), summed)
    for finer in reversed(levels):
        summed = cv2.pyrUp(summed, dstsize=finer.shape[::-1])  # Unlike resize, it undoes pyrDown with no shift.
        add_contrast(finer, summed)
    low, high = cv2.minMaxLoc(summed, mask)[:2]
    return summed, low, 1 / (high - low) if high - low > _MIN_CONTRAST else 0.0


def _add_line_contrast(intensity: np.ndarray, out: np.ndarray) -> None:
    response = np.empty_like(intensity)
    for mask in _LINE_MASKS:
        _add_contrast(cv2.filter2D(intensity, -1, mask, dst=response, borderType=cv2.BORDER_REPLICATE), out)


@kernel
def _max_rgb_sum(pixels: np.ndarray) -> int:
    greatest = np.int32(0)
    for i in range(len(pixels) // 3):
        greatest = max(greatest, np.int32(pixels[3 * i] + pixels[3 * i + 1] + pixels[3 * i + 2]))
    return int(greatest)


@kernel
def _opponent_colours(
    pixels: np.ndarray, dark: float, light: np.ndarray, red: np.ndarray, green: np.ndarray, yellow: np.ndarray
) -> None:
    """Fill four (N,) planes from (3 N,) interleaved RGB. Hues are 0 where r + g + b is under `dark`."""
    half, zero = np.float32(0.5), np.float32(0)
    for i in range(len(light)):
        r, g, b = np.float32(pixels[3 * i]), np.float32(pixels[3 * i + 1]), np.float32(pixels[3 * i + 2])
        visible = np.float32(1) if r + g + b >= dark else zero
        light[i] = (r + g + b) * np.float32(1 / 3)
        red[i] = visible * (r - half * (g + b))
        green[i] = visible * (g - half * (r + b))
        yellow[i] = visible * max(min(r, g) - b, zero)  # (r + g)/2 - |r - g|/2 is the smaller of the two.


@helper
def _contrast_at(up: np.ndarray, row: np.ndarray, down: np.ndarray, left: int, x: int, right: int) -> float:
    v = row[x]
    above = abs(v - up[left]) + abs(v - up[x]) + abs(v - up[right])
    below = abs(v - down[left]) + abs(v - down[x]) + abs(v - down[right])
    return above + below + abs(v - row[left]) + abs(v - row[right])


@kernel
def _add_contrast(plane: np.ndarray, out: np.ndarray) -> None:
    """Add to (H, W) `out` each pixel's summed distance to its eight neighbours, with the edges repeated."""
    height, width = plane.shape
    for y in range(height):
        up, row, down, out_row = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)], out[y]
        for x in range(width - 2):
            out_row[x + 1] += _contrast_at(up, row, down, x, x + 1, x + 2)
        for x in range(0, width, max(width - 1, 1)):
            out_row[x] += _contrast_at(up, row, down, max(x - 1, 0), x, min(x + 1, width - 1))
