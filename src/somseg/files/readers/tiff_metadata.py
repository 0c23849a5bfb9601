"""Pixel sizes and band names in OME, ImageJ, Aperio and GDAL metadata. Damaged metadata counts as none."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

from tifffile import TiffFile, TiffPage

from somseg.files.readers.tiff_planes import Plane

# No inches: ImageJ takes those over from a print resolution.
_MICROMETRES = {
    **dict.fromkeys(("\u00b5m", "\u03bcm", "\\u00b5m", "um", "micron", "microns", "micrometer", "micrometre"), 1.0),
    **{"pm": 1e-6, "\u00e5": 1e-4, "\\u00c5": 1e-4, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "dm": 1e5, "m": 1e6},
    **{"nanometer": 1e-3, "millimeter": 1e3, "centimeter": 1e4, "meter": 1e6},
}
_GDAL_METADATA = 42112


def pixel_size(file: TiffFile, plane: Plane) -> tuple[float, float] | None:
    """Width and height in micrometres. The resolution tags alone are for printing, so they never count."""
    try:
        size = _declared_size(file, plane)
    except (KeyError, ValueError, TypeError, ZeroDivisionError):
        return None
    return size if size and all(0 < side < math.inf for side in size) else None


def band_names(file: TiffFile, plane: Plane, alpha: int | None) -> tuple[str, ...] | None:
    count = plane.shape[2]
    if (pixels := _ome_pixels(file, plane)) is not None:
        names = [channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")]
    elif file.is_imagej:
        labels = (file.imagej_metadata or {}).get("Labels", [])
        pages = range(count) if plane.pages is None else [page for page, _ in plane.pages]
        names = [labels[i].split("\n")[0] for i in pages if isinstance(labels, list) and i < len(labels) and count > 1]
    else:
        by_sample = gdal_items(plane.series.keyframe, "description")
        names = [by_sample.get(str(i), "") for i in range(count)]
    if len(names) != count:
        return None
    names = [name.strip() for i, name in enumerate(names) if i != alpha]
    return tuple(name or f"band {i}" for i, name in enumerate(names, 1)) if any(names) else None


def companions(path: Path) -> list[Path]:
    """The other files that hold an OME-TIFF's planes, where they exist."""
    with TiffFile(path) as file:
        root = _parsed(file.ome_metadata)
    others = (each for each in root.iterfind(".//{*}TiffData/{*}UUID") if each.text != root.get("UUID"))
    paths = (path.parent / name for name in sorted({each.get("FileName", "") for each in others}))
    return [each for each in paths if each != path and each.is_file()]


def gdal_items(page: TiffPage, role: str) -> dict[str | None, str]:
    """By sample number, from "0"."""
    items = _parsed(page.tags.valueof(_GDAL_METADATA)).iterfind(f"Item[@role='{role}']")
    return {item.get("sample"): item.text or "" for item in items}


def _declared_size(file: TiffFile, plane: Plane) -> tuple[float, float] | None:
    page = plane.series.keyframe
    if (pixels := _ome_pixels(file, plane)) is not None:
        axes = "XY" if "PhysicalSizeY" in pixels.attrib else "XX"
        width, height = (
            float(pixels.attrib[f"PhysicalSize{axis}"])
            * _MICROMETRES[pixels.get(f"PhysicalSize{axis}Unit", "um").lower()]
            for axis in axes
        )
        return width, height
    if file.is_imagej:
        metadata = file.imagej_metadata or {}
        units = metadata["unit"], metadata.get("yunit", metadata["unit"])
        ratios = page.tags["XResolution"].value, page.tags["YResolution"].value
        width, height = (_MICROMETRES[str(unit).lower()] * b / a for unit, (a, b) in zip(units, ratios, strict=True))
        return width, height
    if page.description.startswith("Aperio") and (found := re.search(r"\|\s*MPP\s*=\s*([\d.,]+)", page.description)):
        side = float(found[1].replace(",", "."))
        return side, side
    return None


def _ome_pixels(file: TiffFile, plane: Plane) -> ElementTree.Element | None:
    if plane.series.kind != "ome":
        return None
    images = _parsed(file.ome_metadata).findall("{*}Image/{*}Pixels")
    index = next(i for i, series in enumerate(file.series) if series is plane.series)
    return images[index] if index < len(images) else None


def _parsed(text: str | None) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(text or "<none/>")
    except ElementTree.ParseError:
        return ElementTree.Element("none")
