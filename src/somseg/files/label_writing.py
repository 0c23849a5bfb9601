"""Label images and pictures out, as PNG, TIFF or GeoTIFF.

Each is encoded in memory and written by Python, because GDAL can take a full disk in silence.
"""

import io
import json
import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.atomic import write_bytes
from somseg.core.errors import SomsegError
from somseg.core.extras import require
from somseg.core.image import Place
from somseg.results.colours import label_colours

TIFF_SUFFIXES = (".tif", ".tiff")
PNG_LABELS = 65_535


def label_suffix(source_suffix: str, greatest_label: int, place: Place | None) -> str:
    """The suffix of the label image of an input."""
    from_tiff = source_suffix.lower() in (*TIFF_SUFFIXES, ".btf", ".tf8", ".svs")
    return ".tif" if from_tiff or place is not None or greatest_label > PNG_LABELS else ".png"


def write_labels(
    path: str | PathLike[str],
    labels: np.ndarray,
    colours: np.ndarray | None = None,
    place: Place | None = None,
    pixel_size: tuple[float, float] | None = None,
    description: str | None = None,
) -> None:
    """Write a label image that reads back as the same numbers.

    Parameters
    ----------
    path : ends in .png (up to 65,535 labels) or .tif
    labels : (H, W) integer array; 0 means masked
    colours : (greatest label + 1, 3) uint8 array, indexed by label
    place : makes a TIFF a GeoTIFF
    pixel_size : a pixel's width and height in micrometres, kept in a plain TIFF
    description : JSON to store in the file
    """
    path, labels = Path(path), np.asarray(labels)
    as_png = _is_png(path)
    greatest = _greatest_label(labels)
    if as_png and greatest > PNG_LABELS:
        raise SomsegError(f"{path.name} cannot hold label {greatest:,}: PNG ends at {PNG_LABELS:,}. Write a .tif.")
    labels = labels.astype(np.min_scalar_type(greatest), copy=False)
    # TIFF allows 16-bit colour tables and QGIS shows them, but Pillow cannot open such a file.
    most_colours = 65_535 if place is not None and not as_png else 255
    palette = _palette(colours, greatest) if greatest <= most_colours else None
    text = None if description is None else _one_ascii_line(description)
    if as_png:
        content = _png(labels, palette, text)
    elif place is None:
        content = _tiff(labels, palette, pixel_size, text)
    else:
        content = geotiff_bytes(labels, place, palette, text, nodata=0)
    write_bytes(path, content)


def write_raster(path: str | PathLike[str], array: np.ndarray, place: Place | None = None) -> None:
    """Write a grey, RGB or RGBA uint8 array as PNG or TIFF; with a `place`, a TIFF is a GeoTIFF."""
    path = Path(path)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or array.size == 0:
        raise SomsegError(f"A picture must be grey, RGB or RGBA uint8, not {array.dtype} of shape {array.shape}.")
    if _is_png(path):
        write_bytes(path, _picture_png(array))
    else:
        write_bytes(path, _tiff(array) if place is None else geotiff_bytes(array, place))


def _is_png(path: Path) -> bool:
    if path.suffix.lower() not in (".png", *TIFF_SUFFIXES):
        raise SomsegError(f"Cannot write {path.name}: the name must end in .png or .tif.")
    return path.suffix.lower() == ".png"


def _greatest_label(labels: np.ndarray) -> int:
    if labels.ndim != 2 or labels.size == 0 or labels.dtype.kind not in "bui":
        raise SomsegError(f"Labels must be a (height, width) array of integers, not {labels.dtype} of {labels.shape}.")
    if labels.dtype.kind == "i" and labels.min() < 0:
        raise SomsegError(f"Labels count from 1, and 0 means masked, but these go down to {labels.min()}.")
    return int(labels.max())


def _palette(colours: np.ndarray | None, greatest: int) -> np.ndarray:
    if colours is None:
        return label_colours(greatest)
    table = np.asarray(colours)
    if table.shape[1:] != (3,) or len(table) <= greatest:
        raise SomsegError(f"The colours have shape {table.shape}, but these labels need ({greatest + 1}, 3).")
    if table.dtype.kind not in "ui" or table.min() < 0 or table.max() > 255:
        raise SomsegError("The colours must be integers from 0 to 255.")
    return table[: greatest + 1].astype(np.uint8)


