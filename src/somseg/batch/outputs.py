"""The files that one image's result becomes, whether it was worked on in memory or in tiles."""

import errno
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from somseg.batch.inputs import InputFile
from somseg.batch.privacy import strip_paths
from somseg.core.atomic import write_bytes
from somseg.core.errors import SomsegError
from somseg.core.image import Image
from somseg.core.version import __version__
from somseg.io.exports.region_set import RegionSet, TiledWriting
from somseg.io.exports.writing import write_export
from somseg.io.writers.csv_text import CsvParts
from somseg.io.writers.pyramids import Pyramid
from somseg.io.writers.rasters import label_suffix, write_labels, write_raster
from somseg.io.writers.zarr_labels import write_zarr_labels
from somseg.results.colours import hex_code, label_colours
from somseg.results.pictures import shrink
from somseg.results.segmentation import Segmentation
from somseg.results.tables import Table
from somseg.tiled.executor import TileExecutor
from somseg.tiled.stored import StoredResult
from somseg.tiled.tables import write_tables

PREVIEWS = "report-files"
RESULT_FOLDERS = ("labels", "overlays", "means", PREVIEWS)
PREVIEW_SIDE = 800
JPEG_SIDE = 16_384  # Many viewers open nothing larger.
LEGEND_ROWS = 12  # In the report; the tables have every class.
FULL_DISK = {errno.ENOSPC, errno.EDQUOT}

Result = Segmentation | StoredResult


@dataclass
class Outputs:
    """Writes one image's files under a folder, and gathers what goes into its record."""

    folder: Path
    source: InputFile
    executor: TileExecutor = field(default_factory=TileExecutor)  # Encodes the blocks of a tiled result.
    files: list[Path] = field(default_factory=list)
    tables: dict[str, Table | CsvParts] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)  # For the report.
    problems: list[str] = field(default_factory=list)  # Exports that failed; everything else was written.

    def path(self, subfolder: str, suffix: str) -> Path:
        return self.folder / subfolder / f"{self.source.stem}{suffix}"

    def add_result(self, result: Result, settings: Mapping[str, Any], exports: Sequence[str]) -> None:
        """Write a result's tables, label image, pictures and exports."""
        self._add_tables(result)
        self._add_labels(result, settings_json(settings))
        self._add_pictures(result)
        if exports:
            regions = self._region_set(result)
            for kind in exports:
                self._add_export(kind, regions)

    def add_raster(self, subfolder: str, raster: np.ndarray | Pyramid, image: Image) -> None:
        """Write uint8 values on the image's grid: as a TIFF for a map or a pyramid, and otherwise as a PNG."""
        if isinstance(raster, Pyramid):
            self.files += raster.write_tiff(self.path(subfolder, ".tif"), self.executor.map, self.folder)
        else:
            path = self.path(subfolder, ".tif" if image.place else ".png")
            self.files += write_raster(path, raster, image.place, image.pixel_size)

    def add_jpeg(self, subfolder: str, rgb: np.ndarray, longest_side: int = JPEG_SIDE) -> str:
        """Write a picture, and return its path within the folder."""
        bgr, path = cv2.cvtColor(shrink(rgb, longest_side), cv2.COLOR_RGB2BGR), self.path(subfolder, ".jpg")
        write_bytes(path, cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes())
        self.files.append(path)
        return path.relative_to(self.folder).as_posix()

    def _add_tables(self, result: Result) -> None:
        regions: Table | CsvParts
        if isinstance(result, StoredResult):
            regions, classes = write_tables(result, self.source.name, self.executor)
        else:
            regions, classes = result.table(), result.class_table()
        self.tables = {"regions.csv": regions, "classes.csv": classes}
        legend, numbers, shares = result.legend, classes["class"], classes["area_share"]
        shown = np.arange(len(numbers)) if legend.shared else np.sort(np.argsort(-shares, kind="stable")[:LEGEND_ROWS])
        rows = [[int(numbers[i]), hex_code(legend.colours[numbers[i]]), round(float(shares[i]), 5)] for i in shown]
        size = result.regions.shape[::-1]
        self.summary |= {"size": size, "regions": result.n_regions, "classes": len(numbers), "legend": rows}

    def _add_labels(self, result: Result, text: str) -> None:
        """Write a model's classes, or any other result's regions."""
        image, legend = result.image, result.legend
        name, greatest = ("classes", len(legend.colours) - 1) if legend.shared else ("regions", result.n_regions)
        labels, colours = getattr(result, name), legend.colours if legend.shared else None
        if isinstance(result, Segmentation):
            path = self.path("labels", label_suffix(self.source.path.suffix, greatest, image.place))
            self.files += write_labels(path, labels, colours, image.place, image.pixel_size, text)
            return
        colours = label_colours(greatest) if colours is None and greatest < 256 else colours
        labels, file = replace(labels, colours=colours, nodata=0, description=text), result.scene.source
        if file.path.suffix.lower() == ".zarr":
            self.files.append(path := self.path("labels", ".zarr"))
            write_zarr_labels(path, labels, name, file.path, file.plane, self.executor.map)
        else:
            self.add_raster("labels", labels, image)

    def _add_pictures(self, result: Result) -> None:
        if isinstance(result, StoredResult):  # An overview is not on the image's grid.
            self.files += write_raster(self.path("means", ".png"), result.mean_colours())
        elif result.n_regions < 256 and not result.image.place:  # A palette is far faster to compress.
            self.files += write_labels(self.path("means", ".png"), result.regions, result.region_colours)
        else:
            self.add_raster("means", result.mean_colours(), result.image)
        self.summary["picture"] = self.add_jpeg(f"{PREVIEWS}/images", result.picture(), PREVIEW_SIDE)
        self.summary["full"] = self.summary["overlay"] = self.add_jpeg("overlays", overlay := result.overlay())
        if max(overlay.shape) > 2 * PREVIEW_SIDE:
            self.summary["overlay"] = self.add_jpeg(f"{PREVIEWS}/overlays", overlay, PREVIEW_SIDE)

    def _region_set(self, result: Result) -> RegionSet:
        if isinstance(result, Segmentation):
            return replace(RegionSet.from_result(result), name=self.source.name)
        image, classes = result.image, result.joined.region_classes
        writing = TiledWriting(result.classes, self.executor.map, self.folder)
        return RegionSet(result.runs, classes, result.legend, self.source.name, image.place, image.position, writing)

    def _add_export(self, kind: str, regions: RegionSet) -> None:
        """Write one export. If that fails, note it in `problems` and carry on, unless the disk is full."""
        try:
            self.files += write_export(kind, regions, self.folder, self.source.stem)
        except (SomsegError, OSError, MemoryError) as error:
            if getattr(error, "errno", None) in FULL_DISK:
                raise
            cause = "There is not enough memory." if isinstance(error, MemoryError) else getattr(error, "strerror", "")
            self.problems.append(f"{self.source.name} has no {kind} export. {cause or error}")


def settings_json(settings: Mapping[str, Any], indent: int | None = None) -> str:
    """Return the version and settings as JSON. Users pass it on, so a weights file goes by its name alone."""
    return json.dumps({"somseg": __version__, **strip_paths(settings)}, default=str, indent=indent)
