"""Teaching a model from a folder of stroke files."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from somseg.api.fit import ModelFitter
from somseg.api.model import Model
from somseg.batch.inputs import InputFile
from somseg.batch.reading import ReadOptions, annotation_folder
from somseg.classes.scribbles import ScribblePixels
from somseg.core.errors import SomsegError
from somseg.core.scene import Scene
from somseg.io.annotations.areas import Grid, Key
from somseg.io.annotations.folder import SUFFIXES, warn, warn_unused
from somseg.io.annotations.strokes import MarkedPixels, match_classes, read_marks
from somseg.io.annotations.vectors import NoAnnotationsError


def scribble_files(scribbles: Path, sources: list[InputFile]) -> dict[InputFile, list[Path]]:
    """Find the files of each image that has strokes. Strokes that belong to no image are an error."""
    folder = annotation_folder(scribbles, sources)
    found = {source: files for source in sources if (files := folder.files_for(source.name))}
    unused = folder.unused()
    if stray := [path for path in unused if path.suffix.lower() in SUFFIXES]:
        raise SomsegError(f"{stray[0]} is named after none of the images. Give strokes their image's name.")
    warn_unused(unused)
    return found


def teach_from_files(fitter: ModelFitter, files: dict[InputFile, list[Path]], reading: ReadOptions) -> Model:
    """Teach a model from each image's scribble files. Classes take the names and colours that the files give."""
    owners, layers = [], []
    for source, paths in files.items():
        grid = Grid.from_scene(reading.open(source), reading.plane)
        for path in paths:
            try:
                layers.append(read_marks(path, grid))
            except NoAnnotationsError as error:
                warn(str(error))
                continue
            owners.append(source)
            if not layers[-1].places:
                warn(f"There are no strokes in {path}.")
    layers, numbers = match_classes(layers)

    def examples() -> Iterator[tuple[Scene, ScribblePixels]]:
        for source, pairs in groupby(zip(owners, layers, strict=True), key=lambda pair: pair[0]):
            scene = reading.content(source)
            yield scene, _scribble_pixels([layer for _, layer in pairs], numbers, scene)

    model = fitter.fit(examples())
    kept = {key: number for key, number in numbers.items() if number in model.names}
    model = model.rename({number: str(key) for key, number in kept.items() if key != number})
    return model.recolour({kept[key]: c for layer in layers for key, c in layer.colours.items() if key in kept})


def _scribble_pixels(files: list[MarkedPixels], numbers: dict[Key, int], image: Scene) -> ScribblePixels:
    parts = [np.vstack([at, np.full(at.shape[1], numbers[key])]) for layer in files for key, at in layer.places.items()]
    y, x, marks = np.hstack([np.empty((3, 0), int), *parts])
    return ScribblePixels.from_pixels(y, x, marks, image)
