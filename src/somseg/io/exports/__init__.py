"""Write results in the formats of other tools.

To add a format, write a module with a function `(regions: RegionSet, path: Path) -> Iterable[Path]`, and name it in
`EXPORTS` and `ExportName`. `somseg --help` lists the entries, so this module imports no NumPy or Numba.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from somseg.io.exports.region_set import RegionSet

ExportName = Literal["geojson", "coco", "svg", "masks"]


@dataclass(frozen=True)
class Export:
    """Describes one export format."""

    name: str  # The value of `--export`, and the subfolder of an output folder.
    help: str
    suffix: str  # Empty if the export is a folder of files.
    writer: str  # "module:function" in this package, imported on first use.

    def write(self, regions: "RegionSet", path: Path) -> Iterable[Path]:
        """Write one image's regions, and give each file once it is written, so that a failure loses track of none."""
        return resolve_name(f"{__name__}.{self.writer}")(regions, path)


EXPORTS = {
    entry.name: entry
    for entry in (
        Export("geojson", "a polygon a region, for QuPath and QGIS", ".geojson", "geojson:write_geojson"),
        Export("coco", "an annotation a region, as run lengths", ".json", "coco:write_coco"),
        Export("svg", "a path a region, in its class's colour", ".svg", "svg:write_svg"),
        Export("masks", "a black and white image a class", "", "masks:write_masks"),
    )
}
