"""Read NumPy arrays: (H, W), (H, W, bands), or a stack of (planes, H, W) or (planes, H, W, bands)."""

from pathlib import Path

import numpy as np

from somseg.core.image import Image, looks_bands_first
from somseg.core.parallel import NPY_LOCK
from somseg.io.readers.encoding import RawImage
from somseg.io.readers.limits import UnreadableError, check_size, plane_index

_MOST_CHANNELS = 16  # In (planes, channels, H, W), as machine learning libraries order them.


def read(path: Path, plane: int | None) -> RawImage:
    with NPY_LOCK:
        stack: np.ndarray = np.lib.format.open_memmap(path, mode="r")  # Reads only the header, and never unpickles.
    shape = stack.shape
    if looks_bands_first(shape[1:]) and shape[1] == 1:
        stack = stack[:, 0]
    elif looks_bands_first(shape[1:]) and (shape[1] <= _MOST_CHANNELS or shape[0] > 1):
        raise UnreadableError(f"its shape is {shape}. Save it as (planes, height, width, bands)")
    elif looks_bands_first(shape) and shape[0] > 1 and plane is None:
        raise UnreadableError(
            f"its shape is {shape}. If that is a stack, choose one of its {shape[0]} planes with --plane. "
            "If it is one image, save it as (1, height, width, bands)"
        )
    elif len(shape) != 4 and not looks_bands_first(shape):
        stack = stack[None]
    array = stack[plane_index(plane, len(stack))]
    height, width = (*array.shape, 1, 1)[:2]
    check_size(height, width, 1, array.itemsize * int(np.prod(array.shape[2:])))
    return RawImage(Image.from_array(np.array(array, order="C"), str(path), bands_last=True).pixels)
