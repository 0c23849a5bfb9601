"""Give each pixel its class, from the pixels within a fixed radius and from nothing else."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from somseg.classes.calibration import Calibration
from somseg.classes.levels import reach
from somseg.classes.maps import Codebooks, ImagePlanes, map_samples
from somseg.classes.scorer import Scorer
from somseg.core.image import Image
from somseg.core.parallel import current_workers, parallel_map
from somseg.core.scale import ValueScale
from somseg.core.scene import Scene, sample_windows
from somseg.core.tiles import Box, Tile, box_shape, shift_box, split_into_boxes

_PART_BYTES = 200 << 20  # Of planes and scores, for each thread.
UNUSUAL_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Classifier:
    """Holds a model's numbers: how to scale an image's values, the two codebooks and the linear scorer."""

    calibration: Calibration
    codebooks: Codebooks
    scorer: Scorer

    @property
    def radius(self) -> int:
        """Return how many rows and columns away a pixel can still affect a class."""
        return reach(len(self.scorer.of_levels), self.scorer.textured)

    @property
    def grid(self) -> int:
        """Return the step that a crop must start on to give the whole image's classes."""
        return max(2 ** len(self.scorer.of_levels), 4)

    def classify(
        self, image: Image, scale: ValueScale, box: Box, dtype: DTypeLike = np.float32
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the (H, W) classes in a box and their confidence, as float32 or as uint8 out of 255."""
        shape = box_shape(box)
        classes, confidence = np.zeros(shape, self.scorer.dtype), np.zeros(shape, dtype)
        halo = reach(len(self.scorer.of_levels), self.scorer.textured, image.mask is not None)

        def classify_part(part: Box) -> None:
            tile = Tile.around(shift_box(part, box[0].start, box[1].start), image.shape, halo, self.grid)
            window = image.window(*tile.outer)
            if window.mask is None or window.mask[tile.inner].any():
                planes = ImagePlanes.from_image(window, scale)
                self.scorer.classify(planes, self.codebooks, tile.inner, part, classes, confidence)

        parallel_map(classify_part, self._parts(shape), classes.size)
        return classes, confidence

    def _parts(self, shape: tuple[int, int]) -> list[Box]:
        """Split a shape into boxes that suit the memory and the number of threads. The split changes no result."""
        pixel_bytes = (
            4 + 8 * self.calibration.bands * (self.calibration.bands not in (1, 3)) + 4 * len(self.scorer.numbers) / 3
        )
        side = max(int((_PART_BYTES / pixel_bytes) ** 0.5), 4 * self.radius)
        down, across = (-(-length // side) for length in shape)
        least, workers = max(2 * self.radius, 192), current_workers()
        while down * across % workers and down * across <= 4 * workers:
            height, width = shape[0] / (down + 1), shape[1] / (across + 1)  # Of the parts, after one more cut.
            if max(height, width) < least:
                break
            down, across = (down + 1, across) if height >= width else (down, across + 1)
        return split_into_boxes(shape, down, across)

    def is_unusual(self, scene: Scene, scale: ValueScale) -> bool:
        """Tell whether many pixels have a colour, or a texture, that was rare where the codebooks were trained."""
        samples = [map_samples(ImagePlanes.from_image(window, scale), 256) for window in sample_windows(scene, 48, 16)]
        colours, textures = (np.hstack(parts) for parts in zip(*samples, strict=True))
        return (
            max(self.codebooks.colour.outlier_share(colours), self.codebooks.texture.outlier_share(textures))
            > UNUSUAL_SHARE
        )
