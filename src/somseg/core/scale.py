"""Which stored values stand for black and white."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from somseg.core.image import Image
from somseg.core.parallel import map_row_blocks

SAMPLE_PIXELS = 1 << 15
# One grey level of an 8-bit picture, as it is commonly stored in a wider type.
EIGHT_BIT_STEPS = (1 / 255, 1.0, 257.0, 256.0)
FULL_SCALES = (1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0)
OUTLIER_PERCENT = 0.05
NOISE_SPAN = 64  # A band is never stretched so far that its noise exceeds 1/64 of the range.
MOST_FILL_VALUES = 2  # At each end of the range.


@dataclass(frozen=True)
class ValueScale:
    """For each band, the values that map to 0 and 255."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def from_images(cls, images: Sequence[Image]) -> "ValueScale":
        """Find one scale for some images.

        An 8-bit picture keeps its levels whatever type holds it. Anything else is stretched over
        the range that it uses: grey and colour as a whole, which keeps hues, and other bands one
        by one, since they may be in different units.
        """
        bands = images[0].bands
        if all(image.pixels.dtype == np.uint8 for image in images):
            return cls(np.zeros(bands), np.full(bands, 255.0))
        sample = np.concatenate([sample_rows(image, max(SAMPLE_PIXELS // 4 // len(images), 256)) for image in images])
        low, high = used_range(images, sample)
        featureless = bands in (1, 3) and is_featureless(sample.clip(low.min(), high.max()), images[0].shape[1], 0)
        if (outside := (sample < low) | (sample > high)).any() and not outside.any(axis=1).all():
            sample = sample[~outside.any(axis=1)]
        if (step := eight_bit_step(sample)) and low.min() >= 0 and high.max() < 255.5 * step:
            return cls(np.zeros(bands), np.full(bands, 255 * step))
        if bands not in (1, 3) or featureless:
            high = np.maximum(high, low + NOISE_SPAN * _noise(sample))
        if bands in (1, 3):
            bottom, top = low.min(), high.max()
            if 0 <= bottom < top / 4:  # Zero is black, and a range that is nearly used up is the real one.
                bottom, top = 0.0, next((full for full in FULL_SCALES if 0.7 * full < top <= full), top)
            low, high = np.full(bands, bottom), np.full(bands, top)
        return cls(low, np.where(high > low, high, low + np.maximum(np.abs(low), 1)))

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        """Convert (..., C) values to float32 in 0..255. NaN becomes 0."""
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
    """Take about `size` valid pixels as (N, C), from evenly spaced rows."""
    pixels, mask = image.pixels, image.mask
    if mask is None:
        step = max(pixels.shape[0] * pixels.shape[1] // size, 1)
        return pixels[min(step, len(pixels)) // 2 :: step].reshape(-1, pixels.shape[2])
    rows = np.flatnonzero(mask.any(axis=1))[:: max(np.count_nonzero(mask) // size, 1)]
    return pixels[rows][mask[rows]]


def eight_bit_step(sample: np.ndarray) -> float | None:
    """Return the stored size of one grey level, if some values are those of an 8-bit picture."""
    if sample.dtype == np.uint8:
        return 1.0
    top = float(sample.max())
    for step in EIGHT_BIT_STEPS if sample.min() >= 0 else ():
        if 0.5 * step < top < 255.5 * step or top == 0:
            tries = (some / np.float64(step) for some in (sample[:: len(sample) // 64 + 1], sample))
            if all(np.abs(levels - np.rint(levels)).max() < 1e-3 for levels in tries):  # A few rule most out.
                return step
    return None


def usual_range(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find each band's range in (N, C) values, less the few most extreme, and any that may be fill values."""
    ranges = []
    for band in np.sort(sample[:: len(sample) // 4096 | 1].T.astype(float, order="C"), axis=1):
        starts = np.flatnonzero(band[1:] != band[:-1]) + 1
        if len(starts) > 8 * MOST_FILL_VALUES:
            band = band[starts[MOST_FILL_VALUES - 1] : starts[-MOST_FILL_VALUES]]
        rare = int(len(band) * OUTLIER_PERCENT / 100)
        ranges.append((band[rare], band[-1 - rare]))
    low, high = np.array(ranges, float).T
    return low, high


def used_range(images: Sequence[Image], sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find each band's extremes over every valid pixel, but for hot pixels, dead pixels and fill values.

    A far-out value is signal, however rare, if it is part of an object: with far-out neighbours, and not all of
    one value. `sample` holds (N, C) of the images' values.
    """
    (lows, highs), limits = usual_range(sample), [_limits(image) for image in images]
    for band, (low, high) in enumerate(zip(lows.tolist(), highs.tolist(), strict=True)):
        extremes = [
            _extremes(image, band, ends[:, band], low, high) for image, ends in zip(images, limits, strict=True)
        ]
        values = np.unique(np.concatenate([[low, high], *extremes]))
        for _ in range(MOST_FILL_VALUES if high > low else 0):
            if values[-2] >= high and values[-1] - values[-2] > values[-2] - low:
                values = values[:-1]
            if values[1] <= low and values[1] - values[0] > values[-1] - values[1]:
                values = values[1:]
        lows[band], highs[band] = values[0], values[-1]
    return _limit_to_bulk(images, sample, lows, highs, np.array(limits))


def _limit_to_bulk(
    images: Sequence[Image], sample: np.ndarray, lows: np.ndarray, highs: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Narrow a range in which a lamp, a speck or one odd image would flatten all else. They stay its extremes.

    `limits` is (images, 2, C). Where there is nothing else to see, rare objects keep the whole range.
    """
    few = np.sort(sample[:: len(sample) // 2048 | 1].T.astype(float, order="C"))
    bottom, top = few[:, few.shape[1] // 100], few[:, -1 - few.shape[1] // 100]
    top = np.minimum(top, np.sort(limits[:, 1], axis=0)[-1 - (len(limits) - 1) // 4])
    span = top - bottom
    if (highs - lows <= 3 * span).all() or is_featureless(sample.clip(bottom, top), images[0].shape[1]):
        return lows, highs
    far = (highs - lows > 3 * span) & (span > 0)
    lows = np.where(far, np.maximum(lows, bottom - span / 4), lows)
    highs = np.where(far, np.minimum(highs, top + span / 4), highs)
    return lows, highs


def is_featureless(sample: np.ndarray, width: int, shading: float = 0.08) -> bool:
    """Tell whether (N, C) values, in rows of `width`, hold only noise and shading.

    Then pixels a thirty-second of the width apart differ by no more than neighbours do, plus `shading` of the range.
    """
    lag = max(width // 32, 4)
    if width <= lag or len(sample) <= 16 * lag:
        return False
    at = np.arange(0, len(sample) - lag, len(sample) // 1500 | 1)
    here, beside, away = (
        sample.take(at[at % width < width - lag] + n, axis=0).T.astype(float, order="C") for n in (0, 1, lag)
    )
    near, far = np.square(beside - here).mean(), np.square(away - here).mean()
    return far <= 1.3 * near + np.square(shading * np.ptp(here, axis=1)).mean()


def _noise(sample: np.ndarray) -> np.ndarray:
    steps = np.diff(np.asfortranarray(sample, float), axis=0)
    return np.median(np.abs(steps), axis=0) if len(steps) else np.zeros(sample.shape[1])


def _limits(image: Image) -> np.ndarray:
    """Return each band's least and greatest value as (2, C), masked ones included."""
    rows = image.pixels.reshape(image.shape[0], -1)  # NumPy is slow over a last axis as short as the bands.
    strips = map_row_blocks(lambda some: (rows[some].min(axis=0), rows[some].max(axis=0)), image.shape, 32)
    ends = np.reshape(strips, (-1, rows.shape[1]))
    return np.array([pick(pick(ends, axis=0).reshape(-1, image.bands).T.copy(), axis=1) for pick in (np.min, np.max)])


def _extremes(image: Image, band: int, limits: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return the ends of what lies near the usual range in one band, and the values of far-out blobs."""
    values, reach = image.pixels[:, :, band], (high - low) / 2 or np.inf
    if image.mask is not None:
        values = np.where(image.mask, values, values.dtype.type(low))
        limits = np.array([values.min(), values.max()])
    if low - reach <= float(limits[0]) and float(limits[1]) <= high + reach:
        return limits
    far = (values < low - reach) | (values > high + reach)
    near = np.where(far, values.dtype.type(low), values)
    blobs = cv2.erode(far.view(np.uint8), np.ones((2, 2), np.uint8), borderValue=0).view(bool)
    return np.concatenate([[near.min(), near.max()], np.unique(values[blobs])], dtype=float)
