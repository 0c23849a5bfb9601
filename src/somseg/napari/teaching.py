"""Turn strokes into classes, and keep what makes the next stroke quick."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

import somseg
from somseg.napari.plane import LayerPlane
from somseg.napari.tiles import Level, TileCache, uncertainty_image


@dataclass(frozen=True, eq=False)
class ClassifiedPlane:
    """Holds what the viewer shows of a model on one plane: (H, W) classes, and uint8 uncertainty."""

    plane: LayerPlane
    model: somseg.Model
    classes: np.ndarray | list[Level]  # For a huge image, this and `doubt` are pyramids that read from `tiles`.
    doubt: np.ndarray | list[Level]
    areas: np.ndarray | None = None  # Pixels, indexed by class.
    tiles: TileCache | None = None


class TeachingSession:
    """Keeps one `Lesson` for as long as the same planes have strokes. Use it from one thread at a time."""

    def __init__(self) -> None:
        self._keys: list[Hashable] = []
        self._lesson: somseg.Lesson | None = None

    def teach(self, examples: Sequence[tuple[LayerPlane, np.ndarray]]) -> somseg.Model:
        """Return the model taught by some planes, each with its strokes layer's data."""
        keys = [plane.key for plane, _ in examples]
        if self._lesson is None or keys != self._keys:
            self._lesson, self._keys = somseg.Lesson([plane.image() for plane, _ in examples]), keys
        return self._lesson.teach([plane.scribbles(strokes) for plane, strokes in examples], accuracy=False)

    def classify(self, model: somseg.Model, plane: LayerPlane) -> ClassifiedPlane:
        """Classify a plane now or, if it is huge, prepare to do so tile by tile."""
        if plane.huge:
            tiles = TileCache(model, plane)
            return ClassifiedPlane(plane, model, tiles.pyramid(0), tiles.pyramid(1), tiles=tiles)
        if self._lesson and plane.key in self._keys:
            result = self._lesson.classify(model, self._keys.index(plane.key))
        else:
            result = model.classify(plane.image())
        classes = result.classes.astype(np.min_scalar_type(max(model.names)))  # napari draws bytes fastest.
        areas = np.bincount(classes.ravel(), minlength=max(model.names) + 1)
        return ClassifiedPlane(plane, model, classes, uncertainty_image(classes, result.confidence), areas)
