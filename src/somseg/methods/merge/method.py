"""The default method: SOM histograms, superpixels, and greedy merging by a learned score."""

from dataclasses import replace

from somseg.core.picture import Picture
from somseg.methods.merge import MergeOptions
from somseg.methods.merge.edges import CONTOUR
from somseg.methods.merge.plain_ground import with_stark_objects
from somseg.methods.merge.scaling import ScaledPicture
from somseg.methods.merge.stages import Superpixels
from somseg.methods.merge.weights import MergeWeights
from somseg.results.method_result import MethodResult
from somseg.results.steps import MapStep, Steps

DEFAULT_HEIGHT = 0.5  # Keep the borders that people more likely draw than not.


def merge(picture: Picture, options: MergeOptions, seed: int) -> MethodResult:
    """Nothing here is random, so the seed goes unused."""
    weights = MergeWeights.load(options["weights"])
    working = ScaledPicture.from_picture(picture, options["detail"])
    superpixels = Superpixels.from_picture(working, weights.contours)
    tree = superpixels.merged(weights)
    tree = replace(tree, leaves=working.at_full_size(tree.leaves, tree.n_leaves))
    if picture.mask is not None:
        tree = tree.masked(picture.mask)
    tree = with_stark_objects(tree, working, DEFAULT_HEIGHT)
    return MethodResult.from_tree(tree, options["n_regions"] or tree.regions_below(DEFAULT_HEIGHT), _steps(superpixels))


def _steps(superpixels: Superpixels) -> Steps:
    evidence = superpixels.evidence
    maps = [
        MapStep(title, each.palette.lattice, each.palette.prototypes, each.nodes + 1, box=superpixels.working.box)
        for title, each in (("Colour map", evidence.colour), ("Texture map", evidence.texture))
    ]
    return Steps(maps, {"Contours": evidence.planes[CONTOUR].copy()})
