"""A task over many files: skip what is done, do the rest, then write the tables and the report."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from somseg.batch.folder import OutputFolder
from somseg.batch.job import Job, Worker, described
from somseg.batch.outputs import description
from somseg.batch.pool import process_pool, run_jobs
from somseg.batch.reading import Reading
from somseg.batch.records import key_of
from somseg.batch.report import write_report
from somseg.batch.sources import Found, Source
from somseg.batch.tables import TABLES, write_tables
from somseg.batch.tasks import Task
from somseg.core.atomic import remove, write_bytes
from somseg.core.errors import SomsegError, check_whole
from somseg.core.parallel import worker_count
from somseg.core.progress import Listener
from somseg.core.version import __version__
from somseg.tiled.engine import engine

SUMMARIES = (*TABLES, "report.html", "settings.json")
PROCESSES_FROM = 40  # Fewer images are done before more interpreters could start.


@dataclass(frozen=True)
class Outcome:
    done: int
    reused: int  # Of those done, how many an earlier run had finished.
    failures: list[tuple[str, str]]  # Each failed input's name and message.
    outdated: int  # Other images in the output folder, whose outputs were made with other settings.


@dataclass(frozen=True)
class Means:
    """How work is spread. None of it changes a model's classes."""

    workers: int | None = None
    tile: int | None = None  # Tile every image, at this size.
    scheduler: str | None = None
    processes: bool = False  # They scale past Python's lock, but import the main module again.

    def __post_init__(self) -> None:
        worker_count(self.workers)
        if self.tile is not None:
            check_whole("tile", self.tile, 16, 16_384)


def run_task(task: Task, found: Found, output: Path, reading: Reading, means: Means, listener: Listener) -> Outcome:
    if not any(source.path.exists() for source in found.sources):  # A slip of the keys must cost no earlier table.
        failures = found.failures + [(each.name, f"{each.path} does not exist.") for each in found.sources]
        for _, message in failures:
            listener.failed(message)
        return Outcome(0, 0, failures, 0)
    output = Path(os.path.abspath(output))  # noqa: PTH100
    folder, summarised = OutputFolder(output), task.kind == "results"
    inputs = [source.path for source in found.sources] + task.files + list(filter(None, [reading.mask]))
    folder.claim([*task.folders, *(SUMMARIES if summarised else ())], inputs)
    folder.sweep()
    for name in SUMMARIES if summarised else ():  # An unfinished run must not look finished.
        remove(output / name)

    settings = task.settings | asdict(reading)
    worker, failures = Worker(task, reading, output), list(found.failures)
    settings_key = key_of([__version__, settings, task.folders, means.tile], task.files)
    outdated = _tidy_others(worker, found.sources, settings_key)
    jobs = _pending(worker, found.sources, settings_key, failures)
    reused = len(found.sources) - len(jobs) - (len(failures) - len(found.failures))
    for _, message in failures:
        listener.failed(message)

    for (source, _), problem in _results(worker, jobs, means, listener):
        if isinstance(problem, BrokenExecutor):
            problem = f"{source.path}: the process reading it crashed or ran out of memory."
        if problem:
            worker.forget(source.stem)
            failures.append((source.name, problem))
            listener.failed(problem)

    done = [source for source in found.sources if worker.records.path(source.stem).exists()]
    if summarised:
        write_tables(worker.records, done)
        write_bytes(output / "settings.json", description(settings, indent=2).encode())
        write_report(worker.records, done, sorted(failures), settings, task.overview())
    return Outcome(len(done), reused, sorted(failures), outdated)


def _results(worker: Worker, jobs: list[Job], means: Means, listener: Listener) -> Iterator[tuple[Job, Any]]:
    """Ordinary images side by side, then each huge one with all the cores to itself."""
    tiled = [job for job in jobs if worker.task.tiles and (means.tile or worker.reading.is_huge(job[0]))]
    whole, cores = sorted(set(jobs) - set(tiled), key=lambda job: job[0].name), worker_count(means.workers)
    with engine(means.scheduler, cores, listener) as running:
        at_once = max(min(running.threads, len(whole)), 1)
        new_pool: Callable[[], Executor] = running.executor
        if not means.scheduler:
            in_processes = means.processes and len(whole) >= PROCESSES_FROM and at_once > 1
            new_pool = partial(process_pool if in_processes else ThreadPoolExecutor, at_once)
            worker = replace(worker, threads=cores // at_once)
        listener.started("Images", len(whole))
        for result in run_jobs(worker, whole, new_pool, 2 * at_once):
            listener.advanced()
            yield result
        for job in tiled:
            yield job, replace(worker, threads=cores).tiled(job, means.tile, running)


def _pending(
    worker: Worker, sources: Sequence[Source], settings_key: str, failures: list[tuple[str, str]]
) -> list[tuple[Source, str]]:
    jobs = []
    for source in sources:
        try:
            key = key_of([settings_key, source.name], worker.reading.files_of(source)) + settings_key
        except (OSError, SomsegError) as error:
            cause = SomsegError(error.strerror) if isinstance(error, OSError) else error
            failures.append((source.name, described(cause, source)))
            worker.records.path(source.stem).unlink(missing_ok=True)
            continue
        if not worker.records.is_current(source.stem, key):
            jobs.append((source, key))
    return jobs


def _tidy_others(worker: Worker, sources: Sequence[Source], settings_key: str) -> int:
    """Remove outputs that now have another name, since a namesake appeared. Count other images' outdated ones."""
    records, paths, outdated = worker.records, {str(source.path) for source in sources}, 0
    for path in set(records.all_paths()) - {records.path(source.stem) for source in sources}:
        if (record := records.read(path)) and record.source in paths:
            for name in record.files:
                remove(worker.output / name)
            path.unlink()
        elif record:
            outdated += not record.key.endswith(settings_key)
    return outdated
