"""The planes that show where borders are, at half the scaled picture's size."""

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
class Quantisation:
    """Holds a self-organising map of colour or texture, and each pixel's node on it."""

    palette: Palette
    nodes: np.ndarray  # (H, W): each pixel's winner.
    counts: np.ndarray  # (nodes, nodes): what each node adds to a histogram.


@dataclass(frozen=True, eq=False)
class EdgeFeatures:
    """Holds what is measured at each pixel of `ScaledPicture.half`."""

    planes: np.ndarray  # (PLANES, H, W) float32.
    colour: Quantisation
    texture: Quantisation
    network_input: np.ndarray  # A feature map for the contour network.

    @classmethod
    def from_picture(cls, scaled: ScaledPicture) -> "EdgeFeatures":
        """Measure all that needs no fitted weights, which leaves the last two planes to `add_contours`."""
        height, width = scaled.half.shape[:2]
        planes = colour_planes(scaled.half, "lab", spare=PLANES - 3).reshape(PLANES, height, width)
        planes[HUE_A : HUE_B + 1] -= 128
        planes[HUE_A : HUE_B + 1] *= HUE_WEIGHT
        gradient_sizes(planes[:3], planes[LIGHT_GRADIENT : HUE_GRADIENT + 1])
        energy = oriented_energy(cv2.cvtColor(scaled.rgb, cv2.COLOR_RGB2GRAY))
        np.add(energy[0], energy[1], out=planes[ROUGHNESS])
        for plane in energy:
            cv2.GaussianBlur(plane, (5, 5), 1, dst=plane)
            cv2.log(np.add(plane, 1, out=plane), dst=plane)

        positions = sample_positions((height, width), scaled.half_mask, SAMPLE_SIZE)
        colour = _quantise(planes[:3], positions, COLOUR_MAP, COLOUR_SOFTNESS)
        texture = _quantise(energy, positions, TEXTURE_MAP, TEXTURE_SOFTNESS)
        for plane, codes in (COLOUR_CONTRAST, colour), (TEXTURE_CONTRAST, texture):
            contrast = histogram_contrast(smooth_histograms(cell_histograms(codes.nodes, codes.counts, CELL)))
            planes[plane] = cv2.resize(contrast, None, fx=CELL, fy=CELL)[:height, :width]
        network_input = new_feature_map(height, width, INPUTS)
        _interleave_inputs(planes, energy, network_input)
        return cls(planes, colour, texture, network_input)

    def add_contours(self, network: ContourNetwork) -> np.ndarray:
        """Fill the last two planes, and return the network's output as a feature map of probabilities."""
        probabilities = network(self.network_input)
        _apply_logistic(probabilities.ravel())
        planes = self.planes
        height, width = planes.shape[1:]
        cv2.pyrUp(interior(probabilities)[:, :, ANY_BORDER].copy(), dst=planes[CONTOUR], dstsize=(width, height))
        relief = np.einsum("i,ijk->jk", _RELIEF_WEIGHTS[LIGHT_GRADIENT:], planes[LIGHT_GRADIENT:RELIEF])
        cv2.GaussianBlur(relief, (3, 3), 0.6, dst=planes[RELIEF])
        planes[RELIEF] += _hollows(height, width)
        return probabilities


def _quantise(planes: np.ndarray, positions: np.ndarray, lattice: Lattice, softness: float) -> Quantisation:
    """Train a map on (features, H, W) planes at some flat positions, and find every pixel's node."""
    flat = planes.reshape(len(planes), -1)
    palette = Palette.train(flat.take(positions, axis=1), lattice, RADII)
    nodes = palette.winners(flat).reshape(planes.shape[1:])
    return Quantisation(palette, nodes, soft_counts(palette.prototypes, softness))


@lru_cache(maxsize=2)
def _hollows(height: int, width: int) -> np.ndarray:
    """Return a faint (H, W) grid of hollows, which divides flat areas into even superpixels."""
    y, x = (np.abs(np.arange(side, dtype=np.float32) % 7 - 3) * np.float32(0.02) for side in (height, width))
    return y[:, None] + x


@kernel
def _interleave_inputs(planes: np.ndarray, energy: np.ndarray, out: np.ndarray) -> None:
    """Fill the feature map `out` from the planes and (5, H, W) energy, at about zero mean and unit spread."""
    single = np.float32
    for y in range(planes.shape[1]):
        for x in range(planes.shape[2]):
            to = out[y + 1, x + 1]
            to[0] = planes[LIGHT, y, x] * single(0.04) - single(2)
            to[1], to[2] = planes[HUE_A, y, x] * single(0.04), planes[HUE_B, y, x] * single(0.04)
            to[3] = np.sqrt(planes[LIGHT_GRADIENT, y, x]) * single(0.6) - single(1.2)
            to[4] = np.sqrt(planes[HUE_GRADIENT, y, x]) * single(0.6) - single(1.2)
            to[5] = planes[COLOUR_CONTRAST, y, x] * single(4) - single(1.2)
            to[6] = planes[TEXTURE_CONTRAST, y, x] * single(4) - single(1.2)
            for k in range(5):
                to[7 + k] = energy[k, y, x] - single(1.3)


@kernel
def _apply_logistic(values: np.ndarray) -> None:
    """Apply the logistic function in place, with (1 + x/32) ** 32 standing in for the exponential."""
    for at in range(0, len(values), LANES):
        odds = maximum(1 + minimum(load(values, at), 12) * (1 / 32), 0.6)
        for _ in range(5):
            odds *= odds
        store(values, at, odds / (1 + odds))
