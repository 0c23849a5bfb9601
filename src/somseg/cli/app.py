"""The commands. Imports wait until a command runs, so that --help is instant."""

import csv
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import somseg

app = typer.Typer(add_completion=False, no_args_is_help=True, help="Segment images with no training set.")
Output = Annotated[Path, typer.Option("--output", "-o", help="Folder for the results.")]


@app.command()
def segment(
    inputs: list[Path],
    output: Output,
    method: str = "som-ks",
    classes: int | None = None,
    criterion: str | None = None,
    features: str | None = None,
    window: int | None = None,
    distance: str | None = None,
    explain: bool = False,
) -> None:
    """Divide each image into regions."""
    given = {
        "n_classes": classes,
        "criterion": criterion,
        "features": features,
        "window": window,
        "distance": distance,
    }
    _write(inputs, output, explain, method=method, **{k: v for k, v in given.items() if v is not None})


@app.command()
def demo(output: Output) -> None:
    """Segment scikit-learn's two sample photos (CC BY 2.0, by danielbuechele and vultilion on Flickr)."""
    from importlib.resources import files

    folder = Path(str(files("sklearn.datasets.images")))
    _write(sorted(folder.glob("*.jpg")), output, explain=True)


def _write(inputs: list[Path], output: Path, explain: bool, **options: Any) -> None:
    import PIL.Image

    rows: list[list[Any]] = []
    for path in inputs:
        result = somseg.segment(path, **options)
        pictures = {
            f"labels/{path.stem}.png": result.regions.astype("uint16"),
            f"overlays/{path.stem}.jpg": result.overlay(),
        }
        if explain:
            pictures[f"explain/{path.stem}.png"] = result.explain()
        for name, pixels in pictures.items():
            (output / name).parent.mkdir(parents=True, exist_ok=True)
            PIL.Image.fromarray(pixels).save(output / name)
        table = result.table()
        rows += ([] if rows else [["image", *table]]) + [[path.name, *row] for row in zip(*table.values(), strict=True)]
    with (output / "regions.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def main() -> None:
    try:
        app()
    except somseg.SomsegError as error:
        print(error, file=sys.stderr)
        sys.exit(1)
