"""Chi's aim, the salient object standing out, from the tree of `merge` and the saliency map."""

import numpy as np

from somseg.core.picture import Picture
from somseg.methods.foreground.candidates import Candidates, ForegroundWeights
from somseg.methods.merge.plain_ground import stark_objects
from somseg.methods.merge.scaling import ScaledPicture
from somseg.methods.merge.stages import Superpixels
from somseg.methods.merge.weights import MergeWeights
from somseg.regions.labels import look_up

THRESHOLD = 0.55  # Of the likeliest region's chance, so that a faint object is still found.
NO_BORDER = 0.1  # If no border in the tree is stronger, nothing stands out.


def salient_object(picture: Picture, weights: ForegroundWeights | None = None) -> np.ndarray:
    """(H, W) bool. A picture that is all one region has no object."""
    working = ScaledPicture.from_picture(picture)
    found = _judged(working, weights)
    if (blobs := stark_objects(working)) is not None and 2 * np.count_nonzero(blobs[found]) <= np.count_nonzero(found):
        return blobs > 0 if blobs.any() else found  # They are too small to see, so the networks chose ground.
    return found


def _judged(working: ScaledPicture, weights: ForegroundWeights | None) -> np.ndarray:
    merge_weights, picture = MergeWeights.load(), working.picture
    candidates = Candidates.from_superpixels(Superpixels.from_picture(working, merge_weights.contours), merge_weights)
    tree = candidates.tree
    if not len(tree.pairs) or tree.heights[-1] < NO_BORDER:
        return np.zeros(picture.shape, bool)
    chances = candidates.chances(weights or ForegroundWeights.shipped())
    chosen = (chances > THRESHOLD * chances.max())[candidates.of_leaf]
    found = look_up(chosen, working.at_full_size(tree.leaves, tree.n_leaves))
    return found if picture.mask is None else found & picture.mask
