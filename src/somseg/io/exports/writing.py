"""Choose an export's format and path, and write it."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from somseg.core.errors import OptionError, SomsegError, check_choice
from somseg.io.exports import EXPORTS, ExportName
from somseg.io.exports.region_set import RegionSet
from somseg.results.segmentation import Segmentation


def export(result: Segmentation, path: str | PathLike[str], kind: ExportName | None = None) -> list[Path]:
    """Write a result in the format of another tool.

    Parameters
    ----------
    result : Segmentation
        What `segment` or `Model.classify` returned.
    path : str or path
        The file to write, or for "masks" a folder. Missing folders are made.
    kind : {"geojson", "coco", "svg", "masks"}, optional
        The format. By default it follows the suffix: .geojson, .json (COCO) or .svg.

    Returns
    -------
    list of Path
        The files written.

    Examples
    --------
    >>> result = somseg.segment(photo)
    >>> [path.name for path in somseg.export(result, "photo.geojson")]
    ['photo.geojson']
    >>> somseg.export(result, "photo-masks", kind="masks")[0].name
    '1.png'
    """
    if not isinstance(result, Segmentation):
        raise SomsegError(f"export takes the result of segment, not {type(result).__name__}.")
    path = Path(path)
    by_suffix = {entry.suffix: entry.name for entry in EXPORTS.values() if entry.suffix}
    name = by_suffix.get(path.suffix.lower()) if kind is None else kind
    if name is None:
        raise OptionError(
            f'Cannot tell the format of {path}. End it in {" or ".join(by_suffix)}, or give a folder and kind="masks".'
        )
    check_choice("export", name, EXPORTS)
    return list(EXPORTS[name].write(RegionSet.from_result(result), path))


def write_export(kind: str, regions: RegionSet, folder: Path, stem: str) -> Iterable[Path]:
    """Write one image's export to its place in an output folder, and give each file once it is written."""
    return EXPORTS[kind].write(regions, folder / kind / f"{stem}{EXPORTS[kind].suffix}")
