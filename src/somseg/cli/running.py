"""Running a task in a terminal: progress if somebody is watching, failures always."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from somseg.batch.folder import OutputFolder
from somseg.batch.inputs import InputListing, find_inputs
from somseg.batch.reading import ReadOptions
from somseg.batch.run import ExecutionOptions, run_task
from somseg.batch.tasks import Task
from somseg.cli.compiling import announce_compiling, announcer_for_workers
from somseg.cli.messages import print_error, print_errors, printable
from somseg.core.progress import Listener


class _ErrorPrinter(Listener):
    def failed(self, message: str) -> None:
        print_error(message)


class _ProgressBar(_ErrorPrinter):
    def __init__(self, progress: Any) -> None:
        self._progress, self._bar = progress, progress.add_task("Starting", total=None)

    def started(self, what: str, total: int) -> None:
        self._progress.reset(self._bar, total=total, description=what)

    def advanced(self) -> None:
        self._progress.advance(self._bar)


@contextmanager
def progress_listener() -> Iterator[Listener]:
    """Yield a listener that prints failures and, in a terminal, shows a progress bar."""
    announce_compiling()
    if not sys.stderr.isatty():
        yield _ErrorPrinter()
        return
    from rich import progress
    from rich.console import Console

    columns = "{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, "left", console=Console(stderr=True), transient=True) as bars:
        yield _ProgressBar(bars)


def list_inputs(inputs: list[Path], *leave_out: Path | None) -> InputListing:
    """Find the images, and say which files are passed over."""
    found = find_inputs(inputs, leave_out)
    print_errors([f"Passed over {name}: {reason}." for name, reason in found.skipped], "files passed over")
    return found


@contextmanager
def open_output(output: Path) -> Iterator[OutputFolder]:
    """Open the output folder. However the run ends, the user hears of what was moved aside."""
    with OutputFolder(output) as folder:
        try:
            yield folder
        finally:
            kept = (path.relative_to(folder.path).parts for path in folder.kept)
            lines = [f"Moved {Path(*name)} to {output / top}, as it could not be made again." for top, *name in kept]
            print_errors(lines, "files moved there")


def run(
    task: Task,
    found: InputListing,
    folder: OutputFolder,
    reading: ReadOptions,
    workers: int | None,
    tile: int | None = None,
    scheduler: str | None = None,
    notes: Sequence[str] = (),
) -> None:
    """Run a task on the images found, print how it went, and exit with status 1 if any failed."""
    with progress_listener() as listener:
        execution = ExecutionOptions(workers, tile, scheduler, processes=True, prepare=announcer_for_workers())
        outcome = run_task(task, found, folder, reading, execution, listener, notes)
    if sys.stdout.isatty() and outcome.done:
        earlier = f" ({outcome.reused} by an earlier run)" if outcome.reused else ""
        where = folder.path / "report.html" if task.kind == "results" else folder.path
        print(printable(f"{outcome.done} done{earlier}, {len(outcome.failures)} failed. See {where}"))
    print_errors(outcome.notes, "notes")
    if outcome.outdated:
        print_error(f"{folder.path} also holds {outcome.outdated} other images' outputs, made with other settings.")
    if outcome.failures:
        raise typer.Exit(1)
