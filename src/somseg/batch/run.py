"""Run a task over many files: skip what is done, do the rest, then write the tables and the report."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from somseg.batch.checksums import cache_key
from somseg.batch.folder import STATE, OutputFolder
from somseg.batch.inputs import InputFile, InputListing
from somseg.batch.job import Job, Worker, describe_error
from somseg.batch.outputs import settings_json
from somseg.batch.pool import process_pool, run_jobs
from somseg.batch.privacy import strip_paths, without_folders
from somseg.batch.publishing import Publisher
from somseg.batch.reading import ReadOptions
from somseg.batch.records import Record, Records
from somseg.batch.report import write_report
from somseg.batch.tables import TABLES, write_tables
from somseg.batch.tasks import Task
from somseg.core.errors import SomsegError, check_whole
from somseg.core.parallel import worker_count
from somseg.core.progress import Listener
from somseg.core.version import __version__
from somseg.tiled.executor import open_executor

SUMMARIES = (*TABLES, "report.html", "settings.json")
PROCESSES_FROM = 40  # Fewer images are done before more interpreters could start.


@dataclass
class Outcome:
    """Says what `segment_files` or `classify_files` did.

    Attributes
    ----------
    done : int
        The number of images whose outputs are complete.
    reused : int
        How many of those an earlier run had finished.
    failures : list of (str, str)
        Each failed input's name, and what went wrong.
    outdated : int
        The number of other images in the output folder whose outputs were made with other settings.
    skipped : list of (str, str)
        The name of each file that was not read, and why.
    kept : list of Path
        Where files were moved that were in the way, and that somseg could not make again.
    notes : list of str
        Anything else that the user should hear.

    Examples
    --------
    >>> outcome = somseg.segment_files("missing.png", "out")
    >>> outcome.done, [name for name, message in outcome.failures]
    (0, ['missing.png'])
    """

    done: int = 0
    reused: int = 0
    failures: list[tuple[str, str]] = field(default_factory=list)
    outdated: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ExecutionOptions:
    """Holds the workers, tile size and scheduler. None of them changes a model's classes."""

    workers: int | None = None
    tile: int | None = None  # Tile every image, at this size.
    scheduler: str | None = None
    processes: bool = False  # They scale past Python's lock, but import the main module again.
    prepare: Callable[[], None] | None = None  # What each of them calls first.

    def __post_init__(self) -> None:
        worker_count(self.workers)
        if self.tile is not None:
            check_whole("tile", self.tile, 16, 16_384)


def run_task(
    task: Task,
    listing: InputListing,
    folder: OutputFolder,
    reading: ReadOptions,
    execution: ExecutionOptions,
    listener: Listener,
    notes: Sequence[str] = (),
) -> Outcome:
    """Run a task on the images found, into a folder. `notes` are passed on unless a failure says the same."""
    outcome = Outcome(skipped=listing.skipped, kept=folder.kept)

    def fail(name: str, message: str) -> None:
        outcome.failures.append((name, message))
        listener.failed(message)

    for failure in listing.failures:
        fail(*failure)
    if not listing.sources:
        return outcome
    reading.warn_of_unused_masks(listing.sources)
    summaries = SUMMARIES if task.kind == "results" else ()
    other_files = task.files + list(filter(None, [reading.mask]))
    folder.claim([*task.folders, *summaries], [source.path for source in listing.sources] + other_files)
    publisher = Publisher(folder, Records(folder.path, task.kind, reading.plane), summaries)
    settings = strip_paths(task.settings | asdict(reading))
    settings_key = cache_key([__version__, settings, task.folders, execution.tile], task.files)

    jobs, edits = _pending_jobs(publisher.records, listing.sources, reading, settings_key, fail)
    done, outcome.reused = set(edits), len(edits)
    edited = (name for names in edits.values() for name in names)
    outcome.notes += [f"{name} was edited, so it is left alone. Delete it to have it made again." for name in edited]

    worker = Worker(task, reading, publisher.staged, folder.path / STATE / "tiles")
    for (source, _), result in _process_images(worker, jobs, execution, listener):
        if isinstance(result, BrokenExecutor):
            result = f"{source.path}: the process reading it crashed or ran out of memory."
        if problem := publisher.publish(source, result) if isinstance(result, Record) else result:
            fail(source.name, problem)
        else:
            done.add(source)
            for problem in result.problems:
                fail(source.name, problem)

    outcome.done = len(done)
    outcome.failures.sort()
    reported = {message for _, message in outcome.failures}
    outcome.notes += [note for note in notes if note not in reported]
    if not done and publisher.summaries.exist():
        outcome.notes.append(f"No image was done, so {folder.path} still holds the earlier run's results.")
        return outcome
    outcome.outdated, stale = publisher.finish(listing.sources, done, settings_key)
    for source in stale:
        outcome.notes.append(f"The outputs of {source.name} are from an earlier run, and not in the tables.")
    if summaries:
        lost = {name for name, _ in outcome.failures} - {source.name for source in done}
        if lost.intersection(publisher.summaries.images):
            publisher.summaries.keep()
        finished = [source for source in listing.sources if source in done]
        write_tables(folder.staging, publisher.records, finished)
        (folder.staging / "settings.json").write_text(settings_json(settings, indent=2), encoding="utf-8")
        run = {"settings": settings, "model": task.overview(), "skipped": listing.skipped}
        run |= _report_texts(outcome, listing, folder, other_files)
        write_report(folder.staging, publisher.records, finished, run)
        publisher.summaries.publish(source.name for source in finished)
    return outcome


