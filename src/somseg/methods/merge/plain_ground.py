"""Stark objects on a plain ground. At the size at which `merge` looks, small ones are a speck or nothing."""

import cv2
import numpy as np

from somseg.methods.merge.scaling import ScaledPicture
from somseg.regions.tree import MergeTree

PLAIN_SHARE, PLAIN_LEVELS = 0.8, 16  # So much of a plain picture lies within so many levels of one colour.
STARK_LEVELS, LEAST_PIXELS = 48, 9
HEIGHT = 0.9  # Of a stark object's border in the tree.


def stark_objects(working: ScaledPicture) -> np.ndarray | None:
    """Number the blobs that differ sharply from a plain ground, at full size. None if the ground is not plain."""
    sample = working.half[2::5, 2::5] if working.half_mask is None else working.half[working.half_mask][::23]
    if len(sample := sample.reshape(-1, 3)) < 16:
        return None
    ground = np.sort(sample, axis=0, kind="stable")[len(sample) // 2].astype(np.int16)
    if (np.abs(sample - ground) > PLAIN_LEVELS).any(axis=1).mean() > 1 - PLAIN_SHARE:
        return None
    rgb, mask = working.picture.rgb, working.picture.mask
    # Shrinking hides noise, so measure it at full size.
    reach = max(STARK_LEVELS, 4 * int(np.quantile(np.abs(rgb[working.box][::37, ::37] - ground), PLAIN_SHARE)))
    stark = cv2.inRange(rgb, ground - float(reach), ground + float(reach)) == 0
    _, blobs = cv2.connectedComponents((stark if mask is None else stark & mask).view(np.uint8), connectivity=4)
    inside = np.flatnonzero(stark)
    own = blobs.ravel()[inside]
    blobs.ravel()[inside] *= np.bincount(own)[own] >= LEAST_PIXELS
    return blobs


def with_stark_objects(tree: MergeTree, working: ScaledPicture, height: float) -> MergeTree:
    """The tree, with a region for each stark object that its cut at `height` would leave in the ground."""
    if (blobs := stark_objects(working)) is None or not len(inside := np.flatnonzero(blobs)):
        return tree
    groups, own = tree.groups(tree.regions_below(height)), blobs.ravel()[inside]
    regions, step = groups[tree.leaves.ravel()[inside]], max(tree.leaves.size >> 18, 1) | 1
    areas = step * np.bincount(groups[tree.leaves.ravel()[::step]], minlength=len(groups))
    is_ground = 2 * np.bincount(regions, minlength=len(groups)) < areas
    missed = (2 * np.bincount(own, is_ground[regions]) > np.bincount(own))[own]
    blobs.ravel()[inside[~missed]] = 0
    return tree.with_regions(blobs, HEIGHT) if missed.any() else tree
