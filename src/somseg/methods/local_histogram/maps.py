"""Lo & Pei's two one-dimensional maps: how they are trained, and how they label a picture."""

from dataclasses import dataclass

import numpy as np

from somseg.core.parallel import map_row_blocks
from somseg.core.picture import Picture
from somseg.features.colour import colour_planes
from somseg.methods.local_histogram import LocalHistogramOptions
from somseg.methods.local_histogram.windows import WindowHistograms
from somseg.som.lattice import Lattice
from somseg.som.nearest import Distance
from somseg.som.palette import Palette

# Radii as shares of a map's length. They end at 0, or neighbours would be pulled together.
RADII = np.array([1 / 8, 1 / 16, 1 / 32, 0, 0, 0])


@dataclass(frozen=True, eq=False)
class HistogramClassifier:
    """Gives another picture, such as a tile, its classes from the two trained maps."""

    options: LocalHistogramOptions
    palette: Palette
    class_map: Palette

    @property
    def reach(self) -> int:
        return self.options["window"] // 2

    def __call__(self, picture: Picture) -> np.ndarray:
        histograms = count_windows(quantise(picture, self.palette), self.options)
        return classify(picture, histograms, self.class_map, self.options["window"])


def train_map(sample: np.ndarray, nodes: int, distance: str, training: str, rng: np.random.Generator) -> Palette:
    """Train a string of nodes on a (features, N) sample."""
    lattice, radii, measure = Lattice(nodes), list(RADII * nodes), Distance.fit(distance, sample)
    if training == "batch":
        return Palette.train(sample, lattice, radii, measure).revive_dead_nodes(sample)
    return Palette.train_sequentially(sample, lattice, radii, rng, measure).revive_dead_nodes(sample)


def quantise(picture: Picture, palette: Palette) -> np.ndarray:
    """Return each pixel's nearest palette colour, as (H, W) uint8 from 0."""
    indices = np.empty(picture.shape, np.uint8)

    def assign(rows: slice) -> None:
        indices[rows] = palette.winners(colour_planes(picture.rgb[rows], "rgb")).reshape(-1, picture.shape[1])

    map_row_blocks(assign, picture.shape, block=1 << 18)
    return indices


def count_windows(indices: np.ndarray, options: LocalHistogramOptions) -> WindowHistograms:
    return WindowHistograms(indices, options["n_colours"], options["window"], options["normalise"])


def classify(picture: Picture, histograms: WindowHistograms, class_map: Palette, window: int) -> np.ndarray:
    """Return the node nearest to each pixel's histogram, as (H, W) uint8 from 1, and 0 where masked."""
    classes = np.empty(picture.shape, np.uint8)

    def assign(rows: slice) -> None:
        classes[rows] = picture.labels_of(histograms.winners(rows, class_map.winners), rows)

    map_row_blocks(assign, picture.shape, least_rows=window)
    return classes
