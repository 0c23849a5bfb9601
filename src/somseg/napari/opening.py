"""Files as layers."""

from pathlib import Path
from typing import Any

import numpy as np

import somseg
from somseg.io.samples import CREDIT, sample_photos
from somseg.io.scenes import FileScene
from somseg.napari import plane as source
from somseg.napari.file_levels import shown_levels, stored_levels
from somseg.napari.layers import CHANNEL_AXIS, FILE, MASK, LayerFile

LayerData = tuple[Any, dict[str, Any], str]
_COARSEST_SIDE = 2048


def sample() -> list[LayerData]:
    data, settings, kind = layer_data(sample_photos()[0])
    settings["metadata"]["credit"] = CREDIT
    return [(data, settings, kind)]


def layer_data(path: Path) -> LayerData:
    """As the command line reads it. A TIFF or Zarr file that is huge, or a stack, opens lazily."""
    try:
        levels = stored_levels(path)
        *planes, height, width, _ = levels[0].shape
    except Exception:  # Reading it will say what is wrong.
        planes, height, width = [], 0, 0
    planes = [count for count in planes if count > 1]
    if planes or height * width > source.HUGE_PIXELS:
        whole, first = None, FileScene.open(path, plane=1).window(slice(0, 1), slice(0, 1))
        single = tuple(axis for axis, count in enumerate(levels[0].shape[:-3]) if count == 1)
        levels = [level.squeeze(single) for level in shown_levels(path, levels)]
        while max(levels[-1].shape[-3:-1]) > _COARSEST_SIDE:
            levels.append(levels[-1][..., ::2, ::2, :])
    else:
        whole = first = somseg.read_image(path)
        levels = [whole.pixels]

    rgb = first.bands == 3 and levels[0].dtype == np.uint8
    channels = first.bands > 1 and not rgb
    if not rgb:
        levels = [np.moveaxis(level, -1, 0) if channels else level[..., 0] for level in levels]
    metadata: dict[str, Any] = {
        FILE: LayerFile(path.absolute(), levels[0], tuple(planes), channels, whole),
        MASK: whole and whole.mask,
        CHANNEL_AXIS: 0 if channels else None,
    }
    settings = {"name": path.stem, "rgb": rgb, "multiscale": len(levels) > 1, "metadata": metadata}
    if first.pixel_size:
        others = channels + len(planes)
        settings |= {"scale": (1,) * others + first.pixel_size[::-1], "units": ("pixel",) * others + ("um", "um")}
    return levels if len(levels) > 1 else levels[0], settings, "image"
