"""Georeferences, inside a file or beside it. rasterio is imported only once there is one."""

import math
import os
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from somseg.core.extras import require
from somseg.core.image import Georeference
from somseg.io.readers.limits import UnreadableError


def sidecars(path: str | os.PathLike[str]) -> list[Path]:
    """The world file, .prj, .aux.xml and .msk beside an image, where they exist."""
    stem, suffix = os.path.splitext(path)  # noqa: PTH122 - this runs for every file of a folder.
    short = suffix[:2] + suffix[-1:]
    groups = [(stem, (f"{short}w", f"{suffix}w", ".wld")), (stem, (".prj",)), (stem + suffix, (".aux.xml",))]
    found = []
    for start, endings in groups:
        names = (start + spelling for ending in endings for spelling in (ending.lower(), ending.upper()))
        if name := next(filter(os.path.isfile, names), None):
            found.append(Path(name))
    return [*found, mask] if (mask := mask_sidecar(path)) else found


def mask_sidecar(path: str | os.PathLike[str]) -> Path | None:
    names = (os.fspath(path) + ending for ending in (".msk", ".MSK"))
    return next(map(Path, filter(os.path.isfile, names)), None)


def declared_nodata(beside: list[Path]) -> Any:
    """GIS programs keep nodata in the .aux.xml file when the image cannot hold it. Returns a `Meaning.nodata`."""
    auxiliary = _auxiliary(beside)
    colour = auxiliary.findtext("Metadata/MDI[@key='NODATA_VALUES']", "")
    text = auxiliary.findtext("PAMRasterBand/NoDataValue")
    return tuple(map(float, colour.split())) or (float(text) if text else None)


def read_georeference(path: Path, driver: str | None, beside: list[Path]) -> Georeference | None:
    """As in GDAL, .aux.xml comes first, then the file itself (if `driver` is given), then the world file."""
    auxiliary = _auxiliary(beside)
    declared = auxiliary.findtext("GeoTransform")
    world = next((file for file in beside if file.suffix.lower() not in (".prj", ".xml", ".msk")), None)
    if not (driver or declared or world):
        return None
    require("rasterio", "geo", f"{path} is georeferenced")
    crs, transform = _embedded(path, driver) if driver else ("", None)
    if declared:
        c, a, b, f, d, e = _six_numbers(declared.replace(",", " "), f"{path.name}.aux.xml")
        transform = a, b, c, d, e, f
    elif transform is None and world:
        a, d, b, e, c, f = _six_numbers(_text(world).replace(",", "."), world.name)
        transform = a, b, c - (a + b) / 2, d, e, f - (d + e) / 2  # It places the centre of the first pixel.
    if transform is None:
        return None
    if text := auxiliary.findtext("SRS"):
        crs = _crs(text, f"{path.name}.aux.xml")
    if not crs and not driver and path.suffix.lower() in (".tif", ".tiff"):
        crs = _embedded(path, "GTiff")[0]  # A TIFF may hold its CRS and leave the transform to a world file.
    if not crs and (prj := next((file for file in beside if file.suffix.lower() == ".prj"), None)):
        crs = _crs(_text(prj), prj.name)
    return Georeference(crs, transform)


def _embedded(path: Path, driver: str) -> tuple[str, tuple[float, ...] | None]:
    import rasterio

    # GDAL would otherwise list the whole folder for each file.
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"), rasterio.open(path.absolute(), driver=driver) as dataset:
        transform = None if dataset.transform.is_identity else tuple(dataset.transform)[:6]
        return dataset.crs.to_wkt() if dataset.crs else "", transform


def _crs(text: str, source: str) -> str:
    import rasterio
    from rasterio.crs import CRS

    text = text.strip()
    try:
        with rasterio.Env():  # Keeps GDAL's messages off stderr.
            crs = CRS.from_epsg(int(text[5:])) if text.upper().startswith("EPSG:") else CRS.from_wkt(text)
            return crs.to_wkt()
    except ValueError as error:
        raise UnreadableError(f"{source} beside it does not hold a coordinate system in WKT") from error


def _six_numbers(text: str, source: str) -> list[float]:
    try:
        numbers = [float(word) for word in text.split()[:6]]
    except ValueError:
        numbers = []
    if len(numbers) != 6 or not all(map(math.isfinite, numbers)):
        raise UnreadableError(f"{source} beside it does not hold the six numbers of a map transform")
    return numbers


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def _auxiliary(beside: list[Path]) -> ElementTree.Element:
    for file in beside:
        if file.suffix.lower() == ".xml":
            try:
                return ElementTree.fromstring(_text(file))
            except ElementTree.ParseError as error:
                raise UnreadableError(f"{file.name} beside it is damaged ({error})") from error
    return ElementTree.Element("none")
