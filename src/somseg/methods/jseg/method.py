"""JSEG (Deng & Manjunath 2001): quantise the colours, grow regions in the valleys of J, and merge them."""

from somseg.core.picture import Picture, sample_positions
from somseg.methods.jseg import JsegOptions
from somseg.methods.jseg.merging import merge_by_histogram
from somseg.methods.jseg.peer_groups import peer_groups
from somseg.methods.jseg.quantisation import class_map, split_and_join
from somseg.methods.jseg.scales import JsegScale, grow_regions
from somseg.results.method_result import MethodResult
from somseg.results.steps import MapStep, Steps

SAMPLE_SIZE = 4096


def jseg(picture: Picture, options: JsegOptions, seed: int) -> MethodResult:
    """Find regions of even colour and texture. Nothing here is random, so the seed goes unused."""
    colours, roughness = peer_groups(picture.rgb, sample_positions(picture.shape, picture.mask, SAMPLE_SIZE))
    palette = split_and_join(colours, roughness, options["quantisation_threshold"])
    classes, n_classes = class_map(picture, palette), palette.lattice.size
    coarsest = JsegScale.coarsest(classes, n_classes)
    regions = grow_regions(coarsest, options["scales"])
    regions = merge_by_histogram(regions, classes, n_classes, options["merge_threshold"])
    steps = Steps(
        [MapStep("Palette", palette.lattice, palette.prototypes, classes)],
        {"J image, coarsest scale": coarsest.j_image(coarsest.regions, coarsest.regions > 0)},
    )
    return MethodResult(regions, int(regions.max()), steps)
