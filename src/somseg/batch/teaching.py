"""Teaching a model from a folder of stroke files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from somseg.api.fit import taught_model
from somseg.api.model import Model
from somseg.batch.reading import Reading, annotation_folder
from somseg.batch.sources import Source
from somseg.classes.marked import Marked
from somseg.classes.points import Survey
from somseg.classes.strokes import Strokes
from somseg.classes.taught import Teacher
from somseg.core.errors import SomsegError
from somseg.core.scene import Scene
from somseg.files.annotations.areas import Grid, Key
from somseg.files.annotations.folder import SUFFIXES, name_unused, say
from somseg.files.annotations.strokes import Marks, matched, read_marks
from somseg.files.annotations.vectors import NothingToUse


def scribble_files(scribbles: Path, sources: list[Source]) -> dict[Source, list[Path]]:
    """The files of each image that has strokes. Strokes that belong to no image are an error."""
    folder = annotation_folder(scribbles, sources)
    found = {source: files for source in sources if (files := folder.files_for(source.name))}
    unused = folder.unused()
    if stray := [path for path in unused if path.suffix.lower() in SUFFIXES]:
        raise SomsegError(f"{stray[0]} is named after none of the images. Give strokes their image's name.")
    name_unused(unused)
    return found


def teach_from_files(survey: Survey, files: dict[Source, list[Path]], reading: Reading) -> Model:
    owners, read = [], []
    for source, paths in files.items():
        grid = Grid.of(reading.image_or_scene(source), reading.plane)
        for path in paths:
            try:
                read.append(read_marks(path, grid))
            except NothingToUse as error:
                say(str(error))
                continue
            owners.append(source)
            if not read[-1].places:
                say(f"There are no strokes in {path}.")
    everything, numbers = matched(read)
    marks: dict[Source, list[Marks]] = {}
    for source, each in zip(owners, everything, strict=True):
        marks.setdefault(source, []).append(each)

    def examples() -> Iterator[tuple[Marked, Strokes]]:
        for source, own in marks.items():
            image = reading.content(source)
            yield Marked(image, survey), _strokes(own, numbers, image)

    model = taught_model(Teacher(survey), examples())
    kept = {key: number for key, number in numbers.items() if number in model.names}
    model = model.rename({number: str(key) for key, number in kept.items() if key != number})
    return model.recolour({kept[key]: c for each in everything for key, c in each.colours.items() if key in kept})


def _strokes(files: list[Marks], numbers: dict[Key, int], image: Scene) -> Strokes:
    parts = [np.vstack([at, np.full(at.shape[1], numbers[key])]) for each in files for key, at in each.places.items()]
    y, x, marks = np.hstack([np.empty((3, 0), int), *parts])
    return Strokes.at(y, x, marks, image)
