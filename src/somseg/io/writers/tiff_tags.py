"""Make the tags that describe a TIFF's pixels: colours, pixel size and georeference."""

import io
import os
import uuid
from functools import lru_cache
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.atomic import write_bytes
from somseg.core.errors import require
from somseg.core.image import Georeference

_CRS_TAGS = 34735, 34736, 34737
_PIXEL_SCALE, _TIE_POINT, _TRANSFORMATION, _NODATA = 33550, 33922, 34264, 42113


def is_ome(path: Path) -> bool:
    return path.stem.lower().endswith(".ome")


def tiff_options(palette: np.ndarray | None, dtype: np.dtype) -> dict[str, Any]:
    """Return tifffile's options for every page of a one-band image, with (N, 3) uint8 colours or none."""
    options: dict[str, Any] = {"photometric": "minisblack", "compression": "zlib", "metadata": None}
    if palette is not None:
        table = np.zeros((3, 256**dtype.itemsize), np.uint16)
        table[:, : len(palette)] = palette.T * np.uint16(257)
        options |= {"photometric": "palette", "colormap": table}
    return options


def first_page_options(
    ome: bool,
    place: Georeference | None,
    pixel_size: tuple[float, float] | None,
    description: str | None,
    nodata: int | None,
) -> dict[str, Any]:
    """Return tifffile's further options for the first page. The pixel size is in micrometres."""
    options: dict[str, Any] = {}
    if place:
        nodata_tags = [] if nodata is None else [(_NODATA, "s", 0, str(nodata), True)]
        options["extratags"] = _transform_tags(*place.transform) + _crs_tags(place.crs)[0] + nodata_tags
    if ome:
        metadata: dict[str, Any] = {"Description": description or "", "UUID": str(uuid.UUID(int=0))}
        if pixel_size:
            metadata |= {"PhysicalSizeX": float(pixel_size[0]), "PhysicalSizeY": float(pixel_size[1])}
        return options | {"metadata": metadata}
    if pixel_size and not place:
        # TIFF's own units would pass for a print resolution. ImageJ names the unit in the description.
        options |= {"resolution": (1 / pixel_size[0], 1 / pixel_size[1]), "resolutionunit": "none"}
        # ImageJ reads backslashes there as escapes, so JSON goes in another tag.
        return options | {"description": "ImageJ=1.11a\nunit=micron\n", "software": description}
    return options | {"description": description}


def write_sidecar(path: Path, place: Georeference | None) -> list[Path]:
    """Write GDAL's .aux.xml beside a raster that cannot hold its own georeference, and list it if so."""
    if place is None:
        return []
    sidecar = path.with_name(f"{path.name}.aux.xml")
    if path.suffix.lower() != ".png" and _crs_tags(place.crs)[1]:
        if os.path.isfile(sidecar):  # noqa: PTH113 - pathlib raises if the name is too long.
            sidecar.unlink()  # It was the replaced file's, and GDAL would put it before the new file's own tags.
        return []
    a, b, c, d, e, f = map(float, place.transform)
    text = f"<SRS>{escape(place.crs, quote=False)}</SRS><GeoTransform>{c},{a},{b},{f},{d},{e}</GeoTransform>"
    write_bytes(sidecar, f"<PAMDataset>{text}</PAMDataset>\n".encode())
    return [sidecar]


def _transform_tags(*transform: float) -> list[Any]:
    """Return an affine transform's tags. As in GDAL, a north-up image gets the short form, which all readers know."""
    a, b, c, d, e, f = map(float, transform)
    if b == d == 0 and e < 0:
        return [(_PIXEL_SCALE, "d", 3, (a, -e, 0), True), (_TIE_POINT, "d", 6, (0, 0, 0, c, f, 0), True)]
    return [(_TRANSFORMATION, "d", 16, (a, b, 0, c, d, e, 0, f, 0, 0, 0, 0, 0, 0, 0, 1), True)]


@lru_cache(maxsize=128)  # Asking GDAL takes longer than writing a small file, and a folder may span many UTM zones.
def _crs_tags(wkt: str) -> tuple[list[Any], bool]:
    """Return a CRS's GeoTIFF tags, from a one-pixel file of GDAL's, and whether GDAL reads the same CRS back."""
    require("rasterio", "geo", "This result is georeferenced")
    import rasterio
    import tifffile

    crs = rasterio.CRS.from_user_input(wkt) if wkt else None
    with rasterio.Env(GDAL_PAM_ENABLED="NO"), rasterio.MemoryFile() as file:
        file.open("GTiff", 1, 1, 1, crs, rasterio.Affine.scale(2, -2), "uint8").close()
        with file.open() as raster, tifffile.TiffFile(io.BytesIO(file.read())) as tiff:
            return [tag.astuple() for tag in tiff.pages.first.tags if tag.code in _CRS_TAGS], raster.crs == crs
