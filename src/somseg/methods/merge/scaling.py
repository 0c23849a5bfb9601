"""The size at which `merge` looks at a picture, and the way back to full size.

Every picture is seen at about one size, so a large photo gives the regions of its small copy.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from somseg.core.image import valid_area
from somseg.core.picture import Picture, fill_masked
from somseg.regions.enlarge import enlarge_labels, upsample_labels
from somseg.regions.measure import measure

TARGET_PIXELS = 481 * 321  # The size of the photos that the score was fitted on.
_NEAR_ENOUGH = 0.1  # A picture within this share of that size, each way, is not resized.


@dataclass(frozen=True, eq=False)
class ScaledPicture:
    """Holds a picture at the sizes that `merge` uses. Each image is (H, W, 3) uint8."""

    picture: Picture
    box: tuple[slice, slice]  # Around the valid pixels.
    rgb: np.ndarray  # That box, resized.
    half: np.ndarray  # Superpixels are found at this size.
    half_mask: np.ndarray | None
    larger: list[np.ndarray]  # The steps from the scaled size to the full one.
    detail: float  # As asked for, or as much as the picture has.

    @classmethod
    def from_picture(cls, picture: Picture, detail: float = 1) -> "ScaledPicture":
        """Resize the valid part to about `TARGET_PIXELS` times `detail` squared, but never over twice its sides."""
        box = _valid_box(picture.mask)
        full = np.ascontiguousarray(picture.rgb[box])
        height, width = full.shape[:2]
        natural = (TARGET_PIXELS / (height * width)) ** 0.5
        scale = min(natural * detail, 2)
        if abs(scale - 1) < _NEAR_ENOUGH:
            rgb, larger = full, []
        else:
            size = max(round(width * scale), 1), max(round(height * scale), 1)
            larger = _pyramid(full, size)
            interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
            rgb = cv2.resize(larger[min(1, len(larger) - 1)], size, interpolation=interpolation)
        half, half_mask = _halved(rgb), None
        if picture.mask is not None and not picture.mask[box].all():
            shares = cv2.resize(picture.mask[box] * np.uint8(255), half.shape[1::-1], interpolation=cv2.INTER_AREA)
            half_mask = shares > 0 if shares.any() else None
        return cls(picture, box, rgb, half, half_mask, larger, min(detail, max(scale / natural, 1)))

    @classmethod
    def as_given(cls, rgb: np.ndarray) -> "ScaledPicture":
        """Take an image at its own size, as training does."""
        return cls(Picture(rgb), _valid_box(None), rgb, _halved(rgb), None, [], 1)

    @property
    def unit_area(self) -> float:
        """Return the area, at half size, that counts as one whole photo."""
        return float(valid_area(self.half.shape, self.half_mask) / self.detail**2)

    def at_full_size(self, superpixels: np.ndarray, count: int) -> np.ndarray:
        """Enlarge labels of `half` to the whole picture. Masked pixels get labels too, for the caller to clear."""
        mask = self.half_mask
        labels = superpixels if mask is None else fill_masked(superpixels[:, :, None], mask)[:, :, 0]
        if not self.larger or self.larger[0].size >= self.rgb.size:
            labels = upsample_labels(labels, self.rgb)
        if self.larger:
            colours = np.zeros((count + 1, 3), np.int32)
            colours[1:] = measure(superpixels, count, self.half).means.round()
            for rgb in self.larger:
                labels = enlarge_labels(labels, rgb, colours)
        if labels.shape == self.picture.shape:
            return labels
        whole = np.zeros(self.picture.shape, np.int32)
        whole[self.box] = labels
        return whole


def _halved(rgb: np.ndarray) -> np.ndarray:
    return cv2.merge([cv2.pyrDown(band) for band in cv2.split(rgb)])  # Faster than on all three at once.


def _valid_box(mask: np.ndarray | None) -> tuple[slice, slice]:
    if mask is None:
        return slice(None), slice(None)
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def _pyramid(full: np.ndarray, size: tuple[int, int]) -> list[np.ndarray]:
    """Return the image and its halvings that are no smaller than the (width, height) `size`, smallest first."""
    levels = [full]
    while True:
        halved = (levels[0].shape[1] + 1) // 2, (levels[0].shape[0] + 1) // 2
        if halved[0] < size[0] or halved[1] < size[1] or halved == levels[0].shape[1::-1]:
            return levels
        levels.insert(0, cv2.resize(levels[0], halved, interpolation=cv2.INTER_LINEAR))
