"""somseg evaluate."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from somseg.cli import options as shared
from somseg.cli.messages import print_error, printable

if TYPE_CHECKING:
    from somseg.results.tables import Table

_WITH_TRUTH = {"covering": "covering", "pri": "PRI", "vi": "VI", "boundary_f": "F", "boundary_f_ods": "F ODS"}
_WITH_TRUTH |= {"boundary_f_ois": "F OIS", "class_iou": "class IoU", "seconds": "seconds"}
_WITHOUT_TRUTH = {"entropy": "entropy", "q": "Q", "regions": "regions", "seconds": "seconds"}


def evaluate(
    inputs: shared.Inputs,
    truth: Annotated[Path | None, typer.Option(metavar="DIR", help="Label images or Berkeley .mat files.")] = None,
    method: Annotated[list[str] | None, typer.Option(help="As in som-k, or jseg:scales=1. May be repeated.")] = None,
    labels: Annotated[list[Path] | None, typer.Option(metavar="DIR", help="Another tool's label images.")] = None,
    output: shared.Output = Path("evaluation"),
    zero_is_label: Annotated[bool, typer.Option("--zero-is-label", help="In the truth, 0 is a label too.")] = False,
    workers: shared.Workers = None,
    bands: shared.Bands = None,
    plane: shared.Plane = None,
    mask: shared.Mask = None,
) -> None:
    """Score methods, or other tools' label images, against truth or by the entropy and Q indices."""
    from somseg.batch.evaluation.run import evaluate
    from somseg.batch.evaluation.writing import OUTPUTS, write_evaluation
    from somseg.batch.fitting import fingerprints
    from somseg.batch.summaries import Summaries
    from somseg.cli.running import list_inputs, open_output, progress_listener

    methods = [name for text in method or [] for name in ([text] if ":" in text else shared.split_commas([text]))]
    reading = shared.read_options(bands=bands, plane=plane, mask=mask)
    found = list_inputs(inputs, mask, truth, *labels or [])
    with open_output(output) as folder:
        folder.claim(OUTPUTS, inputs)
        with progress_listener() as listener:
            run = partial(evaluate, bands=reading.bands, plane=plane, mask=mask, workers=workers, listener=listener)
            evaluation = run(inputs, truth, methods, labels or [], zero_is_label=zero_is_label)
        for failure in evaluation.failures:
            print_error(failure)
        if summary := evaluation.summary():
            _print_table(summary, _WITH_TRUTH if truth else _WITHOUT_TRUTH)
            if truth and (share := summary["unlabelled_share"][0]):
                print(f"Left out {share:.1%} of the pixels, whose truth is 0. If 0 is a label, add --zero-is-label.")
            write_evaluation(evaluation, folder.staging)
            scored = {score.image for scores in evaluation.scores.values() for score in scores}
            images = fingerprints((source for source in found.sources if source.name in scored), plane)
            earlier = Summaries(folder, "evaluation", OUTPUTS)
            if not images.issuperset(earlier.images):
                earlier.keep()
            earlier.publish(images)
            print(printable(f"Scored {summary['images'][0]} images. Tables and plots are in {output}"))
    if evaluation.failures:
        raise typer.Exit(1)


def _print_table(summary: "Table", titles: dict[str, str]) -> None:
    """Print those columns of the summary that have titles, aligned."""
    columns = [["method", *map(printable, summary["method"])]]
    for name, title in titles.items():
        if name in summary:
            columns.append([title, *("-" if value != value else f"{value:.3f}" for value in summary[name])])
    widths = [max(map(len, column)) for column in columns]
    for name, *cells in zip(*columns, strict=True):
        print(name.ljust(widths[0]), *(cell.rjust(w + 1) for cell, w in zip(cells, widths[1:], strict=True)))
