"""Arguments that several commands share."""

from collections.abc import Iterable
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
PixelSize = Annotated[float | None, option("Reading", "A pixel's side in micrometres.")]
Mask = Annotated[Path | None, option("Reading", "An image that is non-zero where pixels count, or a folder of them.")]
KeepFrame = Annotated[bool, option("Reading", "Count padding, borders and data bars.", "--keep-frame")]


def read_options(
    bands: str | None, plane: int | None, pixel_size: float | None, mask: Path | None, keep_frame: bool = False
) -> "ReadOptions":
    """Gather the flags that say how images are read."""
    from somseg.batch.reading import ReadOptions

    chosen = None if bands is None else tuple(int(band) if band.isdecimal() else band for band in split_commas([bands]))
    return ReadOptions(chosen, plane, pixel_size, mask, keep_frame)


def split_commas(values: list[str] | None) -> tuple[str, ...]:
    """Return the distinct names in the values, so that a repeated option and a comma-separated list mean the same."""
    return tuple(dict.fromkeys(part.strip() for value in values or [] for part in value.split(",") if part.strip()))
