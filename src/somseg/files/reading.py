"""Image files in."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.errors import OptionError, SomsegError, check_number, check_whole
from somseg.core.image import Image
from somseg.files.decoding import blaming, read_whole
from somseg.files.readers.bands import check_bands


def read_image(
    path: str | os.PathLike[str],
    *,
    bands: Sequence[int | str] | None = None,
    plane: int | None = None,
    pixel_size: float | tuple[float, float] | None = None,
    mask: Any = None,
) -> Image:
    """Read an image file: upright, in sRGB, at full depth, with transparent, nodata and NaN pixels masked.

    Parameters
    ----------
    bands : the bands to keep, in order, as numbers from 1 or as names; all by default
    plane : which image of a stack over time or depth, from 1; a stack is refused without it
    pixel_size : in micrometres, one number or (width, height); it overrides the file's metadata
    mask : an array or the path of an image; only pixels where it is non-zero and not transparent count
    """
    size = check_options(bands, plane, pixel_size)
    with blaming(name := os.fspath(path)):
        image = read_whole(Path(path), name, plane, bands)
    if size is not None:
        image = replace(image, pixel_size=size)
    if isinstance(mask, str | os.PathLike):
        with blaming(f"the mask {mask} for {name}"):
            cover = read_whole(Path(mask), os.fspath(mask), as_mask=True)
        check_fit(name, image.shape, cover.name, cover.shape)
        return under(cover, image)
    return image.masked(mask)


def under(cover: Image, image: Image) -> Image:
    """The image, counting only where a mask file is neither zero nor transparent."""
    return image.masked(cover.pixels.any(axis=2) & cover.valid)


def check_fit(name: str, shape: tuple[int, int], mask_name: str, mask_shape: tuple[int, int]) -> None:
    if mask_shape != shape:
        sizes = [f"{width} x {height}" for height, width in (shape, mask_shape)]
        raise SomsegError(f"{name} is {sizes[0]} pixels, but the mask {mask_name} is {sizes[1]}.")


def check_options(bands: object, plane: int | None, size: Any) -> tuple[float, float] | None:
    """Returns the pixel size as a width and a height."""
    check_bands(bands)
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
