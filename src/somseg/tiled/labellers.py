"""What gives a tile its classes. Each looks no further than its halo, so tiles leave no seams."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import cv2
import numpy as np

from somseg.classes.classifier import Classifier
from somseg.core.errors import SomsegError
from somseg.core.image import Image
from somseg.core.picture import Picture, fill_masked
from somseg.core.rendering import RgbConversion
from somseg.core.scale import ValueScale
from somseg.core.scene import Scene
from somseg.core.tiles import Tile, shift_box, split_into_tiles, whole_box
from somseg.methods.local_histogram.method import SAMPLE_SIZE, local_histogram
from somseg.methods.registry import METHODS
from somseg.regions.enlarge import enlarge_labels
from somseg.regions.labels import look_up
from somseg.regions.measure import measure
from somseg.results.method_result import PixelClassifier
from somseg.tiled.sampling import sampled_windows

OVERVIEW_PIXELS = 16_000_000
JSEG_VALUES = 450_000_000  # Pixels times bands, of which fewer than three count as three. It takes about 3 GB.


class Labeller(Protocol):
    @property
    def halo(self) -> int: ...

    @property
    def grid(self) -> int: ...

    def __call__(self, image: Image, tile: Tile) -> tuple[np.ndarray, np.ndarray | None]:
        """From the tile's outer box, its core's classes (0 where masked) and their confidence if there is any."""


@dataclass(frozen=True, eq=False)
class ModelLabeller:
    classifier: Classifier
    scale: ValueScale
    confidence: type = np.float32
    origin: tuple[int, int] = (0, 0)  # Of a crop, in the whole image.

    @property
    def halo(self) -> int:
        return self.classifier.radius

    @property
    def grid(self) -> int:
        return self.classifier.grid

    def __call__(self, image: Image, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        top, left = (each % self.grid for each in self.origin)
        return self.classifier.classify(
            image.padded(top, left), self.scale, shift_box(tile.inner, top, left), self.confidence
        )


@dataclass(frozen=True, eq=False)
class SampleLabeller:
    """A paper's method, as it was fitted on a sample."""

    rule: PixelClassifier
    rendering: RgbConversion
    grid: int = 32  # The saliency pyramid's.

    @property
    def halo(self) -> int:
        return 3 * self.rule.reach  # A masked pixel within reach copies one up to twice as far away.

    def __call__(self, image: Image, tile: Tile) -> tuple[np.ndarray, None]:
        return self.rule(Picture.from_image(image, self.rendering))[tile.inner], None


@dataclass(frozen=True, eq=False)
class OverviewLabeller:
    """Regions found in an overview `grid` times smaller, whose borders are then moved to the full-size edges."""

    leaves: np.ndarray
    region_of_leaf: np.ndarray
    colours: np.ndarray
    rendering: RgbConversion
    grid: int

    @property
    def halo(self) -> int:
        return 12 * (self.grid - 1)

    def __call__(self, image: Image, tile: Tile) -> tuple[np.ndarray, None]:
        labels = self.leaves[tuple(slice(part.start // self.grid, -(-part.stop // self.grid)) for part in tile.outer)]
        labels = labels.astype(np.int32)
        regions = self.region_of_leaf[labels]
        if regions.min() == regions.max():
            regions = np.full(image.shape, regions[0, 0])
        elif self.grid > 1:
            levels = _halvings(Picture.from_image(image, self.rendering).rgb, self.grid)
            for rgb in levels[-2::-1]:
                labels = enlarge_labels(labels, rgb, self.colours)
            regions = look_up(self.region_of_leaf, labels)[: image.shape[0], : image.shape[1]]
        return (regions if image.mask is None else regions * image.mask)[tile.inner], None


def labeller_for(
    scene: Scene,
    method: str,
    options: Any,
    seed: int,
    rendering: RgbConversion,
    sample: Image,
    mapper: Callable[..., Any],
) -> Labeller:
    """Run a method on as much of the scene as it needs, and return what labels the tiles to match."""
    run, grid = METHODS[method].run, 1
    if method == "merge":
        while scene.shape[0] * scene.shape[1] > OVERVIEW_PIXELS * grid**2:
            grid *= 2
        picture = _overview(scene, rendering, grid, mapper)
    elif method == "jseg":
        picture = _whole_for_jseg(scene)
    else:
        picture = Picture.from_image(sample, rendering)
    if method == "local-histogram" and sample.shape != scene.shape:  # From any other sample it finds other classes.
        run = partial(local_histogram, source=sampled_windows(scene, rendering, SAMPLE_SIZE, options.window, mapper))
    labels = run(picture, options, seed)
    if labels.rule:
        return SampleLabeller(labels.rule, rendering)
    leaves, count = (labels.tree.leaves, labels.tree.n_leaves) if labels.tree else (labels.regions, labels.n_regions)
    region_of_leaf, colours = np.zeros(count + 1, np.int32), np.zeros((count + 1, 3), np.int32)
    region_of_leaf[leaves], colours[1:] = labels.regions, measure(leaves, count, picture.rgb).means.round()
    if picture.mask is not None:
        leaves = fill_masked(leaves[:, :, None], picture.mask)[:, :, 0]
    return OverviewLabeller(leaves.astype(np.min_scalar_type(count)), region_of_leaf, colours, rendering, grid)


def _whole_for_jseg(scene: Scene) -> Picture:
    """Its windows have fixed sizes and its merging spans the image, so neither an overview nor tiles will do."""
    area, most = scene.shape[0] * scene.shape[1], JSEG_VALUES // max(scene.bands, 3)
    if area > most:
        raise SomsegError(
            f"{scene.name} has {area / 1e6:,.0f} megapixels, but jseg must hold it whole and takes at most "
            f"{most / 1e6:,.0f}. Use the merge method, or crop or shrink the image."
        )
    return Picture.from_image(scene.window(*whole_box(scene.shape))).stretched()


def _overview(scene: Scene, rendering: RgbConversion, factor: int, mapper: Callable[..., Any]) -> Picture:
    def shrink(tile: Tile) -> tuple[np.ndarray, np.ndarray] | None:
        image = scene.window(*tile.core)
        if not image.valid.any():
            return None
        valid: Any = _padded(image.valid, factor)
        valid = valid.reshape(-1, factor, valid.shape[1]).any(axis=1)
        return _halvings(Picture.from_image(image, rendering).rgb, factor)[-1], valid.reshape(
            len(valid), -1, factor
        ).any(axis=2)

    tiles, shape = split_into_tiles(scene.shape, max(2048, factor)), tuple(-(-side // factor) for side in scene.shape)
    rgb, mask = np.zeros((*shape, 3), np.uint8), np.zeros(shape, bool)
    for tile, small in zip(tiles, mapper(shrink, tiles, "Overview"), strict=True):
        if small:
            box = tuple(slice(part.start // factor, -(-part.stop // factor)) for part in tile.core)
            rgb[box], mask[box] = small
    return Picture.from_image(Image(rgb, name=scene.name).masked(mask))


def _halvings(rgb: np.ndarray, factor: int) -> list[np.ndarray]:
    levels = [_padded(rgb, factor)]
    while 2 ** len(levels) <= factor:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


def _padded(array: np.ndarray, multiple: int) -> np.ndarray:
    spare = [(0, -side % multiple) for side in array.shape[:2]] + [(0, 0)] * (array.ndim - 2)
    return np.pad(array, spare, "edge") if np.any(spare) else array
