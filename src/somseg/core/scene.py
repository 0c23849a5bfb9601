"""An image that is read a window at a time, and samples of one."""

from collections.abc import Iterator
from itertools import product
from typing import Protocol

import numpy as np

from somseg.core.errors import SomsegError
from somseg.core.image import Georeference, Image
from somseg.core.tiles import Box, split_into_tiles, whole_box

HUGE_PIXELS, HUGE_BYTES = 64_000_000, 400_000_000
PATCH_SIDE, PATCH_MARGIN, PATCHES = 256, 32, 144


class Scene(Protocol):
    """An image that can be read a window at a time: an `Image`, a huge file or a Dask array."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def bands(self) -> int: ...

    @property
    def name(self) -> str: ...

    @property
    def place(self) -> Georeference | None: ...

    def window(self, rows: slice, columns: slice) -> Image: ...


def first_pixel(scene: Scene) -> Image:
    """Read one pixel, which tells an image's type, bands, pixel size and position."""
    return scene.window(slice(0, 1), slice(0, 1))


def is_huge(shape: tuple[int, ...], pixel_bytes: int, most_pixels: int | None = None) -> bool:
    """Tell whether an image is better worked on in windows than held whole."""
    pixels = shape[0] * shape[1]
    return pixels > (most_pixels or HUGE_PIXELS) or pixels * pixel_bytes > HUGE_BYTES


def read_windows(scene: Scene, boxes: list[Box]) -> Iterator[Image]:
    """Read some boxes. A scene that has `windows` reads many together faster than one by one."""
    for first in range(0, len(boxes), 256):
        some = boxes[first : first + 256]
        yield from scene.windows(some) if hasattr(scene, "windows") else (scene.window(*box) for box in some)


def sample_windows(scene: Scene, side: int, count: int) -> list[Image]:
    """Read about `count` evenly spread windows that hold valid pixels; all of a scene that is no larger."""
    density = 1
    while True:
        boxes = list(_grid(scene.shape, side, count * density))
        windows = [part for part in read_windows(scene, boxes) if part.mask is None or part.mask.any()]
        if 4 * len(windows) >= count or count * density * side**2 >= scene.shape[0] * scene.shape[1]:
            break
        density *= 4  # Most of it is masked, so look more closely.
    if not windows:
        raise SomsegError(f"{scene.name} has no valid pixel: all are masked, transparent or nodata.")
    return windows[:: max(len(windows) // count, 1)]


def typical_values(scene: Scene) -> np.ndarray:
    """Sample (N, bands) valid values, from the same small windows whether the image is in memory or not."""
    if isinstance(scene, Image) and scene.mask is None:  # The same values, without an `Image` for each window.
        boxes = list(_grid(scene.shape, 16, 64))
        return np.concatenate([scene.pixels[box].reshape(-1, scene.bands) for box in boxes])
    windows = sample_windows(scene, 16, 64)
    return np.concatenate([w.pixels.reshape(-1, w.bands) if w.mask is None else w.pixels[w.mask] for w in windows])


def sample_image(scene: Scene, patches: int = PATCHES) -> Image:
    """Sample a column of patches, masked where a filter would see across their seams. A small scene is taken whole."""
    if scene.shape[0] * scene.shape[1] <= patches * PATCH_SIDE**2:
        return scene.window(*whole_box(scene.shape))
    windows = sample_windows(scene, PATCH_SIDE, patches)
    width = max(each.shape[1] for each in windows)
    pixels, masks = [], []
    for each in windows:
        spare, mask = ((0, 0), (0, width - each.shape[1])), np.zeros(each.shape, bool)
        inner = tuple(
            slice(PATCH_MARGIN, -PATCH_MARGIN) if side > 4 * PATCH_MARGIN else slice(None) for side in each.shape
        )
        mask[inner] = each.valid[inner]
        pixels.append(np.pad(each.pixels, (*spare, (0, 0)), "edge"))
        masks.append(np.pad(mask if mask.any() else each.valid, spare))
    return Image(np.concatenate(pixels), np.concatenate(masks), scene.name)


def _grid(shape: tuple[int, int], side: int, count: int) -> Iterator[Box]:
    height, width = shape
    if count * side**2 >= height * width:
        yield from (tile.core for tile in split_into_tiles(shape, side * int(count**0.5)))
        return
    down = int(np.clip(round((count * height / width) ** 0.5), 1, max(height // side, 1)))
    across = int(np.clip(count // down, 1, max(width // side, 1)))
    starts = (
        ((np.arange(n) + 0.5) * size / n - side / 2).clip(0).astype(int)
        for n, size in ((down, height), (across, width))
    )
    for top, left in product(*(each.tolist() for each in starts)):
        yield slice(top, min(top + side, height)), slice(left, min(left + side, width))
