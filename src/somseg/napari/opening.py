"""Files as layers."""

from pathlib import Path
from typing import Any

import numpy as np

import somseg
from somseg.files.samples import CREDIT, sample_photos
from somseg.napari import source
from somseg.napari.layers import CHANNEL_AXIS, MASK
from somseg.napari.stored import stored_levels

LayerData = tuple[Any, dict[str, Any], str]
_COARSEST_SIDE = 2048


def sample() -> list[LayerData]:
    data, settings, kind = layer_data(sample_photos()[0])
    settings["metadata"]["credit"] = CREDIT
    return [(data, settings, kind)]


def layer_data(path: Path) -> LayerData:
    """As the command line reads it. A TIFF or Zarr file that is huge, or a stack, opens lazily and as stored."""
    try:
        levels, axes = stored_levels(path)
        sides = dict(zip(axes, levels[0].shape, strict=True))
        large = sides["y"] * sides["x"] > source.HUGE_PIXELS
        stack = any(side > 1 for axis, side in sides.items() if axis not in "yxcs")
    except Exception:  # Reading it will say what is wrong.
        large = stack = False
    return _lazily(path, levels, axes) if large or stack else _whole(path)


def _whole(path: Path) -> LayerData:
    image = somseg.read_image(path)
    pixels, bands = image.pixels, image.pixels.shape[2]
    metadata: dict[str, Any] = {MASK: image.mask}
    settings = {"name": path.stem, "rgb": bands == 3 and pixels.dtype == np.uint8, "metadata": metadata}
    if bands == 1:
        pixels = pixels[:, :, 0]
    elif not settings["rgb"]:
        pixels, metadata[CHANNEL_AXIS] = np.moveaxis(pixels, -1, 0), 0
    if image.pixel_size:
        extra = CHANNEL_AXIS in metadata
        settings |= {"scale": (1,) * extra + image.pixel_size[::-1], "units": ("pixel",) * extra + ("um", "um")}
    return pixels, settings, "image"


def _lazily(path: Path, levels: list[Any], axes: str) -> LayerData:
    first = levels[0]
    bands = next((axes.index(axis) for axis in "sc" if axis in axes and first.shape[axes.index(axis)] > 1), None)
    rgb = bands is not None and first.dtype == np.uint8 and first.shape[bands] in ((3, 4) if "s" in axes else (3,))
    plane, channel = [axes.index("y"), axes.index("x")], [] if bands is None else [bands]
    rest = [axis for axis in range(len(axes)) if axis not in plane + channel]
    order = rest + plane + channel if rgb else channel + rest + plane
    single = tuple(place for place, axis in enumerate(order) if axis in rest and first.shape[axis] == 1)
    levels = [source.lazy(level).transpose(order).squeeze(single) for level in levels]
    halved = (..., slice(None, None, 2), slice(None, None, 2), *[slice(None)] * rgb)
    while max(levels[-1].shape[-2 - rgb :][:2]) > _COARSEST_SIDE:
        levels.append(levels[-1][halved])
    metadata = {CHANNEL_AXIS: 0} if channel and not rgb else {}
    settings = {"name": path.stem, "rgb": rgb, "multiscale": len(levels) > 1, "metadata": metadata}
    return levels if len(levels) > 1 else levels[0], settings, "image"
