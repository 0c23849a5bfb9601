"""OME-Zarr 0.4 and 0.5, and plain Zarr arrays of (H, W) or (H, W, bands)."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.extras import require
from somseg.core.image import looks_bands_first
from somseg.files.readers.limits import Unreadable, check_size, plane_index
from somseg.files.readers.stored import Stored

_MICROMETRES = {
    "angstrom": 1e-4,
    "nanometer": 1e-3,
    "micrometer": 1,
    "millimeter": 1e3,
    "centimeter": 1e4,
    "meter": 1e6,
}


@dataclass(frozen=True, eq=False)
class ZarrImage:
    levels: list[Any]  # Unread, finest first.
    axes: list[str]  # "y", "x", "c" and any others' names.
    pixel_size: tuple[float, float] | None = None
    band_names: tuple[str, ...] | None = None

    @classmethod
    def open(cls, path: Path) -> "ZarrImage":
        require("zarr", "dask", f"{path} is a Zarr store")
        import zarr

        node: Any = zarr.open(path, mode="r")
        if isinstance(node, zarr.Array):
            if looks_bands_first(node.shape):
                raise Unreadable(f"its shape is {node.shape}. Save it with the bands last, or as OME-Zarr")
            return cls([node], list("yxc"[: node.ndim]))
        if "bioformats2raw.layout" in _attributes(node):
            if "1" in node:
                raise Unreadable(f"it holds several images. Give one, such as {path / '0'}, a name ending in .zarr")
            node = node["0"]
        return cls._described(node)

    @classmethod
    def _described(cls, group: Any) -> "ZarrImage":
        attributes = _attributes(group)
        if "multiscales" not in attributes:
            raise Unreadable("it is a Zarr group, but not an OME-Zarr image")
        pyramid = attributes["multiscales"][0]
        finest, *coarser = pyramid["datasets"]
        levels = [group[finest["path"]], *(group[each["path"]] for each in coarser if each["path"] in group)]
        axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", "tczyx")]
        names = ["c" if axis.get("type") == "channel" else axis["name"].lower() for axis in axes]
        steps = [*finest.get("coordinateTransformations", []), *pyramid.get("coordinateTransformations", [])]
        scales = np.prod([np.ones(len(axes)), *(step["scale"] for step in steps if "scale" in step)], axis=0)
        sizes = [scales[i] * _MICROMETRES.get(axes[i].get("unit", ""), 0) for i in map(names.index, "xy")]
        labels = tuple(channel.get("label") for channel in attributes.get("omero", {}).get("channels", []))
        pixel_size = (float(sizes[0]), float(sizes[1])) if all(sizes) else None
        return cls(levels, names, pixel_size, labels if labels and all(labels) else None)


class ZarrWindows:
    has_windows, rows_kept = True, None

    def __init__(self, path: Path, plane: int | None) -> None:
        self._image = ZarrImage.open(path)
        self._array, self._axes = self._image.levels[0], self._image.axes
        sizes = dict(zip(self._axes, self._array.shape, strict=True))
        self.shape = sizes["y"], sizes["x"]
        self.pixel_bytes = sizes.get("c", 1) * self._array.dtype.itemsize
        stacked = {axis: size for axis, size in sizes.items() if axis not in ("y", "x", "c")}
        position = np.unravel_index(plane_index(plane, prod(stacked.values())), tuple(stacked.values()))
        self._position = dict(zip(stacked, map(int, position), strict=True))

    def read(self, rows: slice, columns: slice) -> Stored:
        chosen = self._position | {"y": rows, "x": columns, "c": slice(None)}
        samples = np.asarray(self._array[tuple(chosen[axis] for axis in self._axes)])
        left = [axis for axis in self._axes if axis not in self._position]
        samples = np.atleast_3d(np.moveaxis(samples, (left.index("y"), left.index("x")), (0, 1)))
        position = (self._position.get("z", 0), self._position.get("t", 0)) if self._position else None
        return Stored(samples, pixel_size=self._image.pixel_size, band_names=self._image.band_names, position=position)


def read(path: Path, plane: int | None) -> Stored:
    windows = ZarrWindows(path, plane)
    check_size(*windows.shape, 1, windows.pixel_bytes)
    return windows.read(slice(None), slice(None))


def _attributes(group: Any) -> dict[str, Any]:
    return dict(group.attrs.get("ome", group.attrs))
