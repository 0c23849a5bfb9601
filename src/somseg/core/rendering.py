"""How an image's values, of any type and number of bands, are shown as 8-bit RGB."""

from dataclasses import dataclass

import cv2
import numpy as np

from somseg.core.image import Image
from somseg.core.parallel import over_rows
from somseg.core.scale import ValueScale, sample_rows

# Orthonormal directions in RGB: light-dark, yellow-blue, red-green.
_OPPONENT_AXES = np.array([[1, 1, 1], [1, 1, -2], [1, -1, 0]]) / np.sqrt([[3], [6], [2]])


@dataclass(frozen=True, eq=False)
class Rendering:
    bands: int  # The first so many are used.
    scale: ValueScale | None = None  # None leaves 8-bit values as they are.
    mixing: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def of(cls, image: Image) -> "Rendering":
        pixels, bands = image.pixels, image.pixels.shape[2]
        if bands in (2, 4):
            last = pixels[:, :, -1] if image.mask is None else pixels[:, :, -1][image.mask]
            bands -= bool(last.min() == last.max())  # An opaque alpha channel.
        if pixels.dtype == np.uint8 and bands in (1, 3):
            return cls(bands)
        sample = sample_rows(image)[:, :bands]
        scale = ValueScale.of_sample(sample)
        return cls(bands, scale, None if bands in (1, 3) else _false_colour(scale.apply(sample[:, None])[:, 0]))

    def rgb(self, image: Image) -> np.ndarray:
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

        over_rows(convert, image.shape)
        return rgb


def _false_colour(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Matrix and offset that show the three strongest principal components as lightness and two hues."""
    centred = sample.astype(np.float64) - sample.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :3]
    axes *= np.where(axes.sum(axis=0) < 0, -1, 1)
    matrix = axes @ _OPPONENT_AXES[: axes.shape[1]]
    shown = matrix.T @ sample.T
    low, high = shown.min(axis=1), shown.max(axis=1)
    gain = min(255 / max((high - low).max(), 1), 3**0.5)  # One band alone then reads as its grey picture.
    return (matrix * gain).astype(np.float32), (127.5 - gain * (low + high) / 2).astype(np.float32)
