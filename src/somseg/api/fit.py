"""Fitting a model, unaided or from strokes."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import zip_longest
from typing import Any

from somseg.api.images import as_image, as_scene, is_one_image
from somseg.api.model import Model
from somseg.classes.classifier import Classifier
from somseg.classes.feature_sample import FeatureSample
from somseg.classes.image_features import ImageFeatures
from somseg.classes.levels import SIGMAS
from somseg.classes.patches import PatchSampler
from somseg.classes.scorer import MAX_CLASSES, Scorer
from somseg.classes.scribbles import ScribblePixels
from somseg.classes.taught import SupervisedTrainer
from somseg.classes.unaided import find_classes
from somseg.core.errors import OptionError, SomsegError, check_flag, check_number, check_whole
from somseg.core.image import Image
from somseg.core.parallel import using_workers
from somseg.core.scene import Scene

_CACHED_PIXELS = 6_000_000  # Kept features take about 130 bytes a pixel.
_MISSING = object()


def fit(
    images: Any,
    n_classes: int | None = None,
    *,
    scribbles: Any = None,
    scale: float | None = None,
    texture: float | None = None,
    even_brightness: bool = False,
    channel_axis: int | None = None,
    keep_frame: bool = False,
    seed: int = 0,
    workers: int | None = None,
) -> Model:
    """Find classes that many images share. Images are read one at a time, and their order does not matter.

    Parameters
    ----------
    images : an iterable of paths, arrays, PIL images or `Image`s, or a single one
    n_classes : int, optional
    scribbles : one (H, W) integer array an image, 0 where unmarked, or None for an image without strokes
        Teaches the classes, which keep the numbers that they were marked with.
    scale : the radius, in pixels, of the window that a class is judged in, from 1 to 28
    texture : from 0, which compares colours alone, to 1, which compares textures alone
    even_brightness : scale each image so that its median brightness is the collection's
    channel_axis : the axis of the arrays that holds their bands, if that is not plainly the last
    keep_frame : count flat bands along the edges, such as padding or a data bar; they are masked by default
    seed : int
    workers : threads; all cores by default

    Where `n_classes`, `scale` or `texture` is not given it is chosen, and `Model.settings` says how.
    """
    check_fit_options(n_classes, scale, texture, even_brightness, seed, taught=scribbles is not None)
    marked, opened = [], partial(as_scene, channel_axis=channel_axis, keep_frame=keep_frame)

    def scenes() -> Iterator[Scene]:
        for source, marks in _paired(images, scribbles):
            yield (image := opened(source))
            if marks is not None and len((strokes := ScribblePixels.from_array(marks, image)).marks):
                marked.append((source, strokes))  # A path is read again later, rather than held.

    with using_workers(workers):
        survey = _surveyed(scenes(), even_brightness, seed)
        if scribbles is None:
            return unaided_model(survey, n_classes, scale, texture, seed)
        examples = ((ImageFeatures(opened(source), survey), strokes) for source, strokes in marked)
        return taught_model(SupervisedTrainer(survey), examples)


class Lesson:
    """For teaching stroke by stroke: it keeps the maps and the images' features between one time and the next.

    >>> lesson = somseg.Lesson([image])
    >>> model = lesson.teach([strokes])
    >>> lesson.classify(model, 0).classes
    """

    def __init__(
        self,
        images: Any,
        *,
        even_brightness: bool = False,
        channel_axis: int | None = None,
        keep_frame: bool = False,
        seed: int = 0,
        workers: int | None = None,
    ) -> None:
        check_fit_options(None, None, None, even_brightness, seed, taught=True)
        self._workers, room = workers, _CACHED_PIXELS
        with using_workers(workers):
            loaded = [as_scene(source, None, channel_axis, keep_frame) for source, _ in _paired(images, None)]
            survey = _surveyed(loaded, even_brightness, seed)
        self._teacher, self._images = SupervisedTrainer(survey), []
        for image in loaded:
            keep = isinstance(image, Image) and image.shape[0] * image.shape[1] <= room
            room -= keep * image.shape[0] * image.shape[1]
            self._images.append(ImageFeatures(image, survey, keep))

    def teach(self, scribbles: Any, *, accuracy: bool = True) -> Model:
        """The same model as `fit` gives. Leaving out `accuracy` makes it quicker."""
        pairs = [(each, marks) for each, marks in _paired(self._images, scribbles) if marks is not None]
        with using_workers(self._workers):
            return taught_model(
                self._teacher, [(each, ScribblePixels.from_array(marks, each.image)) for each, marks in pairs], accuracy
            )

    def classify(self, model: Model, index: int = 0) -> Any:
        """What `model.classify` gives for one of the lesson's images."""
        marked = self._images[index]
        with using_workers(self._workers):
            if model.classifier.maps is not self._teacher.survey.maps or not marked.keep:
                return model.classify(marked.image, workers=self._workers)
            return model.result_of(as_image(marked.image), marked.scale, *marked.classify(model.classifier.scorer))


