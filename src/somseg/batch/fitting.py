"""Fitting a model on files."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

from somseg.api.fit import FitSettings, ModelFitter
from somseg.api.model import Model, load_model
from somseg.batch.checksums import cache_key, checksum, fingerprint
from somseg.batch.folder import STATE, OutputFolder
from somseg.batch.inputs import InputFile, InputListing
from somseg.batch.job import describe_error
from somseg.batch.pool import run_jobs
from somseg.batch.privacy import strip_paths
from somseg.batch.reading import ReadOptions
from somseg.batch.teaching import scribble_files, teach_from_files
from somseg.core.atomic import atomic_path, write_bytes
from somseg.core.errors import OptionError, SomsegError
from somseg.core.parallel import current_workers, using_workers
from somseg.core.progress import Listener
from somseg.core.scene import Scene
from somseg.core.version import __version__

MODEL = "model.npz"


@dataclass(frozen=True)
class FitOptions:
    """The options of the `fit` command."""

    settings: FitSettings
    scribbles: Path | None = None

    def __post_init__(self) -> None:
        if self.scribbles and not self.scribbles.is_dir():
            raise OptionError(f"The scribbles must be a folder, and {self.scribbles} is not one.")

    def fit(
        self, found: InputListing, reading: ReadOptions, workers: int | None, listener: Listener
    ) -> tuple[Model, list[str]]:
        """Fit a model on files. Return it, and what went wrong with the images that it had to do without."""
        files = scribble_files(self.scribbles, found.sources) if self.scribbles else {}
        problems = [message for _, message in found.failures]
        with using_workers(workers):
            fitter = ModelFitter(_read_images(found.sources, reading, listener, problems), self.settings)
            model = teach_from_files(fitter, files, reading) if self.scribbles else fitter.fit([])
        return model, sorted(problems + fitter.sample.left_out)

    def fit_into(
        self, folder: OutputFolder, found: InputListing, reading: ReadOptions, workers: int | None, listener: Listener
    ) -> tuple[Model, list[str]]:
        """Fit and save, unless an earlier run did so from the same files: then any edits made since are kept."""
        folder.claim([], [source.path for source in found.sources])
        files = [path for source in found.sources for path in _files(reading, source)]
        settings = asdict(self.settings) | strip_paths(asdict(reading))
        first = fingerprints(found.sources[:1], reading.plane)  # Names, sizes and times may all agree by chance.
        key = cache_key([__version__, settings, *first], [*files, *filter(None, [self.scribbles])])
        path, stamp = folder.path / MODEL, folder.path / STATE / "model"
        fitted_from, content, *images = stamp.read_text().split() if stamp.exists() and path.exists() else ("", "")
        if fitted_from == key:
            return load_model(path), []
        if path.exists() and content != _content(path):
            raise OptionError(
                f"{path} was edited or made elsewhere, and fitting again would lose it. "
                f"Apply it with --model {path}, or move it away."
            )
        model, problems = self.fit(found, reading, workers, listener)
        model.save(folder.staging / MODEL)
        # Strokes may change or go, so a taught model never counts as one that can be made again.
        present = fingerprints(found.sources, reading.plane)
        can_be_made_again = bool(images) and present.issuperset(images)
        words = key, _content(folder.staging / MODEL), *sorted(() if self.scribbles else present)

        def publish() -> None:
            same = can_be_made_again and path.exists() and content == _content(path)
            folder.discard(MODEL, checksum(path) if same else None)  # First, or a kill could leave it the new stamp.
            write_bytes(stamp, " ".join(words).encode())
            folder.own(MODEL)
            folder.publish(MODEL)

        if path.exists():
            folder.pending.append(publish)
        else:
            publish()
        return model, problems


def _read_images(
    files: list[InputFile], reading: ReadOptions, listener: Listener, problems: list[str]
) -> Iterator[Scene]:
    """Yield the images, read a few at a time on threads. Add a message to `problems` for each that fails."""

    def read(file: InputFile) -> Scene | str:
        try:
            return reading.content(file)
        except (SomsegError, OSError, MemoryError) as error:
            return describe_error(error, file)

    workers, failed = current_workers(), 0
    listener.started("Sampling", len(files))
    for _, image in run_jobs(read, files, lambda: ThreadPoolExecutor(workers), workers + 1):
        if isinstance(image, str):
            problems.append(image)
            failed += 1
        else:
            yield image
        listener.advanced()
    if failed == len(files):
        raise SomsegError(" ".join(["There is no image to fit on.", *sorted(problems)[:3]]))


def fingerprints(sources: Iterable[InputFile], plane: int | None) -> set[str]:
    """Return the fingerprints of the images that can be read."""
    return {fingerprint(source.path, plane) for source in sources if os.access(source.path, os.R_OK)}


def check_model_path(path: Path) -> None:
    """Raise unless a model may be saved here, so that a slip never costs an image or the user's own arrays."""
    if path.suffix.lower() != ".npz" or path.is_dir():
        raise OptionError(f"A model is a file whose name ends in .npz, unlike {path}.")
    try:
        if path.exists():
            load_model(path)
    except SomsegError:
        raise OptionError(f"{path} exists and is not a model that somseg can read. Choose another name.") from None


def save_with_backup(model: Model, path: Path) -> Path | None:
    """Save a model. A different one that is there becomes NAME.kept-N.npz, which is returned."""
    with atomic_path(path) as partial:
        model.save(partial)
        if not path.exists() or _content(path) == _content(partial):
            return None
        return path.rename(next(kept for n in count(1) if not (kept := path.with_suffix(f".kept-{n}.npz")).exists()))


def _content(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _files(reading: ReadOptions, source: InputFile) -> list[Path]:
    try:
        return reading.files_of(source)
    except (SomsegError, OSError):  # Reading it will say so.
        return [source.path]
