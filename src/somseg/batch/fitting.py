"""Fitting a model on files."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path

from somseg.api.fit import check_fit_options, unaided_model
from somseg.api.model import Model, load_model
from somseg.batch.folder import STATE, OutputFolder
from somseg.batch.reading import Reading
from somseg.batch.records import key_of
from somseg.batch.sampling import sample_files
from somseg.batch.sources import Found, Source
from somseg.batch.teaching import scribble_files, teach_from_files
from somseg.classes.points import Survey
from somseg.core.atomic import replacing, write_bytes
from somseg.core.errors import OptionError, SomsegError
from somseg.core.parallel import using_workers, worker_count
from somseg.core.progress import Listener
from somseg.core.version import __version__

MODEL = "model.npz"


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
        strokes_of = scribble_files(self.scribbles, found.sources) if self.scribbles else {}
        sample, problems = sample_files(found, reading, worker_count(workers), listener)
        with using_workers(workers):
            survey = Survey.of(sample.patches(), self.even_brightness, self.seed)
            if not self.scribbles:
                return unaided_model(survey, self.n_classes, self.scale, self.texture, self.seed), problems
            return teach_from_files(survey, strokes_of, reading), problems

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


def _content(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _files(reading: Reading, source: Source) -> list[Path]:
    try:
        return reading.files_of(source)
    except SomsegError:  # Reading it will say so.
        return [source.path]
