"""The door to the methods: any image becomes one kind of picture, so each kernel compiles once."""

from dataclasses import dataclass

import numpy as np

from somseg.core.errors import SomsegError
from somseg.core.image import Image
from somseg.core.kernels.jit import helper, kernel
from somseg.core.rendering import RgbConversion

_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Picture:
    """Contiguous 8-bit RGB. A masked pixel repeats the nearest valid one, so filters see only valid data."""

    rgb: np.ndarray
    mask: np.ndarray | None = None

    @classmethod
    def from_image(cls, image: Image, rendering: RgbConversion | None = None) -> "Picture":
        if image.mask is not None and not image.mask.any():
            raise SomsegError(f"{image.name} has no valid pixel: all are masked, transparent or nodata.")
        rgb = (rendering or RgbConversion.from_image(image)).rgb(image)
        mask = None if image.mask is None else np.ascontiguousarray(image.mask)
        return cls(rgb if mask is None else fill_masked(rgb, mask), mask)

    def stretched(self) -> "Picture":
        """As the methods see it: a dim or hazy picture gets the whole range of levels."""
        rendering = RgbConversion(3).stretched(self.rgb, self.mask)
        return self if rendering.stretch is None else Picture(rendering.rgb(Image(self.rgb)), self.mask)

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


def fill_masked(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A copy of (H, W, C) pixels in which each masked one is the nearest valid one (city-block distance)."""
    out = pixels.copy()
    _fill(out, mask, np.empty(mask.shape, np.int32))
    return out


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
