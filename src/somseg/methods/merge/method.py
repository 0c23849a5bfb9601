"""The default method: SOM histograms, superpixels, and greedy merging by a learned score."""

from dataclasses import replace

from somseg.core.picture import Picture
from somseg.methods.merge import MergeOptions
from somseg.methods.merge.edges import CONTOUR
from somseg.methods.merge.plain_background import add_contrasting_objects
from somseg.methods.merge.scaling import ScaledPicture
from somseg.methods.merge.stages import Superpixels
from somseg.methods.merge.weights import MergeWeights
from somseg.results.method_result import MethodResult
from somseg.results.steps import MapStep, Steps

DEFAULT_HEIGHT = 0.5  # Keep the borders that people more likely draw than not.


def merge(picture: Picture, options: MergeOptions, seed: int) -> MethodResult:
    """Merge a picture's superpixels into a tree, and cut it. Nothing here is random, so the seed goes unused."""
    weights = MergeWeights.load(options["weights"])
    scaled = ScaledPicture.from_picture(picture, options["detail"])
    superpixels = Superpixels.from_picture(scaled, weights.contours)
    tree = superpixels.build_tree(weights)
    tree = replace(tree, leaves=scaled.at_full_size(tree.leaves, tree.n_leaves))
    if picture.mask is not None and not picture.mask[scaled.box].all():  # A frame alone parts nothing.
        tree = tree.masked(picture.mask)
    tree = add_contrasting_objects(tree, scaled, DEFAULT_HEIGHT)
    return MethodResult.from_tree(tree, options["n_regions"] or tree.regions_below(DEFAULT_HEIGHT), _steps(superpixels))


def _steps(superpixels: Superpixels) -> Steps:
    """Keep the two maps and the contours, for `explain` to draw."""
    edges, box = superpixels.edges, superpixels.scaled.box
    maps = [
        MapStep(title, codes.palette.lattice, codes.palette.prototypes, codes.nodes + 1, box=box)
        for title, codes in (("Colour map", edges.colour), ("Texture map", edges.texture))
    ]
    return Steps(maps, {"Contours": edges.planes[CONTOUR].copy()})
