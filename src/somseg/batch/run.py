"""A task over many files: skip what is done, do the rest, then write the tables and the report."""

import csv
import io
import os
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from somseg.batch.folder import OutputFolder, remove
from somseg.batch.job import Worker, described
from somseg.batch.outputs import description
from somseg.batch.pool import process_pool, run_jobs
from somseg.batch.reading import Reading
from somseg.batch.records import Records, encoded, key_of
from somseg.batch.report import write_report
from somseg.batch.sources import Found, Source
from somseg.batch.tasks import Task
from somseg.core.errors import SomsegError
from somseg.core.parallel import worker_count
from somseg.core.version import __version__
from somseg.files.atomic import replacing, write_bytes
from somseg.files.csv_text import csv_line

TABLES = ("regions.csv", "classes.csv")
SUMMARIES = (*TABLES, "report.html", "settings.json")
PROCESSES_FROM = 40  # Fewer images are done before more interpreters could start.


@dataclass(frozen=True)
class Outcome:
    done: int
    reused: int  # Of those done, how many an earlier run had finished.
    failures: list[tuple[str, str]]  # Each failed input's name and message.


class Listener:
    """Hears how a run is going. This one keeps quiet."""

    def started(self, what: str, total: int) -> None: ...

    def advanced(self) -> None: ...

    def failed(self, message: str) -> None: ...


def run_task(
    task: Task,
    found: Found,
    output: Path,
    reading: Reading,
    workers: int | None = None,
    listener: Listener | None = None,
    processes: bool = False,
) -> Outcome:
    """`processes` scales past Python's lock, but imports the main module again, so only the command sets it."""
    listener, cores = listener or Listener(), worker_count(workers)
    output = Path(os.path.abspath(output))  # noqa: PTH100
    folder, summarised = OutputFolder(output), task.kind == "results"
    inputs = [source.path for source in found.sources] + task.files + list(filter(None, [reading.mask]))
    folder.claim([*task.folders, *(SUMMARIES if summarised else ())], inputs)
    folder.sweep()
    for name in SUMMARIES if summarised else ():  # An unfinished run must not look finished.
        remove(output / name)

    settings = task.settings | asdict(reading)
    worker, failures = Worker(task, reading, output), list(found.failures)
    _forget_renamed(worker, found.sources)
    jobs = _pending(worker, found.sources, key_of([__version__, settings, task.folders], task.files), failures)
    reused = len(found.sources) - len(jobs) - (len(failures) - len(found.failures))
    for _, message in failures:
        listener.failed(message)

    listener.started("Images", len(jobs))
    at_once = max(min(cores, len(jobs)), 1)
    new_pool: Callable[[int], Executor] = ThreadPoolExecutor
    if processes and len(jobs) >= PROCESSES_FROM and at_once > 1:
        new_pool = process_pool
    worker = Worker(task, reading, output, threads=cores // at_once)
    for (source, _), problem in run_jobs(worker, jobs, lambda: new_pool(at_once), 2 * at_once):
        if isinstance(problem, BrokenExecutor):
            problem = f"{source.path}: the process reading it crashed or ran out of memory."
        if problem:
            worker.forget(source.stem)
            failures.append((source.name, problem))
            listener.failed(problem)
        listener.advanced()

    done = [source for source in found.sources if worker.records.path(source.stem).exists()]
    if summarised:
        _write_tables(worker.records, done)
        write_bytes(output / "settings.json", description(settings, indent=2).encode())
        write_report(worker.records, done, sorted(failures), settings, task.overview())
    return Outcome(len(done), reused, sorted(failures))


def _pending(
    worker: Worker, sources: Sequence[Source], settings_key: str, failures: list[tuple[str, str]]
) -> list[tuple[Source, str]]:
    jobs = []
    for source in sources:
        try:
            key = key_of([settings_key, source.name], worker.reading.files_of(source))
        except (OSError, SomsegError) as error:
            cause = SomsegError(error.strerror) if isinstance(error, OSError) else error
            failures.append((source.name, described(cause, source)))
            worker.records.path(source.stem).unlink(missing_ok=True)
            continue
        if not worker.records.is_current(source.stem, key):
            jobs.append((source, key))
    return jobs


def _forget_renamed(worker: Worker, sources: Sequence[Source]) -> None:
    """An image's outputs get a new name when a namesake appears; those under the old name must go."""
    records, paths = worker.records, {str(source.path) for source in sources}
    for path in set(records.all_paths()) - {records.path(source.stem) for source in sources}:
        if (record := records.read(path)) and record.source in paths:
            for name in record.files:
                remove(worker.output / name)
            path.unlink()


def _write_tables(records: Records, sources: Sequence[Source]) -> None:
    """Images may differ in bands and units, so a table has every column that any image has."""
    headers = {name: {"image": None} for name in TABLES}
    for source in sources:
        if record := records.read(records.path(source.stem)):
            for name, (columns, _) in record.tables.items():
                headers[name] |= dict.fromkeys(columns)
    for name, header in headers.items():
        with replacing(records.output / name) as partial, partial.open("wb") as file:
            file.write(encoded(csv_line(header)))
            for source in sources:
                columns, rows = records.rows(source.stem, name)
                if columns != list(header):
                    reader = csv.DictReader(io.StringIO(rows.decode(), newline=""), columns)
                    rows = "".join(csv_line(row.get(column, "") for column in header) for row in reader).encode()
                file.write(rows)
