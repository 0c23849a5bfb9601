"""One plane of what the user chose, in the form that somseg takes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

import somseg
from somseg.api.images import as_scene
from somseg.core.scene import read_windows
from somseg.core.tiles import split_into_tiles
from somseg.tiled.arrays import compute_arrays

HUGE_PIXELS = 32_000_000  # A larger image is never held or classified whole.
_CHUNK_BYTES = 1 << 20
_PROBE_SIDE = 128
_STROKES_SIDE = 4096  # Of the grid that strokes on a huge image are painted on.


@dataclass(frozen=True, eq=False)
class LayerPlane:
    name: str
    levels: list[Any]  # Each (H, W) or (H, W, bands), finest first; lazy ones are Dask arrays.
    mask: Any = None  # Of the finest level.
    owner: Hashable = None  # Which layer it came from.
    plane: tuple[int, ...] = ()
    version: Hashable = None  # Differs whenever the pixels may.
    placement: dict[str, Any] = field(default_factory=dict)  # The layer's scale, translate and so on.
    pixel_size: tuple[float, float] | None = None  # Width and height in micrometres.
    read: Callable[[bool], Any] | None = None  # From the layer's file: an `Image`, or a `FileScene` if told it is huge.

    @property
    def key(self) -> Hashable:
        return self.owner, self.plane, self.version

    @property
    def shape(self) -> tuple[int, int]:
        return self.levels[0].shape[0], self.levels[0].shape[1]

    @property
    def huge(self) -> bool:
        return _area(self.levels[0]) > HUGE_PIXELS

    @property
    def strokes_step(self) -> int:
        """How many pixels wide a cell of the strokes layer is."""
        return -(-max(self.shape) // _STROKES_SIDE) if self.huge else 1

    @property
    def strokes_shape(self) -> tuple[int, int]:
        return -(-self.shape[0] // self.strokes_step), -(-self.shape[1] // self.strokes_step)

    def image(self) -> Any:
        """An `Image`, or a scene if it is huge. It may read from disk, so call it off the interface thread."""
        if self.read:
            return self.read(self.huge)
        if self.huge:
            return as_scene(lazy(self.levels[0]), None if self.mask is None else lazy(self.mask))
        pixels, mask = compute_arrays(self.levels[0], self.mask)
        image = somseg.Image.from_array(pixels, self.name, bands_last=True).masked(mask)
        return replace(image, pixel_size=self.pixel_size)

    def overview(self) -> tuple[Any, tuple[float, float]]:
        """The finest `Image` that is not huge, and the height and width of its pixels."""
        if not self.huge:
            return self.image(), (1, 1)
        level = next((each for each in self.levels if _area(each) <= HUGE_PIXELS), self.levels[-1])
        step = int(np.ceil((_area(level) / HUGE_PIXELS) ** 0.5))
        (pixels,) = compute_arrays(level[step // 2 :: step, step // 2 :: step])
        size = step * self.shape[0] / level.shape[0], step * self.shape[1] / level.shape[1]
        mask = _coarse_mask(self.image(), pixels.shape, size) if self.read or self.mask is not None else None
        return somseg.Image.from_array(pixels, self.name, bands_last=True).masked(mask), size

    def scribbles(self, strokes: np.ndarray) -> np.ndarray:
        """Strokes at the image's size. Pages of zeros take no memory until they are written to."""
        if (step := self.strokes_step) == 1:
            return strokes
        marks, (y, x) = np.zeros(self.shape, strokes.dtype), np.nonzero(strokes)
        rows, columns = (np.minimum(v * step + step // 2, side - 1) for v, side in zip((y, x), self.shape, strict=True))
        marks[rows, columns] = strokes[y, x]
        return marks


def _coarse_mask(scene: Any, shape: tuple[int, ...], size: tuple[float, float]) -> np.ndarray | None:
    """A scene's mask at the centres of larger pixels. It is read through only if a grid of windows meets any."""
    starts = (np.linspace(0, max(side - _PROBE_SIDE, 0), 16, dtype=int).tolist() for side in scene.shape)
    spans = (
        [slice(at, min(at + _PROBE_SIDE, side)) for at in each] for each, side in zip(starts, scene.shape, strict=True)
    )
    if all(window.mask is None for window in read_windows(scene, [(y, x) for y, x in product(*spans)])):
        return None
    rows, columns = (((np.arange(shape[i]) + 0.5) * size[i]).astype(int).clip(max=scene.shape[i] - 1) for i in (0, 1))
    mask = np.empty(shape[:2], bool)
    for tile in split_into_tiles(scene.shape, 1024):
        down, across = tile.core
        y, x = (
            slice(*rows.searchsorted([down.start, down.stop])),
            slice(*columns.searchsorted([across.start, across.stop])),
        )
        mask[y, x] = scene.window(down, across).valid[np.ix_(rows[y] - down.start, columns[x] - across.start)]
    return mask


def lazy(array: Any) -> Any:
    import dask.array as da

    if isinstance(array, da.Array):
        return array
    if isinstance(array, np.ndarray):
        array = _Uncopied(array)
    # A window reads every chunk that it touches, and teaching reads hundreds of small windows.
    stored = getattr(array, "chunks", None)
    chunks = da.core.normalize_chunks("auto", array.shape, _CHUNK_BYTES, array.dtype, stored)
    return da.from_array(array, chunks=chunks, name=False, meta=np.empty((0,) * array.ndim, array.dtype))


class _Uncopied:
    """Dask copies a NumPy array that it is given, which would load a memory map."""

    def __init__(self, array: np.ndarray) -> None:
        self._array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim

    def __getitem__(self, where: Any) -> np.ndarray:
        return np.asarray(self._array[where])


def _area(array: Any) -> int:
    return array.shape[0] * array.shape[1]
