"""The colour and texture maps that all the images share, and the planes that they read.

Everything here is integer arithmetic or done pixel by pixel, so a crop gives exactly what the whole gives.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from somseg.core.image import Image
from somseg.core.picture import filled, sample_positions
from somseg.core.scale import ValueScale
from somseg.features.colour import colour_planes
from somseg.features.histograms import soft_counts
from somseg.features.texture import ORIENTED_PLANES, oriented_energy
from somseg.regions.labels import looked_up
from somseg.som.lattice import Lattice
from somseg.som.palette import Palette

LATTICE = Lattice(8, 4)
RADII = (2, 1.2, 0.7, 0.4, 0.3)
TEXTURE_PLANES = 2 * ORIENTED_PLANES
TEXTURE_REACH = 12  # Pixels.
SOFTNESS = 0.7  # In units of the usual distance from a pixel to its prototype.
_LOGARITHMS = np.log(np.arange(1 << 13) / 10 + 0.5).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Planes:
    """An image on the model's scale, padded to even sides."""

    shape: tuple[int, int]
    colour: np.ndarray  # (3 or more, H, W): Lab for grey and colour images, otherwise the bands on a like scale.
    grey: np.ndarray
    mask: np.ndarray | None

    @classmethod
    def of(cls, image: Image, scale: ValueScale) -> "Planes":
        pixels, mask = image.pixels, image.mask
        if pixels.dtype != np.uint8 or scale.low.any() or (scale.high != 255).any():
            pixels = scale.apply(pixels)
        if pixels.shape[2] in (1, 3) and pixels.dtype != np.uint8:
            pixels = np.rint(pixels).astype(np.uint8)
        height, width = image.shape
        if height % 2 or width % 2:
            pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
            mask = None if mask is None else np.pad(mask, ((0, height % 2), (0, width % 2)), "edge")
        if mask is not None:
            mask = np.ascontiguousarray(mask)
            pixels = filled(pixels, mask)
        if pixels.shape[2] in (1, 3):
            rgb = pixels if pixels.shape[2] == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
            colour, grey = colour_planes(rgb, "lab").reshape(3, *rgb.shape[:2]), cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        else:
            colour = np.multiply(np.moveaxis(pixels, 2, 0), np.float32(100 / 255), order="C")
            grey = (sum(colour[1:], colour[0]) * np.float32(2.55 / len(colour)) + np.float32(0.5)).astype(np.uint8)
        return cls(image.shape, colour, grey, mask)

    @cached_property
    def texture(self) -> np.ndarray:
        """(10, H / 2, W / 2): the logarithm of blurred oriented energy, at two scales."""
        fine, coarse = ((oriented_energy(g) * 10 + 0.5).astype(np.uint16) for g in (self.grey, cv2.pyrDown(self.grey)))
        out = np.empty((TEXTURE_PLANES, *fine.shape[1:]), np.float32)
        blurred = [cv2.GaussianBlur(plane, (5, 5), 0) for plane in fine]
        blurred += [cv2.pyrUp(plane)[: fine.shape[1], : fine.shape[2]] for plane in coarse]
        for plane, to in zip(blurred, out, strict=True):
            to[:] = looked_up(_LOGARITHMS, plane)
        return out

    def sample(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns of valid pixels."""
        mask = None if self.mask is None else self.mask[: self.shape[0], : self.shape[1]]
        return np.divmod(sample_positions(self.shape, mask, size), self.shape[1])


@dataclass(frozen=True, eq=False)
class SharedMap:
    palette: Palette
    usual_error: float  # Root mean square distance to the nearest prototype, in the fitted sample.
    rare_error: float  # Few of that sample lay further.

    @classmethod
    def trained(cls, parts: Sequence[np.ndarray], least_error: float) -> "SharedMap":
        sample = np.ascontiguousarray(np.hstack(parts))
        palette = Palette.trained(sample, LATTICE, RADII)
        errors = _errors(palette, sample)
        usual, rare = np.sqrt(np.square(errors).mean()), np.quantile(errors, 0.99)
        return cls(palette, max(float(usual), least_error), max(float(rare), 4 * least_error))

    @cached_property
    def counts(self) -> np.ndarray:
        return soft_counts(self.palette.prototypes, SOFTNESS * self.usual_error)

    def nodes(self, planes: np.ndarray) -> np.ndarray:
        return self.palette.winners(planes.reshape(len(planes), -1)).reshape(planes.shape[1:])

    def strange_share(self, sample: np.ndarray) -> float:
        return float((_errors(self.palette, sample) > self.rare_error).mean())


@dataclass(frozen=True, eq=False)
class Maps:
    colour: SharedMap
    texture: SharedMap

    @classmethod
    def trained(cls, samples: Sequence[tuple[np.ndarray, np.ndarray]]) -> "Maps":
        colours, textures = zip(*samples, strict=True)
        return cls(SharedMap.trained(colours, 1.0), SharedMap.trained(textures, 0.1))


def map_samples(planes: Planes, size: int) -> tuple[np.ndarray, np.ndarray]:
    y, x = planes.sample(size)
    return planes.colour[:, y, x], planes.texture[:, y // 2, x // 2]


def _errors(palette: Palette, sample: np.ndarray) -> np.ndarray:
    return np.linalg.norm(sample.T - palette.prototypes[palette.winners(sample)], axis=1)
