"""Lo & Pei 1999: quantise the colours with one map, then sort local histograms into classes with another."""

from dataclasses import dataclass

import cv2
import numpy as np

from somseg.core.parallel import map_row_blocks
from somseg.core.picture import Picture, sample_positions
from somseg.features.colour import colour_planes, count_colours
from somseg.methods.local_histogram import SAMPLE_SIZE, LocalHistogramOptions
from somseg.methods.local_histogram.windows import WindowHistograms
from somseg.methods.small_regions import minimum_area
from somseg.results.method_result import MethodResult
from somseg.results.steps import MapStep, Steps
from somseg.som.lattice import Lattice
from somseg.som.nearest import Distance
from somseg.som.palette import Palette

# Radii as shares of a string's length. They end at 0, or neighbours would be pulled together.
RADII = np.array([1 / 8, 1 / 16, 1 / 32, 0, 0, 0])


@dataclass(frozen=True, eq=False)
class HistogramClassifier:
    options: LocalHistogramOptions
    palette: Palette
    class_map: Palette

    @property
    def reach(self) -> int:
        return self.options["window"] // 2

    def __call__(self, picture: Picture) -> np.ndarray:
        counts = _counts(_quantised(picture, self.palette), self.options)
        return _class_image(picture, counts, self.class_map, self.options["window"])


def local_histogram(
    picture: Picture, options: LocalHistogramOptions, seed: int, source: Picture | None = None
) -> MethodResult:
    """Both maps train on a sample of `source`, which by default is the picture itself."""
    rng, source = np.random.default_rng(seed), source or picture
    positions = sample_positions(source.shape, source.mask, SAMPLE_SIZE)
    colours = source.rgb.reshape(-1, 3).take(positions, axis=0)
    palette = _string(colour_planes(colours, "rgb"), options["n_colours"], "euclidean", options["training"], rng)
    indices = _quantised(picture, palette)

    counts = _counts(indices, options)
    sample = (counts if source is picture else _counts(_quantised(source, palette), options)).at(positions)

    def classified(n_classes: int) -> tuple[Palette, np.ndarray]:
        class_map = _string(sample, n_classes, options["distance"], options["training"], rng)
        return class_map, _class_image(picture, counts, class_map, options["window"])

    # With more classes than colours, the spare ones may only trace the borders between flat areas.
    fewest = count_colours(colours, options["n_classes"])
    class_map, classes = classified(fewest)
    for n_classes in range(fewest + 1, options["n_classes"] + 1):
        more = classified(n_classes)
        if _classes_with_an_inside(more[1], options["window"]) < n_classes:
            break
        class_map, classes = more
    steps = Steps(
        maps=[
            MapStep("Colour map", palette.lattice, palette.prototypes, indices + np.uint8(1)),
            MapStep("Histogram map", class_map.lattice, class_map.prototypes, classes),
        ]
    )
    return MethodResult.from_classes(
        classes, minimum_area(options, picture.area), steps, HistogramClassifier(options, palette, class_map)
    )


def _string(sample: np.ndarray, nodes: int, distance: str, training: str, rng: np.random.Generator) -> Palette:
    lattice, radii, measure = Lattice(nodes), list(RADII * nodes), Distance.fit(distance, sample)
    if training == "batch":
        return Palette.train(sample, lattice, radii, measure).revive_dead_nodes(sample)
    return Palette.train_sequentially(sample, lattice, radii, rng, measure).revive_dead_nodes(sample)


def _quantised(picture: Picture, palette: Palette) -> np.ndarray:
    indices = np.empty(picture.shape, np.uint8)

    def assign(rows: slice) -> None:
        indices[rows] = palette.winners(colour_planes(picture.rgb[rows], "rgb")).reshape(-1, picture.shape[1])

    map_row_blocks(assign, picture.shape, block=1 << 18)
    return indices


def _counts(indices: np.ndarray, options: LocalHistogramOptions) -> WindowHistograms:
    return WindowHistograms(indices, options["n_colours"], options["window"], options["normalise"])


def _class_image(picture: Picture, counts: WindowHistograms, class_map: Palette, window: int) -> np.ndarray:
    classes = np.empty(picture.shape, np.uint8)

    def assign(rows: slice) -> None:
        classes[rows] = picture.labels_of(counts.winners(rows, class_map.winners), rows)

    map_row_blocks(assign, picture.shape, least_rows=window)
    return classes


def _classes_with_an_inside(classes: np.ndarray, window: int) -> int:
    square = np.ones((window, window), np.uint8)
    inside = cv2.morphologyEx(classes, cv2.MORPH_GRADIENT, square) == 0
    return int(np.count_nonzero(np.bincount(classes[inside])[1:]))
