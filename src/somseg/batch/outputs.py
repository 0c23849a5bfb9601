"""The files that one image's result becomes."""

import errno
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from somseg.batch.inputs import InputFile
from somseg.core.atomic import write_bytes
from somseg.core.errors import SomsegError
from somseg.core.image import Image
from somseg.core.version import __version__
from somseg.io.exports.region_set import RegionSet
from somseg.io.exports.writing import write_export
from somseg.io.writers.csv_text import CsvParts
from somseg.io.writers.rasters import label_suffix, write_labels, write_raster
from somseg.results.colours import hex_code
from somseg.results.legend import Legend
from somseg.results.pictures import shrink
from somseg.results.segmentation import Segmentation
from somseg.results.tables import Table

PREVIEWS = "report-files"
RESULT_FOLDERS = ("labels", "overlays", "means", PREVIEWS)
PREVIEW_SIDE = 800
JPEG_SIDE = 16_384  # Many viewers open nothing larger.
LEGEND_ROWS = 12  # In the report; the tables have every class.
FULL_DISK = {errno.ENOSPC, errno.EDQUOT}


@dataclass
class Outputs:
    """Writes one image's files, and keeps the list of them."""

    folder: Path
    source: InputFile
    files: list[Path] = field(default_factory=list)
    tables: dict[str, Table | CsvParts] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # Exports that failed; everything else was written.

    def new(self, subfolder: str, suffix: str) -> Path:
        """List a file that is about to be written, and return its path."""
        self.files.append(self.path(subfolder, suffix))
        return self.files[-1]

    def path(self, subfolder: str, suffix: str) -> Path:
        return self.folder / subfolder / f"{self.source.stem}{suffix}"

    def add_raster(self, subfolder: str, array: np.ndarray, image: Image) -> None:
        """Write a uint8 array on the image's grid: as a GeoTIFF for a map, and otherwise as a PNG."""
        path = self.path(subfolder, ".tif" if image.place else ".png")
        self.files += write_raster(path, array, image.place, image.pixel_size)

    def add_jpeg(self, subfolder: str, rgb: np.ndarray, longest_side: int) -> str:
        bgr = cv2.cvtColor(shrink(rgb, longest_side), cv2.COLOR_RGB2BGR)
        path = self.new(subfolder, ".jpg")
        write_bytes(path, cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes())
        return path.relative_to(self.folder).as_posix()

    def add_result(self, result: Segmentation, exports: Sequence[str]) -> None:
        """A model's classes are what its label image holds; any other result's holds regions."""
        image, legend = result.image, result.legend
        labels, colours = (result.classes, legend.colours) if legend.shared else (result.regions, None)
        greatest = len(legend.colours) - 1 if legend.shared else result.n_regions
        path = self.path("labels", label_suffix(self.source.path.suffix, greatest, image.place))
        self.files += write_labels(path, labels, colours, image.place, image.pixel_size, settings_json(result.settings))
        if result.n_regions < 256 and not image.place:  # A palette is far faster to compress.
            self.files += write_labels(self.path("means", ".png"), result.regions, result.region_colours)
        else:
            self.add_raster("means", result.mean_colours(), image)
        self.add_pictures(result.picture(), result.overlay())
        self.add_tables(result.table(), result.class_table(), legend, image.shape)
        if exports:
            self.add_exports(RegionSet.from_result(result), exports)

    def add_pictures(self, picture: np.ndarray, overlay: np.ndarray) -> None:
        self.summary["picture"] = self.add_jpeg(f"{PREVIEWS}/images", picture, PREVIEW_SIDE)
        self.summary["full"] = self.summary["overlay"] = self.add_jpeg("overlays", overlay, JPEG_SIDE)
        if max(overlay.shape) > 2 * PREVIEW_SIDE:
            self.summary["overlay"] = self.add_jpeg(f"{PREVIEWS}/overlays", overlay, PREVIEW_SIDE)

    def add_tables(self, regions: Table | CsvParts, classes: Table, legend: Legend, shape: tuple[int, int]) -> None:
        self.tables = {"regions.csv": regions, "classes.csv": classes}
        numbers, shares = classes["class"], classes["area_share"]
        shown = np.arange(len(numbers)) if legend.shared else np.sort(np.argsort(-shares, kind="stable")[:LEGEND_ROWS])
        rows = [[int(numbers[i]), hex_code(legend.colours[numbers[i]]), round(float(shares[i]), 5)] for i in shown]
        counts = {
            "regions": regions.rows if isinstance(regions, CsvParts) else len(regions["region"]),
            "classes": len(numbers),
        }
        self.summary |= {"size": shape[::-1], **counts, "legend": rows}

    def add_exports(self, regions: RegionSet, exports: Sequence[str]) -> None:
        for kind in exports:
            with self.exporting(kind):
                self.files += write_export(kind, replace(regions, name=self.source.name), self.folder, self.source.stem)

    @contextmanager
    def exporting(self, kind: str) -> Iterator[None]:
        """Note a failure in `problems` and carry on, unless the disk is full."""
        try:
            yield
        except (SomsegError, OSError, MemoryError) as error:
            if getattr(error, "errno", None) in FULL_DISK:
                raise
            cause = "There is not enough memory." if isinstance(error, MemoryError) else getattr(error, "strerror", "")
            self.problems.append(f"{self.source.name} has no {kind} export. {cause or error}")


def settings_json(settings: Mapping[str, Any], indent: int | None = None) -> str:
    """The version and settings as JSON. Users pass it on, so a weights file goes by its name alone."""
    weights = {"weights": Path(settings["weights"]).name} if settings.get("weights") else {}
    return json.dumps({"somseg": __version__, **settings, **weights}, default=str, indent=indent)
