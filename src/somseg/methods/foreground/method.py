"""Chi's aim, the salient object standing out, from the tree of `merge` and the saliency map."""

import numpy as np

from somseg.core.picture import Picture
from somseg.methods.foreground.candidates import Candidates, ForegroundWeights
from somseg.methods.merge.plain_background import find_contrasting_objects
from somseg.methods.merge.scaling import ScaledPicture
from somseg.methods.merge.stages import Superpixels
from somseg.methods.merge.weights import MergeWeights
from somseg.regions.labels import look_up

THRESHOLD = 0.55  # Of the likeliest region's probability, so that a faint object is still found.
NO_BORDER = 0.1  # If no border in the tree is stronger, nothing stands out.


def find_salient_object(picture: Picture, weights: ForegroundWeights | None = None) -> np.ndarray:
    """Return the (H, W) bool mask of the object. A picture that is all one region has none."""
    scaled = ScaledPicture.from_picture(picture)
    found = _select_regions(scaled, weights)
    blobs = find_contrasting_objects(scaled)
    if blobs is not None and 2 * np.count_nonzero(blobs[found]) <= np.count_nonzero(found):
        return blobs > 0 if blobs.any() else found  # Too small to see, so the networks chose background.
    return found


def _select_regions(scaled: ScaledPicture, weights: ForegroundWeights | None) -> np.ndarray:
    """Return the full-size mask of the regions that the networks rate highly."""
    merge_weights, picture = MergeWeights.load(), scaled.picture
    candidates = Candidates.from_superpixels(Superpixels.from_picture(scaled, merge_weights.contours), merge_weights)
    tree = candidates.tree
    if not len(tree.pairs) or tree.heights[-1] < NO_BORDER:
        return np.zeros(picture.shape, bool)
    probabilities = candidates.predict(weights or ForegroundWeights.load_shipped())
    chosen = (probabilities > THRESHOLD * probabilities.max())[candidates.of_leaf]
    found = look_up(chosen, scaled.at_full_size(tree.leaves, tree.n_leaves))
    return found if picture.mask is None else found & picture.mask
