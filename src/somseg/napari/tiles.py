"""Classify a huge image only where the user looks.

napari reads a layer on the interface thread, and reads all of it when zoomed out. So reading
computes nothing here: it gives the tiles that are done, and zeros elsewhere.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from somseg import Model
from somseg.napari.plane import LayerPlane

SIDE = 1024
MAX_TILES_IN_VIEW = 16
_MAX_CACHED_TILES = 200

Index = tuple[int, int]


def uncertainty_image(classes: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Return (H, W) uint8: 255 where the best two classes tie, 0 where there is no doubt or no class."""
    return ((1 - confidence) * 255).astype(np.uint8) * (classes != 0)


class TileCache:
    """Holds the classes and uncertainty of the tiles that were classified last, by (row, column) in `done`."""

    def __init__(self, model: Model, plane: LayerPlane) -> None:
        self._result = model.classify(plane.image())  # Lazy. It settles the whole image's value scale.
        self._count = max(model.names) + 1
        self.shape, self.dtypes = plane.shape, (np.min_scalar_type(self._count - 1), np.dtype(np.uint8))
        self.done: dict[Index, tuple[np.ndarray, np.ndarray]] = {}
        self._areas: dict[Index, np.ndarray] = {}

    def pyramid(self, part: int) -> list["Level"]:
        """Return multiscale data for napari, of the classes (0) or the uncertainty (1)."""
        halvings = max(int(np.ceil(np.log2(max(self.shape) / SIDE))), 1)
        return [Level(self, part, 2**level) for level in range(halvings + 1)]

    def within(self, low: np.ndarray, high: np.ndarray) -> list[Index]:
        """Return the tiles that the box between two (row, column) corners touches, from its middle outwards."""
        down, across = (
            range(max(int(a // SIDE), 0), int(min(b, side - 1) // SIDE) + 1)
            for a, b, side in zip(low, high, self.shape, strict=True)
        )
        y, x = (low + high) / 2 / SIDE - 0.5
        return sorted(product(down, across), key=lambda index: (index[0] - y) ** 2 + (index[1] - x) ** 2)

    def compute(self, index: Index) -> None:
        """Classify one tile. Call it in the background."""
        rows, columns = (slice(n * SIDE, min((n + 1) * SIDE, side)) for n, side in zip(index, self.shape, strict=True))
        classes, confidence = self._result.window(rows, columns)
        # New dictionaries, since the interface thread may be reading the old ones.
        self._areas = self._areas | {index: np.bincount(classes.ravel(), minlength=self._count)}
        kept = dict(list(self.done.items())[1 - _MAX_CACHED_TILES :])
        self.done = kept | {index: (classes.astype(self.dtypes[0]), uncertainty_image(classes, confidence))}

    def areas(self) -> np.ndarray:
        """Return the pixel count of each class in the tiles seen so far."""
        return sum(self._areas.values(), np.zeros(self._count, np.int64))


@dataclass(frozen=True, eq=False)
class Level:
    """Acts as an array of every `step`th pixel. Slices stay lazy, and show the tiles that are done when read."""

    tiles: TileCache
    part: int
    step: int
    window: tuple[range, ...] | None = None
    ndim = 2

    @property
    def _ranges(self) -> tuple[range, ...]:
        return self.window or tuple(range(0, side, self.step) for side in self.tiles.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self._ranges))

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def dtype(self) -> np.dtype:
        return self.tiles.dtypes[self.part]

    def __getitem__(self, where: Any) -> Any:
        where = where if isinstance(where, tuple) else (where,)
        where = (*(key for key in where if key is not Ellipsis), slice(None), slice(None))[:2]
        picked = [axis[key] for axis, key in zip(self._ranges, where, strict=True)]
        ranges = tuple(span if isinstance(span, range) else range(span, span + 1) for span in picked)
        level = Level(self.tiles, self.part, self.step, ranges)
        if all(isinstance(span, range) for span in picked):
            return level
        return np.asarray(level)[tuple(slice(None) if isinstance(span, range) else 0 for span in picked)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        out = np.zeros(self.shape, dtype or self.dtype)
        rows, columns = (np.arange(span.start, span.stop, span.step) for span in self._ranges)
        for (down, across), parts in self.tiles.done.items():
            y, x = np.flatnonzero(rows // SIDE == down), np.flatnonzero(columns // SIDE == across)
            if len(y) and len(x):
                out[y[0] : y[-1] + 1, x[0] : x[-1] + 1] = parts[self.part][rows[y] % SIDE][:, columns[x] % SIDE]
        return out
