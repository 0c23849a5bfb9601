"""Apply EXIF and TIFF orientations."""

from dataclasses import replace

import numpy as np

from somseg.core.image import Image

# Flip top to bottom, flip left to right, then transpose.
_STEPS = {2: (0, 1, 0), 3: (1, 1, 0), 4: (1, 0, 0), 5: (0, 0, 1), 6: (1, 0, 1), 7: (1, 1, 1), 8: (0, 1, 1)}


def turn_upright(array: np.ndarray, orientation: int) -> np.ndarray:
    """Flip and transpose an (H, W) or (H, W, bands) array as its orientation says, and return it contiguous."""
    flip_y, flip_x, transpose = _STEPS.get(orientation, (0, 0, 0))
    # A pixel as one item is copied several times faster than its samples one by one.
    items = np.ascontiguousarray(array).view(f"V{array[0, 0].nbytes}") if array.ndim == 3 else array
    items = items[:: -1 if flip_y else 1, :: -1 if flip_x else 1]
    return np.ascontiguousarray(items.swapaxes(0, 1) if transpose else items).view(array.dtype)


def apply_orientation(image: Image, orientation: int) -> Image:
    """Turn an image as a viewer shows it. Each pixel keeps its size and its place on the map."""
    if orientation not in _STEPS:
        return image
    flip_y, flip_x, transpose = _STEPS[orientation]
    place, size = image.place, image.pixel_size
    if place is not None:
        height, width = image.shape
        to_file = np.array([[1 - 2 * flip_x, 0, flip_x * width], [0, 1 - 2 * flip_y, flip_y * height], [0, 0, 1]])
        matrix = np.reshape(place.transform, (2, 3)) @ (to_file[:, [1, 0, 2]] if transpose else to_file)
        place = replace(place, transform=tuple(matrix.ravel().tolist()))
    if size is not None and transpose:
        size = size[1], size[0]
    mask = None if image.mask is None else turn_upright(image.mask, orientation)
    return replace(image, pixels=turn_upright(image.pixels, orientation), mask=mask, place=place, pixel_size=size)
