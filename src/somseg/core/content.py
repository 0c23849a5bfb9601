"""Which pixels of an image are content: not its frame, and not a fill value that stands for missing data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from somseg.core.frames import content_box
from somseg.core.image import Georeference, Image, to_grey
from somseg.core.scale import eight_bit_step, usual_range
from somseg.core.scene import Scene, first_pixel, read_windows, typical_values
from somseg.core.tiles import Box, shift_box, whole_box

FILL_VALUES = (-99, -999, -9999, -99999, -999999, -32767, -32768, -(2**31), -999.9, -9999.9)
# In whole counts, a bright object may well pass through these or saturate at them.
FILL_VALUES_AMONG_FRACTIONS = (9999, 99999, 999999, 32767, 65535, 2**31 - 1, 2**32 - 1, 1e6, 1e9, 1e10)
VAST = 1e19  # No measurement is this large, but the fill values of netCDF and GDAL are.


@dataclass(frozen=True)
class Content:
    """What to mask in any window of one image."""

    box: Box  # Inside the frame.
    fill_values: tuple[float, ...] = ()
    grey: bool = False  # Whether to take one band of three that are equal.

    @classmethod
    def from_scene(cls, scene: Scene, keep_frame: bool = False) -> "Content":
        """Find an image's frame and fill values, from a sample of it."""
        fill_values, level = tuple[float, ...](), 1.0
        if first_pixel(scene).pixels.dtype != np.uint8:
            sample = typical_values(scene)
            if sample.dtype.kind != "u" and len(
                rest := sample[~_is_fill(sample, (*FILL_VALUES, *FILL_VALUES_AMONG_FRACTIONS, VAST))]
            ):
                sample, fill_values = rest, _fill_values_outside(rest)
            level = eight_bit_step(sample) or 0.0
        return cls(whole_box(scene.shape) if keep_frame else content_box(scene, level), fill_values)

    def apply(self, window: Image, top: int = 0, left: int = 0) -> Image:
        """Mask what is not content in a window that starts at that row and column."""
        pixels, (rows, columns) = window.pixels, shift_box(self.box, -top, -left)
        if max(rows.start, columns.start) > 0 or rows.stop < window.shape[0] or columns.stop < window.shape[1]:
            inside = np.zeros(window.shape, bool)
            inside[max(rows.start, 0) : max(rows.stop, 0), max(columns.start, 0) : max(columns.stop, 0)] = True
            window = window.masked(inside)
        if self.fill_values:
            least, most = float(np.fmin.reduce(pixels, axis=None)), float(np.fmax.reduce(pixels, axis=None))
            vast = max(-least, most) >= VAST
            if present := [v for v in self.fill_values if (vast if v == VAST else least - 1 <= v <= most)]:
                window = window.masked(~_is_fill(pixels, tuple(present)))
        return to_grey(window) if self.grey else window


@dataclass(frozen=True, eq=False)
class ContentScene:
    """A scene whose windows have only their content unmasked."""

    source: Any  # A `FileScene` or an `ArrayScene`, which are in higher layers.
    content: Content

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.shape

    @property
    def bands(self) -> int:
        return 1 if self.content.grey else self.source.bands

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def place(self) -> Georeference | None:
        return self.source.place

    def window(self, rows: slice, columns: slice) -> Image:
        return self.windows([(rows, columns)])[0]

    def windows(self, boxes: list[Box]) -> list[Image]:
        pairs = zip(read_windows(self.source, boxes), boxes, strict=True)
        return [self.content.apply(window, rows.start, columns.start) for window, (rows, columns) in pairs]


def as_grey(scene: Image | ContentScene) -> Image | ContentScene:
    """Take one band of three that are equal: now, or as each window is read."""
    return to_grey(scene) if isinstance(scene, Image) else replace(scene, content=replace(scene.content, grey=True))


def _fill_values_outside(sample: np.ndarray) -> tuple[float, ...]:
    """List the fill values that cannot be measurements, to judge by (N, C) values that are."""
    lows, highs = usual_range(sample)
    low, high = lows.min(), highs.max()
    below = [v for v in FILL_VALUES if low >= 0 or v < low - (high - low)]
    if (least := float(sample.min())) < min(low - 3 * (high - low), 0) and high > low and (sample == least).sum() > 3:
        below.append(least)  # Any constant that lies so far below the rest.
    above = [v for v in FILL_VALUES_AMONG_FRACTIONS if v > high + (high - low)] if (sample % 1).any() else []
    return (*below, *above, *[VAST] * bool(max(-low, high) < VAST / 1e6))


def _is_fill(values: np.ndarray, fill_values: tuple[float, ...]) -> np.ndarray:
    """Tell for each pixel of (..., C) values whether any band holds a fill value."""
    found = np.zeros(values.shape, bool)
    for value in fill_values:
        found |= np.abs(values) >= VAST if value == VAST else values == value
    return np.logical_or.reduce(found, axis=-1)
