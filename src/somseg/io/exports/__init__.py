"""Results in the formats of other tools, one file a format."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from somseg.core.atomic import atomic_path
from somseg.core.errors import OptionError, SomsegError, check_choice
from somseg.io.exports.coco import coco_text
from somseg.io.exports.geojson import geojson_text
from somseg.io.exports.masks import write_masks
from somseg.io.exports.region_set import RegionSet
from somseg.io.exports.svg import svg_text
from somseg.results.segmentation import Segmentation

__all__ = ["EXPORTS", "RegionSet", "export", "write_export"]

EXPORTS = ("geojson", "coco", "svg", "masks")
_SUFFIXES = {"geojson": ".geojson", "coco": ".json", "svg": ".svg", "masks": ""}
_TEXTS = {"geojson": geojson_text, "coco": coco_text, "svg": svg_text}


def export(result: Segmentation, path: str | PathLike[str], kind: str | None = None) -> list[Path]:
    """Write a result for another tool, and return the files written.

    Parameters
    ----------
    result : what `segment` returned
    path : a file, or for "masks" a folder
    kind : "geojson", "coco", "svg" or "masks"; by default, what the suffix .geojson, .json or .svg stands for
    """
    if not isinstance(result, Segmentation):
        raise SomsegError(f"export takes the result of segment, not {type(result).__name__}.")
    path = Path(path)
    if kind is None:
        kind = next((each for each in _TEXTS if _SUFFIXES[each] == path.suffix.lower()), None)
    if kind is None:
        raise OptionError(
            f'Cannot tell the format of {path}. End it in .geojson, .json or .svg, or give a folder and kind="masks".'
        )
    check_choice("export", kind, EXPORTS)
    return list(_write(kind, RegionSet.from_result(result), path))


def write_export(kind: str, regions: RegionSet, folder: Path, stem: str) -> Iterator[Path]:
    """Write one image's export to its place in an output folder, and yield each file once it is written."""
    check_choice("export", kind, EXPORTS)
    return _write(kind, regions, folder / kind / f"{stem}{_SUFFIXES[kind]}")


def _write(kind: str, regions: RegionSet, path: Path) -> Iterator[Path]:
    if kind == "masks":
        yield from write_masks(regions, path)
        return
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(_TEXTS[kind](regions))
    yield path
