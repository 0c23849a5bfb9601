"""The model that users hold."""

import operator
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from somseg.api.images import as_image, as_scene, is_lazy
from somseg.classes.calibration import ImageStats
from somseg.classes.classifier import Classifier
from somseg.core.errors import OptionError, check_number, check_whole
from somseg.core.image import Image
from somseg.core.parallel import using_workers
from somseg.core.scale import ValueScale
from somseg.core.tiles import Tile, whole_box
from somseg.io.model_file import ModelContents, read_model, write_model
from somseg.regions.absorb import regions_and_classes
from somseg.results.classification import Classification
from somseg.results.colours import hex_code, label_colours
from somseg.results.legend import Legend
from somseg.results.method_result import MethodResult
from somseg.results.steps import Steps
from somseg.tiled.arrays import ArrayScene
from somseg.tiled.labellers import ModelLabeller
from somseg.tiled.lazy import LazyResult
from somseg.tiled.plan import TilePlan, tile_side


@dataclass(frozen=True, eq=False, repr=False)
class Model(ModelContents):
    """Classes that mean the same in every image. Methods that edit it return a new model.

    Attributes
    ----------
    names : dict from class number to name
    colours : dict from class number to "#rrggbb"
    settings : how it was fitted, with the scale, texture weight and number of classes that were chosen
    accuracy : if taught, for each class the share of its strokes that was right when left out
    """

    @classmethod
    def of(cls, classifier: Classifier, settings: Mapping[str, Any], accuracy: Any = None) -> "Model":
        numbers = classifier.scorer.numbers.tolist()
        colours = label_colours(max(numbers))
        names = {number: f"class {number}" for number in numbers}
        return cls(classifier, names, {number: hex_code(colours[number]) for number in numbers}, settings, accuracy)

    @property
    def n_classes(self) -> int:
        return len(self.names)

    @property
    def radius(self) -> int:
        """A pixel's class depends only on the pixels within this many rows and columns."""
        return self.classifier.radius

    @property
    def grid(self) -> int:
        """A crop gives the whole image's classes if it starts on a multiple of this, or is given its `origin`."""
        return self.classifier.grid

    @property
    def legend(self) -> Legend:
        colours = np.zeros((max(self.names) + 1, 3), np.uint8)
        for number, code in self.colours.items():
            colours[number] = list(bytes.fromhex(code[1:]))
        return Legend(colours, self.names)

    def classify(
        self,
        image: Any,
        *,
        mask: Any = None,
        channel_axis: int | None = None,
        keep_frame: bool = False,
        min_area: float = 0,
        origin: tuple[int, int] = (0, 0),
        tile: int | None = None,
        workers: int | None = None,
    ) -> Any:
        """Give each pixel its class.

        Parameters
        ----------
        image : path, array, PIL image or `Image`
        mask : (H, W) array, True where a pixel counts
        channel_axis : the axis of an array that holds its bands, if that is not plainly the last
        keep_frame : count flat bands along the edges; a crop with an `origin` always keeps them
        min_area : regions of fewer pixels are absorbed by a neighbour
        origin : for a crop, the row and column at which it starts in the whole image
        tile : for a Dask or Zarr array, the side of the result's chunks
        workers : threads; all cores by default

        Returns a `Classification` or, for a Dask or Zarr array, a `LazyResult`.
        """
        check_number("min_area", min_area, 0, np.inf)
        for each in origin:
            check_whole("Each part of origin", each, 0)
        keep_frame = keep_frame or any(origin)
        if is_lazy(image):
            return self._lazily(as_scene(image, mask, channel_axis, keep_frame), min_area, origin, tile)
        with using_workers(workers):
            image = as_image(image, mask, channel_axis, keep_frame)
            image = image.to_grey() if self.classifier.values.is_grey_in_colour(image) else image
            scale = self.classifier.values.scale_for(ImageStats.from_scene(image))
            box = whole_box(image.shape)
            found = ModelLabeller(self.classifier, scale, origin=origin)(image, Tile(box, box))
            return self.result_of(image, scale, *found, min_area)

    def _lazily(self, scene: Any, min_area: float, origin: tuple[int, int], tile: int | None) -> LazyResult:
        values = self.classifier.values
        scene = scene.to_grey() if values.is_grey_in_colour(scene) else scene
        # The values of an 8-bit array say nothing more about its scale, so leave them unread.
        plain = values.storage == "uint8" and values.brightness is None and isinstance(scene.source, ArrayScene)
        plain = plain and scene.source.array.dtype == np.uint8 and not scene.content.grey
        scale = values.scale_for(ImageStats.from_scene(scene.source.blank() if plain else scene))
        labeller = ModelLabeller(self.classifier, scale, origin=origin)
        return LazyResult(
            scene, TilePlan(labeller, scene.shape, tile_side(tile, scene), min_area, "shared"), self.legend
        )

    def result_of(
        self, image: Image, scale: ValueScale, classes: np.ndarray, confidence: np.ndarray, min_area: float = 0
    ) -> Classification:
        """Wrap what the classifier gave."""
        regions, region_classes = regions_and_classes(classes, min_area)
        labels = MethodResult(regions, len(region_classes) - 1, Steps(), region_classes, legend=self.legend)
        settings = {"method": "classify", **self.settings, "min_area": min_area}
        return Classification(
            image, settings, None, labels, confidence, partial(self.classifier.is_unusual, image, scale)
        )

    def rename(self, names: Mapping[int | str, str]) -> "Model":
        """Keys are class numbers or present names."""
        renamed = {**self.names, **{self.number_of(key): name for key, name in names.items()}}
        for name in renamed.values():
            if not isinstance(name, str) or not name.strip():
                raise OptionError(f"A class's name must be some text, not {name!r}.")
            if list(renamed.values()).count(name) > 1:
                raise OptionError(f"Two classes would be called {name!r}. To make them one, join them.")
        return replace(self, names=renamed)

    def recolour(self, colours: Mapping[int | str, str | Sequence[int]]) -> "Model":
        """A colour is "#rrggbb", a CSS name such as "teal", or (red, green, blue) from 0 to 255."""
        return replace(self, colours={**self.colours, **{self.number_of(k): _code(c) for k, c in colours.items()}})

    def join(self, *classes: int | str) -> "Model":
        """Make several classes one, with the number, name and colour of the first. Other numbers stay."""
        numbers = list(dict.fromkeys(map(self.number_of, classes)))
        if len(numbers) < 2:
            raise OptionError("Name at least two classes to join.")
        gone = dict.fromkeys(numbers[1:], numbers[0])

        def without(by_class: Mapping[int, Any]) -> dict[int, Any]:
            return {number: value for number, value in by_class.items() if number not in gone}

        classifier = replace(self.classifier, scorer=self.classifier.scorer.renumbered(gone))
        accuracy = None if self.accuracy is None else without(self.accuracy) | {numbers[0]: None}
        return Model(classifier, without(self.names), without(self.colours), self.settings, accuracy)

    def number_of(self, name_or_number: int | str) -> int:
        by_key = {name: number for number, name in self.names.items()} | {str(n): n for n in self.names}
        if str(name_or_number) in by_key:
            return by_key[str(name_or_number)]
        known = ", ".join(f"{number} ({name})" for number, name in self.names.items())
        raise OptionError(f"The model has no class {name_or_number!r}. It has: {known}.")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one .npz file, whole or not at all. It holds no pixels of the images."""
        write_model(Path(path), self)

    def __repr__(self) -> str:
        return f"<Model of {self.n_classes} classes: {', '.join(self.names.values())}>"


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or `somseg fit` wrote."""
    return Model(**vars(read_model(Path(path))))


def _code(colour: Any) -> str:
    from PIL.ImageColor import getrgb

    try:
        if isinstance(colour, str):
            colour = getrgb(f"#{colour}" if re.fullmatch("[0-9a-fA-F]{6}", colour) else colour)[:3]
        red, green, blue = map(operator.index, colour)
        return "#" + bytes([red, green, blue]).hex()
    except (ValueError, TypeError) as error:
        raise OptionError(f"{colour!r} is not a colour. Give #rrggbb, a name such as teal, or three bytes.") from error
