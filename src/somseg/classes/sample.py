"""A bounded sample of patches, streamed from any number of images. It does not depend on their order."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from somseg.classes.values import Profile
from somseg.core.errors import SomsegError
from somseg.core.image import Image

PATCH_SIDE = 160
BUDGET_VALUES = 24_000_000  # Pixels times bands; fewer than three bands count as three.


@dataclass(frozen=True, eq=False)
class Patch:
    image: Image
    profile: Profile
    owner: bytes  # A digest of the image that it came from.
    rank: float = 0  # Patches of least rank are kept. Each image's ranks spread evenly over 0..1.

    @property
    def cost(self) -> int:
        return self.image.shape[0] * self.image.shape[1] * max(self.profile.bands, 3)

    @property
    def area(self) -> int:
        mask = self.image.mask
        return self.image.shape[0] * self.image.shape[1] if mask is None else int(np.count_nonzero(mask))


@dataclass
class Sample:
    """Images stay whole while they all fit the budget; after that, each gives patches in proportion to its size."""

    _patches: list[Patch] = field(default_factory=list)
    _whole: bool = True
    _limit: float = 1  # The least rank that has been dropped.
    _firsts: dict[str, Profile] = field(default_factory=dict)

    def add(self, image: Image, profile: Profile | None = None) -> None:
        profile = profile or Profile.of(image)
        if objection := self.objection(profile):
            raise SomsegError(objection)
        for fact in "bands", "pixel_size", "band_names":
            if getattr(profile, fact):
                self._firsts.setdefault(fact, profile)
        new = [Patch(image, profile, _digest(image))]
        if self._whole and sum(patch.cost for patch in self._patches + new) <= BUDGET_VALUES:
            self._patches += new
            return
        if self._whole:
            new, self._patches, self._whole = self._patches + new, [], False
        patches = sorted([*self._patches, *(part for each in new for part in self._cut(each))], key=_order)
        kept = max(int(np.searchsorted(np.cumsum([patch.cost for patch in patches]), BUDGET_VALUES, "right")), 1)
        self._limit = patches[kept].rank if kept < len(patches) else self._limit
        self._patches = [_own_copy(patch) for patch in patches[:kept]]

    def objection(self, profile: Profile) -> str | None:
        """Why an image cannot join the sample."""
        return next(filter(None, (profile.unlike(first, f"{first.name} has") for first in self._firsts.values())), None)

    def patches(self) -> list[Patch]:
        if not self._patches:
            raise SomsegError("There are no images to fit on.")
        return sorted(self._patches, key=_order)

    def _cut(self, whole: Patch) -> Iterator[Patch]:
        height, width = whole.image.shape
        rows, columns = (
            np.linspace(0, side, max(round(side / PATCH_SIDE), 1) + 1).astype(int) for side in (height, width)
        )
        count, rng = (len(rows) - 1) * (len(columns) - 1), np.random.default_rng(list(whole.owner[:8]))
        ranks = (rng.permutation(count) + rng.random()) / count
        for number in np.flatnonzero(ranks < self._limit):
            y, x = divmod(number, len(columns) - 1)
            part = whole.image.window(slice(rows[y], rows[y + 1]), slice(columns[x], columns[x + 1]))
            if part.mask is None or part.mask.any():
                yield replace(whole, image=part, rank=float(ranks[number]))


def _order(patch: Patch) -> tuple[float, bytes]:
    return patch.rank, patch.owner


def _own_copy(patch: Patch) -> Patch:
    """A view would keep its whole image in memory."""
    image = patch.image
    if image.pixels.base is None:
        return patch
    return replace(patch, image=Image(image.pixels.copy(), None if image.mask is None else image.mask.copy()))


def _digest(image: Image) -> bytes:
    """Of the order of valid values, so that neither the type that stores them nor what a mask hides matters."""
    step = max(min(image.shape) // 64, 1)
    values = image.pixels[::step, ::step]
    values = values.ravel() if image.mask is None else values[image.mask[::step, ::step]].ravel()
    middle = np.partition(values, len(values) // 2)[len(values) // 2] if len(values) else 0
    digest = hashlib.sha256(np.packbits([values[1:] > values[:-1], values[1:] > middle]).tobytes()).digest()
    # Images with one pattern may still differ in level. The tail only puts those in a fixed order.
    return digest[:8] + hashlib.sha256(values.tobytes()).digest()[:8]
