"""Arguments that several commands share."""

from collections.abc import Callable, Iterable
from functools import update_wrapper
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from somseg.io.exports import EXPORTS

if TYPE_CHECKING:
    from somseg.batch.reading import ReadOptions


def option(panel: str, text: str, *names: str, **more: Any) -> Any:
    """Declare a flag that the help shows in a named panel."""
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, **more)


def in_words(names: Iterable[str], conjunction: str) -> str:
    """Join names as in "a, b or c"."""
    *others, last = names
    return f"{', '.join(others)} {conjunction} {last}" if others else last


Inputs = Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Image files, or folders of them.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Folder for the results.")]
_EXPORT_HELP = in_words((f"{name} ({export.help})" for name, export in EXPORTS.items()), "or")
Exports = Annotated[list[str] | None, typer.Option("--export", help=f"Also write {_EXPORT_HELP}. May be repeated.")]
Workers = Annotated[int | None, typer.Option(help="Cores to use; all by default.")]
Seed = Annotated[int, typer.Option(help="For the steps that draw random numbers.")]
MinArea = Annotated[float | None, typer.Option(help="Absorb regions of fewer pixels.")]
MinRealArea = Annotated[float | None, typer.Option(help="--min-area in m² on a map, or else in µm².")]
Tile = Annotated[int | None, option("Huge images", "Work in tiles of this side. Huge images are tiled anyway.")]
Scheduler = Annotated[str | None, option("Huge images", "Use this Dask cluster.", metavar="ADDRESS")]
Bands = Annotated[str | None, option("Reading", "Bands to use, by number from 1 or by name, as in 4,3,2.")]
Plane = Annotated[int | None, option("Reading", "The plane of a time or depth stack, from 1.")]
Mask = Annotated[Path | None, option("Reading", "An image or drawing of where pixels count, or a folder of them.")]


def read_options(
    *,
    bands: Bands = None,
    plane: Plane = None,
    pixel_size: Annotated[float | None, option("Reading", "A pixel's side in micrometres.")] = None,
    mask: Mask = None,
    keep_frame: Annotated[bool, option("Reading", "Count padding, borders and data bars.", "--keep-frame")] = False,
) -> "ReadOptions":
    """Gather the flags that say how images are read."""
    from somseg.batch.reading import ReadOptions

    chosen = None if bands is None else tuple(int(band) if band.isdecimal() else band for band in split_commas([bands]))
    return ReadOptions(chosen, plane, pixel_size, mask, keep_frame)


def with_flags(name: str, gather: Callable[..., Any], flags: Iterable[Parameter] = ()) -> Callable[..., Any]:
    """Decorate a command so that flags take the place of its argument `name`, which gets `gather(**flags)`.

    The flags are the keyword parameters of `gather`, unless they are given. Typer reads them from the signature.
    """
    added = list(flags) or list(signature(gather).parameters.values())

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        def run(*arguments: Any, **given: Any) -> None:
            group = {flag.name: given.pop(flag.name) for flag in added if flag.name in given}
            command(*arguments, **given, **{name: gather(**group)})

        kept = [parameter for parameter in signature(command).parameters.values() if parameter.name != name]
        vars(update_wrapper(run, command, ("__name__", "__doc__"), ()))["__signature__"] = Signature([*kept, *added])
        return run

    return decorate


def split_commas(values: list[str] | None) -> tuple[str, ...]:
    """Return the distinct names in the values, so that a repeated option and a comma-separated list mean the same."""
    return tuple(dict.fromkeys(part.strip() for value in values or [] for part in value.split(",") if part.strip()))
