"""An image that strokes are drawn on, and its features under them."""

from dataclasses import dataclass, field

import numpy as np

from somseg.classes.calibration import ImageStats
from somseg.classes.feature_sample import FeatureSample, PixelFeatures
from somseg.classes.levels import GRID, SIGMAS, reach
from somseg.classes.maps import ImagePlanes
from somseg.classes.pyramid import whole_levels
from somseg.classes.scorer import Scorer
from somseg.classes.scribbles import ScribblePixels, by_tile
from somseg.core.image import Image
from somseg.core.memo import cached_property
from somseg.core.parallel import parallel_map
from somseg.core.scale import ValueScale
from somseg.core.scene import Scene
from somseg.core.tiles import Tile, split_into_boxes, whole_box


@dataclass(eq=False)
class ImageFeatures:
    image: Scene
    survey: FeatureSample
    keep: bool = False  # Whether the features of the whole image are kept.
    _known: dict[tuple[int, int], PixelFeatures] = field(
        default_factory=dict
    )  # If not, those under the last strokes are.

    @cached_property
    def scale(self) -> ValueScale:
        return self.survey.values.scale_for(ImageStats.from_scene(self.image))

    def points(self, strokes: ScribblePixels) -> PixelFeatures:
        if self.keep:
            return PixelFeatures.at(*self._whole, strokes.y, strokes.x)
        places = list(zip(strokes.y.tolist(), strokes.x.tolist(), strict=True))
        y, x = np.array([place for place in places if place not in self._known], np.intp).reshape(-1, 2).T
        for chosen, box in by_tile(y, x):
            rows, columns = Tile.around(box, self.image.shape, reach(len(SIGMAS), True), GRID).outer
            features = self._features(self.image.window(rows, columns))
            found = PixelFeatures.at(*features, y[chosen] - rows.start, x[chosen] - columns.start)
            self._known |= {(y.item(at), x.item(at)): found.at_rows(np.array([row])) for row, at in enumerate(chosen)}
        self._known = {place: self._known[place] for place in places}
        return PixelFeatures.concatenate([self._known[place] for place in places])

    def classify(self, scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
        (planes, levels), shape = self._whole, self.image.shape
        classes, confidence = np.empty(shape, scorer.dtype), np.empty(shape, np.float32)
        strips = split_into_boxes(shape, -(-shape[0] // 512), 1)
        parallel_map(lambda box: scorer.classify(planes, levels, box, box, classes, confidence), strips, classes.size)
        return classes, confidence

    @cached_property
    def _whole(self) -> tuple[ImagePlanes, list[np.ndarray]]:
        return self._features(self.image.window(*whole_box(self.image.shape)))

    def _features(self, image: Image) -> tuple[ImagePlanes, list[np.ndarray]]:
        planes = ImagePlanes.from_image(image, self.scale)
        return planes, whole_levels(planes, self.survey.maps, len(SIGMAS))
