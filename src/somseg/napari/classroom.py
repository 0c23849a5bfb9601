"""From strokes to classes, keeping what makes the next stroke quick."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import somseg
from somseg.napari.source import Source
from somseg.napari.tiles import Tiles, doubt_of


@dataclass(frozen=True, eq=False)
class Classified:
    source: Source
    model: Any
    classes: Any  # For a huge image, this and `doubt` are pyramids that read from `tiles`.
    doubt: Any
    areas: np.ndarray | None = None  # Pixels, indexed by class.
    tiles: Tiles | None = None


class Classroom:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._keys: list[Hashable] = []
        self._lesson: Any = None

    def teach(self, examples: Sequence[tuple[Source, np.ndarray]]) -> Any:
        keys = [source.key for source, _ in examples]
        if keys != self._keys:
            self._lesson, self._keys = somseg.Lesson([source.image() for source, _ in examples]), keys
        return self._lesson.teach([source.scribbles(strokes) for source, strokes in examples], accuracy=False)

    def classify(self, model: Any, source: Source) -> Classified:
        if source.huge:
            tiles = Tiles(model, source)
            return Classified(source, model, tiles.pyramid(0), tiles.pyramid(1), tiles=tiles)
        if source.key in self._keys:
            result = self._lesson.classify(model, self._keys.index(source.key))
        else:
            result = model.classify(source.image())
        classes = result.classes.astype(np.min_scalar_type(max(model.names)))  # napari draws bytes fastest.
        areas = np.bincount(classes.ravel(), minlength=max(model.names) + 1)
        return Classified(source, model, classes, doubt_of(classes, result.confidence), areas)
