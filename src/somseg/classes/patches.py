"""A bounded sample of patches, streamed from any number of images. It does not depend on their order."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from somseg.classes.calibration import ImageStats
from somseg.core.errors import SomsegError
from somseg.core.image import Image
from somseg.core.scene import Scene, sample_windows, valid_values
from somseg.core.tiles import whole_box

PATCH_SIDE = 160
BUDGET_VALUES = 24_000_000  # Pixels times bands; fewer than three bands count as three.


@dataclass(frozen=True, eq=False)
class Patch:
    image: Image
    profile: ImageStats
    owner: bytes  # A digest of the image that it came from.
    rank: float = 0  # Patches of least rank are kept. Each image's ranks spread evenly over 0..1.

    @property
    def cost(self) -> int:
        return _cost(self.image.shape, self.profile)

    @property
    def area(self) -> int:
        mask = self.image.mask
        return self.image.shape[0] * self.image.shape[1] if mask is None else int(np.count_nonzero(mask))


@dataclass
class PatchSampler:
    """Images stay whole while they all fit the budget; after that, each gives patches in proportion to its size."""

    _patches: list[Patch] = field(default_factory=list)
    _whole: bool = True
    _limit: float = 1  # The least rank that has been dropped.
    _firsts: dict[str, ImageStats] = field(default_factory=dict)

    def add(self, scene: Scene, profile: ImageStats | None = None) -> None:
        profile = profile or ImageStats.from_scene(scene)
        if objection := self.mismatch(profile):
            raise SomsegError(objection)
        for fact in "bands", "pixel_size", "band_names":
            if getattr(profile, fact):
                self._firsts.setdefault(fact, profile)
        owner = _digest(scene)
        if self._whole and sum(each.cost for each in self._patches) + _cost(scene.shape, profile) <= BUDGET_VALUES:
            self._patches.append(Patch(scene.window(*whole_box(scene.shape)), profile, owner))
            return
        if self._whole:
            parts = [part for each in self._patches for part in self._cut(each.image, each.profile, each.owner)]
            self._patches, self._whole = parts, False
        patches = sorted([*self._patches, *self._cut(scene, profile, owner)], key=_order)
        kept = max(int(np.searchsorted(np.cumsum([patch.cost for patch in patches]), BUDGET_VALUES, "right")), 1)
        self._limit = patches[kept].rank if kept < len(patches) else self._limit
        self._patches = [_own_copy(patch) for patch in patches[:kept]]

    def mismatch(self, profile: ImageStats) -> str | None:
        """Why an image cannot join the sample."""
        return next(filter(None, (profile.unlike(first, f"{first.name} has") for first in self._firsts.values())), None)

    def patches(self) -> list[Patch]:
        if not self._patches:
            raise SomsegError("There are no images to fit on.")
        return sorted(self._patches, key=_order)

    def _cut(self, scene: Scene, profile: ImageStats, owner: bytes) -> Iterator[Patch]:
        """Only the patches that have a chance of being kept are read."""
        rows, columns = (np.linspace(0, n, max(round(n / PATCH_SIDE), 1) + 1).astype(int).tolist() for n in scene.shape)
        count, rng = (len(rows) - 1) * (len(columns) - 1), np.random.default_rng(list(owner[:8]))
        offset, spent = rng.random(), 0
        for turn, number in enumerate(rng.permutation(count)):
            if (turn + offset) / count >= self._limit or spent > BUDGET_VALUES:
                return
            y, x = divmod(number, len(columns) - 1)
            part = scene.window(slice(rows[y], rows[y + 1]), slice(columns[x], columns[x + 1]))
            if part.mask is None or part.mask.any():
                spent += _cost(part.shape, profile)
                yield Patch(part, profile, owner, (turn + offset) / count)


def _cost(shape: tuple[int, int], profile: ImageStats) -> int:
    return shape[0] * shape[1] * max(profile.bands, 3)


def _order(patch: Patch) -> tuple[float, bytes]:
    return patch.rank, patch.owner


def _own_copy(patch: Patch) -> Patch:
    """A view would keep its whole image in memory."""
    image = patch.image
    if image.pixels.base is None:
        return patch
    return replace(patch, image=Image(image.pixels.copy(), None if image.mask is None else image.mask.copy()))


def _digest(scene: Scene) -> bytes:
    """Of the order of valid values, so that neither the type that stores them nor what a mask hides matters."""
    values = valid_values(sample_windows(scene, 16, 64)).ravel()
    middle = np.partition(values, len(values) // 2)[len(values) // 2]
    digest = hashlib.sha256(np.packbits([values[1:] > values[:-1], values[1:] > middle]).tobytes()).digest()
    # Images with one pattern may still differ in level. The tail only puts those in a fixed order.
    return digest[:8] + hashlib.sha256(values.tobytes()).digest()[:8]
