"""Make an image's colour and texture planes, and quantise them with codebooks that all images share.

Everything here is integer arithmetic or done pixel by pixel, so a crop gives exactly what the whole gives.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from somseg.core.image import Image
from somseg.core.memo import cached_property
from somseg.core.parallel import BLOCK_PIXELS
from somseg.core.picture import fill_masked, sample_positions
from somseg.core.scale import ValueScale
from somseg.features.colour import colour_codes
from somseg.features.histograms import soft_counts
from somseg.features.texture import ORIENTED_PLANES, oriented_energy
from somseg.regions.labels import look_up
from somseg.som.lattice import Lattice
from somseg.som.palette import Palette

LATTICE = Lattice(8, 4)
RADII = (2, 1.2, 0.7, 0.4, 0.3)
TEXTURE_PLANES = 2 * ORIENTED_PLANES
TEXTURE_REACH = 12  # Pixels.
SOFTNESS = 0.7  # In units of the usual distance from a pixel to its prototype.
_LOGARITHMS = np.log(np.arange(1 << 13) / 10 + 0.5).astype(np.float32)


@dataclass(frozen=True, eq=False)
class ImagePlanes:
    """Holds an image on the model's scale, padded to even sides. `shape` is that before padding."""

    shape: tuple[int, int]
    codes: np.ndarray  # (planes, H, W): 8-bit Lab for grey and colour images, otherwise the bands in 0..255.
    units: np.ndarray  # What one step of each plane is worth.
    grey: np.ndarray  # (H, W) uint8, for the textures.
    mask: np.ndarray | None  # (H, W), True where a pixel counts.

    @classmethod
    def from_image(cls, image: Image, scale: ValueScale) -> "ImagePlanes":
        """Scale an image's values, fill its masked pixels from valid ones, and convert it to planes."""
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
            pixels = fill_masked(pixels, mask)
        bands = pixels.shape[2]
        codes = np.empty((3 if bands == 1 else bands, *pixels.shape[:2]), pixels.dtype)
        grey, step = np.empty(pixels.shape[:2], np.uint8), max(BLOCK_PIXELS // width, 1)
        for top in range(0, len(pixels), step):
            rows = slice(top, top + step)
            units = _encode(pixels[rows], codes[:, rows], grey[rows])
        return cls(image.shape, codes, units, grey, mask)

    @property
    def count(self) -> int:
        return len(self.codes)

    def colour_of(self, rows: slice) -> np.ndarray:
        """Return the colours of some rows, as (planes, rows, W) float32."""
        return np.multiply(self.codes[:, rows], self.units[:, None, None], order="C")

    def colour_at(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Return the colours of N pixels, as (planes, N) float32."""
        return self.codes[:, y, x] * self.units[:, None]

    def texture_of(self, rows: slice) -> np.ndarray:
        """Return (10, rows / 2, W / 2): the logarithm of blurred oriented energy, at two scales.

        The rows must start on a multiple of 4.
        """
        top = max(rows.start - TEXTURE_REACH, 0)
        grey = self.grey[top : rows.stop + TEXTURE_REACH]
        wanted = slice((rows.start - top) // 2, (rows.stop - top) // 2)
        fine, coarse = (oriented_energy(scaled, whole_numbers=True) for scaled in (grey, cv2.pyrDown(grey)))
        blurred = [cv2.GaussianBlur(plane, (5, 5), 0) for plane in fine]
        blurred += [cv2.pyrUp(plane)[:, : fine.shape[2]] for plane in coarse]
        out = np.empty((TEXTURE_PLANES, wanted.stop - wanted.start, fine.shape[2]), np.float32)
        for plane, target in zip(blurred, out, strict=True):
            look_up(_LOGARITHMS, plane[wanted], target)
        return out

    def sample(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and columns of about `size` valid pixels."""
        mask = None if self.mask is None else self.mask[: self.shape[0], : self.shape[1]]
        return np.divmod(sample_positions(self.shape, mask, size), self.shape[1])


@dataclass(frozen=True, eq=False)
class Codebook:
    """Holds the prototypes of a self-organising map, and how well they fitted its sample."""

    palette: Palette
    usual_error: float  # Root mean square distance to the nearest prototype, in the fitted sample.
    rare_error: float  # The distance that 1% of that sample exceeded.

    @classmethod
    def train(cls, parts: Sequence[np.ndarray], least_error: float) -> "Codebook":
        """Train on (features, N) samples. `least_error` keeps a flat sample from making any noise an outlier."""
        sample = np.ascontiguousarray(np.hstack(parts))
        palette = Palette.train(sample, LATTICE, RADII)
        errors = _errors(palette, sample)
        usual, rare = np.sqrt(np.square(errors).mean()), np.quantile(errors, 0.99)
        return cls(palette, max(float(usual), least_error), max(float(rare), 4 * least_error))

    @cached_property
    def counts(self) -> np.ndarray:
        """Return (nodes, bins): what a pixel of each node adds to a soft histogram."""
        return soft_counts(self.palette.prototypes, SOFTNESS * self.usual_error)

    def nodes(self, planes: np.ndarray) -> np.ndarray:
        """Return the (H, W) nearest prototypes of (features, H, W) planes."""
        return self.palette.winners(planes.reshape(len(planes), -1)).reshape(planes.shape[1:])

    def outlier_share(self, sample: np.ndarray) -> float:
        """Return the share of a (features, N) sample that lies further from its prototype than `rare_error`."""
        return float((_errors(self.palette, sample) > self.rare_error).mean())


@dataclass(frozen=True, eq=False)
class Codebooks:
    """Holds a model's two codebooks."""

    colour: Codebook
    texture: Codebook

    @classmethod
    def train(cls, samples: Sequence[tuple[np.ndarray, np.ndarray]]) -> "Codebooks":
        """Train both on what `map_samples` gave for each image."""
        colours, textures = zip(*samples, strict=True)
        return cls(Codebook.train(colours, 1.0), Codebook.train(textures, 0.1))


def map_samples(planes: ImagePlanes, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (planes, N) colours and (10, N) textures of about `size` valid pixels."""
    y, x = planes.sample(size)
    return planes.colour_at(y, x), planes.texture_of(slice(0, len(planes.grey)))[:, y // 2, x // 2]


def _encode(pixels: np.ndarray, codes: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Convert (rows, W, bands) pixels into those rows of `codes` and `grey`, and return the codes' units."""
    if pixels.shape[2] in (1, 3):
        rgb = pixels if pixels.shape[2] == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
        lab, units = colour_codes(rgb, "lab")
        cv2.split(lab, list(codes))
        cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY, grey)
        return units
    codes[:], unit = np.moveaxis(pixels, 2, 0), np.float32(100 / 255)
    colour = codes * unit
    grey[:] = sum(colour[1:], colour[0]) * np.float32(2.55 / len(colour)) + np.float32(0.5)
    return np.full(len(codes), unit)


def _errors(palette: Palette, sample: np.ndarray) -> np.ndarray:
    """Return the distance from each point of a (features, N) sample to its nearest prototype."""
    return np.linalg.norm(sample.T - palette.prototypes[palette.winners(sample)], axis=1)
