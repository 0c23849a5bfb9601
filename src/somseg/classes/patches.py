"""A bounded sample of patches, streamed from any number of images. It does not depend on their order."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from somseg.classes.calibration import ImageStats
from somseg.core.errors import SomsegError
from somseg.core.image import Image, valid_area
from somseg.core.scene import Scene, typical_values
from somseg.core.tiles import whole_box

PATCH_SIDE = 160
BUDGET_VALUES = 24_000_000  # Pixels times bands; fewer than three bands count as three.
MOST_KINDS = 8


@dataclass(frozen=True, eq=False)
class Patch:
    """A part of an image, with the statistics of the whole."""

    image: Image
    stats: ImageStats
    owner: bytes  # A digest of the image that it came from.
    rank: float = 0  # Patches of least rank are kept. Each image's ranks spread evenly over 0..1.

    @property
    def cost(self) -> int:
        return _cost(self.image.shape, self.stats)

    @property
    def area(self) -> int:
        return valid_area(self.image.shape, self.image.mask)


def sample_patches(scenes: Iterable[Scene]) -> tuple[list[Patch], list[str]]:
    """Sample the commonest kind of image, by bands and pixel size. Return patches, and why others are left out.

    A stray image must not stop a folder, wherever it comes in the order. So each kind is sampled on its own.
    """
    samplers, problems = list[PatchSampler](), []
    for scene in scenes:
        try:
            stats = ImageStats.from_scene(scene)
            sampler = next((sampler for sampler in samplers if not sampler.mismatch(stats)), None)
            if sampler is None and len(samplers) < MOST_KINDS:
                samplers.append(sampler := PatchSampler())
            (sampler or samplers[0]).add(scene, stats)  # With no room for another kind, this raises the mismatch.
        except SomsegError as error:
            problems.append(str(error))
    if not any(sampler.images for sampler in samplers):
        raise SomsegError(" ".join(["There are no images to fit on.", *sorted(problems)[:3]]))
    usual, *others = sorted(samplers, key=lambda sampler: -len(sampler.images))
    strays = [str(usual.mismatch(stats)) for sampler in others for stats in sampler.images]
    if others and len(others[0].images) == len(usual.images):
        raise SomsegError(strays[0])
    return sorted(usual.patches, key=_sort_key), problems + strays


@dataclass
class PatchSampler:
    """Keeps images whole while they all fit the budget; after that, each gives patches in proportion to its size."""

    patches: list[Patch] = field(default_factory=list)
    images: list[ImageStats] = field(default_factory=list)
    _whole: bool = True
    _limit: float = 1  # The least rank that has been dropped.
    _firsts: dict[str, ImageStats] = field(default_factory=dict)  # The first image to state each fact.

    def add(self, scene: Scene, stats: ImageStats) -> None:
        """Add an image's share of patches, and drop those that no longer fit."""
        if mismatch := self.mismatch(stats):
            raise SomsegError(mismatch)
        self.images.append(stats)
        for fact in "bands", "pixel_size", "band_names":
            if getattr(stats, fact):
                self._firsts.setdefault(fact, stats)
        owner = _digest(scene)
        if self._whole and sum(patch.cost for patch in self.patches) + _cost(scene.shape, stats) <= BUDGET_VALUES:
            self.patches.append(Patch(scene.window(*whole_box(scene.shape)), stats, owner))
            return
        if self._whole:
            parts = [part for patch in self.patches for part in self._cut(patch.image, patch.stats, patch.owner)]
            self.patches, self._whole = parts, False
        patches = sorted([*self.patches, *self._cut(scene, stats, owner)], key=_sort_key)
        kept = max(int(np.searchsorted(np.cumsum([patch.cost for patch in patches]), BUDGET_VALUES, "right")), 1)
        self._limit = patches[kept].rank if kept < len(patches) else self._limit
        self.patches = [_detach(patch) for patch in patches[:kept]]

    def mismatch(self, stats: ImageStats) -> str | None:
        """Say why an image cannot join the sample, if it cannot."""
        return next(filter(None, (stats.unlike(first, f"{first.name} has") for first in self._firsts.values())), None)

    def _cut(self, scene: Scene, stats: ImageStats, owner: bytes) -> Iterator[Patch]:
        """Cut an image into ranked patches, and read only those that have a chance of being kept."""
        rows, columns = (np.linspace(0, n, max(round(n / PATCH_SIDE), 1) + 1).astype(int).tolist() for n in scene.shape)
        count, rng = (len(rows) - 1) * (len(columns) - 1), np.random.default_rng(list(owner[:8]))
        offset, spent = rng.random(), 0
        for turn, number in enumerate(rng.permutation(count)):
            if (turn + offset) / count >= self._limit or spent > BUDGET_VALUES:
                return
            y, x = divmod(number, len(columns) - 1)
            part = scene.window(slice(rows[y], rows[y + 1]), slice(columns[x], columns[x + 1]))
            if part.mask is None or part.mask.any():
                spent += _cost(part.shape, stats)
                yield Patch(part, stats, owner, (turn + offset) / count)


def _cost(shape: tuple[int, int], stats: ImageStats) -> int:
    return shape[0] * shape[1] * max(stats.bands, 3)


def _sort_key(patch: Patch) -> tuple[float, bytes]:
    return patch.rank, patch.owner


def _detach(patch: Patch) -> Patch:
    """Copy a patch's pixels, since a view would keep its whole image in memory."""
    image = patch.image
    if image.pixels.base is None:
        return patch
    return replace(patch, image=Image(image.pixels.copy(), None if image.mask is None else image.mask.copy()))


def _digest(scene: Scene) -> bytes:
    """Hash the order of an image's valid values, so that neither their type nor what a mask hides matters."""
    values = typical_values(scene).ravel()
    middle = np.partition(values, len(values) // 2)[len(values) // 2]
    digest = hashlib.sha256(np.packbits([values[1:] > values[:-1], values[1:] > middle]).tobytes()).digest()
    # Images with one pattern may still differ in level. The tail only puts those in a fixed order.
    return digest[:8] + hashlib.sha256(values.tobytes()).digest()[:8]
