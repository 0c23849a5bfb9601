"""Chi's aim, the salient object standing out, from the tree of `merge` and the saliency map."""

import numpy as np

from somseg.core.picture import Picture
from somseg.merging.plain_ground import stark_objects
from somseg.merging.salience import Candidates, SalienceWeights
from somseg.merging.stages import Superpixels
from somseg.merging.weights import MergeWeights
from somseg.merging.working import Working
from somseg.regions.labels import looked_up

THRESHOLD = 0.55  # Of the likeliest region's chance, so that a faint object is still found.
NO_BORDER = 0.1  # If no border in the tree is stronger, nothing stands out.


def salient_object(picture: Picture, weights: SalienceWeights | None = None) -> np.ndarray:
    """(H, W) bool. A picture that is all one region has no object."""
    working = Working.of(picture)
    found = _judged(working, weights)
    if (blobs := stark_objects(working)) is not None and 2 * np.count_nonzero(blobs[found]) <= np.count_nonzero(found):
        return blobs > 0 if blobs.any() else found  # They are too small to see, so the networks chose ground.
    return found


def _judged(working: Working, weights: SalienceWeights | None) -> np.ndarray:
    merge_weights, picture = MergeWeights.load(), working.picture
    candidates = Candidates.of(Superpixels.of(working, merge_weights.contours), merge_weights)
    tree = candidates.tree
    if not len(tree.pairs) or tree.heights[-1] < NO_BORDER:
        return np.zeros(picture.shape, bool)
    chances = candidates.chances(weights or SalienceWeights.shipped())
    chosen = (chances > THRESHOLD * chances.max())[candidates.of_leaf]
    found = looked_up(chosen, working.at_full_size(tree.leaves, tree.n_leaves))
    return found if picture.mask is None else found & picture.mask
