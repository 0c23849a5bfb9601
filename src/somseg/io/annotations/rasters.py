"""Read the values in an annotation's image file: upright, with no palette, profile or scaling applied."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.image import drop_spare_axes
from somseg.core.parallel import NPY_LOCK
from somseg.io.annotations.areas import Grid
from somseg.io.decoding import decode_image, read_raw, reader_of, wrap_read_errors
from somseg.io.readers.encoding import PixelEncoding, RawImage
from somseg.io.readers.georeferences import declared_nodata, sidecars
from somseg.io.readers.limits import UnreadableError
from somseg.io.readers.orientation import turn_upright


@dataclass(frozen=True, eq=False)
class Raster:
    """Holds an annotation image's values, before it is known whether they are numbers or colours."""

    values: np.ndarray  # (H, W, bands), and 0 where absent.
    alpha: np.ndarray | None = None  # (H, W) uint8.
    missing: np.ndarray | None = None  # (H, W) bool: nodata other than 0, or NaN.
    palette: np.ndarray | None = None  # (256, 4) uint8 RGBA, unless it is plainly for display only.
    profile: bytes | None = None
    lossy: bool = False

    @classmethod
    def from_raw(cls, raw: RawImage, nodata: Any, keyed: bool = False) -> "Raster":
        """Split the samples of a whole file, or of any window of one, into values, alpha and missing pixels.

        `nodata` overrides the file's own. `keyed` says that its invalid pixels are those of a transparent colour.
        """
        encoding, values, alpha = raw.encoding, raw.samples, None
        if encoding.model in ("cmyk", "ycbcr", "lab"):
            values = decode_image(raw, "The annotation").pixels
        elif encoding.alpha is not None:
            alpha, values = to_uint8(values[:, :, encoding.alpha]), np.delete(values, encoding.alpha, axis=2)
        if raw.valid is not None and keyed:
            alpha = raw.valid * np.uint8(255)
        elif raw.valid is not None:
            values = np.where(raw.valid[:, :, None], values, 0)
        missing = ~np.isfinite(values).all(axis=2) if values.dtype.kind == "f" else None
        if np.any(nodata := encoding.nodata if nodata is None else nodata):
            with np.errstate(over="ignore"):  # Writers round float32's extreme to any number of digits.
                same = np.isclose(values, nodata, 1e-5, 0) if np.abs(nodata).max() > 1e38 else values == nodata
            missing = same.all(axis=2) if missing is None else missing | same.all(axis=2)
        if missing is not None:
            values = np.where(missing[:, :, None], 0, values)
        values = values.astype(np.uint8 if values.dtype == bool else values.dtype.newbyteorder("="), copy=False)
        alpha = None if alpha is None or alpha.min() == 255 else turn_upright(alpha, raw.orientation)
        missing = None if missing is None else turn_upright(missing, raw.orientation)
        return cls(turn_upright(values, raw.orientation), alpha, missing, profile=encoding.profile)

    def apply_palette(self) -> "Raster":
        """Return the raster as RGB if it has a palette, and otherwise as it is."""
        if self.palette is None:
            return self
        rgba = self.palette[self.values[:, :, 0]]
        alpha = None if rgba[:, :, 3].min() == 255 else rgba[:, :, 3]
        return replace(self, values=np.ascontiguousarray(rgba[:, :, :3]), alpha=alpha, palette=None)

    def has_nonzero_background(self, white_too: bool = False) -> bool:
        """Tell whether a palette has black or transparency elsewhere than at 0, as paint programs do."""
        if self.palette is None:
            return False
        counts = np.bincount(self.values.ravel(), minlength=256)
        background = (self.palette[:, 3] == 0) | (self.palette[:, :3] == 0).all(axis=1)
        if white_too:
            background |= (self.palette == 255).all(axis=1) & (2 * counts > counts.sum())
        return bool((background & (counts > 0))[1:].any() and not (background[0] and counts[0]))


def read_raster(path: Path, grid: Grid | None = None) -> Raster:
    """Read an annotation's image file, which must fit the grid if given. Of a stack, read the grid's plane."""
    with wrap_read_errors(f"the annotation {path}"):
        palette = None
        if (reader := reader_of(path)) == "npy":
            with NPY_LOCK:
                raw = _from_array(np.load(path, allow_pickle=False), grid)
        elif reader == "pnm":
            from somseg.io.readers.pnm import read_values

            raw = RawImage(read_values(path, None)[0])
        elif reader == "photos" and (indexed := _read_indexed(path)):
            raw, palette = indexed
        else:
            raw = _read_plane(path, grid.plane if grid else None)
        raster = Raster.from_raw(raw, declared_nodata(sidecars(path)), keyed=path.suffix.lower() == ".png")
        raster = replace(raster, palette=palette, lossy=_is_lossy(path))
    if grid:
        grid.check_fit(path, raster.values.shape[:2])
    return raster


def to_uint8(values: np.ndarray) -> np.ndarray:
    """Scale floats from 0 to 1, or integers of any depth, to uint8."""
    if values.dtype.kind == "f":
        return np.rint(np.nan_to_num(values).clip(0, 1) * 255).astype(np.uint8)
    return (values >> 8 * (values.itemsize - 1)).astype(np.uint8) if values.itemsize > 1 else values.view(np.uint8)


def _read_plane(path: Path, plane: int | None) -> RawImage:
    """Read a file's only plane, or the given one if it is a stack."""
    try:
        return read_raw(path, None)
    except UnreadableError as error:
        if plane is None:  # Its advice, such as --plane, is for images.
            raise UnreadableError(str(error).partition(". ")[0]) from error
        return read_raw(path, plane)


def _from_array(array: np.ndarray, grid: Grid | None) -> RawImage:
    array = drop_spare_axes(array, grid.shape) if grid else array
    array = array.squeeze() if array.ndim > 2 else array
    if array.ndim not in (2, 3) or array.dtype.kind not in "buif":
        raise UnreadableError(f"it holds {array.dtype} of shape {array.shape}, not one number a pixel")
    array = np.atleast_3d(array)
    return RawImage(array, PixelEncoding(alpha=3 if array.shape[2] == 4 and array.dtype == np.uint8 else None))


def _read_indexed(path: Path) -> tuple[RawImage, np.ndarray | None] | None:
    """Read a palette image's indices and its (256, 4) RGBA palette; None for other images."""
    import PIL.ImageOps

    from somseg.io.readers.photos import open_photo

    with open_photo(path) as image:
        if image.mode != "P":
            return None
        picture = PIL.ImageOps.exif_transpose(image)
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
