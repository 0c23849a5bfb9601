"""Fitting a model, unaided or from scribbles. `fit`, `Lesson` and the command all go through `ModelFitter`."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from numpy.typing import ArrayLike

from somseg.api.images import as_scene, is_one_image
from somseg.api.model import Model, make_classification
from somseg.api.types import ImageLike, LazyArray
from somseg.classes.classifier import Classifier
from somseg.classes.feature_sample import FeatureSample
from somseg.classes.image_features import ImageFeatures
from somseg.classes.levels import SIGMAS
from somseg.classes.scorer import MAX_CLASSES, Scorer
from somseg.classes.scribbles import ScribblePixels
from somseg.classes.taught import SupervisedTrainer
from somseg.classes.unaided import find_classes
from somseg.core.errors import OptionError, SomsegError, check_flag, check_number, check_whole
from somseg.core.image import Image
from somseg.core.parallel import using_workers
from somseg.core.scene import Scene
from somseg.results.classification import Classification
from somseg.results.colours import hex_code, label_colours
from somseg.tiled.lazy import LazyResult

Images = ImageLike | LazyArray | Iterable[ImageLike | LazyArray]
Scribbles = ArrayLike | Iterable[ArrayLike | None]
_CACHED_PIXELS = 6_000_000  # Kept features take about 130 bytes a pixel.
_MISSING = object()


def fit(
    images: Images,
    n_classes: int | None = None,
    *,
    scribbles: Scribbles | None = None,
    scale: float | None = None,
    texture: float | None = None,
    even_brightness: bool = False,
    channel_axis: int | None = None,
    keep_frame: bool = False,
    seed: int = 0,
    workers: int | None = None,
) -> Model:
    """Find classes that many images share, unaided or from scribbles.

    Images are read one at a time, and their order does not matter. One whose bands, pixel size or scale of values
    is unlike most of the others' is left out, with a warning.

    Parameters
    ----------
    images : iterable of images, or one image
        Paths, arrays, PIL images or `Image` objects. Of a huge file or a Dask array, only a sample is read.
    n_classes : int, optional
        The number of classes. It is chosen if not given, as are `scale` and `texture`; see `Model.settings`.
    scribbles : iterable of (H, W) integer arrays, or one array, optional
        Marked pixels to teach from, 0 where unmarked, and None for an image without any. Classes keep their numbers.
    scale : float, optional
        The radius in pixels of the window in which a class is judged, from 1 to 28.
    texture : float, optional
        From 0, which compares colours alone, to 1, which compares textures alone.
    even_brightness : bool
        Whether to multiply each image so that its median brightness is the collection's.
    channel_axis : int, optional
        The axis of the arrays that holds their bands, if that is not plainly the last.
    keep_frame : bool
        Whether to count padding, borders and data bars, which are otherwise masked.
    seed : int
        The seed of the random steps.
    workers : int, optional
        The number of threads; all cores by default. The model does not depend on it.

    Returns
    -------
    Model
        The classes, ready to apply to any image of the same kind.

    Examples
    --------
    >>> somseg.fit([photo], n_classes=3)
    <Model of 3 classes: class 1, class 2, class 3>
    """
    settings = FitSettings(n_classes, scale, texture, even_brightness, seed, taught=scribbles is not None)
    marked = []

    def scenes() -> Iterator[Scene]:
        for number, (image, marks) in enumerate(_pair_up(images, scribbles), 1):
            yield (scene := as_scene(image, None, channel_axis, keep_frame, f"Image {number}"))
            if marks is not None and len((pixels := ScribblePixels.from_array(marks, scene)).marks):
                marked.append((image, pixels))  # A path is read again later, rather than held.

    with using_workers(workers):
        fitter = _warning_fitter(scenes(), settings)
        return fitter.fit((as_scene(image, None, channel_axis, keep_frame), pixels) for image, pixels in marked)


class Lesson:
    """Teach classes stroke by stroke.

    A lesson keeps the images' features from one call of `teach` to the next, which makes each later call quick.

    Parameters
    ----------
    images : iterable of images, or one image
        As for `fit`.
    even_brightness : bool
        As for `fit`.
    channel_axis : int, optional
        As for `fit`.
    keep_frame : bool
        As for `fit`.
    seed : int
        As for `fit`.
    workers : int, optional
        As for `fit`.

    Examples
    --------
    >>> marks = np.zeros(photo.shape[:2], int)
    >>> marks[5], marks[-5] = 1, 2
    >>> somseg.Lesson([photo]).teach([marks]).n_classes
    2
    """

    def __init__(
        self,
        images: Images,
        *,
        even_brightness: bool = False,
        channel_axis: int | None = None,
        keep_frame: bool = False,
        seed: int = 0,
        workers: int | None = None,
    ) -> None:
        settings = FitSettings(even_brightness=even_brightness, seed=seed, taught=True)
        self._workers, self._features, room = workers, [], _CACHED_PIXELS
        with using_workers(workers):
            scenes = [as_scene(image, None, channel_axis, keep_frame) for image, _ in _pair_up(images, None)]
            self._fitter = _warning_fitter(scenes, settings)
        for scene in scenes:
            cached = isinstance(scene, Image) and scene.shape[0] * scene.shape[1] <= room
            room -= cached * scene.shape[0] * scene.shape[1]
            self._features.append(ImageFeatures(scene, self._fitter.sample, cached))

    def teach(self, scribbles: Scribbles, *, accuracy: bool = True) -> Model:
        """Fit the model that `fit` would give for these scribbles.

        Parameters
        ----------
        scribbles : iterable of (H, W) integer arrays, or one array
            All the marked pixels so far: for each image an array that is 0 where unmarked, or None.
        accuracy : bool
            Whether to work out `Model.accuracy`, which takes longer.

        Returns
        -------
        Model
            The taught classes.

        Examples
        --------
        >>> marks = np.zeros(photo.shape[:2], int)
        >>> marks[5], marks[-5] = 1, 7
        >>> somseg.Lesson(photo).teach(marks, accuracy=False).names
        {1: 'class 1', 7: 'class 7'}
        """
        pairs = [(features, marks) for features, marks in _pair_up(self._features, scribbles) if marks is not None]
        with using_workers(self._workers):
            examples = [(features, ScribblePixels.from_array(marks, features.scene)) for features, marks in pairs]
            return self._fitter.teach(examples, accuracy)

    def classify(self, model: Model, index: int = 0) -> Classification | LazyResult:
        """Classify one of the lesson's images, from its kept features where that is possible.

        Parameters
        ----------
        model : Model
            Usually what `teach` gave.
        index : int
            Which of the lesson's images, from 0.

        Returns
        -------
        Classification or LazyResult
            What `Model.classify` gives. It is lazy for a huge file or a Dask array.

        Examples
        --------
        >>> lesson, marks = somseg.Lesson(photo), np.zeros(photo.shape[:2], int)
        >>> marks[5], marks[-5] = 1, 2
        >>> np.unique(lesson.classify(lesson.teach(marks)).classes).tolist()
        [1, 2]
        """
        features = self._features[index]
        scene: Any = features.scene
        if model.classifier.codebooks is not self._fitter.sample.codebooks or not features.cached:
            return model.classify(scene, workers=self._workers)
        with using_workers(self._workers):
            return make_classification(model, scene, features.scale, *features.classify(model.classifier.scorer))


@dataclass(frozen=True)
class FitSettings:
    """The options of `fit`, checked."""

    n_classes: int | None = None
    scale: float | None = None
    texture: float | None = None
    even_brightness: bool = False
    seed: int = 0
    taught: bool = False

    def __post_init__(self) -> None:
        if self.taught and (self.n_classes, self.scale, self.texture) != (None, None, None):
            raise OptionError(
                "Scribbles decide the classes, the scale and the weight of texture, so give none of those."
            )
        if self.n_classes is not None:
            check_whole("n_classes", self.n_classes, 1, MAX_CLASSES)
        if self.scale is not None:
            check_number("scale", self.scale, 1, SIGMAS[-1])
        if self.texture is not None:
            check_number("texture", self.texture, 0, 1)
        check_flag("even_brightness", self.even_brightness)
        check_whole("seed", self.seed, 0)


class ModelFitter:
    """Sample a collection of images once, and then fit models to it."""

    def __init__(self, scenes: Iterable[Scene], settings: FitSettings) -> None:
        self.sample = FeatureSample.from_scenes(scenes, settings.even_brightness, settings.seed)
        self._settings, self._trainer = settings, SupervisedTrainer(self.sample)

    def fit(self, examples: Iterable[tuple[Scene, ScribblePixels]]) -> Model:
        """Fit a model: on images with their marked pixels if the settings say that it is taught, and else unaided."""
        given = self._settings
        if given.taught:
            return self.teach((ImageFeatures(scene, self.sample), pixels) for scene, pixels in examples)
        scorer, view = find_classes(self.sample, given.n_classes, given.scale, given.texture, given.seed)
        return self._model(scorer, None, scale=SIGMAS[view.level], texture=float(view.texture), seed=int(given.seed))

    def teach(self, examples: Iterable[tuple[ImageFeatures, ScribblePixels]], accuracy: bool = True) -> Model:
        """Fit a model on the features of marked pixels."""
        rows = [(features.at(pixels), pixels) for features, pixels in examples if len(pixels.marks)]
        return self._model(*self._trainer.fit(rows, accuracy))

    def _model(self, scorer: Scorer, accuracy: dict[int, float | None] | None, **chosen: float) -> Model:
        given, numbers = self._settings, scorer.numbers.tolist()
        settings = {"taught": given.taught, "n_classes": len(numbers), **chosen}
        palette = label_colours(max(numbers))
        return Model(
            Classifier(self.sample.calibration, self.sample.codebooks, scorer),
            {number: f"class {number}" for number in numbers},
            {number: hex_code(palette[number]) for number in numbers},
            settings | {"even_brightness": bool(given.even_brightness)},
            accuracy,
        )


def _warning_fitter(scenes: Iterable[Scene], settings: FitSettings) -> ModelFitter:
    fitter = ModelFitter(scenes, settings)
    for message in fitter.sample.left_out:
        warnings.warn(f"Left out of the fit: {message}", stacklevel=3)
    return fitter


def _pair_up(images: Any, scribbles: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each image with its scribbles or None, whether one of each was given or many."""
    images = [images] if is_one_image(images) else images
    if not isinstance(images, Iterable):
        raise SomsegError(f"Give an image or a list of images, not {type(images).__name__}.")
    if scribbles is None:
        yield from ((image, None) for image in images)
        return
    scribbles = [scribbles] if getattr(scribbles, "ndim", None) == 2 else scribbles
    for image, marks in zip_longest(images, scribbles, fillvalue=_MISSING):
        if image is _MISSING or marks is _MISSING:
            raise SomsegError("Give as many scribbles as images, with None for an image that has no strokes.")
        yield image, marks
