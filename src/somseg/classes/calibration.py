"""What a model knows about the images that it suits, so that none is stretched or read on its own terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from somseg.core.errors import SomsegError
from somseg.core.image import Image, is_grey
from somseg.core.scale import FULL_SCALES, ValueScale, eight_bit_step
from somseg.core.scene import Scene, first_pixel, typical_values
from somseg.regions.geodesy import ground_pixel_size

PIXEL_SIZE_TOLERANCE = 0.1
FLOOR_RATIO, TOP_RATIO = 2, 3  # Two more bits multiply values by 4.


@dataclass(frozen=True, eq=False)
class ImageStats:
    """The facts about one whole image that its pixels' classes depend on."""

    name: str
    bands: int
    storage: str  # uint8, uint16, float and so on.
    white: float | None  # The stored value of white, if the image is an ordinary picture.
    eight_bit: bool  # Whether it has an 8-bit picture's levels, in whatever type.
    floor: float  # Its least and greatest magnitudes, but for zero and a rare few. A change of scale moves both.
    top: float
    medians: np.ndarray
    pixel_size: tuple[float, float] | None  # Micrometres, for maps too.
    band_names: tuple[str, ...] | None

    @classmethod
    def from_scene(cls, scene: Scene) -> "ImageStats":
        """Measure the same windows whether the image is in memory or not, so that tiling changes no class."""
        sample, part = typical_values(scene), first_pixel(scene)
        size = part.pixel_size
        if size is None and scene.place and (metres := ground_pixel_size(scene.place, scene.shape)):
            size = 1e6 * metres[0], 1e6 * metres[1]
        storage = "float" if sample.dtype.kind == "f" else sample.dtype.name
        medians = np.median(sample, axis=0).astype(float)
        sizes = np.abs(sample @ np.full(sample.shape[1], 1 / sample.shape[1]))
        sizes = np.sort(sizes[sizes > 0]) if sizes.any() else sizes
        floor, top = float(sizes[len(sizes) // 200]), float(sizes[-1 - len(sizes) // 1000])
        step = eight_bit_step(sample)
        white = 255 * step if step else _full_white(sample)
        return cls(part.name, sample.shape[1], storage, white, bool(step), floor, top, medians, size, part.band_names)

    def unlike(self, other: "ImageStats | Calibration", subject: str) -> str | None:
        """Say how the image differs, if it does. `subject` completes "... but", as in "the model was fitted on"."""
        if self.bands != other.bands:
            differ = f"{self.bands} band{'s' * (self.bands > 1)}, but {subject} {other.bands}"
        elif self.band_names and other.band_names and self.band_names != other.band_names:
            differ = f"the bands {', '.join(self.band_names)}, but {subject} {', '.join(other.band_names)}"
        elif self.pixel_size and other.pixel_size and _far_apart(self.pixel_size, other.pixel_size):
            differ = f"pixels of {_length(self.pixel_size)}, but {subject} {_length(other.pixel_size)}"
        else:
            return None
        return f"{self.name} has {differ}. One model needs images of one kind."


@dataclass(frozen=True, eq=False)
class Calibration:
    """The kind of image that a model was fitted on: its scale of values, type, pixel size and bands."""

    scale: ValueScale
    storage: str
    brightness: float | None  # The median brightness to which images are evened out, if they are.
    pixel_size: tuple[float, float] | None
    band_names: tuple[str, ...] | None
    levels: tuple[float, float, float]  # Over the fitted images: the least floor, the greatest floor, the least top.

    @classmethod
    def fit(cls, patches: Sequence[tuple[ImageStats, Image]], even_brightness: bool) -> "Calibration":
        """Fit to patches, each with the statistics of its image. The scale is that of the commonest kind of image."""
        images = list(dict.fromkeys(stats for stats, _ in patches))
        usual = _commonest_scale(images, even_brightness)
        scale = ValueScale.from_images([image for stats, image in patches if stats in usual])
        floors = [stats.floor for stats in usual]
        sizes = sorted(stats.pixel_size for stats, _ in patches if stats.pixel_size)
        names = next((stats.band_names for stats in images if stats.band_names), None)
        levels = min(floors), max(floors), min(stats.top for stats in usual)
        brightness = np.median([_brightness(scale, stats) for stats, _ in patches if stats in usual])
        evened = max(float(brightness), 1.0) if even_brightness else None
        return cls(scale, next(iter(usual)).storage, evened, sizes[len(sizes) // 2] if sizes else None, names, levels)

    @property
    def bands(self) -> int:
        return len(self.scale.low)

    def is_grey_in_colour(self, scene: Scene) -> bool:
        """Tell whether the model is grey, and a sample of the image is grey saved as colour."""
        return self.bands == 1 and scene.bands == 3 and is_grey(typical_values(scene))

    def mismatch(self, stats: ImageStats) -> str | None:
        """Say why the model does not suit an image, if it does not."""
        if (mismatch := stats.unlike(self, "the model was fitted on")) or self._match_scale(stats):
            return mismatch
        return (
            f"{stats.name} holds {stats.storage} values of about {stats.floor:.4g} to {stats.top:.4g}, but the "
            f"model's images hold {self.storage} values of {self.scale.low.min():.4g} to {self.scale.high.max():.4g}, "
            "and their scales cannot be matched. Rescale it, or give it a model of its own."
        )

    def scale_for_scene(self, scene: Scene) -> ValueScale:
        """Return the scale on which to read an image, or raise because the model does not suit it."""
        corner = first_pixel(scene)
        # The values of an 8-bit image say nothing more about its scale, so leave a lazy one's unread.
        settled = self.storage == corner.pixels.dtype.name == "uint8" and self.brightness is None and not scene.place
        return self.scale_for(ImageStats.from_scene(replace(corner, mask=None) if settled else scene))

    def scale_for(self, stats: ImageStats) -> ValueScale:
        """Return the model's scale, in the image's type and perhaps at its brightness."""
        if (mismatch := self.mismatch(stats)) or not (scale := self._match_scale(stats)):
            raise SomsegError(mismatch)
        if self.brightness is None:
            return scale
        gain = max(_brightness(scale, stats), 1.0) / self.brightness
        return ValueScale(scale.low, scale.low + (scale.high - scale.low) * gain)

    def _match_scale(self, stats: ImageStats) -> ValueScale | None:
        """Return the model's scale if the image is on it, or else the image's own if its white is plain."""
        scale, white, same_type = self.scale, stats.white, stats.storage == self.storage
        nominal = not scale.low.any() and scale.high[0] in (*FULL_SCALES, 255 * 256) and np.ptp(scale.high) == 0
        matched = ValueScale(scale.low, np.full(self.bands, white)) if nominal and white else None
        # An 8-bit picture has a known white, however dark it is. But 0..255 in a wider type may be a dim measurement.
        known = stats.storage == "uint8" or (stats.eight_bit and (white != 255 or scale.high[0] == 255))
        if (same_type and stats.storage == "uint8") or (stats.top == 0 and stats.storage != "uint8"):
            return scale
        if matched and known:
            return matched
        # In another type, only values that reach as high are taken as they are.
        if stats.storage != "uint8" and self._agrees(stats, 1) and (same_type or 1.5 * stats.top > self.levels[2]):
            return scale
        if matched and white and self._agrees(stats, scale.high[0] / white):
            return matched
        return scale if same_type and self.brightness and _brightness(scale, stats) >= 1 else None

    def _agrees(self, stats: ImageStats, gain: float) -> bool:
        """Tell whether an image's values, times `gain`, may be on this scale.

        An empty or a crowded image moves one end of its range. Only another scale moves both.
        """
        (least_floor, greatest_floor, least_top), low, high = self.levels, self.scale.low, self.scale.high
        floor, top, medians = stats.floor * gain, stats.top * gain, stats.medians * gain
        darker = top * TOP_RATIO < least_top and floor * FLOOR_RATIO < least_floor
        brighter = top > FLOOR_RATIO * np.abs([low, high]).max() and floor > FLOOR_RATIO * greatest_floor
        clipped = (np.abs(medians - (low + high) / 2) > high - low).mean() > 0.5 and medians.any()
        return not (darker or brighter or clipped)


def _commonest_scale(images: list[ImageStats], evened: bool) -> set[ImageStats]:
    """Find the largest group of images of one type whose values lead from one to the next with no leap."""
    groups: list[list[ImageStats]] = []
    for stats in sorted(images, key=lambda image: (image.storage, image.top, image.floor)):
        if not groups or groups[-1][0].storage != stats.storage or _is_a_leap(stats, groups[-1], evened):
            groups.append([])
        groups[-1].append(stats)
    # On a tie, take the kind whose white is unknown, since the other may be matched to it.
    return set(max(groups, key=lambda group: (len(group), group[0].storage != "uint8" and group[0].white is None)))


def _is_a_leap(stats: ImageStats, darker: list[ImageStats], evened: bool) -> bool:
    """Tell whether both ends of an image's range lie far above those of some darker images."""
    top, floor = darker[-1].top * (16 if evened else TOP_RATIO), max(image.floor for image in darker) * FLOOR_RATIO
    return stats.storage != "uint8" and 0 < top < stats.top and floor < stats.floor


def _full_white(sample: np.ndarray) -> float | None:
    """Return white for values that fill 16 bits or lie in 0..1, and None for any others."""
    if sample.dtype == np.uint16:
        return 65535.0 if sample.min() == 65535 or sample[sample < 65535].max() > 16383 else None
    return 1.0 if sample.dtype.kind == "f" and sample.min() > -0.1 and sample.max() < 1.1 else None


def _brightness(scale: ValueScale, stats: ImageStats) -> float:
    return float(np.mean(255 * (stats.medians - scale.low) / (scale.high - scale.low)))


def _far_apart(a: tuple[float, float], b: tuple[float, float]) -> bool:
    return bool(np.abs(np.log(np.divide(a, b))).max() > np.log1p(PIXEL_SIZE_TOLERANCE))


def _length(size: tuple[float, float]) -> str:
    unit, name = (1e6, "m") if size[0] >= 1e4 else (1, "µm")
    return f"{size[0] / unit:.4g} x {size[1] / unit:.4g} {name}"
