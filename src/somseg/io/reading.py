"""Read an image file whole."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from somseg.core.errors import OptionError, check_number, check_whole
from somseg.core.image import Image
from somseg.core.tiles import whole_box
from somseg.io.decoding import read_whole, wrap_read_errors


def read_image(
    path: str | os.PathLike[str],
    *,
    bands: Sequence[int | str] | None = None,
    plane: int | None = None,
    pixel_size: float | Sequence[float] | None = None,
    mask: ArrayLike | os.PathLike[str] | str | None = None,
) -> Image:
    """Read an image file: upright, in sRGB and at full depth, with transparent, nodata and NaN pixels masked.

    Parameters
    ----------
    path : str or path
        A JPEG, PNG, TIFF, WebP, GIF, BMP, AVIF, HEIC, JPEG 2000, PNM or .npy file, or a Zarr store.
    bands : sequence of int or str, optional
        The bands to keep, in order, as numbers from 1 or as names. By default, all but alpha.
    plane : int, optional
        Which image of a stack over time or depth to read, from 1. A stack is refused without it.
    pixel_size : float or (float, float), optional
        A pixel's side, or its width and height, in micrometres. It overrides the file's metadata.
    mask : (H, W) array, str or path, optional
        The pixels that count: nonzero in an array or a mask image, or inside the polygons of a vector file.

    Returns
    -------
    Image
        The (H, W, bands) pixels, with their mask, georeference, pixel size and band names.

    Examples
    --------
    >>> np.save("photo.npy", photo)
    >>> image = somseg.read_image("photo.npy", bands=[3, 1], pixel_size=0.5)
    >>> image.bands, image.pixel_size
    (2, (0.5, 0.5))
    """
    size = check_options(bands, plane, pixel_size)
    with wrap_read_errors(name := os.fspath(path)):
        image = read_whole(Path(path), name, plane, bands)
    if size is not None:
        image = replace(image, pixel_size=size)
    if isinstance(mask, str | os.PathLike):
        from somseg.io.annotations.areas import Grid
        from somseg.io.annotations.masks import open_mask

        mask = open_mask(Path(mask), Grid.from_scene(image, plane))(*whole_box(image.shape))
    return image.masked(mask)


def check_options(bands: object, plane: int | None, size: Any) -> tuple[float, float] | None:
    """Check the options of `read_image`, and return the pixel size as a width and a height."""
    if bands is not None:
        if isinstance(bands, str | bytes) or not isinstance(bands, Sequence | np.ndarray) or len(bands) == 0:
            raise OptionError(f"bands must be a list of band numbers or names, such as [4, 3, 2], not {bands!r}.")
        for band in bands:
            if not isinstance(band, str):
                check_whole("A band", band, 1)
    if plane is not None:
        check_whole("plane", plane, 1)
    if size is None:
        return None
    pair = tuple(size) if isinstance(size, tuple | list) or np.ndim(size) == 1 else (size, size)
    if len(pair) != 2:
        raise OptionError(f"pixel_size must be one number or (width, height), not {size!r}.")
    for side in pair:
        check_number("pixel_size", side, 1e-9, 1e12)
    return float(pair[0]), float(pair[1])
