"""Image files in."""

import os
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from somseg.core.errors import SomsegError
from somseg.core.image import Image


def read_image(path: str | os.PathLike[str]) -> Image:
    """Read a photo, upright, with transparent pixels masked."""
    try:
        with PIL.Image.open(Path(path)) as opened:
            return from_pillow(opened, str(path))
    except OSError as error:
        raise SomsegError(f"Cannot read {path}: {error.strerror or error}") from error


def from_pillow(opened: PIL.Image.Image, name: str = "The image") -> Image:
    opened = PIL.ImageOps.exif_transpose(opened)
    if opened.mode[0] in "IF":
        return Image.from_array(np.array(opened), name)
    pixels = np.array(opened.convert("RGBA"))
    return Image.from_array(pixels[:, :, :3], name).masked(pixels[:, :, 3])
