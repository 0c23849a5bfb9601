"""Image files in."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.errors import OptionError, check_number, check_whole
from somseg.core.image import Image
from somseg.io.decoding import read_whole, wrap_read_errors
from somseg.io.readers.bands import check_bands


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
    mask : an array, or the path of an image or of polygons; only pixels that it marks count
    """
    size = check_options(bands, plane, pixel_size)
    with wrap_read_errors(name := os.fspath(path)):
        image = read_whole(Path(path), name, plane, bands)
    if size is not None:
        image = replace(image, pixel_size=size)
    if isinstance(mask, str | os.PathLike):
        from somseg.io.annotations.areas import Grid
        from somseg.io.annotations.masks import open_mask

        mask = open_mask(Path(mask), Grid.from_scene(image, plane))(slice(0, image.shape[0]), slice(0, image.shape[1]))
    return image.masked(mask)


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
