"""High-contrast objects on a plain background. At the size at which `merge` looks, small ones vanish."""

import cv2
import numpy as np

from somseg.methods.merge.scaling import ScaledPicture
from somseg.regions.tree import MergeTree

PLAIN_SHARE, PLAIN_LEVELS = 0.8, 16  # So much of a plain picture lies within so many levels of one colour.
SHADING_LEVELS = 36  # Or within so many, if it changes smoothly.
CONTRAST_LEVELS, LEAST_PIXELS = 48, 9
HEIGHT = 0.9  # Of such an object's border in the tree.


def find_contrasting_objects(scaled: ScaledPicture) -> np.ndarray | None:
    """Label the blobs that differ sharply from the background, at full size, or return None if it is not plain."""
    sample = scaled.half[4::9, 4::9] if scaled.half_mask is None else scaled.half[scaled.half_mask][::79]
    if len(sample := sample.reshape(-1, 3)) < 16:
        return None
    background = np.sort(sample, axis=0, kind="stable")[len(sample) // 2].astype(np.int16)
    gaps, steps = np.abs(sample - background), np.abs(np.diff(sample.astype(np.int16), axis=0))
    if not (_mostly_within(gaps, PLAIN_LEVELS) or (_mostly_within(steps, 4) and _mostly_within(gaps, SHADING_LEVELS))):
        return None
    rgb, mask = scaled.picture.rgb, scaled.picture.mask
    # Shrinking hides noise, so measure it at full size.
    step = int((rgb.size / 12_000) ** 0.5) | 1
    gaps = np.abs(rgb[scaled.box][::step, ::step] - background)
    reach = max(CONTRAST_LEVELS, 4 * int(np.quantile(gaps, PLAIN_SHARE)))
    if (gaps > reach / 2).mean() > 0.015 + 2 * (gaps > reach).mean():
        return None  # What stands out is only the peaks of a texture.
    distinct = cv2.inRange(rgb, background - float(reach), background + float(reach)) == 0
    _, blobs = cv2.connectedComponents((distinct if mask is None else distinct & mask).view(np.uint8), connectivity=4)
    inside = np.flatnonzero(distinct)
    blob_of_pixel = blobs.ravel()[inside]
    blobs.ravel()[inside] *= np.bincount(blob_of_pixel)[blob_of_pixel] >= LEAST_PIXELS
    return blobs


def _mostly_within(gaps: np.ndarray, levels: int) -> bool:
    return bool(np.count_nonzero(gaps > levels) <= (1 - PLAIN_SHARE) * gaps.size)


def add_contrasting_objects(tree: MergeTree, scaled: ScaledPicture, height: float) -> MergeTree:
    """Return the tree with a region for each such blob that its cut at `height` would leave in the background."""
    if (blobs := find_contrasting_objects(scaled)) is None or not len(inside := np.flatnonzero(blobs)):
        return tree
    groups, blob_of_pixel = tree.groups(tree.regions_below(height)), blobs.ravel()[inside]
    regions, step = groups[tree.leaves.ravel()[inside]], max(tree.leaves.size >> 18, 1) | 1
    areas = step * np.bincount(groups[tree.leaves.ravel()[::step]], minlength=len(groups))
    is_background = 2 * np.bincount(regions, minlength=len(groups)) < areas
    missed = (2 * np.bincount(blob_of_pixel, is_background[regions]) > np.bincount(blob_of_pixel))[blob_of_pixel]
    blobs.ravel()[inside[~missed]] = 0
    return tree.with_regions(blobs, HEIGHT) if missed.any() else tree
