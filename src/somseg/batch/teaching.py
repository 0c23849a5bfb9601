"""Teaching a model from a folder of stroke files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from somseg.api.fit import taught_model
from somseg.api.model import Model
from somseg.batch.inputs import InputFile
from somseg.batch.reading import ReadOptions, annotation_folder
from somseg.classes.feature_sample import FeatureSample
from somseg.classes.image_features import ImageFeatures
from somseg.classes.scribbles import ScribblePixels
from somseg.classes.taught import SupervisedTrainer
from somseg.core.errors import SomsegError
from somseg.core.scene import Scene
from somseg.io.annotations.areas import Grid, Key
from somseg.io.annotations.folder import SUFFIXES, warn, warn_unused
from somseg.io.annotations.strokes import MarkedPixels, match_classes, read_marks
from somseg.io.annotations.vectors import NoAnnotationsError


def scribble_files(scribbles: Path, sources: list[InputFile]) -> dict[InputFile, list[Path]]:
    """The files of each image that has strokes. Strokes that belong to no image are an error."""
    folder = annotation_folder(scribbles, sources)
    found = {source: files for source in sources if (files := folder.files_for(source.name))}
    unused = folder.unused()
    if stray := [path for path in unused if path.suffix.lower() in SUFFIXES]:
        raise SomsegError(f"{stray[0]} is named after none of the images. Give strokes their image's name.")
    warn_unused(unused)
    return found


def teach_from_files(survey: FeatureSample, files: dict[InputFile, list[Path]], reading: ReadOptions) -> Model:
    owners, read = [], []
    for source, paths in files.items():
        grid = Grid.from_scene(reading.image_or_scene(source), reading.plane)
        for path in paths:
            try:
                read.append(read_marks(path, grid))
            except NoAnnotationsError as error:
                warn(str(error))
                continue
            owners.append(source)
            if not read[-1].places:
                warn(f"There are no strokes in {path}.")
    everything, numbers = match_classes(read)
    marks: dict[InputFile, list[MarkedPixels]] = {}
    for source, each in zip(owners, everything, strict=True):
        marks.setdefault(source, []).append(each)

    def examples() -> Iterator[tuple[ImageFeatures, ScribblePixels]]:
        for source, own in marks.items():
            image = reading.content(source)
            yield ImageFeatures(image, survey), _strokes(own, numbers, image)

    model = taught_model(SupervisedTrainer(survey), examples())
    kept = {key: number for key, number in numbers.items() if number in model.names}
    model = model.rename({number: str(key) for key, number in kept.items() if key != number})
    return model.recolour({kept[key]: c for each in everything for key, c in each.colours.items() if key in kept})


def _strokes(files: list[MarkedPixels], numbers: dict[Key, int], image: Scene) -> ScribblePixels:
    parts = [np.vstack([at, np.full(at.shape[1], numbers[key])]) for each in files for key, at in each.places.items()]
    y, x, marks = np.hstack([np.empty((3, 0), int), *parts])
    return ScribblePixels.from_pixels(y, x, marks, image)
