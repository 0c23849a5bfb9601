"""Anything image-like as an `Image`."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.image import Image
from somseg.core.scene import Scene
from somseg.files.decoding import from_pillow
from somseg.files.reading import read_image
from somseg.files.scenes import FileScene, is_huge
from somseg.tiled.arrays import ArrayScene, computed
from somseg.tiled.arrays import is_lazy as is_lazy


def as_image(image: Any, mask: Any = None) -> Image:
    if isinstance(image, str | os.PathLike):
        image = read_image(image)
    elif _is_pillow(image):
        image = from_pillow(image)
    elif not isinstance(image, Image):
        # NumPy's own conversion would drop the mask of a masked Dask array.
        image = Image.from_array(computed(image)[0] if hasattr(image, "__dask_graph__") and is_lazy(image) else image)
        pixels = image.pixels
        if pixels.dtype == np.uint8 and pixels.shape[2] == 4 and pixels[:, :, 3].min() == 255:  # Opaque RGBA.
            image = replace(image, pixels=np.ascontiguousarray(pixels[:, :, :3]))
    return image.masked(mask)


def as_scene(image: Any) -> Scene:
    """For looking at parts of an image, so a huge one is not loaded."""
    if isinstance(image, str | os.PathLike) and is_huge(Path(image)):
        return FileScene.open(Path(image))
    return ArrayScene(image) if is_lazy(image) else as_image(image)


def is_one_image(given: Any) -> bool:
    """As against a collection, which a four-dimensional array is."""
    return isinstance(given, str | os.PathLike | Image) or _is_pillow(given) or getattr(given, "ndim", 4) < 4


def _is_pillow(image: Any) -> bool:
    pillow = sys.modules.get("PIL.Image")  # Nobody holds a PIL image without having imported it.
    return pillow is not None and isinstance(image, pillow.Image)
