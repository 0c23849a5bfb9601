"""Which stored values stand for black and white."""

from dataclasses import dataclass

import numpy as np

from somseg.core.image import Image

SAMPLE_PIXELS = 1 << 15
# One grey level of an 8-bit picture, as it is commonly stored in a wider type.
EIGHT_BIT_STEPS = (1 / 255, 1.0, 257.0, 256.0)
FULL_SCALES = (1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0)
OUTLIER_PERCENT = 0.05
NOISE_SPAN = 64  # A band is never stretched so far that its noise exceeds 1/64 of the range.


@dataclass(frozen=True)
class ValueScale:
    """For each band, the values that map to 0 and 255."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of_sample(cls, sample: np.ndarray) -> "ValueScale":
        """From (N, C) valid values in raster order.

        An 8-bit picture keeps its levels whatever type holds it. Anything else is stretched over
        the range that it uses: grey and colour as a whole, which keeps hues, and other bands one
        by one, since they may be in different units.
        """
        bands = sample.shape[1]
        values = np.asfortranarray(sample, np.float64)  # Each band's values lie together.
        values = _without_fill_values(values)
        step = 1.0 if sample.dtype == np.uint8 else _eight_bit_step(values)
        if step is not None:
            return cls(np.zeros(bands), np.full(bands, 255 * step))
        low, high = _used_range(values)
        if bands in (1, 3):
            bottom, top = low.min(), high.max()
            if 0 <= bottom < top / 4:  # Zero is black, and a range that is nearly used up is the real one.
                bottom, top = 0.0, next((full for full in FULL_SCALES if 0.7 * full < top <= full), top)
            low, high = np.full(bands, bottom), np.full(bands, top)
        elif len(values) > 1:
            noise = np.median(np.abs(np.diff(values, axis=0)), axis=0)
            high = np.maximum(high, low + NOISE_SPAN * noise)
        return cls(low, np.where(high > low, high, low + np.maximum(np.abs(low), 1)))

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        """(..., C) values as float32 in 0..255. NaN becomes 0."""
        exact = np.float32 if pixels.dtype.itemsize <= 2 or pixels.dtype == np.float32 else np.float64
        # Whole rows at once: NumPy is slow over a last axis as short as the bands.
        rows = pixels.reshape(-1, pixels.shape[-2] * pixels.shape[-1])
        low, gain = (np.tile(v, pixels.shape[-2]).astype(exact) for v in (self.low, 255 / (self.high - self.low)))
        with np.errstate(over="ignore", invalid="ignore"):  # Masked pixels may hold anything.
            scaled = np.subtract(rows, low, dtype=exact)
            scaled *= gain
        if pixels.dtype.kind == "f":
            scaled[np.isnan(scaled)] = 0
        np.clip(scaled, 0, 255, out=scaled)
        return scaled.astype(np.float32, copy=False).reshape(pixels.shape)


def sample_rows(image: Image, size: int = SAMPLE_PIXELS) -> np.ndarray:
    """About `size` valid pixels as (N, C), from evenly spaced rows."""
    pixels, mask = image.pixels, image.mask
    if mask is None:
        step = max(pixels.shape[0] * pixels.shape[1] // size, 1)
        return pixels[min(step, len(pixels)) // 2 :: step].reshape(-1, pixels.shape[2])
    rows = np.flatnonzero(mask.any(axis=1))[:: max(np.count_nonzero(mask) // size, 1)]
    return pixels[rows][mask[rows]]


def nominal_white(sample: np.ndarray) -> float | None:
    """The stored value of white, if (N, C) values are an ordinary picture's."""
    step = 1.0 if sample.dtype == np.uint8 else _eight_bit_step(sample.astype(np.float64))
    if step is not None:
        return 255 * step
    if sample.dtype == np.uint16:
        return 65535.0 if sample.max() > 16383 else None
    return 1.0 if sample.dtype.kind == "f" and sample.min() > -0.1 and sample.max() < 1.1 else None


def _without_fill_values(values: np.ndarray) -> np.ndarray:
    """Arrays often mark gaps with -9999 or the like. Stretching down to that would flatten all else."""
    if (least := values.min()) > -999:
        return values
    rest = values[(values > least).all(axis=1)]
    return rest if len(rest) and 0 < np.ptp(rest) < rest.min() - least else values


def _eight_bit_step(values: np.ndarray) -> float | None:
    top = values.max()
    if values.min() < 0:
        return None
    for step in EIGHT_BIT_STEPS:
        if 0.5 * step < top < 255.5 * step or top == 0:
            tries = (some / step for some in (values[:: len(values) // 64 + 1], values))  # A few rule most out.
            if all(np.abs(levels - np.rint(levels)).max() < 1e-3 for levels in tries):
                return step
    return None


def _used_range(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each band's extremes, unless they are far from the rest, as dead and hot pixels are."""
    marks = np.percentile(values, [0, OUTLIER_PERCENT, 100 - OUTLIER_PERCENT, 100], axis=0)
    least, low, high, most = marks[0], marks[1], marks[2], marks[3]
    reach = np.where(high > low, (high - low) / 2, np.inf)
    return np.where(low - least <= reach, least, low), np.where(most - high <= reach, most, high)
