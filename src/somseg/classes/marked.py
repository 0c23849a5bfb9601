"""An image that strokes are drawn on, and its features under them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somseg.classes.levels import GRID, SIGMAS, reach, whole_levels
from somseg.classes.maps import Planes
from somseg.classes.points import Points, Survey
from somseg.classes.scorer import Scorer
from somseg.classes.strokes import Strokes
from somseg.classes.values import Profile
from somseg.core.image import Image
from somseg.core.scale import ValueScale
from somseg.core.tiles import Tile

_TILE_SIDE = 1024


@dataclass(frozen=True, eq=False)
class Marked:
    image: Image
    survey: Survey
    keep: bool = False  # Whether the features of the whole image are kept.

    @cached_property
    def scale(self) -> ValueScale:
        return self.survey.values.scale_for(Profile.of(self.image))

    def points(self, strokes: Strokes) -> Points:
        if self.keep:
            return Points.at(*self._whole, strokes.y, strokes.x)
        tiles = strokes.y // _TILE_SIDE * (self.image.shape[1] // _TILE_SIDE + 1) + strokes.x // _TILE_SIDE
        parts = []
        for number in np.unique(tiles):
            y, x = strokes.y[tiles == number], strokes.x[tiles == number]
            box = slice(int(y.min()), int(y.max()) + 1), slice(int(x.min()), int(x.max()) + 1)
            rows, columns = Tile.around(box, self.image.shape, reach(len(SIGMAS), True), GRID).outer
            parts.append(
                Points.at(*self._features(self.image.window(rows, columns)), y - rows.start, x - columns.start)
            )
        return Points.joined(parts).at_rows(np.argsort(np.argsort(tiles, kind="stable")))

    def classify(self, scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
        planes, levels = self._whole
        return scorer.classify(planes, [(level, slice(None), cells) for level, cells in enumerate(levels)])

    @cached_property
    def _whole(self) -> tuple[Planes, list[np.ndarray]]:
        return self._features(self.image)

    def _features(self, image: Image) -> tuple[Planes, list[np.ndarray]]:
        planes = Planes.of(image, self.scale)
        return planes, whole_levels(planes, self.survey.maps, len(SIGMAS))
