"""Running a task in a terminal: progress if somebody is watching, failures always."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import typer

from somseg.batch.reading import Reading
from somseg.batch.run import Means, run_task
from somseg.batch.sources import Found, find_sources
from somseg.batch.tasks import Task
from somseg.cli.messages import complain
from somseg.core.progress import Listener
from somseg.features.colour import is_first_run


class _Piped(Listener):
    def failed(self, message: str) -> None:
        complain(message)


class _Watched(_Piped):
    def __init__(self, progress: Any) -> None:
        self._progress, self._bar = progress, progress.add_task("Starting", total=None)

    def started(self, what: str, total: int) -> None:
        self._progress.reset(self._bar, total=total, description=what)

    def advanced(self) -> None:
        self._progress.advance(self._bar)


@contextmanager
def listening() -> Iterator[Listener]:
    _say_if_compiling()
    if not sys.stderr.isatty():
        yield _Piped()
        return
    from rich import progress
    from rich.console import Console

    columns = "{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, "left", console=Console(stderr=True), transient=True) as bars:
        yield _Watched(bars)


@cache
def _say_if_compiling() -> None:
    if is_first_run():
        complain("compiling for this machine, which takes a few seconds. Later runs start at once.")


def sources_of(inputs: list[Path], *leave_out: Path | None) -> Found:
    found = find_sources(inputs, leave_out)
    if found.foreign:
        complain(f"Passed over {len(found.foreign)} in formats that somseg cannot read, such as {found.foreign[0]}.")
    return found


def run(
    task: Task,
    found: Found,
    output: Path,
    reading: Reading,
    workers: int | None,
    tile: int | None = None,
    scheduler: str | None = None,
) -> None:
    with listening() as listener:
        outcome = run_task(task, found, output, reading, Means(workers, tile, scheduler, processes=True), listener)
    if sys.stdout.isatty() and outcome.done:
        earlier = f" ({outcome.reused} by an earlier run)" if outcome.reused else ""
        where = output / "report.html" if task.kind == "results" else output
        print(f"{outcome.done} done{earlier}, {len(outcome.failures)} failed. See {where}")
    if outcome.outdated:
        complain(f"{output} also holds {outcome.outdated} other images' outputs, made earlier with other settings.")
    if outcome.failures:
        raise typer.Exit(1)
