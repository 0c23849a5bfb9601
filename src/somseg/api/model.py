"""The model that users hold."""

import operator
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack, overload

import numpy as np

from somseg.api.images import as_image, as_scene, is_lazy
from somseg.api.types import ImageLike, LazyArray, MaskLike
from somseg.classes.classifier import Classifier
from somseg.core.content import as_grey
from somseg.core.errors import OptionError, check_number, check_whole
from somseg.core.image import Image
from somseg.core.parallel import using_workers
from somseg.core.scale import ValueScale
from somseg.core.tiles import Tile, whole_box
from somseg.io.model_file import read_model, write_model
from somseg.regions.absorb import regions_and_classes
from somseg.results.classification import Classification
from somseg.results.legend import Legend
from somseg.results.method_result import MethodResult
from somseg.results.steps import Steps
from somseg.tiled.labellers import ModelLabeller
from somseg.tiled.lazy import LazyResult
from somseg.tiled.plan import TilePlan

ClassKey = TypeVar("ClassKey", bound=int | str)


class ClassifyOptions(TypedDict, total=False):
    """The keywords of `Model.classify`."""

    mask: MaskLike | None
    channel_axis: int | None
    keep_frame: bool
    min_area: float
    origin: tuple[int, int]
    tile: int | None
    workers: int | None


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Classes that mean the same in every image.

    Get one from `fit`, `Lesson.teach` or `load_model`. The methods that edit a model return a new one.

    Attributes
    ----------
    classifier : Classifier
        The fitted numbers. Its parts are internal.
    names : dict of int to str
        Each class's name, by its number.
    colours : dict of int to str
        Each class's colour, as "#rrggbb".
    settings : dict
        How it was fitted, with the scale, weight of texture and number of classes that were chosen.
    accuracy : dict of int to float, or None
        If it was taught, the share of each class's marked pixels that came out right when they were left out.

    Examples
    --------
    >>> model = somseg.fit(photo, n_classes=2).rename({1: "dark", 2: "light"})
    >>> model.classify(photo).class_table()["class_name"].tolist()
    ['dark', 'light']
    """

    classifier: Classifier
    names: Mapping[int, str]
    colours: Mapping[int, str]
    settings: Mapping[str, float]
    accuracy: Mapping[int, float | None] | None = None

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return len(self.names)

    @property
    def radius(self) -> int:
        """How far a pixel's class looks: it depends only on the pixels within this many rows and columns."""
        return self.classifier.radius

    @property
    def grid(self) -> int:
        """A crop gives the whole image's classes if it starts on a multiple of this, or is given its `origin`."""
        return self.classifier.grid

    @property
    def legend(self) -> Legend:
        """The classes' names and colours."""
        colours = np.zeros((max(self.names) + 1, 3), np.uint8)
        for number, code in self.colours.items():
            colours[number] = list(bytes.fromhex(code[1:]))
        return Legend(colours, self.names)

    @overload
    def classify(self, image: LazyArray, **options: Unpack[ClassifyOptions]) -> LazyResult: ...

    @overload
    def classify(self, image: ImageLike, **options: Unpack[ClassifyOptions]) -> Classification: ...

    def classify(
        self,
        image: ImageLike | LazyArray,
        *,
        mask: MaskLike | None = None,
        channel_axis: int | None = None,
        keep_frame: bool = False,
        min_area: float = 0,
        origin: tuple[int, int] = (0, 0),
        tile: int | None = None,
        workers: int | None = None,
    ) -> Classification | LazyResult:
        """Give each pixel of an image its class.

        Parameters
        ----------
        image : path, array, PIL image or Image
            It must have the bands, pixel size and scale of values of the images that the model was fitted on.
        mask : (H, W) array, optional
            True where a pixel counts. The others get label 0 and influence nothing.
        channel_axis : int, optional
            The axis of an array that holds its bands, if that is not plainly the last.
        keep_frame : bool
            Whether to count padding, borders and data bars. A crop with an `origin` always keeps them.
        min_area : float
            Regions of fewer pixels are absorbed by a neighbour.
        origin : (int, int)
            For a crop, the row and column at which it starts in the whole image.
        tile : int, optional
            For a Dask or Zarr array, the side of the result's chunks.
        workers : int, optional
            The number of threads; all cores by default. The result does not depend on it.

        Returns
        -------
        Classification or LazyResult
            The classes, regions and confidence. They are lazy for a Dask or Zarr array.

        Examples
        --------
        >>> result = somseg.fit(photo, n_classes=3).classify(photo, min_area=20)
        >>> np.unique(result.classes).tolist()
        [1, 2, 3]
        """
        check_number("min_area", min_area, 0, np.inf)
        for start in origin:
            check_whole("Each part of origin", start, 0)
        with using_workers(workers):
            scene = (as_scene if is_lazy(image) else as_image)(image, mask, channel_axis, keep_frame or any(origin))
            scene = as_grey(scene) if self.classifier.calibration.is_grey_in_colour(scene) else scene
            labeller = ModelLabeller(
                self.classifier, self.classifier.calibration.scale_for_scene(scene), min_area, origin
            )
            if not isinstance(scene, Image):
                return LazyResult(scene, TilePlan.for_scene(scene, labeller, tile, self.legend))
            box = whole_box(scene.shape)
            return make_classification(self, scene, labeller.scale, *labeller(scene, Tile(box, box)), min_area)

    def rename(self, names: Mapping[ClassKey, str]) -> "Model":
        """Name some classes.

        Parameters
        ----------
        names : dict
            New names, by class number or present name.

        Returns
        -------
        Model
            A copy with those names.

        Examples
        --------
        >>> somseg.fit(photo, n_classes=2).rename({1: "dark"}).names
        {1: 'dark', 2: 'class 2'}
        """
        renamed = {**self.names, **{self._number(key): name for key, name in names.items()}}
        for name in renamed.values():
            if not isinstance(name, str) or not name.strip():
                raise OptionError(f"A class's name must be some text, not {name!r}.")
            if list(renamed.values()).count(name) > 1:
                raise OptionError(f"Two classes would be called {name!r}. To make them one, join them.")
        return replace(self, names=renamed)

    def recolour(self, colours: Mapping[ClassKey, str | Sequence[int]]) -> "Model":
        """Colour some classes.

        Parameters
        ----------
        colours : dict
            New colours, by class number or name: "#rrggbb", a CSS name, or (red, green, blue) from 0 to 255.

        Returns
        -------
        Model
            A copy with those colours.

        Examples
        --------
        >>> somseg.fit(photo, n_classes=2).recolour({1: "teal"}).colours[1]
        '#008080'
        """
        codes = {self._number(key): _colour_code(colour) for key, colour in colours.items()}
        return replace(self, colours={**self.colours, **codes})

    def join(self, *classes: int | str) -> "Model":
        """Make several classes one.

        Parameters
        ----------
        *classes : int or str
            Their numbers or names. The joined class has the number, name and colour of the first.

        Returns
        -------
        Model
            A copy with fewer classes. The other classes keep their numbers.

        Examples
        --------
        >>> somseg.fit(photo, n_classes=3).join(1, 2)
        <Model of 2 classes: class 1, class 3>
        """
        numbers = list(dict.fromkeys(map(self._number, classes)))
        if len(numbers) < 2:
            raise OptionError("Name at least two classes to join.")
        gone = dict.fromkeys(numbers[1:], numbers[0])

        def remaining(by_class: Mapping[int, Any]) -> dict[int, Any]:
            return {number: value for number, value in by_class.items() if number not in gone}

        classifier = replace(self.classifier, scorer=self.classifier.scorer.renumber(gone))
        accuracy = None if self.accuracy is None else remaining(self.accuracy) | {numbers[0]: None}
        return Model(classifier, remaining(self.names), remaining(self.colours), self.settings, accuracy)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one .npz file, whole or not at all. It holds no pixels of the images.

        Parameters
        ----------
        path : path
            The file to write, for `load_model` or ``somseg classify --model``.

        Examples
        --------
        >>> somseg.fit(photo, n_classes=2).save("model.npz")
        """
        write_model(Path(path), **vars(self))

    def _number(self, name_or_number: int | str) -> int:
        by_key = {name: number for number, name in self.names.items()} | {str(n): n for n in self.names}
        if str(name_or_number) in by_key:
            return by_key[str(name_or_number)]
        known = ", ".join(f"{number} ({name})" for number, name in self.names.items())
        raise OptionError(f"The model has no class {name_or_number!r}. It has: {known}.")

    def __repr__(self) -> str:
        return f"<Model of {self.n_classes} classes: {', '.join(self.names.values())}>"


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a saved model.

    Parameters
    ----------
    path : path
        A file that `Model.save` or ``somseg fit`` wrote, in this or any earlier version.

    Returns
    -------
    Model
        The model as it was saved.

    Examples
    --------
    >>> somseg.fit(photo, n_classes=2).save("model.npz")
    >>> somseg.load_model("model.npz").n_classes
    2
    """
    return Model(*read_model(Path(path)))


def make_classification(
    model: Model, image: Image, scale: ValueScale, classes: np.ndarray, confidence: np.ndarray, min_area: float = 0
) -> Classification:
    """Split a model's (H, W) classes into regions, and wrap them with their confidence as a result."""
    regions, region_classes = regions_and_classes(classes, min_area)
    labels = MethodResult(regions, len(region_classes) - 1, Steps(), region_classes, legend=model.legend)
    settings = {"method": "classify", **model.settings, "min_area": min_area}
    return Classification(image, settings, None, labels, confidence, partial(model.classifier.is_unusual, image, scale))


def _colour_code(colour: Any) -> str:
    from PIL.ImageColor import getrgb

    try:
        if isinstance(colour, str):
            colour = getrgb(f"#{colour}" if re.fullmatch("[0-9a-fA-F]{6}", colour) else colour)[:3]
        red, green, blue = map(operator.index, colour)
        return "#" + bytes([red, green, blue]).hex()
    except (ValueError, TypeError) as error:
        raise OptionError(f"{colour!r} is not a colour. Give #rrggbb, a name such as teal, or three bytes.") from error
