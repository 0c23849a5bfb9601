"""somseg fit, classify and edit."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from somseg.cli import options as shared
from somseg.cli.messages import print_error, printable
from somseg.cli.options import option
from somseg.core.errors import OptionError

if TYPE_CHECKING:
    from somseg.api.model import Model
    from somseg.batch.fitting import FitOptions
    from somseg.batch.reading import ReadOptions


def _fit_options(
    *,
    classes: Annotated[int | None, option("Fitting", "The number of classes; chosen if not given.")] = None,
    scribbles: Annotated[Path | None, option("Fitting", "A folder of strokes, named like their images.")] = None,
    scale: Annotated[float | None, option("Fitting", "The window's radius, 1 to 28 pixels; else chosen.")] = None,
    texture: Annotated[float | None, option("Fitting", "The weight of texture, 0 to 1; else chosen.")] = None,
    even_brightness: Annotated[
        bool, option("Fitting", "Even out the images' brightness.", "--even-brightness")
    ] = False,
    seed: shared.Seed = 0,
) -> "FitOptions":
    from somseg.api.fit import FitSettings
    from somseg.batch.fitting import FitOptions

    return FitOptions(FitSettings(classes, scale, texture, even_brightness, seed, bool(scribbles)), scribbles)


@shared.with_flags("reading", shared.read_options)
@shared.with_flags("fitting", _fit_options)
def fit(
    inputs: shared.Inputs,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL.npz", help="The model file to write.")],
    workers: shared.Workers = None,
    *,
    fitting: "FitOptions",
    reading: "ReadOptions",
) -> None:
    """Find classes that the images share, unaided or from strokes, and save them as a model."""
    from somseg.batch.fitting import check_model_path
    from somseg.cli.running import list_inputs, progress_listener

    check_model_path(output)
    with progress_listener() as listener:
        found = list_inputs(inputs, reading.mask, fitting.scribbles, output)
        reading.warn_of_unused_masks(found.sources)
        model, problems = fitting.fit(found, reading, workers, listener)
    _save(model, output)
    _print_classes(model)
    for problem in problems:
        print_error(problem)
    if problems:
        raise typer.Exit(1)


@shared.with_flags("reading", shared.read_options)
@shared.with_flags("fitting", _fit_options)
def classify(
    inputs: shared.Inputs,
    output: shared.Output,
    model: Annotated[Path | None, typer.Option(help="A saved model. Without it, one is fitted and saved.")] = None,
    export: shared.Exports = None,
    min_area: shared.MinArea = None,
    min_real_area: shared.MinRealArea = None,
    tile: shared.Tile = None,
    scheduler: shared.Scheduler = None,
    workers: shared.Workers = None,
    *,
    fitting: "FitOptions",
    reading: "ReadOptions",
) -> None:
    """Give every image the same classes, with a table of their areas."""
    from somseg.api.model import load_model
    from somseg.batch.classify import ClassifyTask, check_classify_options
    from somseg.cli.running import list_inputs, open_output, progress_listener, run

    if model and fitting != _fit_options():
        raise OptionError("--model is already fitted. Give either it or the fitting options.")
    check_classify_options(shared.split_commas(export), min_area or 0, min_real_area)
    found = list_inputs(inputs, reading.mask, fitting.scribbles, model)
    with open_output(output) as folder:
        with progress_listener() as listener:
            fitted, problems = (
                (load_model(model), []) if model else fitting.fit_into(folder, found, reading, workers, listener)
            )
        if not model and sys.stdout.isatty():
            _print_classes(fitted)
        task = ClassifyTask(fitted, shared.split_commas(export), min_area or 0, min_real_area)
        run(task, found, folder, reading, workers, tile, scheduler, problems)


def edit(
    model: Annotated[Path, typer.Argument(metavar="MODEL.npz")],
    name: Annotated[list[str] | None, typer.Option(metavar="CLASS=NAME", help="As in 1=soil.")] = None,
    colour: Annotated[list[str] | None, typer.Option(metavar="CLASS=COLOUR", help="As in soil=#8b5a2b.")] = None,
    join: Annotated[list[str] | None, typer.Option(metavar="CLASS,CLASS", help="Into the first, as in 2,3.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save here instead of in place.")] = None,
) -> None:
    """Show a model's classes; name, recolour or join them. Each option may be repeated."""
    from somseg.api.model import load_model
    from somseg.batch.fitting import check_model_path

    edited = load_model(model).rename(_parse_pairs(name)).recolour(_parse_pairs(colour))
    for classes in join or []:
        edited = edited.join(*shared.split_commas([classes]))
    if output:
        check_model_path(output)
    if join or output:  # Joining cannot be undone.
        _save(edited, output or model)
    elif name or colour:
        edited.save(model)
    _print_classes(edited)


def _parse_pairs(values: list[str] | None) -> dict[int | str, str]:
    """Turn values such as "1=soil" into a dict."""
    if wrong := [value for value in values or [] if "=" not in value]:
        raise OptionError(f"Write a class, then =, then its new value, as in 1=soil, not {wrong[0]!r}.")
    return {key.strip(): value.strip() for key, value in (pair.split("=", 1) for pair in values or [])}


def _save(model: "Model", path: Path) -> None:
    from somseg.batch.fitting import save_with_backup

    if kept := save_with_backup(model, path):
        print_error(f"The model that was in {path} is now {kept}.")


def _print_classes(model: "Model") -> None:
    settings = model.settings
    how = "taught" if settings["taught"] else f"scale {settings['scale']:g} pixels, texture {settings['texture']:g}"
    print(f"{model.n_classes} classes ({how}), each pixel judged within {model.radius} pixels")
    for number in sorted(model.names):
        accuracy = (model.accuracy or {}).get(number)
        tested = "" if accuracy is None else f"  {accuracy:.0%} right on strokes left out"
        print(printable(f"{number:4}  {model.colours[number]}  {model.names[number]}{tested}"))
