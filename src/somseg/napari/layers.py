"""Make a `LayerPlane` from napari's image layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from somseg import Image, SomsegError, read_image
from somseg.core.scene import Scene
from somseg.io.dask_arrays import as_dask
from somseg.io.scenes import FileScene
from somseg.napari.plane import LayerPlane

# Keys of a layer's metadata, for what a file says and napari has no place for.
FILE, MASK, CHANNEL_AXIS = "somseg_file", "somseg_mask", "somseg_channel_axis"


@dataclass(frozen=True, eq=False)
class LayerFile:
    """Names the file that a layer shows. Working from it gives what the command gives."""

    path: Path
    data: Any  # The layer's finest level, as it was opened.
    planes: tuple[int, ...]  # The lengths of the stack's axes.
    channels: bool  # Whether the layer's first axis holds the bands.
    whole: Image | None  # If it is in memory.

    def is_shown_by(self, level: Any) -> bool:
        """Tell whether a layer's data is still the file's. A Dask array's name outlasts duplicating the layer."""
        return level is self.data or getattr(level, "name", 0) == getattr(self.data, "name", 1)

    def reader(self, index: tuple[int | slice, ...]) -> Callable[[bool], Scene] | None:
        """Return `LayerPlane.read` for an index into the leading axes; None if that takes planes for bands."""
        band, stack = (index[0], index[1:]) if self.channels else (None, index)
        if not all(isinstance(position, int) for position in stack):
            return None
        plane = int(np.arange(np.prod(self.planes)).reshape(self.planes)[stack]) + 1
        return partial(self._read, [band + 1] if isinstance(band, int) else None, plane)

    def _read(self, bands: list[int] | None, plane: int, huge: bool) -> Scene:
        if huge:
            return FileScene.open(self.path, bands, plane)
        return self.whole if self.whole and not bands else read_image(self.path, bands=bands, plane=plane)


def layer_plane(viewer: Any, layers: Sequence[Any], channel_axis: int | None = None, edits: int = 0) -> LayerPlane:
    """Return the plane in view. Several layers, or one axis of a layer, are its bands.

    `edits` counts changes of the layers' data, so that the plane's key changes with them.
    """
    first, ndim = layers[0], viewer.dims.ndim
    if set(viewer.dims.displayed) != {ndim - 2, ndim - 1}:
        raise SomsegError("somseg works on the last two axes of a layer. Show those, in 2D.")
    index = _index_in_view(viewer, first, channel_axis)
    parts = [[_slice_level(level, layer, index) for level in _levels(layer)] for layer in layers]
    levels = parts[0] if len(parts) == 1 else [_stack_bands(bands) for bands in zip(*parts, strict=False)]
    mask = first.metadata.get(MASK)
    if np.shape(mask) != levels[0].shape[:2]:
        mask = None
    if len(layers) == 1 and first.rgb and levels[0].shape[2] == 4:
        levels, mask = [level[:, :, :3] for level in levels], levels[0][:, :, 3]
    stack_index = tuple(position for position in index if isinstance(position, int))
    version = tuple((layer.unique_id, id(layer.data)) for layer in layers), channel_axis, edits
    file = first.metadata.get(FILE)
    read = file.reader(index) if file and len(layers) == 1 and file.is_shown_by(_levels(first)[0]) else None
    placement, size = _placement(first), _pixel_size(first)
    return LayerPlane(first.name, levels, mask, first.unique_id, stack_index, version, placement, size, read)


def _pixel_size(layer: Any) -> tuple[float, float] | None:
    """Return the width and height in micrometres, if the layer's scale is in a unit of length."""
    height, width = (abs(float(scale)) * unit for scale, unit in zip(layer.scale[-2:], layer.units[-2:], strict=True))
    return (width.m_as("um"), height.m_as("um")) if width.check("[length]") and height.check("[length]") else None


def _placement(layer: Any) -> dict[str, Any]:
    """Return the scale, offset, rotation and units of a layer's last two axes."""
    axes = [-3, -2, -1]
    return {
        "scale": np.array(layer.scale[-2:]),
        "translate": np.array(layer.translate[-2:]),
        "rotate": np.array(layer.rotate)[-2:, -2:],
        "shear": np.array(layer.shear[-1:]),
        "affine": layer.affine.affine_matrix[np.ix_(axes, axes)],
        "units": layer.units[-2:],
    }


def world_to_pixels(viewer: Any, layer: Any, world: Any) -> np.ndarray:
    """Convert a point of the viewer to a layer's pixels. napari's `world_to_data` does not convert units."""
    point = np.array(world, float)
    units = viewer.dims.units or ()
    for axis in range(1, min(len(point), len(units), layer.ndim) + 1):
        shared, unit = units[-axis], layer.units[-axis]
        if shared != unit and shared.is_compatible_with(unit):
            point[-axis] = (point[-axis] * shared).m_as(unit)
    return layer.world_to_data(point)


def shape_of(layer: Any) -> tuple[int, ...]:
    """Return the shape of a layer's finest level, less any RGB axis."""
    return tuple(_levels(layer)[0].shape[: layer.ndim])


def _levels(layer: Any) -> list[Any]:
    return list(layer.data) if layer.multiscale else [layer.data]


def _index_in_view(viewer: Any, layer: Any, channel_axis: int | None) -> tuple[int | slice, ...]:
    """Return the index into a layer's leading axes, with a whole slice for the channels."""
    point, shape = world_to_pixels(viewer, layer, viewer.dims.point), shape_of(layer)
    return tuple(
        slice(None) if axis == channel_axis else int(np.clip(round(point[axis]), 0, shape[axis] - 1))
        for axis in range(layer.ndim - 2)
    )


def _slice_level(level: Any, layer: Any, index: tuple[int | slice, ...]) -> Any:
    """Take one plane of a level, bands last, without reading it. A pyramid may shrink its stack axes too."""
    level = level if isinstance(level, np.ndarray) else as_dask(level)
    sides = zip(index, level.shape, shape_of(layer), strict=False)
    level = level[tuple(i * side // full if isinstance(i, int) else i for i, side, full in sides)]
    return np.moveaxis(level, 0, -1) if slice(None) in index else level


def _stack_bands(bands: Sequence[Any]) -> Any:
    """Join arrays into (H, W, bands) lazily, since this runs on the interface thread."""
    return np.concatenate([as_dask(band if band.ndim == 3 else band[:, :, None]) for band in bands], axis=2)
