"""Sample patches of each class, for a person who has to name them."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

PATCH_SIDE, PATCHES = 48, 4
_SEARCH_SIDE = 256


def thumbnail_positions(classes: np.ndarray, numbers: Sequence[int]) -> list[list[tuple[float, float]]]:
    """Find a few points well inside each class and apart, as (y, x) shares of the (H, W) class image's sides."""
    step = max(max(classes.shape) // _SEARCH_SIDE, 1)
    small, positions = classes[::step, ::step], []
    reach = max(max(small.shape) // 8, 1)
    for number in numbers:
        depth = cv2.distanceTransform(np.pad(small == number, 1).astype(np.uint8), cv2.DIST_L1, 3)[1:-1, 1:-1].copy()
        centres: list[tuple[float, float]] = []
        while len(centres) < PATCHES and depth.any():
            y, x = np.unravel_index(depth.argmax(), depth.shape)
            centres.append((float((y * step + 0.5) / classes.shape[0]), float((x * step + 0.5) / classes.shape[1])))
            depth[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach] = 0
        positions.append(centres)
    return positions


def thumbnail_sheet(
    shape: tuple[int, int], read: Callable[[slice, slice], np.ndarray], positions: list[list[tuple[float, float]]]
) -> np.ndarray:
    """Return an RGB grid with one row of patches a class, centred on its positions. `read` gives a window as RGB."""
    grid = np.zeros((len(positions), PATCH_SIDE, PATCHES, PATCH_SIDE, 3), np.uint8)
    offsets = np.arange(PATCH_SIDE) - PATCH_SIDE // 2
    for row, centres in zip(grid, positions, strict=True):
        for column, centre in enumerate(centres):
            y, x = ((int(share * side) + offsets).clip(0, side - 1) for share, side in zip(centre, shape, strict=False))
            row[:, column] = read(*(slice(int(v[0]), int(v[-1]) + 1) for v in (y, x)))[np.ix_(y - y[0], x - x[0])]
    return grid.reshape(-1, PATCHES * PATCH_SIDE, 3)
