"""Everything that gives a pixel its class. The class depends on the pixels within `radius`, and on nothing else."""

from dataclasses import dataclass

import numpy as np

from somseg.classes.levels import levels_of, reach
from somseg.classes.maps import Maps, Planes, map_samples
from somseg.classes.scorer import Scorer
from somseg.classes.values import Values
from somseg.core.image import Image
from somseg.core.parallel import current_workers, spread
from somseg.core.scale import ValueScale
from somseg.core.scene import Scene, sample_windows
from somseg.core.tiles import Tile, tiles_of

_TILE_VALUES = 3 * 2560**2  # Pixels times bands; this bounds the memory that one thread takes.
UNUSUAL_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Classifier:
    values: Values
    maps: Maps
    scorer: Scorer

    @property
    def radius(self) -> int:
        return reach(len(self.scorer.of_levels), self.scorer.textured)

    @property
    def grid(self) -> int:
        return max(2 ** len(self.scorer.of_levels), 4)

    def classify(self, image: Image, scale: ValueScale) -> tuple[np.ndarray, np.ndarray]:
        """int32 classes, and each pixel's lead in log odds over the next class."""
        classes, leads = np.zeros(image.shape, np.int32), np.zeros(image.shape, np.float32)
        # Tiles change no result, so they may suit the cache, the memory and the number of threads.
        side = int((min(_TILE_VALUES / max(self.values.bands, 3), classes.size / current_workers() * 1.5)) ** 0.5)
        side = max(min(side, 32 * self.radius), 4 * self.radius, 384)

        def classify_tile(tile: Tile) -> None:
            part = image.window(*tile.outer)
            if part.mask is None or part.mask[tile.inner].any():
                planes, maps = Planes.of(part, scale), self.maps if self.scorer.textured else None
                found = self.scorer.classify(planes, levels_of(planes, maps, len(self.scorer.of_levels)))
                classes[tile.core], leads[tile.core] = found[0][tile.inner], found[1][tile.inner]

        spread(classify_tile, tiles_of(image.shape, side, self.radius, self.grid, even=True), classes.size)
        return classes, leads

    def is_unusual(self, scene: Scene, scale: ValueScale) -> bool:
        """Whether many pixels have a colour, or a texture, that was rare where the maps were trained."""
        samples = [map_samples(Planes.of(window, scale), 256) for window in sample_windows(scene, 48, 16)]
        colours, textures = (np.hstack(parts) for parts in zip(*samples, strict=True))
        return max(self.maps.colour.strange_share(colours), self.maps.texture.strange_share(textures)) > UNUSUAL_SHARE
