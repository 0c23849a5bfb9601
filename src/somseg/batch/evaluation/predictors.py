"""Get the label maps to score: from a method with its options, or from the label images of any tool."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from somseg.api.segment import segment
from somseg.core.image import Image
from somseg.io.annotations.areas import Grid
from somseg.io.annotations.folder import AnnotationFolder
from somseg.io.annotations.truth import read_label_maps
from somseg.methods.registry import parse_method
from somseg.metrics.label_maps import dense_labels

TREE_LEVELS = np.arange(1, 20) / 20


@dataclass(frozen=True, eq=False)
class Prediction:
    """Holds one predictor's (H, W) label maps for one image."""

    regions: np.ndarray
    classes: np.ndarray
    seconds: float = np.nan
    levels: Iterator[np.ndarray] | None = None  # Other settings, from fine to coarse.


class MethodPredictor:
    """Runs and times a method. Its name may carry options, as in "jseg:scales=1,merge_threshold=0.3"."""

    def __init__(self, name: str, workers: int | None) -> None:
        self.name, self._workers, self._warm = name, workers, False
        self._method, self._options = parse_method(name)

    def predict(self, image: Image, name: str) -> Prediction:
        for _ in range(2 - self._warm):  # The first call loads kernels, which is no part of the method's time.
            start = time.perf_counter()
            result = segment(image, self._method, workers=self._workers, **self._options)
            seconds, self._warm = time.perf_counter() - start, True
        levels = (result.cut(result.regions_at(level)).regions for level in TREE_LEVELS) if result.has_tree else None
        return Prediction(result.regions, result.classes, seconds, levels)


class FolderPredictor:
    """Reads labels as they are, 0 too. Several maps for an image are settings, and the first is the fixed one."""

    def __init__(self, name: str, folder: AnnotationFolder, plane: int | None) -> None:
        self.name, self._folder, self._plane = name, folder, plane

    def predict(self, image: Image, name: str) -> Prediction:
        files, grid = self._folder.labels_for(name), Grid.from_scene(image, self._plane)
        read = [labels for path in files for labels in read_label_maps(path, grid, "result")]
        maps = [(dense_labels(labels, f"The labels of {name}")[0] + 1) * image.valid for labels in read]
        return Prediction(maps[0], maps[0], levels=iter(maps) if len(maps) > 1 else None)
