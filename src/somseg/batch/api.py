"""What the commands do to files and folders, for Python callers."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from somseg.api.model import Model
from somseg.batch.classify import ClassifyTask
from somseg.batch.folder import OutputFolder
from somseg.batch.inputs import find_inputs
from somseg.batch.reading import ReadOptions
from somseg.batch.run import ExecutionOptions, Outcome, run_task
from somseg.batch.tasks import SegmentTask, Task
from somseg.core.errors import OptionError
from somseg.core.progress import Listener
from somseg.methods.registry import DEFAULT_METHOD, MethodName

PathLike = str | os.PathLike[str]


def segment_files(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    method: MethodName = DEFAULT_METHOD,
    *,
    exports: Sequence[str] = (),
    explain: bool = False,
    min_real_area: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    tile: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Outcome:
    """Do what `somseg segment` does. Failed inputs are listed in the outcome, not raised.

    `options` are the method's, and those of `read_image`; `mask` is a file or a folder.
    """
    reading = _reading(options)
    return _run(
        SegmentTask(method, options, seed, _names(exports), explain, min_real_area),
        inputs,
        output,
        reading,
        ExecutionOptions(workers, tile, scheduler),
    )


def classify_files(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    model: Model,
    *,
    exports: Sequence[str] = (),
    min_area: float = 0,
    min_real_area: float | None = None,
    workers: int | None = None,
    tile: int | None = None,
    scheduler: str | None = None,
    listener: Listener | None = None,
    **reading: Any,
) -> Outcome:
    """Do what `somseg classify --model` does. `reading` takes the options of `read_image`.

    A `listener` hears of progress, and may raise to cancel; the same call then carries on from there.
    """
    task, how = ClassifyTask(model, _names(exports), min_area, min_real_area), _reading(reading)
    if reading:
        raise OptionError(f"classify_files has no option {next(iter(reading))!r}.")
    return _run(task, inputs, output, how, ExecutionOptions(workers, tile, scheduler), listener)


def _reading(options: dict[str, Any]) -> ReadOptions:
    """Takes the reading options out of `options`."""
    bands, plane, pixel_size, mask = (options.pop(name, None) for name in ("bands", "plane", "pixel_size", "mask"))
    return ReadOptions(
        None if bands is None else tuple(bands),
        plane,
        pixel_size,
        None if mask is None else Path(mask),
        bool(options.pop("keep_frame", False)),
    )


def _names(exports: Sequence[str]) -> tuple[str, ...]:
    return (exports,) if isinstance(exports, str) else tuple(exports)


def _run(
    task: Task,
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    reading: ReadOptions,
    means: ExecutionOptions,
    listener: Listener | None = None,
) -> Outcome:
    found = find_inputs([inputs] if isinstance(inputs, str | os.PathLike) else inputs, [reading.mask])
    with OutputFolder(Path(output)) as folder:
        return run_task(task, found, folder, reading, means, listener or Listener())
