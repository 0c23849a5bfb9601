"""Local histograms of the colours that a self-organising map finds (Lo & Pei 1999)."""

from typing import Annotated, Literal

from somseg.methods.entry import Method, Option
from somseg.methods.small_regions import SmallRegionOptions

SAMPLE_SIZE = 4096
DistanceName = Literal["euclidean", "inner-product", "min-max", "mahalanobis", "simplified-mahalanobis"]


class LocalHistogramOptions(SmallRegionOptions, total=False):
    n_classes: Annotated[int, Option(4, "At most this many classes", 1, 255, flag="classes")]
    window: Annotated[int, Option(7, "The window's side, which is odd", 1, 255, odd=True)]
    n_colours: Annotated[int, Option(16, "Colours in the palette", 2, 255, flag="colours")]
    distance: Annotated[DistanceName, Option("euclidean", "How histograms are compared")]
    normalise: Annotated[bool, Option(True, "Scale histograms to unit length")]
    training: Annotated[Literal["batch", "sequential"], Option("batch", "How the maps are trained")]


METHODS = [
    Method(
        "local-histogram",
        "classes of local colour histograms",
        f"{__name__}.method:local_histogram",
        LocalHistogramOptions,
        "sample",
        training_windows=lambda options: (SAMPLE_SIZE, options["window"]),  # Other pixels would give other classes.
    )
]
