"""What can be scored: a method with its options, or the label images of any tool."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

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
    """One contestant's answer for one image."""

    regions: np.ndarray
    classes: np.ndarray
    seconds: float = np.nan
    levels: Iterator[np.ndarray] | None = None  # Other settings, from fine to coarse.


@dataclass
class MethodPredictor:
    name: str
    workers: int | None
    _warm: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        """A name may carry options, as in "jseg:scales=1,merge_threshold=0.3"."""
        self._method, self._options = parse_method(self.name)

    def entry(self, image: Image, name: str) -> Prediction:
        for _ in range(2 - self._warm):  # The first call loads kernels, which is no part of the method's time.
            start = time.perf_counter()
            result = segment(image, self._method, workers=self.workers, **self._options)
            seconds, self._warm = time.perf_counter() - start, True
        levels = (result.cut(result.regions_at(level)).regions for level in TREE_LEVELS) if result.has_tree else None
        return Prediction(result.regions, result.classes, seconds, levels)


class FolderPredictor:
    """Labels are scored as given, 0 too. Several maps an image are settings, and the first is the fixed one."""

    def __init__(self, name: str, folder: AnnotationFolder, plane: int | None) -> None:
        self.name, self._folder, self._plane = name, folder, plane

    def entry(self, image: Image, name: str) -> Prediction:
        files, grid = self._folder.labels_for(name), Grid.from_scene(image, self._plane)
        read = [each for path in files for each in read_label_maps(path, grid, "result")]
        maps = [(dense_labels(each, f"The labels of {name}")[0] + 1) * image.valid for each in read]
        return Prediction(maps[0], maps[0], levels=iter(maps) if len(maps) > 1 else None)
