"""What the methods take: any image becomes one kind of picture, so that each kernel compiles once."""

from dataclasses import dataclass

import numpy as np

from somseg.core.errors import SomsegError
from somseg.core.image import Image, valid_area
from somseg.core.kernels.jit import helper, kernel
from somseg.core.rendering import RgbConversion

_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Picture:
    """Contiguous (H, W, 3) uint8 RGB. A masked pixel repeats the nearest valid one, so filters see only valid data."""

    rgb: np.ndarray
    mask: np.ndarray | None = None  # (H, W) bool, true where a pixel counts; None if all do.

    @classmethod
    def from_image(cls, image: Image, conversion: RgbConversion | None = None) -> "Picture":
        """Convert an image to RGB, by the given conversion or else by one that is fitted to it."""
        if image.mask is not None and not image.mask.any():
            raise SomsegError(f"{image.name} has no valid pixel: all are masked, transparent or nodata.")
        rgb = (conversion or RgbConversion.from_image(image)).rgb(image)
        mask = None if image.mask is None else np.ascontiguousarray(image.mask)
        return cls(rgb if mask is None else fill_masked(rgb, mask), mask)

    def stretched(self) -> "Picture":
        """Stretch a dim or hazy picture over the whole range of levels; return any other as it is."""
        conversion = RgbConversion(3).stretched(self.rgb, self.mask)
        return self if conversion.stretch is None else Picture(conversion.rgb(Image(self.rgb)), self.mask)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]

    def labels_of(self, winners: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """Turn the flat winners of some rows into (rows, W) uint8 labels from 1, and 0 where masked."""
        labels = winners.astype(np.uint8).reshape(-1, self.shape[1])
        labels += 1
        return labels if self.mask is None else labels * self.mask[rows]

    @property
    def area(self) -> int:
        """The number of valid pixels."""
        return valid_area(self.shape, self.mask)


def sample_positions(shape: tuple[int, ...], mask: np.ndarray | None, size: int) -> np.ndarray:
    """Return the flat indices of at most `size` valid pixels, spread evenly but in step with no stripe or grid."""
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
    """Copy (H, W, C) pixels, replacing each masked one by the nearest valid one (city-block distance)."""
    out = pixels.copy()
    _fill_from_nearest(out, mask, np.empty(mask.shape, np.int32))
    return out


@helper
def _copy_if_nearer(pixels: np.ndarray, distance: np.ndarray, y: int, x: int, v: int, u: int) -> None:
    if distance[v, u] + 1 < distance[y, x]:
        distance[y, x] = distance[v, u] + 1
        for band in range(pixels.shape[2]):
            pixels[y, x, band] = pixels[v, u, band]


@kernel
def _fill_from_nearest(pixels: np.ndarray, mask: np.ndarray, distance: np.ndarray) -> None:
    """Fill masked pixels in place, in a forward and a backward pass. `distance` is (H, W) scratch space."""
    height, width = mask.shape
    for y in range(height):
        for x in range(width):
            distance[y, x] = 0 if mask[y, x] else 1 << 30
            if not mask[y, x]:
                _copy_if_nearer(pixels, distance, y, x, max(y - 1, 0), x)
                _copy_if_nearer(pixels, distance, y, x, y, max(x - 1, 0))
    for y in range(height - 1, -1, -1):
        for x in range(width - 1, -1, -1):
            if not mask[y, x]:
                _copy_if_nearer(pixels, distance, y, x, min(y + 1, height - 1), x)
                _copy_if_nearer(pixels, distance, y, x, y, min(x + 1, width - 1))