def _one_ascii_line(text: str) -> str:
    """The same JSON, in the characters that every kind of tag can hold."""
    return re.sub(r"[^ -~]", lambda found: " " if found[0] in "\t\r\n" else json.dumps(found[0])[1:-1], text)


def _picture_png(array: np.ndarray) -> bytes:
    """Several times as fast as Pillow, which only palettes and descriptions need."""
    from imagecodecs import PNG, png_encode

    return bytes(png_encode(np.ascontiguousarray(array), level=1, strategy=PNG.STRATEGY.RLE, filter=PNG.FILTER.UP))


def _png(array: np.ndarray, palette: np.ndarray | None, description: str | None) -> bytes:
    from PIL import Image, PngImagePlugin

    picture, texts, file = Image.fromarray(array), PngImagePlugin.PngInfo(), io.BytesIO()
    if palette is not None:
        picture.putpalette(palette.tobytes())
    if description is not None:
        texts.add_text("Description", description)
    transparent = {} if palette is None else {"transparency": 0, "bits": 8}
    picture.save(file, "PNG", compress_level=1, pnginfo=texts, **transparent)
    return file.getvalue()


def tiff_options(
    palette: np.ndarray | None, pixel_size: tuple[float, float] | None, description: str | None
) -> dict[str, Any]:
    """For tifffile, to write one band."""
    options: dict[str, Any] = {"photometric": "minisblack", "compression": "zlib", "metadata": None}
    if palette is not None:
        table = np.zeros((3, 256), np.uint16)
        table[:, : len(palette)] = palette.T * np.uint16(257)
        options |= {"photometric": "palette", "colormap": table}
    if pixel_size is not None:
        # TIFF's own units would pass for a print resolution. ImageJ names the unit in the description.
        options |= {"resolution": (1 / pixel_size[0], 1 / pixel_size[1]), "resolutionunit": "none"}
        # ImageJ reads backslashes there as escapes, so JSON goes in another tag.
        return options | {"description": "ImageJ=1.11a\nunit=micron\n", "software": description}
    return options | {"description": description}


def _tiff(
    array: np.ndarray,
    palette: np.ndarray | None = None,
    pixel_size: tuple[float, float] | None = None,
    description: str | None = None,
) -> bytes:
    import tifffile

    options = tiff_options(palette, pixel_size, description)
    if array.ndim == 3:
        options |= {"photometric": "rgb", "extrasamples": ["unassalpha"] * (array.shape[2] - 3) or None}
    file = io.BytesIO()
    with tifffile.TiffWriter(file, bigtiff=array.nbytes > 3 << 30) as writer:
        writer.write(array, compressionargs={"level": 1}, maxworkers=1, **options)
    return file.getvalue()


def geotiff_bytes(
    array: np.ndarray,
    place: Place,
    palette: np.ndarray | None = None,
    description: str | None = None,
    nodata: int | None = None,
) -> bytes:
    require("rasterio", "geo", "This result is georeferenced")
    from rasterio import Affine, MemoryFile

    bands = np.moveaxis(np.atleast_3d(array), 2, 0)
    options = dict(zip(("count", "height", "width"), bands.shape, strict=True)) | {
        "dtype": array.dtype.name,
        "crs": place.crs or None,
        "transform": Affine(*place.transform),
        "nodata": nodata,
        "photometric": "RGB" if len(bands) > 1 else "MINISBLACK" if palette is None else "PALETTE",
    }
    if len(bands) == 4:
        options["alpha"] = "YES"
    with MemoryFile() as file:
        with file.open(driver="GTiff", compress="deflate", tiled=True, bigtiff="IF_SAFER", **options) as raster:
            if palette is not None:
                raster.write_colormap(1, dict(enumerate(map(tuple, palette.tolist()))))
            if description is not None:
                raster.update_tags(TIFFTAG_IMAGEDESCRIPTION=description)
            raster.write(bands)
        return file.read()
