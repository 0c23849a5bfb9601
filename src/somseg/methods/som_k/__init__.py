"""SOM-K, SOM-KS and their k-means baseline (Chi 2011)."""

from typing import Annotated, Literal

from somseg.methods.entry import Method, Option
from somseg.methods.small_regions import SmallRegionOptions

REGION_SHARE = 0.001  # Chi absorbs smaller regions.
Criterion = Literal["entropy", "q", "davies-bouldin", "cdbw"]
FeatureSet = Literal["rgb", "irgb", "lab", "ilab", "luv", "iluv"]


class ClusteringOptions(SmallRegionOptions, total=False):
    n_classes: Annotated[int | None, Option(None, "This many classes, or else chosen", 1, 81, flag="classes")]
    criterion: Annotated[Criterion, Option("entropy", "The index that chooses the number of classes")]
    features: Annotated[FeatureSet, Option("iluv", "The colour space; i adds intensity", any_case=True)]
    restarts: Annotated[int, Option(10, "Runs of k-means for each number of classes", 1, 10_000)]


METHODS = [
    Method(name, text, f"{__name__}.{function}", ClusteringOptions, "sample", default_region_share=REGION_SHARE)
    for name, text, function in [
        ("som-k", "colour classes from a self-organising map", "method:som_k"),
        ("som-ks", "som-k with saliency", "method:som_ks"),
        ("kmeans", "colour classes with no map", "baseline:kmeans_of_pixels"),
    ]
]
