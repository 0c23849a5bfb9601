"""Hold one plane of the chosen layer, and give it in the form that somseg takes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from itertools import count, product
from math import prod
from typing import Any, cast

import numpy as np

from somseg import Image
from somseg.api.images import as_scene
from somseg.core.scene import Scene, is_huge, read_windows
from somseg.core.tiles import split_into_tiles
from somseg.io.dask_arrays import as_dask
from somseg.tiled.arrays import compute_arrays

HUGE_PIXELS = 32_000_000  # A larger image is never held or classified whole.
_PROBE_SIDE = 128
_STROKES_SIDE = 4096  # Of the grid that strokes on a huge image are painted on.


@dataclass(frozen=True, eq=False)
class LayerPlane:
    """Describes the plane in view. Making one reads no pixels."""

    name: str
    levels: list[Any]  # Each (H, W) or (H, W, bands), finest first; lazy ones are Dask arrays.
    mask: Any = None  # Of the finest level.
    layer_id: Hashable = None  # Which layer it came from.
    index: tuple[int, ...] = ()  # Where it lies in the layer's stack.
    version: Hashable = None  # Differs whenever the pixels may.
    placement: dict[str, Any] = field(default_factory=dict)  # The layer's scale, translate and so on.
    pixel_size: tuple[float, float] | None = None  # Width and height in micrometres.
    read: Callable[[bool], Scene] | None = None  # Reads it from the layer's file, given whether it is huge.

    @property
    def key(self) -> Hashable:
        """Return a value that is equal only for planes with the same pixels."""
        return self.layer_id, self.index, self.version

    @property
    def shape(self) -> tuple[int, int]:
        return self.levels[0].shape[0], self.levels[0].shape[1]

    @property
    def huge(self) -> bool:
        return is_huge_level(self.levels[0])

    @property
    def strokes_step(self) -> int:
        """Return how many pixels wide a cell of the strokes layer is."""
        return -(-max(self.shape) // _STROKES_SIDE) if self.huge else 1

    @property
    def strokes_shape(self) -> tuple[int, int]:
        return -(-self.shape[0] // self.strokes_step), -(-self.shape[1] // self.strokes_step)

    def image(self) -> Any:
        """Return an `Image` or, if it is huge, a lazy scene. It may read a file, so call it in the background."""
        if self.read:
            return self.read(self.huge)
        if self.huge:
            array, mask = as_dask(self.levels[0]), None if self.mask is None else as_dask(self.mask)
            return as_scene(array, mask, channel_axis=2 if array.ndim == 3 else None)
        pixels, mask = compute_arrays(self.levels[0], self.mask)
        image = Image.from_array(pixels, self.name, bands_last=True).masked(mask)
        return replace(image, pixel_size=self.pixel_size)

    def overview(self) -> tuple[Image, tuple[float, float]]:
        """Return the finest `Image` that is not huge, and the height and width of its pixels."""
        if not self.huge:
            return cast(Image, self.image()), (1, 1)
        level = next((level for level in self.levels if not is_huge_level(level)), self.levels[-1])
        step = next(step for step in count(1) if not is_huge_level(level, step))
        (pixels,) = compute_arrays(level[step // 2 :: step, step // 2 :: step])
        size = step * self.shape[0] / level.shape[0], step * self.shape[1] / level.shape[1]
        mask = _coarse_mask(self.image(), pixels.shape, size) if self.read or self.mask is not None else None
        return Image.from_array(pixels, self.name, bands_last=True).masked(mask), size

    def scribbles(self, strokes: np.ndarray) -> np.ndarray:
        """Enlarge the strokes layer's data to (H, W). Pages of zeros take no memory until they are written to."""
        if (step := self.strokes_step) == 1:
            return strokes
        marks, (y, x) = np.zeros(self.shape, strokes.dtype), np.nonzero(strokes)
        rows, columns = (np.minimum(v * step + step // 2, side - 1) for v, side in zip((y, x), self.shape, strict=True))
        marks[rows, columns] = strokes[y, x]
        return marks


def _coarse_mask(scene: Scene, shape: tuple[int, ...], size: tuple[float, float]) -> np.ndarray | None:
    """Sample a scene's mask at the centres of pixels of this `size`; None if a grid of probes meets no mask."""
    tops, lefts = (np.linspace(0, max(side - _PROBE_SIDE, 0), 16, dtype=int).tolist() for side in scene.shape)
    height, width = (min(side, _PROBE_SIDE) for side in scene.shape)
    probes = [(slice(top, top + height), slice(left, left + width)) for top, left in product(tops, lefts)]
    if all(window.mask is None for window in read_windows(scene, probes)):
        return None
    rows, columns = (((np.arange(shape[i]) + 0.5) * size[i]).astype(int).clip(max=scene.shape[i] - 1) for i in (0, 1))
    mask = np.empty(shape[:2], bool)
    for tile in split_into_tiles(scene.shape, 1024):
        down, across = tile.core
        y = slice(*rows.searchsorted([down.start, down.stop]))
        x = slice(*columns.searchsorted([across.start, across.stop]))
        mask[y, x] = scene.window(down, across).valid[np.ix_(rows[y] - down.start, columns[x] - across.start)]
    return mask


def is_huge_level(level: Any, step: int = 1) -> bool:
    """Tell whether every `step`th pixel of an (H, W) or (H, W, bands) array is still too much to hold."""
    shape = level.shape[0] // step, level.shape[1] // step
    return is_huge(shape, prod(level.shape[2:]) * level.dtype.itemsize, HUGE_PIXELS)
