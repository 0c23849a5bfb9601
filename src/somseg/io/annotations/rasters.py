"""The values in an annotation's image file: upright, but with no colour table, profile or scaling applied."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.axes import without_spare_axes
from somseg.core.image import Image
from somseg.io.annotations.areas import Grid
from somseg.io.decoding import decode_image, read_raw, reader_of, wrap_read_errors
from somseg.io.readers.encoding import PixelEncoding
from somseg.io.readers.georeferences import declared_nodata, sidecars
from somseg.io.readers.limits import UnreadableError
from somseg.io.readers.orientation import apply_orientation
from somseg.io.readers.raw import RawImage


@dataclass(frozen=True, eq=False)
class Raster:
    values: np.ndarray  # (H, W, bands), and 0 where absent.
    alpha: np.ndarray | None = None  # (H, W) uint8.
    absent: np.ndarray | None = None  # (H, W) bool: nodata other than 0, or NaN.
    palette: np.ndarray | None = None  # (256, 4) uint8 RGBA, unless it is plainly for display only.
    profile: bytes | None = None
    lossy: bool = False

    @classmethod
    def of(cls, stored: RawImage, nodata: Any, keyed: bool = False) -> "Raster":
        """From a whole file or any window of one.

        `nodata` overrides the file's own. `keyed` says that its invalid pixels are those of a transparent colour.
        """
        meaning, values, alpha = stored.meaning, stored.samples, None
        if meaning.model in ("cmyk", "ycbcr", "lab"):
            values = decode_image(stored, "The annotation").pixels
        elif meaning.alpha is not None:
            alpha, values = eight_bits(values[:, :, meaning.alpha]), np.delete(values, meaning.alpha, axis=2)
        if stored.valid is not None and keyed:
            alpha = stored.valid * np.uint8(255)
        elif stored.valid is not None:
            values = np.where(stored.valid[:, :, None], values, 0)
        absent = ~np.isfinite(values).all(axis=2) if values.dtype.kind == "f" else None
        if np.any(nodata := meaning.nodata if nodata is None else nodata):
            with np.errstate(over="ignore"):  # Writers round float32's extreme to any number of digits.
                same = np.isclose(values, nodata, 1e-5, 0) if np.abs(nodata).max() > 1e38 else values == nodata
            absent = same.all(axis=2) if absent is None else absent | same.all(axis=2)
        if absent is not None:
            values = np.where(absent[:, :, None], 0, values)
        values = values.astype(np.uint8 if values.dtype == bool else values.dtype.newbyteorder("="), copy=False)

        def turned(array: np.ndarray) -> np.ndarray:
            whole = apply_orientation(Image(np.ascontiguousarray(np.atleast_3d(array))), stored.orientation).pixels
            return whole if array.ndim == 3 else whole[:, :, 0]

        alpha = None if alpha is None or alpha.min() == 255 else turned(alpha)
        return cls(turned(values), alpha, None if absent is None else turned(absent), profile=meaning.profile)

    def in_colour(self) -> "Raster":
        """With its palette applied."""
        assert self.palette is not None
        rgba = self.palette[self.values[:, :, 0]]
        alpha = None if rgba[:, :, 3].min() == 255 else rgba[:, :, 3]
        return replace(self, values=np.ascontiguousarray(rgba[:, :, :3]), alpha=alpha, palette=None)

    def numbers_hide_the_ground(self, white_too: bool = False) -> bool:
        """Whether a palette has black or transparency elsewhere than at 0, as paint programs leave it."""
        if self.palette is None:
            return False
        counts = np.bincount(self.values.ravel(), minlength=256)
        ground = (self.palette[:, 3] == 0) | (self.palette[:, :3] == 0).all(axis=1)
        if white_too:
            ground |= (self.palette == 255).all(axis=1) & (2 * counts > counts.sum())
        return bool((ground & (counts > 0))[1:].any() and not (ground[0] and counts[0]))


def read_raster(path: Path, grid: Grid | None = None) -> Raster:
    """Of a stack, the plane with the image's number is read."""
    with wrap_read_errors(f"the annotation {path}"):
        palette = None
        if (reader := reader_of(path)) == "npy":
            stored = _array(np.load(path, allow_pickle=False), grid)
        elif reader == "pnm":
            from somseg.io.readers.pnm import read_values

            stored = RawImage(read_values(path, None)[0])
        elif reader == "photos" and (indexed := _indexed(path)):
            stored, palette = indexed
        else:
            stored = _plane(path, grid.plane if grid else None)
        lossy = _is_lossy(path)
        raster = Raster.of(stored, declared_nodata(sidecars(path)), keyed=path.suffix.lower() == ".png")
    if grid:
        grid.check_fit(path, raster.values.shape[:2])
    return replace(raster, palette=palette, lossy=lossy)


def eight_bits(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f":
        return np.rint(np.nan_to_num(values).clip(0, 1) * 255).astype(np.uint8)
    return (values >> 8 * (values.itemsize - 1)).astype(np.uint8) if values.itemsize > 1 else values.view(np.uint8)


def _plane(path: Path, plane: int | None) -> RawImage:
    try:
        return read_raw(path, None)
    except UnreadableError as error:
        if plane is None:  # Its advice, such as --plane, is for images.
            raise UnreadableError(str(error).partition(". ")[0]) from error
        return read_raw(path, plane)


def _array(array: np.ndarray, grid: Grid | None) -> RawImage:
    array = without_spare_axes(array, grid.shape) if grid else array
    array = array.squeeze() if array.ndim > 2 else array
    if array.ndim not in (2, 3) or array.dtype.kind not in "buif":
        raise UnreadableError(f"it holds {array.dtype} of shape {array.shape}, not one number a pixel")
    array = np.atleast_3d(array)
    return RawImage(array, PixelEncoding(alpha=3 if array.shape[2] == 4 and array.dtype == np.uint8 else None))


def _indexed(path: Path) -> tuple[RawImage, np.ndarray | None] | None:
    """A palette image's indices and palette; None for other images."""
    import PIL.ImageOps

    from somseg.io.readers.photos import open_photo

    with open_photo(path) as opened:
        if opened.mode != "P":
            return None
        picture = PIL.ImageOps.exif_transpose(opened)
    indices, swatch = np.array(picture), picture.resize((256, 1))
    swatch.putdata(range(256))
    palette = np.array(swatch.convert("RGBA"))[0]
    ramps = np.arange(256), np.arange(256)[::-1]  # The second is ImageJ's inverting table.
    display_only = "somseg" in picture.info.get("Description", "") or any((r == palette[:, :3].T).all() for r in ramps)
    return RawImage(indices[:, :, None]), None if display_only else palette


def _is_lossy(path: Path) -> bool:
    if reader_of(path) not in ("photos", "heic"):
        return False
    with path.open("rb") as file:
        start = file.read(12)
        if start[8:] == b"WEBP":
            return b"VP8L" not in file.read()
    return start[:2] == b"\xff\xd8" or start[4:8] == b"ftyp"  # JPEG, or AVIF and HEIC.