def _pending_jobs(
    records: Records,
    sources: Sequence[InputFile],
    reading: ReadOptions,
    settings_key: str,
    fail: Callable[[str, str], None],
) -> tuple[list[Job], dict[InputFile, list[str]]]:
    """Return the images to do and, for each that is done already, which of its outputs the user has edited."""
    jobs, edits = [], {}
    for source in sources:
        try:
            key = cache_key([settings_key, source.name], reading.files_of(source)) + settings_key
            if (edited := records.edited_if_current(source, key)) is None:
                jobs.append((source, key))
            else:
                edits[source] = edited
        except (OSError, SomsegError) as error:
            fail(source.name, describe_error(error, source))
    return jobs, edits


def _report_texts(outcome: Outcome, listing: InputListing, folder: OutputFolder, files: list[Path]) -> dict[str, Any]:
    """Return the failures and notes for the report, without the names of folders."""
    paths = {source.name: source.path for source in listing.sources}
    known = [*listing.inputs, *files, folder.staging / "file"]

    def shorten(message: str, name: str = "") -> str:
        return without_folders(message.replace(str(paths[name]), name) if name in paths else message, known)

    failures = [(name, shorten(message, name)) for name, message in outcome.failures]
    moved = [f"{path.relative_to(folder.path).as_posix()} was moved aside, not replaced." for path in folder.kept]
    return {"failures": failures, "notes": [*map(shorten, outcome.notes), *moved]}


def _process_images(
    worker: Worker, jobs: list[Job], execution: ExecutionOptions, listener: Listener
) -> Iterator[tuple[Job, Any]]:
    """Yield each job with its record or error: ordinary images side by side, then each huge one on all cores."""
    tiled = [job for job in jobs if worker.task.tiles and (execution.tile or worker.reading.is_huge(job[0]))]
    whole, cores = sorted(set(jobs) - set(tiled), key=lambda job: job[0].name), worker_count(execution.workers)
    with open_executor(execution.scheduler, cores, listener) as executor:
        at_once = max(min(executor.threads, len(whole)), 1)
        new_pool: Callable[[], Executor] = executor.executor
        if not execution.scheduler:
            new_pool = partial(ThreadPoolExecutor, at_once)
            if execution.processes and len(whole) >= PROCESSES_FROM and at_once > 1:
                new_pool = partial(process_pool, at_once, execution.prepare)
            worker = replace(worker, threads=cores // at_once)
        listener.started("Images", len(whole))
        for result in run_jobs(worker, whole, new_pool, 2 * at_once):
            yield result
            listener.advanced()
        worker = replace(worker, threads=cores)
        for job in tiled:
            yield job, (record := worker.tiled(job, execution.tile, executor))
            if isinstance(record, Record):
                worker.remove_tiles(job[0])
