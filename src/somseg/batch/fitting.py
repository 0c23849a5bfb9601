"""Fitting a model on files."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from somseg.api.fit import check_fit_options, taught_model, unaided_model
from somseg.api.model import Model, load_model
from somseg.batch.folder import STATE, OutputFolder
from somseg.batch.job import described
from somseg.batch.pool import run_jobs
from somseg.batch.reading import Reading
from somseg.batch.records import key_of
from somseg.batch.sources import Found, Source
from somseg.classes.marked import Marked
from somseg.classes.points import Survey
from somseg.classes.sample import Sample
from somseg.classes.strokes import Strokes
from somseg.classes.taught import Teacher
from somseg.classes.values import Profile
from somseg.core.atomic import replacing, write_bytes
from somseg.core.errors import OptionError, SomsegError
from somseg.core.parallel import using_workers, worker_count
from somseg.core.progress import Listener
from somseg.core.scene import Scene
from somseg.core.version import __version__
from somseg.files.label_images import LabelFolder, stem_of
from somseg.files.scribbles import SCRIBBLE_SUFFIXES, Key, Marks, class_numbers, read_marks

MODEL = "model.npz"
MOST_KINDS = 8


@dataclass(frozen=True)
class Fitting:
    n_classes: int | None = None
    scribbles: Path | None = None
    scale: float | None = None
    texture: float | None = None
    even_brightness: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        check_fit_options(
            self.n_classes, self.scale, self.texture, self.even_brightness, self.seed, bool(self.scribbles)
        )
        if self.scribbles and not self.scribbles.is_dir():
            raise OptionError(f"The scribbles must be a folder, and {self.scribbles} is not one.")

    def fit(self, found: Found, reading: Reading, workers: int | None, listener: Listener) -> tuple[Model, list[str]]:
        """The model, and what went wrong with the images that it had to do without."""
        strokes_of = self._scribble_files(found.sources)
        sample, problems = _sampled(found, reading, worker_count(workers), listener)
        with using_workers(workers):
            survey = Survey.of(sample.patches(), self.even_brightness, self.seed)
            if not self.scribbles:
                return unaided_model(survey, self.n_classes, self.scale, self.texture, self.seed), problems
            return _taught(survey, strokes_of, reading), problems

    def fit_into(self, output: Path, found: Found, reading: Reading, workers: int | None, listener: Listener) -> Model:
        """Fit and save, unless an earlier run did so from the same files: then any edits made since are kept."""
        files = [path for source in found.sources if source.path.exists() for path in _files(reading, source)]
        key = key_of([__version__, asdict(self), asdict(reading)], [*files, *filter(None, [self.scribbles])])
        path, stamp = output / MODEL, output / STATE / "model"
        fitted_from, content = stamp.read_text().split() if stamp.exists() and path.exists() else ("", "")
        if fitted_from == key:
            return load_model(path)
        if path.exists() and content != _content(path):
            raise OptionError(
                f"{path} was edited or made elsewhere, and fitting again would lose it. "
                f"Apply it with --model {path}, or move it away."
            )
        OutputFolder(output).claim([], [source.path for source in found.sources])
        model = self.fit(found, reading, workers, listener)[0]
        with replacing(path) as partial:
            model.save(partial)
            path.unlink(missing_ok=True)  # So that a kill leaves no old model under the new stamp.
            write_bytes(stamp, f"{key} {_content(partial)}".encode())
        return model

    def _scribble_files(self, sources: list[Source]) -> dict[Source, list[Path]]:
        if not self.scribbles:
            return {}
        folder = LabelFolder(self.scribbles, SCRIBBLE_SUFFIXES)
        stems = {stem_of(source.name) for source in sources}
        matched = {source: files for source in sources if (files := folder.files_for(source.name, stems))}
        if stray := sorted(set(folder.files) - {path for files in matched.values() for path in files}):
            raise SomsegError(f"{stray[0]} is named after none of the images. Give strokes their image's name.")
        return matched


def _content(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _files(reading: Reading, source: Source) -> list[Path]:
    try:
        return reading.files_of(source)
    except SomsegError:  # Reading it will say so.
        return [source.path]


def _sampled(found: Found, reading: Reading, workers: int, listener: Listener) -> tuple[Sample, list[str]]:
    def read(source: Source) -> tuple[Scene, Profile] | str:
        try:
            image = reading.image_or_scene(source)
            return image, Profile.of(image)
        except (SomsegError, MemoryError) as error:
            return described(error, source)

    samples, problems = _Kinds(), [message for _, message in found.failures]
    listener.started("Sampling", len(found.sources))
    for _, result in run_jobs(read, found.sources, lambda: ThreadPoolExecutor(workers), workers + 1):
        if isinstance(result, str):
            problems.append(result)
        else:
            samples.add(*result)
        listener.advanced()
    if not samples.kinds:
        raise SomsegError(" ".join(["There is no image to fit on.", *sorted(problems)[:3]]))
    sample, misfits = samples.commonest()
    return sample, sorted(problems + misfits)


class _Kinds:
    """A stray image with other bands must not stop a folder, wherever it comes in the order."""

    def __init__(self) -> None:
        self.kinds: list[tuple[Sample, list[Profile]]] = []

    def add(self, image: Scene, profile: Profile) -> None:
        kind = next((kind for kind in self.kinds if not kind[0].objection(profile)), None)
        if kind is None and len(self.kinds) < MOST_KINDS:
            self.kinds.append(kind := (Sample(), []))
        sample, profiles = kind or self.kinds[0]  # With no room for another kind, adding raises the objection.
        sample.add(image, profile)
        profiles.append(profile)

    def commonest(self) -> tuple[Sample, list[str]]:
        """The sample of the kind that most images have, and a message for each other image."""
        (sample, usual), *others = sorted(self.kinds, key=lambda kind: -len(kind[1]))
        objections = [str(sample.objection(profile)) for _, profiles in others for profile in profiles]
        if others and len(others[0][1]) == len(usual):
            raise SomsegError(objections[0])
        return sample, objections


def _taught(survey: Survey, files: dict[Source, list[Path]], reading: Reading) -> Model:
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
