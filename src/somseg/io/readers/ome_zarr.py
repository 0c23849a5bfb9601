"""Read OME-Zarr 0.4 and 0.5, and plain Zarr arrays of (H, W) or (H, W, bands)."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.errors import require
from somseg.core.image import looks_bands_first
from somseg.io.readers.encoding import RawImage
from somseg.io.readers.limits import UnreadableError, check_size, plane_index
from somseg.io.readers.units import micrometres


@dataclass(frozen=True, eq=False)
class ZarrImage:
    """Holds a store's arrays and metadata, with no pixel read."""

    levels: list[Any]  # Unread, finest first.
    axes: list[str]  # "y", "x", "c" and any others' names.
    pixel_size: tuple[float, float] | None = None
    band_names: tuple[str, ...] | None = None
    multiscale: dict[str, Any] | None = None  # The metadata of these levels; None for a plain array.
    version: str | None = None  # From OME-Zarr 0.5 on; before that, it is in `multiscale`.

    @classmethod
    def open(cls, path: Path) -> "ZarrImage":
        require("zarr", "dask", f"{path} is a Zarr store")
        import zarr

        node: Any = zarr.open(path, mode="r")
        if isinstance(node, zarr.Array):
            if looks_bands_first(node.shape):
                raise UnreadableError(f"its shape is {node.shape}. Save it with the bands last, or as OME-Zarr")
            return cls([node], list("yxc"[: node.ndim]))
        if "bioformats2raw.layout" in _attributes(node):
            if "1" in node:
                raise UnreadableError(
                    f"it holds several images. Give one, such as {path / '0'}, a name ending in .zarr"
                )
            node = node["0"]
        return cls._from_group(node)

    @classmethod
    def _from_group(cls, group: Any) -> "ZarrImage":
        attributes = _attributes(group)
        if "multiscales" not in attributes:
            raise UnreadableError("it is a Zarr group, but not an OME-Zarr image")
        pyramid = attributes["multiscales"][0]
        finest, *coarser = pyramid["datasets"]
        datasets = [finest, *(dataset for dataset in coarser if dataset["path"] in group)]
        levels = [group[dataset["path"]] for dataset in datasets]
        axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", "tczyx")]
        names = ["c" if axis.get("type") == "channel" else axis["name"].lower() for axis in axes]
        steps = [*finest.get("coordinateTransformations", []), *pyramid.get("coordinateTransformations", [])]
        scales = np.prod([np.ones(len(axes)), *(step["scale"] for step in steps if "scale" in step)], axis=0)
        sizes = [scales[i] * (micrometres(axes[i].get("unit")) or 0) for i in map(names.index, "xy")]
        labels = tuple(channel.get("label") for channel in attributes.get("omero", {}).get("channels", []))
        pixel_size = (float(sizes[0]), float(sizes[1])) if all(sizes) else None
        band_names = labels if labels and all(labels) else None
        version = attributes.get("version", "0.5") if "ome" in group.attrs else None
        return cls(levels, names, pixel_size, band_names, pyramid | {"datasets": datasets}, version)

    def position(self, plane: int | None) -> dict[str, int]:
        """Return the index of a plane, numbered from 1, along each axis other than y, x and c."""
        sizes = zip(self.axes, self.levels[0].shape, strict=True)
        stacked = {axis: size for axis, size in sizes if axis not in ("y", "x", "c")}
        position = np.unravel_index(plane_index(plane, prod(stacked.values())), tuple(stacked.values()))
        return dict(zip(stacked, map(int, position), strict=True))


class ZarrWindows:
    """Reads windows of one plane of a store's finest level."""

    has_windows, cached_rows = True, None

    def __init__(self, path: Path, plane: int | None) -> None:
        self._image = image = ZarrImage.open(path)
        sizes = dict(zip(image.axes, image.levels[0].shape, strict=True))
        self.shape = sizes["y"], sizes["x"]
        self.pixel_bytes = sizes.get("c", 1) * image.levels[0].dtype.itemsize
        self._position = image.position(plane)

    def read(self, rows: slice, columns: slice) -> RawImage:
        image, index = self._image, self._position | {"y": rows, "x": columns, "c": slice(None)}
        samples = np.asarray(image.levels[0][tuple(index[axis] for axis in image.axes)])
        left = [axis for axis in image.axes if axis not in self._position]
        samples = np.atleast_3d(np.moveaxis(samples, (left.index("y"), left.index("x")), (0, 1)))
        position = (self._position.get("z", 0), self._position.get("t", 0)) if self._position else None
        return RawImage(samples, pixel_size=image.pixel_size, band_names=image.band_names, position=position)


def read(path: Path, plane: int | None) -> RawImage:
    windows = ZarrWindows(path, plane)
    check_size(*windows.shape, 1, windows.pixel_bytes)
    return windows.read(slice(None), slice(None))


def _attributes(group: Any) -> dict[str, Any]:
    return dict(group.attrs.get("ome", group.attrs))
