"""What a model knows about the images that it suits, so that none is stretched or read on its own terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from somseg.core.errors import SomsegError
from somseg.core.ground import ground_pixel_size
from somseg.core.image import Image, Place, is_grey
from somseg.core.scale import FULL_SCALES, ValueScale, nominal_white
from somseg.core.scene import Scene, sample_windows, valid_values

PIXEL_SIZE_TOLERANCE = 0.1
MIXED = "mixed"


@dataclass(frozen=True, eq=False)
class Profile:
    """The facts about one whole image that its pixels' classes depend on."""

    name: str
    bands: int
    storage: str  # uint8, uint16, float and so on.
    white: float | None  # The stored value of white, if the image is an ordinary picture.
    medians: np.ndarray
    pixel_size: tuple[float, float] | None  # Micrometres, for maps too.
    band_names: tuple[str, ...] | None

    @classmethod
    def of(cls, scene: Scene) -> "Profile":
        """From the same windows whether the image is in memory or not, so that tiling changes no class."""
        windows = sample_windows(scene, 16, 64)
        return cls.of_sample(valid_values(windows), windows[0], scene.shape, scene.place)

    @classmethod
    def of_sample(cls, sample: np.ndarray, part: Image, shape: tuple[int, int], place: Place | None) -> "Profile":
        """From (N, C) valid values of the whole image, and any part of it."""
        size = part.pixel_size
        if size is None and place and (metres := ground_pixel_size(place, shape)):
            size = 1e6 * metres[0], 1e6 * metres[1]
        storage = "float" if sample.dtype.kind == "f" else sample.dtype.name
        medians = np.median(sample, axis=0).astype(float)
        return cls(part.name, sample.shape[1], storage, nominal_white(sample), medians, size, part.band_names)

    def unlike(self, other: "Profile | Values", subject: str) -> str | None:
        """How the image differs, if it does. `subject` completes "... but", as in "the model was fitted on"."""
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
class Values:
    scale: ValueScale
    storage: str
    brightness: float | None  # The median brightness to which images are evened out, if they are.
    pixel_size: tuple[float, float] | None
    band_names: tuple[str, ...] | None

    @classmethod
    def fitted(cls, samples: Sequence[tuple[Profile, np.ndarray]], even_brightness: bool) -> "Values":
        """From (N, C) valid values of each patch, with the profile of its image."""
        profiles = [profile for profile, _ in samples]
        storage, bands = profiles[0].storage, profiles[0].bands
        if all(profile.storage == storage for profile in profiles):
            scale = ValueScale.of_sample(np.concatenate([values for _, values in samples]))
        else:
            storage, scale = MIXED, ValueScale(np.zeros(bands), np.full(bands, 255.0))
        sizes = sorted(profile.pixel_size for profile in profiles if profile.pixel_size)
        names = next((profile.band_names for profile in profiles if profile.band_names), None)
        values = cls(scale, storage, None, sizes[len(sizes) // 2] if sizes else None, names)
        levels = [_brightness(values.scale_for(profile), profile) for profile in profiles]
        return cls(scale, storage, float(np.median(levels)) if even_brightness else None, values.pixel_size, names)

    @property
    def bands(self) -> int:
        return len(self.scale.low)

    def needs_greying(self, scene: Scene) -> bool:
        """Whether the model is grey, and a sample of the image is grey saved as colour."""
        return self.bands == 1 and scene.bands == 3 and is_grey(valid_values(sample_windows(scene, 16, 64)))

    def scale_for(self, profile: Profile) -> ValueScale:
        """The model's scale, in the image's type and perhaps at its brightness."""
        if objection := profile.unlike(self, "the model was fitted on"):
            raise SomsegError(objection)
        scale = self.scale
        if profile.storage != self.storage:
            nominal = not scale.low.any() and scale.high[0] in (*FULL_SCALES, 255 * 256) and np.ptp(scale.high) == 0
            if not nominal or profile.white is None:
                raise SomsegError(
                    f"{profile.name} holds {profile.storage} values, but the model's images hold {self.storage}, "
                    "and their scales cannot be matched. One model needs images of one kind."
                )
            scale = ValueScale(scale.low, np.full(self.bands, profile.white))
        if self.brightness is None:
            return scale
        return ValueScale(
            scale.low, scale.low + (scale.high - scale.low) * _brightness(scale, profile) / self.brightness
        )


def _brightness(scale: ValueScale, profile: Profile) -> float:
    return max(float(np.mean(255 * (profile.medians - scale.low) / (scale.high - scale.low))), 1.0)


def _far_apart(a: tuple[float, float], b: tuple[float, float]) -> bool:
    return bool(np.abs(np.log(np.divide(a, b))).max() > np.log1p(PIXEL_SIZE_TOLERANCE))


def _length(size: tuple[float, float]) -> str:
    unit, name = (1e6, "m") if size[0] >= 1e4 else (1, "µm")
    return f"{size[0] / unit:.4g} x {size[1] / unit:.4g} {name}"
