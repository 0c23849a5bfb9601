"""An image that strokes are drawn on, and its features under them."""

from dataclasses import dataclass, field

import numpy as np

from somseg.classes.cascade import whole_levels
from somseg.classes.levels import GRID, SIGMAS, reach
from somseg.classes.maps import Planes
from somseg.classes.points import Points, Survey
from somseg.classes.scorer import Scorer
from somseg.classes.strokes import Strokes, by_tile
from somseg.classes.values import Profile
from somseg.core.image import Image
from somseg.core.memo import cached_property
from somseg.core.parallel import spread
from somseg.core.scale import ValueScale
from somseg.core.scene import Scene
from somseg.core.tiles import Tile, grid_of, whole_box


@dataclass(eq=False)
class Marked:
    image: Scene
    survey: Survey
    keep: bool = False  # Whether the features of the whole image are kept.
    _known: dict[tuple[int, int], Points] = field(default_factory=dict)  # If not, those under the last strokes are.

    @cached_property
    def scale(self) -> ValueScale:
        return self.survey.values.scale_for(Profile.of(self.image))

    def points(self, strokes: Strokes) -> Points:
        if self.keep:
            return Points.at(*self._whole, strokes.y, strokes.x)
        places = list(zip(strokes.y.tolist(), strokes.x.tolist(), strict=True))
        y, x = np.array([place for place in places if place not in self._known], np.intp).reshape(-1, 2).T
        for chosen, box in by_tile(y, x):
            rows, columns = Tile.around(box, self.image.shape, reach(len(SIGMAS), True), GRID).outer
            features = self._features(self.image.window(rows, columns))
            found = Points.at(*features, y[chosen] - rows.start, x[chosen] - columns.start)
            self._known |= {(y.item(at), x.item(at)): found.at_rows(np.array([row])) for row, at in enumerate(chosen)}
        self._known = {place: self._known[place] for place in places}
        return Points.joined([self._known[place] for place in places])

    def classify(self, scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
        (planes, levels), shape = self._whole, self.image.shape
        classes, confidence = np.empty(shape, scorer.dtype), np.empty(shape, np.float32)
        strips = grid_of(shape, -(-shape[0] // 512), 1)
        spread(lambda box: scorer.classify(planes, levels, box, box, classes, confidence), strips, classes.size)
        return classes, confidence

    @cached_property
    def _whole(self) -> tuple[Planes, list[np.ndarray]]:
        return self._features(self.image.window(*whole_box(self.image.shape)))

    def _features(self, image: Image) -> tuple[Planes, list[np.ndarray]]:
        planes = Planes.of(image, self.scale)
        return planes, whole_levels(planes, self.survey.maps, len(SIGMAS))
