"""The features of one image that is taught from."""

from dataclasses import dataclass, field

import numpy as np

from somseg.classes.feature_sample import FeatureSample, PixelFeatures
from somseg.classes.levels import GRID, SIGMAS, reach
from somseg.classes.maps import ImagePlanes
from somseg.classes.pyramid import build_levels
from somseg.classes.scorer import Scorer
from somseg.classes.scribbles import ScribblePixels, group_by_tile
from somseg.core.image import Image
from somseg.core.memo import cached_property
from somseg.core.parallel import parallel_map
from somseg.core.scale import ValueScale
from somseg.core.scene import Scene
from somseg.core.tiles import Tile, split_into_boxes, whole_box


@dataclass(eq=False)
class ImageFeatures:
    """Gives the features under an image's scribbles, and keeps what makes the next stroke quick."""

    scene: Scene
    sample: FeatureSample
    cached: bool = False  # Whether the features of the whole image are kept, or only those under the last scribbles.
    _known: dict[tuple[int, int], PixelFeatures] = field(default_factory=dict)

    @cached_property
    def scale(self) -> ValueScale:
        return self.sample.calibration.scale_for_scene(self.scene)

    def at(self, pixels: ScribblePixels) -> PixelFeatures:
        """Return the features of marked pixels. Of a large image, only the parts around new ones are read."""
        if self.cached:
            return PixelFeatures.at(*self._whole, pixels.y, pixels.x)
        places = list(zip(pixels.y.tolist(), pixels.x.tolist(), strict=True))
        y, x = np.array([place for place in places if place not in self._known], np.intp).reshape(-1, 2).T
        for chosen, box in group_by_tile(y, x):
            rows, columns = Tile.around(box, self.scene.shape, reach(len(SIGMAS), True), GRID).outer
            features = self._features(self.scene.window(rows, columns))
            found = PixelFeatures.at(*features, y[chosen] - rows.start, x[chosen] - columns.start)
            self._known |= {(y.item(at), x.item(at)): found.at_rows(np.array([row])) for row, at in enumerate(chosen)}
        self._known = {place: self._known[place] for place in places}
        return PixelFeatures.concatenate([self._known[place] for place in places])

    def classify(self, scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
        """Return the (H, W) classes and confidence of the whole image, from its kept features."""
        (planes, levels), shape = self._whole, self.scene.shape
        classes, confidence = np.empty(shape, scorer.dtype), np.empty(shape, np.float32)
        strips = split_into_boxes(shape, -(-shape[0] // 512), 1)
        parallel_map(lambda box: scorer.classify(planes, levels, box, box, classes, confidence), strips, classes.size)
        return classes, confidence

    @cached_property
    def _whole(self) -> tuple[ImagePlanes, list[np.ndarray]]:
        return self._features(self.scene.window(*whole_box(self.scene.shape)))

    def _features(self, image: Image) -> tuple[ImagePlanes, list[np.ndarray]]:
        planes = ImagePlanes.from_image(image, self.scale)
        return planes, build_levels(planes, self.sample.codebooks, len(SIGMAS))
