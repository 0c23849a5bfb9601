"""A Dask or Zarr array as a `Scene`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from somseg.core.errors import SomsegError, require
from somseg.core.image import Image, check_form, with_bands_last
from somseg.core.tiles import Box


@dataclass(frozen=True, eq=False)
class ArrayScene:
    """A lazy (H, W) or (H, W, bands) array with its mask, checked as any other array is."""

    array: Any
    mask: Any = None
    channel_axis: int | None = None
    name: str = "The image"
    place: None = None
    cached_rows: None = None

    def __post_init__(self) -> None:
        require("dask", "dask", "Lazy arrays are worked on tile by tile")
        object.__setattr__(self, "array", _sliceable(self.array, self.name))
        if self.channel_axis is not None:
            object.__setattr__(self, "array", with_bands_last(_lazy(self.array), self.channel_axis, self.name))
        blank = np.broadcast_to(np.zeros((), self.array.dtype), self.array.shape)  # It takes no memory.
        check_form(blank, self.name, self.channel_axis is not None)
        if self.mask is not None:
            object.__setattr__(self, "mask", _sliceable(self.mask, "The mask"))
            if self.mask.shape not in (self.shape, (*self.shape, 1)):
                raise SomsegError(f"The image has shape {self.shape}, but the mask has shape {self.mask.shape}.")

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape[0], self.array.shape[1]

    @property
    def bands(self) -> int:
        return self.array.shape[2] if self.array.ndim == 3 else 1

    @property
    def pixel_bytes(self) -> int:
        return self.bands * self.array.dtype.itemsize

    def window(self, rows: slice, columns: slice) -> Image:
        return self.windows([(rows, columns)])[0]

    def windows(self, boxes: list[Box]) -> list[Image]:
        """Read some boxes together, so that each chunk is read once."""
        parts = [(self.array[box], None if self.mask is None else self.mask[box]) for box in boxes]
        return [_image(*part) for part in compute_arrays(*parts)]

    def delayed_windows(self, boxes: list[Box]) -> list[Any]:
        """Return the `Image` in each box, as part of a graph."""
        import dask

        array, mask = _lazy(self.array), None if self.mask is None else _lazy(self.mask)
        return [dask.delayed(_image)(array[box], None if mask is None else mask[box]) for box in boxes]


def is_lazy(array: Any) -> bool:
    """Tell whether it is a Dask or Zarr array, or an xarray one that holds a Dask array."""
    package = type(array).__module__.partition(".")[0]
    return package in ("dask", "zarr") or (package == "xarray" and getattr(array, "chunks", None) is not None)


def compute_arrays(*arrays: Any) -> tuple[Any, ...]:
    """Read Dask arrays, from any thread. Anything else is passed through."""
    import dask

    # Dask's global callbacks are not safe across threads: sharing napari's cache fails both its reads and ours.
    return dask.compute(*arrays, callbacks=())


def _sliceable(array: Any, name: str) -> Any:
    import dask.array as da

    if isinstance(getattr(array, "chunks", None), tuple) and isinstance(getattr(array, "data", None), da.Array):
        array = array.data  # Of xarray.
    if is_lazy(array) and not isinstance(getattr(array, "shape", None), tuple):
        raise SomsegError(f"{name} must be an array, not a {type(array).__name__}.")
    if not hasattr(array, "shape"):
        array = np.asarray(array)
    if np.isnan(array.shape).any():
        raise SomsegError(f"{name} has chunks of unknown size. Call its compute_chunk_sizes() first.")
    return array


def _lazy(array: Any) -> Any:
    import dask.array as da

    return array if isinstance(array, da.Array) else da.from_array(array, chunks="auto", name=False)


def _image(pixels: Any, mask: Any) -> Image:
    return Image.from_array(np.asanyarray(pixels), bands_last=True).masked(mask)
