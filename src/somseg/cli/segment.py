"""somseg segment, foreground and demo."""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from somseg.cli import options as shared
from somseg.cli.options import in_words, option
from somseg.methods.entry import Option
from somseg.methods.registry import DEFAULT_METHOD, METHODS

if TYPE_CHECKING:
    from somseg.batch.reading import ReadOptions

_METHOD_HELP = in_words((f"{name} ({method.help})" for name, method in METHODS.items()), "or") + "."


def _method_parameters() -> Iterator[inspect.Parameter]:
    """Yield a parameter for each option of any method, in a panel of the help that names the methods that take it."""
    declarations: dict[str, dict[Option, list[str]]] = defaultdict(lambda: defaultdict(list))
    for method in METHODS.values():
        for name, declared in method.options.items():
            declarations[name][declared].append(method.name)
    for name, users in declarations.items():
        first, panel = next(iter(users)), in_words((user for group in users.values() for user in group), "and")
        text = " ".join(f"{in_words(group, 'and')}: {declared.description}" for declared, group in users.items())
        assert len({(other.flag, other.kind) for other in users}) == 1, f"{panel} differ in the flag or type of {name}."
        flag = f"--{first.flag}/--no-{first.flag}" if first.kind is bool else f"--{first.flag}"
        kind: Any = first.kind | None
        annotation = Annotated[kind, option(panel, text if len(users) > 1 else first.description, flag)]
        yield inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@shared.with_flags("options", _given, _method_parameters())
@shared.with_flags("reading", shared.read_options)
def segment(
    inputs: shared.Inputs,
    output: shared.Output,
    method: Annotated[Any, typer.Option(help=_METHOD_HELP, parser=str, metavar="NAME")] = DEFAULT_METHOD,
    export: shared.Exports = None,
    explain: Annotated[bool, typer.Option("--explain", help="Also draw the method's steps.")] = False,
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    min_real_area: shared.MinRealArea = None,
    tile: shared.Tile = None,
    scheduler: shared.Scheduler = None,
    *,
    reading: "ReadOptions",
    options: dict[str, Any],
) -> None:
    """Divide each image into regions."""
    from somseg.batch.tasks import SegmentTask
    from somseg.cli.running import list_inputs, open_output, run

    task = SegmentTask(method, options, seed, shared.split_commas(export), explain, min_real_area)
    with open_output(output) as folder:
        run(task, list_inputs(inputs, reading.mask, *task.files), folder, reading, workers, tile, scheduler)


@shared.with_flags("reading", shared.read_options)
def foreground(
    inputs: shared.Inputs, output: shared.Output, workers: shared.Workers = None, *, reading: "ReadOptions"
) -> None:
    """Find the object that stands out, as a mask and a transparent cut-out."""
    from somseg.batch.tasks import ForegroundTask
    from somseg.cli.running import list_inputs, open_output, run

    with open_output(output) as folder:
        run(ForegroundTask(), list_inputs(inputs, reading.mask), folder, reading, workers)


def demo(output: shared.Output = Path("demo-output")) -> None:
    """Segment two sample photos."""
    from somseg.io.samples import CREDIT, sample_photos

    segment(sample_photos(), output, explain=True)
    print(f"Open {output / 'report.html'}\n{CREDIT}")
