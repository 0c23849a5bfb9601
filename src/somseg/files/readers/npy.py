"""NumPy arrays: (H, W), (H, W, bands) or a stack (planes, H, W, bands)."""

from pathlib import Path

import numpy as np

from somseg.core.image import Image
from somseg.files.readers.limits import check_size, plane_index
from somseg.files.readers.stored import Stored


def read(path: Path, plane: int | None) -> Stored:
    mapped = np.lib.format.open_memmap(path, mode="r")  # Reads only the header, and never unpickles.
    index = plane_index(plane, len(mapped) if mapped.ndim == 4 else 1)
    array = mapped[index] if mapped.ndim == 4 else mapped
    # One band, so that `from_array` is the one to explain an array whose bands come first.
    height, width = (*array.shape, 1, 1)[:2]
    check_size(height, width, 1, array.itemsize * int(np.prod(array.shape[2:])))
    return Stored(Image.from_array(np.array(array, order="C"), str(path)).pixels)
