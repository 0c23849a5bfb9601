"""JSEG (Deng & Manjunath 2001): quantise the colours, grow regions in the valleys of J, and merge them."""

import numpy as np

from somseg.core.parallel import map_row_blocks
from somseg.core.picture import Picture, sample_positions
from somseg.features.colour import colour_planes
from somseg.methods.jseg import JsegOptions
from somseg.methods.jseg.merging import merge_by_histogram
from somseg.methods.jseg.peer_groups import peer_groups
from somseg.methods.jseg.quantisation import split_and_join
from somseg.methods.jseg.scales import JsegScale
from somseg.results.method_result import MethodResult
from somseg.results.steps import MapStep, Steps
from somseg.som.palette import Palette

SAMPLE_SIZE = 4096


def jseg(picture: Picture, options: JsegOptions, seed: int) -> MethodResult:
    """Nothing here is random, so the seed goes unused."""
    colours, roughness = peer_groups(picture.rgb, sample_positions(picture.shape, picture.mask, SAMPLE_SIZE))
    palette = split_and_join(colours, roughness, options["quantisation_threshold"])
    classes, n_classes = _class_map(picture, palette), palette.lattice.size
    coarsest = JsegScale.coarsest(classes, n_classes)
    regions = merge_by_histogram(_grown(coarsest, options["scales"]), classes, n_classes, options["merge_threshold"])
    steps = Steps(
        [MapStep("Palette", palette.lattice, palette.prototypes, classes)],
        {"J image, coarsest scale": coarsest.j_image(coarsest.regions, coarsest.regions > 0)},
    )
    return MethodResult(regions, int(regions.max()), steps)


def _class_map(picture: Picture, palette: Palette) -> np.ndarray:
    classes = np.empty(picture.shape, np.uint8)

    def assign(rows: slice) -> None:
        classes[rows] = picture.labels_of(palette.winners(colour_planes(picture.rgb[rows], "luv")), rows)

    map_row_blocks(assign, picture.shape)
    return classes


def _grown(scale: JsegScale, scales: int | None) -> np.ndarray:
    """Split from coarse to fine. Below the scales asked for, the borders only sharpen."""
    top = scale.number
    used = scales or (2 if top > 2 else 1)
    for depth in range(top):
        if depth:
            scale = scale.finer()
        if depth < used:
            scale = scale.split()
        elif depth == used and scales is None:
            scale = scale.split_where_uneven()
    return scale.regions
