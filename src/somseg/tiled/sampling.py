"""The very pixels that a method samples in memory, gathered from a scene tile by tile."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from somseg.core.picture import Picture, sample_positions
from somseg.core.rendering import RgbConversion
from somseg.core.scene import Scene
from somseg.core.tiles import Tile, box_shape, split_into_tiles

_SIDE = 2048


def sampled_windows(
    scene: Scene, rendering: RgbConversion, size: int, window: int, mapper: Callable[..., Any]
) -> Picture:
    """A column of the square windows around the scene's `sample_positions`, in which only the centres are valid."""
    tiles, across = split_into_tiles(scene.shape, _SIDE, 3 * (window // 2)), -(-scene.shape[1] // _SIDE)

    def table(counts: Any) -> np.ndarray:
        """(H, tiles across), from each tile's valid pixels in each of its rows."""
        return np.vstack([np.column_stack(counts[first : first + across]) for first in range(0, len(tiles), across)])

    # The positions depend on the mask. The first pass assumes none and counts, so only a masked scene is read twice.
    assumed, counted = None, table([np.full(*box_shape(tile.core)) for tile in tiles])
    while assumed is None or not np.array_equal(assumed, counted):
        assumed, ends = counted, np.cumsum(counted)
        ranks = sample_positions((1, int(ends[-1])), None, size)
        cells = np.searchsorted(ends, ranks, "right")
        rows, ranks = cells // across, ranks - ends[cells] + assumed.flat[cells]
        owners = rows // _SIDE * across + cells % across
        jobs = [(tile, rows[owners == index] % _SIDE, ranks[owners == index]) for index, tile in enumerate(tiles)]
        counts, parts = zip(*mapper(partial(_gather, scene, rendering, window), jobs, "Sample"), strict=True)
        counted = table(counts)
    windows = np.concatenate(parts)[np.argsort(np.argsort(owners, kind="stable"))]
    centres = np.zeros(windows.shape[:3], bool)
    centres[:, window // 2, window // 2] = True
    return Picture(windows.reshape(-1, window, 3), centres.reshape(-1, window))


def _gather(
    scene: Scene, rendering: RgbConversion, window: int, job: tuple[Tile, np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The valid pixels in each row of a tile, and the windows around those that have some ranks in some rows."""
    tile, rows, ranks = job
    image = scene.window(*tile.outer)
    valid = image.valid[tile.inner]
    counts = np.count_nonzero(valid, axis=1)
    if not len(rows) or (ranks >= counts[rows]).any():
        return counts, np.empty((0, window, window, 3), np.uint8)
    columns = np.array([np.flatnonzero(valid[row])[rank] for row, rank in zip(rows, ranks, strict=True)])
    y, x = (
        np.pad(np.arange(side), window // 2, "symmetric")[at[:, None] + part.start + np.arange(window)]
        for at, part, side in zip((rows, columns), tile.inner, image.shape, strict=True)
    )
    return counts, Picture.from_image(image, rendering).rgb[y[:, :, None], x[:, None]]
