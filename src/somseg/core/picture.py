"""The door to the methods: any image becomes one kind of picture, so each kernel compiles once."""

from dataclasses import dataclass

import cv2
import numpy as np

from somseg.core.errors import SomsegError
from somseg.core.image import Image
from somseg.core.jit import helper, kernel
from somseg.core.parallel import over_rows
from somseg.core.scale import ValueScale, sample_rows

# Orthonormal directions in RGB: light-dark, yellow-blue, red-green.
_OPPONENT_AXES = np.array([[1, 1, 1], [1, 1, -2], [1, -1, 0]]) / np.sqrt([[3], [6], [2]])
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Picture:
    """Contiguous 8-bit RGB. A masked pixel repeats the nearest valid one, so filters see only valid data."""

    rgb: np.ndarray
    mask: np.ndarray | None = None

    @classmethod
    def of(cls, image: Image) -> "Picture":
        if image.mask is not None and not image.mask.any():
            raise SomsegError(f"{image.name} has no valid pixel: all are masked, transparent or nodata.")
        rgb = _as_rgb(image)
        return cls(rgb if image.mask is None else filled(rgb, image.mask), image.mask)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]

    def labels_of(self, winners: np.ndarray, rows: slice) -> np.ndarray:
        """The flat winners of some rows as uint8 labels from 1, and 0 where masked."""
        labels = winners.astype(np.uint8).reshape(-1, self.shape[1])
        labels += 1
        return labels if self.mask is None else labels * self.mask[rows]

    @property
    def area(self) -> int:
        """The number of valid pixels."""
        return self.shape[0] * self.shape[1] if self.mask is None else int(np.count_nonzero(self.mask))


def sample_positions(shape: tuple[int, ...], mask: np.ndarray | None, size: int) -> np.ndarray:
    """Flat indices of at most `size` valid pixels, spread evenly but in step with no stripe or grid."""
    valid = None if mask is None else np.flatnonzero(mask)
    count = shape[0] * shape[1] if valid is None else len(valid)
    if count <= size:
        positions = np.arange(count)
    else:
        steps = np.arange(size)
        jitter = steps * _GOLDEN
        positions = ((steps + jitter - np.floor(jitter)) * (count / size)).astype(np.intp)
    return positions if valid is None else valid[positions]


def filled(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A copy of (H, W, C) pixels in which each masked one is the nearest valid one (city-block distance)."""
    out = pixels.copy()
    _fill(out, mask, np.empty(mask.shape, np.int32))
    return out


def _as_rgb(image: Image) -> np.ndarray:
    pixels = image.pixels
    if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        return pixels if pixels.flags.writeable else pixels.copy()  # Read-only arrays would compile again.
    sample = sample_rows(image)
    if sample.shape[1] in (2, 4) and (sample[:, -1] == sample[0, -1]).all():  # An opaque alpha channel.
        last = pixels[:, :, -1]
        if ((last if image.mask is None else last[image.mask]) == sample[0, -1]).all():
            return _as_rgb(Image(np.ascontiguousarray(pixels[:, :, :-1]), image.mask))
    scale = ValueScale.of_sample(sample)
    mixing = None if sample.shape[1] in (1, 3) else _false_colour(scale.apply(sample[:, None])[:, 0])
    rgb = np.empty((*image.shape, 3), np.uint8)

    def convert(rows: slice) -> None:
        values = scale.apply(pixels[rows])
        if mixing is not None:
            values = np.clip(values @ mixing[0] + mixing[1], 0, 255)
        levels = cv2.convertScaleAbs(values)
        rgb[rows] = levels if values.shape[2] == 3 else cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB)

    over_rows(convert, image.shape)
    return rgb


def _false_colour(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Matrix and offset that show the three strongest principal components as lightness and two hues."""
    centred = sample.astype(np.float64) - sample.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :3]
    axes *= np.where(axes.sum(axis=0) < 0, -1, 1)
    matrix = axes @ _OPPONENT_AXES[: axes.shape[1]]
    low, high = np.percentile(sample @ matrix, [0, 100], axis=0)
    gain = min(255 / max((high - low).max(), 1), 3**0.5)  # One band alone then reads as its grey picture.
    return (matrix * gain).astype(np.float32), (127.5 - gain * (low + high) / 2).astype(np.float32)


@helper
def _inherit(pixels: np.ndarray, distance: np.ndarray, y: int, x: int, v: int, u: int) -> None:
    if distance[v, u] + 1 < distance[y, x]:
        distance[y, x] = distance[v, u] + 1
        for band in range(pixels.shape[2]):
            pixels[y, x, band] = pixels[v, u, band]


@kernel
def _fill(pixels: np.ndarray, mask: np.ndarray, distance: np.ndarray) -> None:
    height, width = mask.shape
    for y in range(height):
        for x in range(width):
            distance[y, x] = 0 if mask[y, x] else 1 << 30
            if not mask[y, x]:
                _inherit(pixels, distance, y, x, max(y - 1, 0), x)
                _inherit(pixels, distance, y, x, y, max(x - 1, 0))
    for y in range(height - 1, -1, -1):
        for x in range(width - 1, -1, -1):
            if not mask[y, x]:
                _inherit(pixels, distance, y, x, min(y + 1, height - 1), x)
                _inherit(pixels, distance, y, x, y, min(x + 1, width - 1))
