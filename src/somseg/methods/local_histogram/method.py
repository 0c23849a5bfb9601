"""Lo & Pei 1999: quantise the colours with one map, then sort local histograms into classes with another."""

import cv2
import numpy as np

from somseg.core.picture import Picture, sample_positions
from somseg.features.colour import colour_planes, count_colours
from somseg.methods.local_histogram import SAMPLE_SIZE, LocalHistogramOptions
from somseg.methods.local_histogram.maps import HistogramClassifier, classify, count_windows, quantise, train_map
from somseg.methods.small_regions import minimum_area
from somseg.results.method_result import MethodResult
from somseg.results.steps import MapStep, Steps
from somseg.som.palette import Palette


def local_histogram(
    picture: Picture, options: LocalHistogramOptions, seed: int, windows: Picture | None = None
) -> MethodResult:
    """Find classes of local colour histograms. The maps train on the picture, or on a tiled scene's `windows`."""
    rng, training = np.random.default_rng(seed), windows or picture
    positions = sample_positions(training.shape, training.mask, SAMPLE_SIZE)
    colours = training.rgb.reshape(-1, 3).take(positions, axis=0)
    palette = train_map(colour_planes(colours, "rgb"), options["n_colours"], "euclidean", options["training"], rng)
    indices = quantise(picture, palette)

    histograms = count_windows(indices, options)
    sample = (count_windows(quantise(windows, palette), options) if windows else histograms).at(positions)

    def find_classes(n_classes: int) -> tuple[Palette, np.ndarray]:
        class_map = train_map(sample, n_classes, options["distance"], options["training"], rng)
        return class_map, classify(picture, histograms, class_map, options["window"])

    # With more classes than colours, the spare ones may only trace the borders between flat areas.
    fewest = count_colours(colours, options["n_classes"])
    class_map, classes = find_classes(fewest)
    for n_classes in range(fewest + 1, options["n_classes"] + 1):
        more = find_classes(n_classes)
        if _count_solid_classes(more[1], options["window"]) < n_classes:
            break
        class_map, classes = more

    maps = [
        MapStep("Colour map", palette.lattice, palette.prototypes, indices + np.uint8(1)),
        MapStep("Histogram map", class_map.lattice, class_map.prototypes, classes),
    ]
    rule = HistogramClassifier(options, palette, class_map)
    return MethodResult.from_classes(classes, minimum_area(options, picture.area), Steps(maps), rule)


def _count_solid_classes(classes: np.ndarray, window: int) -> int:
    """Count the classes that fill a whole window somewhere."""
    inside = cv2.morphologyEx(classes, cv2.MORPH_GRADIENT, np.ones((window, window), np.uint8)) == 0
    return int(np.count_nonzero(np.bincount(classes[inside])[1:]))
