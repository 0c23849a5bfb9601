"""Everything that is settled before the first tile is labelled."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from somseg.core.content import ContentScene
from somseg.core.errors import check_whole
from somseg.core.image import Image
from somseg.core.memo import cached_property
from somseg.core.rendering import RgbConversion
from somseg.core.scene import Scene, is_huge
from somseg.core.tiles import Tile, box_shape, split_into_tiles
from somseg.methods.entry import Method
from somseg.tiled.labellers import Labeller, labeller_for

_WIDEST_HALOS = 400  # Of a model, above and below.


@dataclass(frozen=True, eq=False)
class TilePlan:
    labeller: Labeller
    shape: tuple[int, int]
    side: int
    min_area: float
    kind: str  # What the labels are: "shared" classes, the image's "own" classes, or "regions" only.
    rendering: RgbConversion | None = None

    @classmethod
    def of_method(
        cls, scene: Scene, side: int, method: Method, options: Any, seed: int, mapper: Callable[..., Any]
    ) -> "TilePlan":
        labeller = labeller_for(scene, method, options, seed, mapper)
        kind = "own" if labeller.gives_classes else "regions"
        return cls(labeller, scene.shape, side, labeller.min_area, kind, replace(labeller.rendering, stretch=None))

    @cached_property
    def tiles(self) -> list[Tile]:
        return split_into_tiles(self.shape, self.side, self.labeller.halo, self.labeller.grid)

    @property
    def across(self) -> int:
        return -(-self.shape[1] // self.side)


def labelled(labeller: Labeller, image: Image, tile: Tile) -> tuple[np.ndarray, np.ndarray | None]:
    """The uint8 or int32 classes of a tile's core, and their confidence, from its outer box."""
    if image.mask is not None and not image.mask[tile.inner].any():
        return np.zeros(box_shape(tile.core), np.uint8), None
    classes, confidence = labeller(image, tile)
    return np.ascontiguousarray(classes, np.uint8 if classes.dtype == np.uint8 else np.int32), confidence


def tile_side(wanted: int | None, scene: Any) -> int:
    """By default, large enough that halos cost little, and small enough to keep threads busy and memory low."""
    if wanted is not None:
        check_whole("tile", wanted, 1)
        return wanted
    scene = scene.source if isinstance(scene, ContentScene) else scene
    side = 2048 if scene.pixel_bytes <= 8 else 1024 if scene.pixel_bytes <= 64 else 512
    if scene.pixel_bytes <= 3 and is_huge(scene.shape, scene.pixel_bytes):
        side = 4096
    # Where whole rows are decoded at once, a row of tiles and its halos must fit in those that are kept.
    return side if scene.rows_kept is None else min(side, (scene.rows_kept - _WIDEST_HALOS) // 256 * 256)
