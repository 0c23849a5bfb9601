"""The features of some pixels, as rows to fit a scorer on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from somseg.classes.calibration import Calibration
from somseg.classes.levels import SIGMAS, CellLayout, cells_at
from somseg.classes.maps import Codebooks, ImagePlanes, map_samples
from somseg.classes.patches import Patch, sample_patches
from somseg.classes.pyramid import build_levels
from somseg.core.parallel import parallel_map
from somseg.core.picture import sample_positions
from somseg.core.scene import Scene

POINTS = 12_000
BLANK_LEVELS = 32
# How far away, at each level, lies the pixel that shows whether a class carries on: about two windows.
DISTANCES = (6, 14, 28, 56, 100)


@dataclass(frozen=True, eq=False)
class PixelFeatures:
    """The colours of N pixels, and the cells around them at each level."""

    colours: np.ndarray  # (N, colour planes)
    cells: np.ndarray  # (N, levels, cell size)

    @classmethod
    def at(cls, planes: ImagePlanes, levels: Sequence[np.ndarray], y: np.ndarray, x: np.ndarray) -> "PixelFeatures":
        """Read the features at some rows and columns of an image whose levels are known."""
        cells = np.stack([cells_at(cells, level, y, x) for level, cells in enumerate(levels)], axis=1)
        return cls(planes.colour_at(y, x).T, cells)

    @classmethod
    def concatenate(cls, parts: Sequence["PixelFeatures"]) -> "PixelFeatures":
        return cls(np.concatenate([part.colours for part in parts]), np.concatenate([part.cells for part in parts]))

    @property
    def layout(self) -> CellLayout:
        return CellLayout(self.colours.shape[1], textured=True)

    def at_rows(self, rows: np.ndarray) -> "PixelFeatures":
        return PixelFeatures(self.colours[rows], self.cells[rows])

    def rows(self) -> np.ndarray:
        """Return all the features as one (N, features) matrix."""
        return np.hstack([self.colours, self.cells.reshape(len(self.cells), -1)])


@dataclass(frozen=True, eq=False)
class FeatureSample:
    """The features of a sample of a collection's pixels, on which classes are then fitted."""

    calibration: Calibration
    codebooks: Codebooks
    points: PixelFeatures
    # For each point and level, another pixel that level's distance away. Its colour is that of level 0's.
    partners: PixelFeatures
    owners: np.ndarray  # Each point's image, from 0.
    left_out: list[str]  # A message for each image that is unlike the others.

    @classmethod
    def from_scenes(cls, scenes: Iterable[Scene], even_brightness: bool, seed: int) -> "FeatureSample":
        """Sample patches, settle their value scale, train the codebooks on them, and measure some pixels."""
        patches, left_out = sample_patches(scenes)
        calibration = Calibration.fit([(patch.stats, patch.image) for patch in patches], even_brightness)
        mismatches = {patch.stats: calibration.mismatch(patch.stats) for patch in patches}
        patches = [patch for patch in patches if not mismatches[patch.stats]]
        left_out += filter(None, mismatches.values())
        total = sum(patch.area for patch in patches)
        sizes = {patch: max(round(POINTS * patch.area / total), 1) for patch in patches}

        def planes_of(patch: Patch) -> ImagePlanes:
            return ImagePlanes.from_image(patch.image, calibration.scale_for(patch.stats))

        maps = Codebooks.train(parallel_map(lambda patch: map_samples(planes_of(patch), sizes[patch]), patches, total))

        def points_of(patch: Patch) -> tuple[PixelFeatures, PixelFeatures]:
            return _paired_points(planes_of(patch), maps, sizes[patch], np.random.default_rng([seed, *patch.owner[:8]]))

        points, partners = zip(*parallel_map(points_of, patches, total), strict=True)
        images = np.unique([patch.owner.hex() for patch in patches], return_inverse=True)[1]
        owners = images.repeat([len(each.colours) for each in points])
        return cls(
            calibration, maps, PixelFeatures.concatenate(points), PixelFeatures.concatenate(partners), owners, left_out
        )


def _with_stark_pixels(planes: ImagePlanes, positions: np.ndarray) -> np.ndarray:
    """Add some stark pixels of a nearly blank patch to (2, N) positions, which would miss a few small objects."""
    greys = planes.grey[positions[0], positions[1]]
    low, high = np.quantile(greys, [0.01, 0.99]) if len(greys) > 16 else (0, 255)
    if high - low > BLANK_LEVELS:
        return positions
    grey, reach = planes.grey[: planes.shape[0], : planes.shape[1]], max(3 * (high - low), BLANK_LEVELS)
    stark = (grey < low - reach) | (grey > high + reach)
    stark = stark if planes.mask is None else stark & planes.mask[: planes.shape[0], : planes.shape[1]]
    stark = cv2.erode(stark.view(np.uint8), np.ones((2, 2), np.uint8))  # Hot pixels are no objects.
    return np.hstack([positions, np.divmod(sample_positions(planes.shape, stark, len(greys) // 30 + 1), grey.shape[1])])


def _paired_points(
    planes: ImagePlanes, maps: Codebooks, size: int, rng: np.random.Generator
) -> tuple[PixelFeatures, PixelFeatures]:
    """Measure `size` pixels of a patch, and their partners in random directions."""
    levels, here = build_levels(planes, maps, len(SIGMAS)), _with_stark_pixels(planes, np.array(planes.sample(size)))
    angles, sides = rng.uniform(0, 2 * np.pi, here.shape[1]), np.array(planes.shape)[:, None]
    directions, places = np.array([np.sin(angles), np.cos(angles)]), []
    for distance in DISTANCES:
        offsets = (directions * distance).round().astype(np.intp)
        outside = (here + offsets < 0) | (here + offsets >= sides)
        there = np.where(outside, here - offsets, here + offsets).clip(0, sides - 1)
        if planes.mask is not None:  # Any other valid point will do: it makes no class look steadier than it is.
            there = np.where(planes.mask[there[0], there[1]], there, np.roll(here, 1, axis=1))
        places.append(there)
    cells = np.stack([cells_at(levels[level], level, y, x) for level, (y, x) in enumerate(places)], axis=1)
    return PixelFeatures.at(planes, levels, here[0], here[1]), PixelFeatures(planes.colour_at(*places[0]).T, cells)
