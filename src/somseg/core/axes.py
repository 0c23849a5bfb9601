"""Masks and strokes as other tools shape them."""

import numpy as np


def without_spare_axes(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Reshape the array to `shape` if only axes of length one tell them apart, and otherwise return it as it is."""
    return array.reshape(shape) if array.squeeze().shape == tuple(n for n in shape if n != 1) else array
