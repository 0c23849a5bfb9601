"""Everything that is settled before the first tile is labelled."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from somseg.core.image import Image
from somseg.core.memo import cached_property
from somseg.core.rendering import Rendering
from somseg.core.scene import Scene
from somseg.core.tiles import Tile, tiles_of
from somseg.methods.small_regions import SmallRegions
from somseg.tiled.labellers import ByOverview, Labeller, labeller_for, sample_image

TILE_SIDE = 3072


@dataclass(frozen=True, eq=False)
class Plan:
    labeller: Labeller
    shape: tuple[int, int]
    side: int
    min_area: float
    kind: str  # What the labels are: "shared" classes, the image's "own" classes, or "regions" only.
    rendering: Rendering | None = None

    @classmethod
    def of_method(
        cls, scene: Scene, side: int, method: str, options: Any, seed: int, mapper: Callable[..., Any]
    ) -> "Plan":
        sample = sample_image(scene)
        rendering = Rendering.of(sample)
        labeller = labeller_for(scene, method, options, seed, rendering, sample, mapper)
        if isinstance(labeller, ByOverview):  # Anything under a pixel of the overview is a crumb left at a seam.
            return cls(labeller, scene.shape, side, labeller.grid**2, "regions", rendering)
        assert isinstance(options, SmallRegions)
        area = sample.valid.sum() if sample.shape == scene.shape else _valid_area(scene)
        return cls(labeller, scene.shape, side, options.least_area(int(area)), "own", rendering)

    @cached_property
    def tiles(self) -> list[Tile]:
        return tiles_of(self.shape, self.side, self.labeller.halo, self.labeller.grid)

    @property
    def across(self) -> int:
        return -(-self.shape[1] // self.side)


def labelled(labeller: Labeller, image: Image, tile: Tile) -> tuple[np.ndarray, np.ndarray | None]:
    """int32 classes of a tile's core, and their confidence, from its outer box."""
    if image.mask is not None and not image.mask[tile.inner].any():
        return np.zeros(image.mask[tile.inner].shape, np.int32), None
    classes, confidence = labeller(image, tile)
    return np.ascontiguousarray(classes, np.int32), confidence


def default_side(pixel_bytes: int) -> int:
    """Smaller for many bands, so that a tile takes about the same memory."""
    return TILE_SIDE if pixel_bytes <= 8 else 1024 if pixel_bytes <= 64 else 512


def _valid_area(scene: Scene) -> float:
    """Estimated from a grid of windows."""
    height, width = scene.shape
    places = (np.linspace(0, side - 1, 12).astype(int).tolist() for side in (height, width))
    hits = [scene.window(slice(y, y + 1), slice(x, x + 1)).valid.any() for y, x in product(*places)]
    return max(float(np.mean(hits)), 0.01) * height * width
