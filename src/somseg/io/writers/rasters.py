"""Write label images and pictures as PNG, TIFF, OME-TIFF or GeoTIFF."""

import io
import json
import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from somseg.core.atomic import write_bytes
from somseg.core.errors import SomsegError
from somseg.core.image import Georeference
from somseg.io.writers.tiff_tags import first_page_options, is_ome, tiff_options, write_sidecar
from somseg.results.colours import label_colours

TIFF_SUFFIXES = (".tif", ".tiff")
PNG_LABELS = 65_535


def label_suffix(source_suffix: str, greatest_label: int, place: Georeference | None) -> str:
    """Choose the suffix of an input's label image."""
    from_tiff = source_suffix.lower() in (*TIFF_SUFFIXES, ".btf", ".tf8", ".svs")
    return ".tif" if from_tiff or place is not None or greatest_label > PNG_LABELS else ".png"


def write_labels(
    path: str | PathLike[str],
    labels: ArrayLike,
    colours: ArrayLike | None = None,
    place: Georeference | None = None,
    pixel_size: tuple[float, float] | None = None,
    description: str | None = None,
) -> list[Path]:
    """Write a label image that reads back as the same numbers.

    Parameters
    ----------
    path : str or path
        The file to write. It ends in .png (for labels up to 65,535), .tif or .ome.tif.
    labels : (H, W) array of int
        The labels, from 1. 0 means masked.
    colours : (greatest label + 1, 3) array of int, optional
        The RGB colour of each label from 0 to 255, for formats that hold a palette. By default, distinct colours.
    place : Georeference, optional
        An image's `place`, which makes a TIFF a GeoTIFF. What the file cannot hold goes in a .aux.xml file beside it.
    pixel_size : (float, float), optional
        A pixel's width and height in micrometres. A plain TIFF or an OME-TIFF keeps it.
    description : str, optional
        JSON to store in the file.

    Returns
    -------
    list of Path
        The files written: the image, and then the .aux.xml file if it needs one.

    Examples
    --------
    >>> files = somseg.write_labels("labels.tif", np.array([[0, 1], [2, 300]]), pixel_size=(0.5, 0.5))
    >>> somseg.read_image(files[0]).pixel_size
    (0.5, 0.5)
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
        write_bytes(path, _encode_label_png(labels, palette, text))
    else:
        options = tiff_options(palette, labels.dtype) | first_page_options(is_ome(path), place, pixel_size, text, 0)
        write_bytes(path, _encode_tiff(path, labels, place, options))
    return [path, *write_sidecar(path, place)]


def write_raster(
    path: Path, array: np.ndarray, place: Georeference | None = None, pixel_size: tuple[float, float] | None = None
) -> list[Path]:
    """Write an (H, W), (H, W, 3) or (H, W, 4) uint8 picture. The rest is as for `write_labels`."""
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or array.size == 0:
        raise SomsegError(f"A picture must be grey, RGB or RGBA uint8, not {array.dtype} of shape {array.shape}.")
    if _is_png(path):
        write_bytes(path, _encode_picture_png(array))
    else:
        options = tiff_options(None, array.dtype) | first_page_options(is_ome(path), place, pixel_size, None, None)
        write_bytes(path, _encode_tiff(path, array, place, options))
    return [path, *write_sidecar(path, place)]


def _is_png(path: Path) -> bool:
    if path.suffix.lower() not in (".png", *TIFF_SUFFIXES):
        raise SomsegError(f"Cannot write {path.name}: the name must end in .png or .tif.")
    return path.suffix.lower() == ".png"


def _greatest_label(labels: np.ndarray) -> int:
    """Check that an array is a label image, and return its greatest label."""
    if labels.ndim != 2 or labels.size == 0 or labels.dtype.kind not in "bui":
        raise SomsegError(f"Labels must be a (height, width) array of integers, not {labels.dtype} of {labels.shape}.")
    if labels.dtype.kind == "i" and labels.min() < 0:
        raise SomsegError(f"Labels count from 1, and 0 means masked, but these go down to {labels.min()}.")
    return int(labels.max())


def _palette(colours: ArrayLike | None, greatest: int) -> np.ndarray:
    """Check the user's colours or make some, and return (greatest + 1, 3) uint8."""
    if colours is None:
        return label_colours(greatest)
    table = np.asarray(colours)
    if table.shape[1:] != (3,) or len(table) <= greatest:
        raise SomsegError(f"The colours have shape {table.shape}, but these labels need ({greatest + 1}, 3).")
    if table.dtype.kind not in "ui" or table.min() < 0 or table.max() > 255:
        raise SomsegError("The colours must be integers from 0 to 255.")
    return table[: greatest + 1].astype(np.uint8)


def _one_ascii_line(text: str) -> str:
    """Return the same JSON in the characters that every kind of tag can hold."""
    return re.sub(r"[^ -~]", lambda found: " " if found[0] in "\t\r\n" else json.dumps(found[0])[1:-1], text)


def _encode_picture_png(array: np.ndarray) -> bytes:
    """Encode a PNG several times as fast as Pillow, which only palettes and descriptions need."""
    from imagecodecs import PNG, png_encode

    return bytes(png_encode(np.ascontiguousarray(array), level=1, strategy=PNG.STRATEGY.RLE, filter=PNG.FILTER.UP))


def _encode_label_png(array: np.ndarray, palette: np.ndarray | None, description: str | None) -> bytes:
    from PIL import Image, PngImagePlugin

    picture, texts, file = Image.fromarray(array), PngImagePlugin.PngInfo(), io.BytesIO()
    if palette is not None:
        picture.putpalette(palette.tobytes())
    if description is not None:
        texts.add_text("Description", description)
    transparent = {} if palette is None else {"transparency": 0, "bits": 8}
    picture.save(file, "PNG", compress_level=1, pnginfo=texts, **transparent)
    return file.getvalue()


def _encode_tiff(path: Path, array: np.ndarray, place: Georeference | None, options: dict[str, Any]) -> bytes:
    """Encode a TIFF with tifffile's `options`: in tiles if it is a map, and with OME metadata if its name says so."""
    import tifffile

    if array.ndim == 3:
        options |= {"photometric": "rgb", "extrasamples": ["unassalpha"] * (array.shape[2] - 3) or None}
    file = io.BytesIO()
    with tifffile.TiffWriter(file, bigtiff=array.nbytes > 3 << 30, ome=is_ome(path)) as writer:
        writer.write(array, tile=(256, 256) if place else None, compressionargs={"level": 1}, maxworkers=1, **options)
    return file.getvalue()
