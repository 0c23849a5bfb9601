"""What the picture says about borders, at half the working size."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.kernels.lanes import LANES, load, maximum, minimum, store
from somseg.core.picture import sample_positions
from somseg.features.colour import colour_planes
from somseg.features.histograms import cell_histograms, histogram_contrast, smooth_histograms, soft_counts
from somseg.features.texture import gradient_sizes, oriented_energy
from somseg.methods.merge.contours import ANY_BORDER, INPUTS, ContourNetwork
from somseg.methods.merge.convolution import interior, new_feature_map
from somseg.methods.merge.scaling import ScaledPicture
from somseg.som.lattice import Lattice
from somseg.som.palette import Palette

COLOUR_MAP, COLOUR_SOFTNESS = Lattice(8, 4), 2.5
TEXTURE_MAP, TEXTURE_SOFTNESS = Lattice(4, 4), 0.2
RADII, SAMPLE_SIZE = (1.5, 0.8, 0.4), 1024
HUE_WEIGHT = 1.6  # People draw changes of hue more often than equal changes of lightness.
CELL = 3

# The planes, in order.
LIGHT, HUE_A, HUE_B, LIGHT_GRADIENT, HUE_GRADIENT, ROUGHNESS, COLOUR_CONTRAST, TEXTURE_CONTRAST = range(8)
CONTOUR, RELIEF = 8, 9
PLANES = 10
_RELIEF_WEIGHTS = np.zeros(RELIEF, np.float32)
_RELIEF_WEIGHTS[[LIGHT_GRADIENT, HUE_GRADIENT, COLOUR_CONTRAST, TEXTURE_CONTRAST, CONTOUR]] = 1.3, 1.3, 30, 30, 150


@dataclass(frozen=True, eq=False)
class Quantised:
    palette: Palette
    nodes: np.ndarray  # Each pixel's winner.
    counts: np.ndarray  # What each node adds to a histogram.


@dataclass(frozen=True, eq=False)
class EdgeFeatures:
    planes: np.ndarray
    colour: Quantised
    texture: Quantised
    sheet: np.ndarray  # The contour network's input.

    @classmethod
    def from_picture(cls, working: ScaledPicture) -> "EdgeFeatures":
        """Everything that needs no fitted weights."""
        height, width = working.half.shape[:2]
        planes = colour_planes(working.half, "lab", spare=PLANES - 3).reshape(PLANES, height, width)
        planes[HUE_A : HUE_B + 1] -= 128
        planes[HUE_A : HUE_B + 1] *= HUE_WEIGHT
        gradient_sizes(planes[:3], planes[LIGHT_GRADIENT : HUE_GRADIENT + 1])
        energy = oriented_energy(cv2.cvtColor(working.rgb, cv2.COLOR_RGB2GRAY))
        np.add(energy[0], energy[1], out=planes[ROUGHNESS])
        for plane in energy:
            cv2.GaussianBlur(plane, (5, 5), 1, dst=plane)
            cv2.log(np.add(plane, 1, out=plane), dst=plane)

        positions = sample_positions((height, width), working.half_mask, SAMPLE_SIZE)
        colour = _quantised(planes[:3], positions, COLOUR_MAP, COLOUR_SOFTNESS)
        texture = _quantised(energy, positions, TEXTURE_MAP, TEXTURE_SOFTNESS)
        for plane, each in (COLOUR_CONTRAST, colour), (TEXTURE_CONTRAST, texture):
            contrast = histogram_contrast(smooth_histograms(cell_histograms(each.nodes, each.counts, CELL)))
            planes[plane] = cv2.resize(contrast, None, fx=CELL, fy=CELL)[:height, :width]
        sheet = new_feature_map(height, width, INPUTS)
        _fill_sheet(planes, energy, sheet)
        return cls(planes, colour, texture, sheet)

    def add_contours(self, network: ContourNetwork) -> np.ndarray:
        """Fill the last two planes, and return the network's output as a sheet of chances."""
        chances = network(self.sheet)
        _squash(chances.ravel())
        planes = self.planes
        height, width = planes.shape[1:]
        cv2.pyrUp(interior(chances)[:, :, ANY_BORDER].copy(), dst=planes[CONTOUR], dstsize=(width, height))
        relief = np.einsum("i,ijk->jk", _RELIEF_WEIGHTS[LIGHT_GRADIENT:], planes[LIGHT_GRADIENT:RELIEF])
        cv2.GaussianBlur(relief, (3, 3), 0.6, dst=planes[RELIEF])
        planes[RELIEF] += _bowls(height, width)
        return chances


def _quantised(planes: np.ndarray, positions: np.ndarray, lattice: Lattice, softness: float) -> Quantised:
    flat = planes.reshape(len(planes), -1)
    palette = Palette.train(flat.take(positions, axis=1), lattice, RADII)
    nodes = palette.winners(flat).reshape(planes.shape[1:])
    return Quantised(palette, nodes, soft_counts(palette.prototypes, softness))


@lru_cache(maxsize=2)
def _bowls(height: int, width: int) -> np.ndarray:
    """A faint grid of hollows, which divides flat areas into even superpixels."""
    y, x = (np.abs(np.arange(side, dtype=np.float32) % 7 - 3) * np.float32(0.02) for side in (height, width))
    return y[:, None] + x


@kernel
def _fill_sheet(planes: np.ndarray, energy: np.ndarray, sheet: np.ndarray) -> None:
    """Interleave the network's inputs, each moved to about zero mean and unit spread."""
    single = np.float32
    for y in range(planes.shape[1]):
        for x in range(planes.shape[2]):
            to = sheet[y + 1, x + 1]
            to[0] = planes[LIGHT, y, x] * single(0.04) - single(2)
            to[1], to[2] = planes[HUE_A, y, x] * single(0.04), planes[HUE_B, y, x] * single(0.04)
            to[3] = np.sqrt(planes[LIGHT_GRADIENT, y, x]) * single(0.6) - single(1.2)
            to[4] = np.sqrt(planes[HUE_GRADIENT, y, x]) * single(0.6) - single(1.2)
            to[5] = planes[COLOUR_CONTRAST, y, x] * single(4) - single(1.2)
            to[6] = planes[TEXTURE_CONTRAST, y, x] * single(4) - single(1.2)
            for k in range(5):
                to[7 + k] = energy[k, y, x] - single(1.3)


@kernel
def _squash(values: np.ndarray) -> None:
    """The logistic function, with (1 + x/32) ** 32 standing in for the exponential."""
    for at in range(0, len(values), LANES):
        odds = maximum(1 + minimum(load(values, at), 12) * (1 / 32), 0.6)
        for _ in range(5):
            odds *= odds
        store(values, at, odds / (1 + odds))
