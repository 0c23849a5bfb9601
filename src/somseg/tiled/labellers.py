"""What gives a tile its classes. Each looks no further than its halo, so tiles leave no seams.

A labeller is called with the image in a tile's outer box, which must start on a multiple of its `grid`. It returns
the classes of the tile's core, 0 where masked, and their confidence if there is any.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import cv2
import numpy as np

from somseg.classes.classifier import Classifier
from somseg.core.errors import SomsegError
from somseg.core.image import Image, valid_area
from somseg.core.picture import Picture, fill_masked
from somseg.core.rendering import RgbConversion
from somseg.core.scale import ValueScale
from somseg.core.scene import Scene, read_windows, sample_image
from somseg.core.tiles import Tile, shift_box, split_into_tiles, whole_box
from somseg.methods.entry import Method
from somseg.methods.registry import DEFAULT_METHOD
from somseg.methods.small_regions import minimum_area
from somseg.regions.enlarge import enlarge_labels
from somseg.regions.labels import look_up
from somseg.regions.measure import measure
from somseg.results.method_result import MethodResult, PixelClassifier
from somseg.tiled.sampling import sampled_windows

OVERVIEW_PIXELS = 16_000_000
WHOLE_VALUES = 450_000_000  # Pixels times bands, of which fewer than three count as three. For jseg, about 3 GB.


@dataclass(frozen=True, eq=False)
class ModelLabeller:
    """A model's classes, on the value scale that suits one image."""

    gives_classes: ClassVar[bool] = True
    classifier: Classifier
    scale: ValueScale
    min_area: float = 0
    origin: tuple[int, int] = (0, 0)  # Of a crop, in the whole image.
    confidence: type = np.float32

    @property
    def halo(self) -> int:
        return self.classifier.radius

    @property
    def grid(self) -> int:
        return self.classifier.grid

    def __call__(self, image: Image, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        top, left = (start % self.grid for start in self.origin)
        if top or left:  # Line the crop up with the whole image's grid.
            mask = None if image.mask is None else np.pad(image.mask, ((top, 0), (left, 0)), "edge")
            image = Image(np.pad(image.pixels, ((top, 0), (left, 0), (0, 0)), "edge"), mask)
        return self.classifier.classify(image, self.scale, shift_box(tile.inner, top, left), self.confidence)


@dataclass(frozen=True, eq=False)
class SampleLabeller:
    """Classes from a method that was fitted on a sample."""

    gives_classes: ClassVar[bool] = True
    rule: PixelClassifier
    conversion: RgbConversion
    min_area: float
    grid: int = 32  # The saliency pyramid's.

    @property
    def halo(self) -> int:
        return 3 * self.rule.reach  # A masked pixel within reach copies one up to twice as far away.

    def __call__(self, image: Image, tile: Tile) -> tuple[np.ndarray, None]:
        return self.rule(Picture.from_image(image, self.conversion))[tile.inner], None


@dataclass(frozen=True, eq=False)
class OverviewLabeller:
    """Regions found in an overview `grid` times smaller, whose borders are then moved to the full-size edges."""

    leaves: np.ndarray
    label_of_leaf: np.ndarray
    colours: np.ndarray
    conversion: RgbConversion
    grid: int
    gives_classes: bool

    @classmethod
    def from_result(
        cls, result: MethodResult, overview: Picture, conversion: RgbConversion, grid: int
    ) -> "OverviewLabeller":
        """Keep the finest regions that a method found in the overview, with their mean colours."""
        tree, classes = result.tree, result.region_classes
        labels = result.regions if classes is None else classes[result.regions]
        leaves, count = (tree.leaves, tree.n_leaves) if tree else (result.regions, result.n_regions)
        label_of_leaf, colours = np.zeros(count + 1, np.int32), np.zeros((count + 1, 3), np.int32)
        label_of_leaf[leaves], colours[1:] = labels, measure(leaves, count, overview.rgb).means.round()
        if overview.mask is not None:
            leaves = fill_masked(leaves[:, :, None], overview.mask)[:, :, 0]
        return cls(
            leaves.astype(np.min_scalar_type(count)), label_of_leaf, colours, conversion, grid, classes is not None
        )

    @property
    def min_area(self) -> float:
        return self.grid**2  # Anything under a pixel of the overview is a crumb left at a seam.

    @property
    def halo(self) -> int:
        return 12 * (self.grid - 1)

    def __call__(self, image: Image, tile: Tile) -> tuple[np.ndarray, None]:
        labels = self.leaves[tuple(slice(part.start // self.grid, -(-part.stop // self.grid)) for part in tile.outer)]
        labels = labels.astype(np.int32)
        regions = self.label_of_leaf[labels]
        if regions.min() == regions.max():
            regions = np.full(image.shape, regions[0, 0])
        elif self.grid > 1:
            levels = _halvings(Picture.from_image(image, self.conversion).rgb, self.grid)
            for rgb in levels[-2::-1]:
                labels = enlarge_labels(labels, rgb, self.colours)
            regions = look_up(self.label_of_leaf, labels)[: image.shape[0], : image.shape[1]]
        return (regions if image.mask is None else regions * image.mask)[tile.inner], None


Labeller = ModelLabeller | SampleLabeller | OverviewLabeller


def labeller_for(
    scene: Scene, method: Method, options: Mapping[str, Any], seed: int, mapper: Callable[..., Any]
) -> SampleLabeller | OverviewLabeller:
    """Run a method on as much of the scene as its entry asks for, and return what labels the tiles to match."""
    sample = sample_image(scene)
    conversion = RgbConversion.from_image(sample)
    conversion = conversion.stretched(conversion.rgb(sample), sample.mask)
    if method.tiling == "sample":
        whole, windows = sample.shape == scene.shape, []
        if method.training_windows and not whole:
            windows.append(sampled_windows(scene, conversion, *method.training_windows(options), mapper))
        rule = method.run(Picture.from_image(sample, conversion), options, seed, *windows).rule
        assert rule, f"{method.name} is tiled from a sample, so it must return a rule."
        area = int(valid_area(sample.shape, sample.mask) if whole else _estimate_valid_area(scene))
        return SampleLabeller(rule, conversion, minimum_area(options, area, method.default_region_share))
    grid = 1
    while method.tiling == "overview" and scene.shape[0] * scene.shape[1] > OVERVIEW_PIXELS * grid**2:
        grid *= 2
    picture = _overview(scene, conversion, grid, mapper) if method.tiling == "overview" else _read_whole(scene, method)
    return OverviewLabeller.from_result(method.run(picture, options, seed), picture, conversion, grid)


def _estimate_valid_area(scene: Scene) -> float:
    """Estimate the number of valid pixels from a grid of single ones."""
    height, width = scene.shape
    places = (np.linspace(0, side - 1, 12).astype(int).tolist() for side in (height, width))
    boxes = [(slice(y, y + 1), slice(x, x + 1)) for y, x in product(*places)]
    hits = [window.valid.any() for window in read_windows(scene, boxes)]
    return max(float(np.mean(hits)), 0.01) * height * width


def _read_whole(scene: Scene, method: Method) -> Picture:
    """Read a scene whole, or refuse one that would take too much memory."""
    area, most = scene.shape[0] * scene.shape[1], WHOLE_VALUES // max(scene.bands, 3)
    if area > most:
        raise SomsegError(
            f"{scene.name} has {area / 1e6:,.0f} megapixels, but {method.name} must hold it whole and takes at most "
            f"{most / 1e6:,.0f}. Use the {DEFAULT_METHOD} method, or crop or shrink the image."
        )
    return Picture.from_image(scene.window(*whole_box(scene.shape))).stretched()


def _overview(scene: Scene, conversion: RgbConversion, factor: int, mapper: Callable[..., Any]) -> Picture:
    def shrink(tile: Tile) -> tuple[np.ndarray, np.ndarray] | None:
        image = scene.window(*tile.core)
        if not image.valid.any():
            return None
        valid: Any = _padded(image.valid, factor)
        valid = valid.reshape(-1, factor, valid.shape[1]).any(axis=1)
        return _halvings(Picture.from_image(image, conversion).rgb, factor)[-1], valid.reshape(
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