def check_fit_options(
    n_classes: int | None, scale: float | None, texture: float | None, even_brightness: bool, seed: int, taught: bool
) -> None:
    if taught and any(each is not None for each in (n_classes, scale, texture)):
        raise OptionError("Scribbles decide the classes, the scale and the weight of texture, so give none of those.")
    if n_classes is not None:
        check_whole("n_classes", n_classes, 1, MAX_CLASSES)
    if scale is not None:
        check_number("scale", scale, 1, SIGMAS[-1])
    if texture is not None:
        check_number("texture", texture, 0, 1)
    check_flag("even_brightness", even_brightness)
    check_whole("seed", seed, 0)


def unaided_model(
    survey: FeatureSample, n_classes: int | None, scale: float | None, texture: float | None, seed: int
) -> Model:
    scorer, view = find_classes(survey, n_classes, scale, texture, seed)
    settings = {
        "taught": False,
        "n_classes": len(scorer.numbers),
        "scale": SIGMAS[view.level],
        "texture": float(view.texture),
    }
    return _model(survey, scorer, settings | {"seed": int(seed)})


def taught_model(
    teacher: SupervisedTrainer, examples: Iterable[tuple[ImageFeatures, ScribblePixels]], accuracy: bool = True
) -> Model:
    found = [(marked.points(strokes), strokes) for marked, strokes in examples if len(strokes.marks)]
    scorer, accuracies = teacher.taught(found, accuracy)
    return _model(teacher.survey, scorer, {"taught": True, "n_classes": len(scorer.numbers)}, accuracies)


def _surveyed(scenes: Iterable[Scene], even_brightness: bool, seed: int) -> FeatureSample:
    sample = PatchSampler()
    for scene in scenes:
        sample.add(scene)
    survey = FeatureSample.from_patches(sample.patches(), even_brightness, seed)
    for message in survey.left_out:
        warnings.warn(f"Left out of the fit: {message}", stacklevel=3)
    return survey


def _model(survey: FeatureSample, scorer: Scorer, settings: dict[str, Any], accuracy: Any = None) -> Model:
    settings["even_brightness"] = survey.values.brightness is not None
    return Model.of(Classifier(survey.values, survey.maps, scorer), settings, accuracy)


def _paired(images: Any, scribbles: Any) -> Iterator[tuple[Any, Any]]:
    if is_one_image(images):
        images = [images]
    if getattr(scribbles, "ndim", None) == 2:
        scribbles = [scribbles]
    if not isinstance(images, Iterable):
        raise SomsegError(f"Give an image or a list of images, not {type(images).__name__}.")
    if scribbles is None:
        yield from ((image, None) for image in images)
        return
    for image, marks in zip_longest(images, scribbles, fillvalue=_MISSING):
        if image is _MISSING or marks is _MISSING:
            raise SomsegError("Give as many scribbles as images, with None for an image that has no strokes.")
        yield image, marks
