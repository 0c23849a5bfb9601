"""From strokes to classes, keeping what makes the next stroke quick."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import somseg
from somseg.napari.plane import LayerPlane
from somseg.napari.tiles import TileCache, uncertainty_image


@dataclass(frozen=True, eq=False)
class ClassifiedPlane:
    source: LayerPlane
    model: Any
    classes: Any  # For a huge image, this and `doubt` are pyramids that read from `tiles`.
    doubt: Any
    areas: np.ndarray | None = None  # Pixels, indexed by class.
    tiles: TileCache | None = None


class TeachingSession:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._keys: list[Hashable] = []
        self._lesson: Any = None

    def teach(self, examples: Sequence[tuple[LayerPlane, np.ndarray]]) -> Any:
        keys = [source.key for source, _ in examples]
        if keys != self._keys:
            self._lesson, self._keys = somseg.Lesson([source.image() for source, _ in examples]), keys
        return self._lesson.teach([source.scribbles(strokes) for source, strokes in examples], accuracy=False)

    def classify(self, model: Any, source: LayerPlane) -> ClassifiedPlane:
        if source.huge:
            tiles = TileCache(model, source)
            return ClassifiedPlane(source, model, tiles.pyramid(0), tiles.pyramid(1), tiles=tiles)
        if source.key in self._keys:
            result = self._lesson.classify(model, self._keys.index(source.key))
        else:
            result = model.classify(source.image())
        classes = result.classes.astype(np.min_scalar_type(max(model.names)))  # napari draws bytes fastest.
        areas = np.bincount(classes.ravel(), minlength=max(model.names) + 1)
        return ClassifiedPlane(source, model, classes, uncertainty_image(classes, result.confidence), areas)
