"""Wrap any array as a Dask array, without reading or copying it."""

from typing import Any

import dask.array as da
import numpy as np

_CHUNK_BYTES = 1 << 20


def as_dask(array: Any) -> da.Array:
    """Return a NumPy, Zarr or Dask array as a Dask array of the same shape."""
    if isinstance(array, da.Array):
        return array
    if isinstance(array, np.ndarray):
        array = _ArrayView(array)
    # A window reads every chunk that it touches, and teaching reads hundreds of small windows.
    file_chunks = getattr(array, "chunks", None)
    chunks = da.core.normalize_chunks("auto", array.shape, _CHUNK_BYTES, array.dtype, file_chunks)
    return da.from_array(array, chunks=chunks, name=False, meta=np.empty((0,) * array.ndim, array.dtype))


class _ArrayView:
    """Hides a NumPy array from Dask, which would copy it and so load a memory map."""

    def __init__(self, array: np.ndarray) -> None:
        self._array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim

    def __getitem__(self, where: Any) -> np.ndarray:
        return np.asarray(self._array[where])
