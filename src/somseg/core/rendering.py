"""How an image's values, of any type and number of bands, are shown as 8-bit RGB."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from somseg.core.image import Image
from somseg.core.parallel import map_row_blocks
from somseg.core.scale import ValueScale, is_featureless, sample_rows, used_range
from somseg.core.scene import sample_image

DIM_RANGE, MOST_GAIN = 129, 16  # A picture that spans fewer levels is stretched for the methods.
# Orthonormal directions in RGB: light-dark, yellow-blue, red-green.
_OPPONENT_AXES = np.array([[1, 1, 1], [1, 1, -2], [1, -1, 0]]) / np.sqrt([[3], [6], [2]])


@dataclass(frozen=True, eq=False)
class RgbConversion:
    """Turns an image, or any window of it, into 8-bit RGB."""

    bands: int  # The first so many are used.
    scale: ValueScale | None = None  # None leaves 8-bit values as they are.
    mixing: tuple[np.ndarray, np.ndarray] | None = None
    stretch: np.ndarray | None = None  # A (1, 256, 3) table of levels, applied last.

    @classmethod
    def from_image(cls, image: Image) -> "RgbConversion":
        """Choose the scale, and for other than one or three bands the false colours, that suit an image."""
        image = image if image.bands in (1, 3) else sample_image(image)  # As a tiled run does, so the two agree.
        pixels, bands = image.pixels, image.pixels.shape[2]
        if bands in (2, 4):
            last = pixels[:, :, -1] if image.mask is None else pixels[:, :, -1][image.mask]
            bands -= bool(last.min() == last.max())  # An opaque alpha channel.
        if pixels.dtype == np.uint8 and bands in (1, 3):
            return cls(bands)
        used = replace(image, pixels=pixels[:, :, :bands])
        scale = ValueScale.from_images([used])
        mixing = None if bands in (1, 3) else _false_colour(scale.apply(sample_rows(used)[:, None])[:, 0])
        return cls(bands, scale, mixing)

    def stretched(self, rgb: np.ndarray, mask: np.ndarray | None) -> "RgbConversion":
        """Return the same, with the contrast of a dim or hazy picture restored. `rgb` is what this one gives."""
        image = Image(rgb, mask)
        sample = sample_rows(image, 4096)
        few = np.sort(sample[:: len(sample) // 512 | 1].T, kind="stable")
        # Most pictures plainly have contrast, which is not that of a rare highlight.
        if (
            np.ptp(few) >= DIM_RANGE
            and 3 * int((few[:, -1 - few.shape[1] // 80] - few[:, few.shape[1] // 80]).max()) > 200
        ):
            return self
        lows, highs = used_range([image], sample)
        span = (highs - lows).max()
        dim = highs.max() - lows.min() < DIM_RANGE or span < DIM_RANGE / 2  # A colour cast widens the whole range.
        if not (dim and span) or is_featureless(sample.clip(lows, highs), image.shape[1]):
            return self
        levels = (np.arange(256)[:, None] - lows) * min(255 / span, MOST_GAIN)  # Haze may be of any colour.
        return replace(self, stretch=levels.round().clip(0, 255).astype(np.uint8)[None])

    def rgb(self, image: Image) -> np.ndarray:
        """Convert an image to (H, W, 3) uint8."""
        rgb = self._levels(image)
        return rgb if self.stretch is None else cv2.LUT(rgb, self.stretch)

    def _levels(self, image: Image) -> np.ndarray:
        pixels = image.pixels[:, :, : self.bands] if self.bands < image.pixels.shape[2] else image.pixels
        if self.scale is None and self.bands == 3:
            return np.require(pixels, requirements=["C", "W"])  # Any other kind of array would compile again.
        rgb = np.empty((*image.shape, 3), np.uint8)

        def convert(rows: slice) -> None:
            values = pixels[rows] if self.scale is None else self.scale.apply(pixels[rows])
            if self.mixing is not None:
                mixed = values.reshape(-1, self.bands) @ self.mixing[0]
                values = mixed.reshape(len(values), -1) + np.tile(self.mixing[1], values.shape[1])
                values = np.maximum(values, 0, out=values).reshape(len(values), -1, 3)
            levels = cv2.convertScaleAbs(values)
            rgb[rows] = levels if values.shape[2] == 3 else cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB)

        map_row_blocks(convert, image.shape)
        return rgb


def _false_colour(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the matrix and offset that show the three strongest principal components as lightness and two hues."""
    centred = sample.astype(np.float64) - sample.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :3]
    axes *= np.where(axes.sum(axis=0) < 0, -1, 1)
    matrix = axes @ _OPPONENT_AXES[: axes.shape[1]]
    shown = matrix.T @ sample.T
    low, high = shown.min(axis=1), shown.max(axis=1)
    gain = min(255 / max((high - low).max(), 1), 3**0.5)  # One band alone then reads as its grey picture.
    return (matrix * gain).astype(np.float32), (127.5 - gain * (low + high) / 2).astype(np.float32)
