"""Teaching a model from a folder of stroke files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from somseg.api.fit import taught_model
from somseg.api.model import Model
from somseg.batch.reading import Reading
from somseg.batch.sources import Source
from somseg.classes.marked import Marked
from somseg.classes.points import Survey
from somseg.classes.strokes import Strokes
from somseg.classes.taught import Teacher
from somseg.core.errors import SomsegError
from somseg.core.scene import Scene
from somseg.files.label_images import LabelFolder, stem_of
from somseg.files.scribbles import SCRIBBLE_SUFFIXES, Key, Marks, class_numbers, read_marks


def scribble_files(scribbles: Path, sources: list[Source]) -> dict[Source, list[Path]]:
    folder = LabelFolder(scribbles, SCRIBBLE_SUFFIXES)
    stems = {stem_of(source.name) for source in sources}
    matched = {source: files for source in sources if (files := folder.files_for(source.name, stems))}
    if stray := sorted(set(folder.files) - {path for files in matched.values() for path in files}):
        raise SomsegError(f"{stray[0]} is named after none of the images. Give strokes their image's name.")
    return matched


def teach_from_files(survey: Survey, files: dict[Source, list[Path]], reading: Reading) -> Model:
    marks = {}
    for source, paths in files.items():
        shape = reading.image_or_scene(source).shape
        marks[source] = [read_marks(path, shape) for path in paths]
    everything = [each for own in marks.values() for each in own]
    numbers = class_numbers(everything)

    def examples() -> Iterator[tuple[Marked, Strokes]]:
        for source, own in marks.items():
            image = reading.image_or_scene(source)
            yield Marked(image, survey), _strokes(own, numbers, image)

    model = taught_model(Teacher(survey), examples())
    kept = {key: number for key, number in numbers.items() if number in model.names}
    model = model.rename({number: key for key, number in kept.items() if isinstance(key, str)})
    return model.recolour({kept[key]: c for each in everything for key, c in each.colours.items() if key in kept})


def _strokes(files: list[Marks], numbers: dict[Key, int], image: Scene) -> Strokes:
    parts = [np.vstack([at, np.full(at.shape[1], numbers[key])]) for each in files for key, at in each.places.items()]
    y, x, marks = np.hstack([np.empty((3, 0), int), *parts])
    return Strokes.at(y, x, marks, image)
