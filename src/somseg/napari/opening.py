"""Open files as napari layers."""

from pathlib import Path
from typing import Any

import numpy as np

import somseg
from somseg.io.file_levels import decode_levels, open_levels
from somseg.io.samples import CREDIT, sample_photos
from somseg.io.scenes import FileScene
from somseg.napari.layers import CHANNEL_AXIS, FILE, MASK, LayerFile
from somseg.napari.plane import is_huge_level

LayerData = tuple[Any, dict[str, Any], str]
_COARSEST_SIDE = 2048


def sample() -> list[LayerData]:
    """Return the sample photo, for File > Open Sample."""
    data, settings, kind = layer_data(sample_photos()[0])
    settings["metadata"]["credit"] = CREDIT
    return [(data, settings, kind)]


def layer_data(path: Path) -> LayerData:
    """Read a file as the command does, into napari's (data, settings, type). Huge files and stacks stay lazy."""
    levels: list[Any]
    try:
        levels = open_levels(path)
    except Exception:  # Reading it will say what is wrong.
        levels = []
    planes = [count for count in levels[0].shape[:-3] if count > 1] if levels else []
    if planes or (levels and is_huge_level(levels[0][(0,) * (levels[0].ndim - 3)])):
        whole, first = None, FileScene.open(path, plane=1).window(slice(0, 1), slice(0, 1))
        single = tuple(axis for axis, count in enumerate(levels[0].shape[:-3]) if count == 1)
        levels = [level.squeeze(single) for level in decode_levels(path, levels)]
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
