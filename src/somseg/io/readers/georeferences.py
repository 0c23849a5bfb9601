"""Read georeferences, inside a file or beside it. rasterio is imported only once there is one."""

import math
import os
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from somseg.core.errors import require
from somseg.core.image import Georeference
from somseg.io.readers.limits import UnreadableError


def sidecars(path: str | os.PathLike[str]) -> list[Path]:
    """List the world file, .prj, .aux.xml and .msk beside an image, where they exist."""
    stem, suffix = os.path.splitext(path)  # noqa: PTH122 - this runs for every file of a folder.
    world = _find_file(stem, f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld")
    found = world, _find_file(stem, ".prj"), _find_file(stem + suffix, ".aux.xml"), mask_sidecar(path)
    return [file for file in found if file]


def mask_sidecar(path: str | os.PathLike[str]) -> Path | None:
    return _find_file(os.fspath(path), ".msk")


def _find_file(start: str, *endings: str) -> Path | None:
    """Return the first file that exists with one of the endings, in lower or upper case."""
    names = (start + spelling for ending in endings for spelling in (ending.lower(), ending.upper()))
    return next(map(Path, filter(os.path.isfile, names)), None)


def declared_nodata(sidecar_paths: list[Path]) -> Any:
    """Return a `PixelEncoding.nodata` from the .aux.xml file, where GIS programs keep what an image cannot."""
    auxiliary = _read_auxiliary(sidecar_paths)
    colour = auxiliary.findtext("Metadata/MDI[@key='NODATA_VALUES']", "")
    text = auxiliary.findtext("PAMRasterBand/NoDataValue")
    return tuple(map(float, colour.split())) or (float(text) if text else None)


def read_georeference(path: Path, driver: str | None, sidecar_paths: list[Path]) -> Georeference | None:
    """Return an image's georeference, or None if it has no transform.

    As in GDAL, the .aux.xml file comes first, then the image itself (if `driver` is given), then the world file.
    """
    auxiliary = _read_auxiliary(sidecar_paths)
    declared = auxiliary.findtext("GeoTransform")
    world = next((file for file in sidecar_paths if file.suffix.lower() not in (".prj", ".xml", ".msk")), None)
    if not (driver or declared or world):
        return None
    require("rasterio", "geo", f"{path} is georeferenced")
    crs, transform = _read_embedded(path, driver) if driver else ("", None)
    if declared:
        c, a, b, f, d, e = _parse_transform(declared.replace(",", " "), f"{path.name}.aux.xml")
        transform = a, b, c, d, e, f
    elif transform is None and world:
        a, d, b, e, c, f = _parse_transform(_read_text(world).replace(",", "."), world.name)
        transform = a, b, c - (a + b) / 2, d, e, f - (d + e) / 2  # It places the centre of the first pixel.
    if transform is None:
        return None
    if text := auxiliary.findtext("SRS"):
        crs = _parse_crs(text, f"{path.name}.aux.xml")
    if not crs and not driver and path.suffix.lower() in (".tif", ".tiff"):
        crs = _read_embedded(path, "GTiff")[0]  # A TIFF may hold its CRS and leave the transform to a world file.
    if not crs and (prj := next((file for file in sidecar_paths if file.suffix.lower() == ".prj"), None)):
        crs = _parse_crs(_read_text(prj), prj.name)
    return Georeference(crs, transform)


def _read_embedded(path: Path, driver: str) -> tuple[str, tuple[float, ...] | None]:
    """Return the file's own CRS as WKT, or "", and its transform if it has one."""
    import rasterio

    # GDAL would otherwise list the whole folder for each file.
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"), rasterio.open(path.absolute(), driver=driver) as dataset:
        transform = None if dataset.transform.is_identity else tuple(dataset.transform)[:6]
        return dataset.crs.to_wkt() if dataset.crs else "", transform


def _parse_crs(text: str, file_name: str) -> str:
    import rasterio

    text = text.strip()
    try:
        with rasterio.Env():  # Keeps GDAL's messages off stderr.
            is_code = text.upper().startswith("EPSG:")
            return (rasterio.CRS.from_epsg(int(text[5:])) if is_code else rasterio.CRS.from_wkt(text)).to_wkt()
    except ValueError as error:
        raise UnreadableError(f"{file_name} beside it does not hold a coordinate system in WKT") from error


def _parse_transform(text: str, file_name: str) -> list[float]:
    try:
        numbers = [float(word) for word in text.split()[:6]]
    except ValueError:
        numbers = []
    if len(numbers) != 6 or not all(map(math.isfinite, numbers)):
        raise UnreadableError(f"{file_name} beside it does not hold the six numbers of a map transform")
    return numbers


def _read_text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def _read_auxiliary(sidecar_paths: list[Path]) -> ElementTree.Element:
    """Parse the .aux.xml file, or return an empty element if there is none."""
    for file in sidecar_paths:
        if file.suffix.lower() == ".xml":
            try:
                return ElementTree.fromstring(_read_text(file))
            except ElementTree.ParseError as error:
                raise UnreadableError(f"{file.name} beside it is damaged ({error})") from error
    return ElementTree.Element("none")
