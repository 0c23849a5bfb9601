"""Anything image-like as an `Image` or a scene, with its frame and fill values masked."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.content import Content, ContentScene
from somseg.core.errors import SomsegError
from somseg.core.image import Image
from somseg.io.decoding import from_pillow
from somseg.io.reading import read_image
from somseg.io.scenes import FileScene, is_huge_file
from somseg.tiled import arrays


def is_lazy(image: Any) -> bool:
    """Tell whether an image gives a lazy result."""
    return isinstance(image, FileScene | ContentScene) or arrays.is_lazy(image)


def as_image(
    image: Any, mask: Any = None, channel_axis: int | None = None, keep_frame: bool = False, name: str = "The image"
) -> Image:
    """Load anything image-like, and mask what is not content. Messages call an array by `name`."""
    if isinstance(image, str | os.PathLike):
        image = read_image(image)
    elif _is_pillow(image):
        image = from_pillow(image)
    elif not isinstance(image, Image):
        if hasattr(image, "__dask_graph__") and is_lazy(image):
            # NumPy's own conversion would drop the mask of a masked Dask array.
            image = arrays.compute_arrays(image)[0]
        image = Image.from_array(image, name, channel_axis=channel_axis)
        pixels = image.pixels
        if pixels.dtype == np.uint8 and pixels.shape[2] == 4 and pixels[:, :, 3].min() == 255:  # Opaque RGBA.
            image = replace(image, pixels=np.ascontiguousarray(pixels[:, :, :3]))
    image = image.masked(mask)
    return image if image.prepared else replace(Content.from_scene(image, keep_frame).apply(image), prepared=True)


def as_scene(
    image: Any, mask: Any = None, channel_axis: int | None = None, keep_frame: bool = False, name: str = "The image"
) -> Image | ContentScene:
    """Do as `as_image` does, but leave a huge file or a lazy array to be read in windows."""
    if isinstance(image, str | os.PathLike) and is_huge_file(Path(image)):
        image = FileScene.open(Path(image))
    if not is_lazy(image):
        return as_image(image, mask, channel_axis, keep_frame, name)
    if arrays.is_lazy(image):
        image = arrays.ArrayScene(image, mask, channel_axis)
    elif mask is not None:
        raise SomsegError(f"{image.name} is read in windows, so give its mask when you open it.")
    return image if isinstance(image, ContentScene) else ContentScene(image, Content.from_scene(image, keep_frame))


def is_one_image(given: Any) -> bool:
    """Tell one image from a collection, which a four-dimensional array is."""
    single = str | os.PathLike | Image | FileScene | ContentScene
    return isinstance(given, single) or _is_pillow(given) or getattr(given, "ndim", 4) < 4


def _is_pillow(image: Any) -> bool:
    pillow = sys.modules.get("PIL.Image")  # Nobody holds a PIL image without having imported it.
    return pillow is not None and isinstance(image, pillow.Image)
