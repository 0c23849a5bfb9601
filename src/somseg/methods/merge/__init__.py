"""The default method: superpixels, merged greedily by a learned score of their borders."""

from typing import Annotated, TypedDict

from somseg.methods.entry import FilePath, Method, Option

_LOADER = f"{__name__}.weights:MergeWeights.load"


class MergeOptions(TypedDict, total=False):
    n_regions: Annotated[int | None, Option(None, "Exactly this many regions", 1, flag="regions")]
    detail: Annotated[float, Option(1, "Look this many times closer", 1, 16)]
    weights: Annotated[FilePath | None, Option(None, "Weights fitted on your own labelled photos", loader=_LOADER)]


METHODS = [
    Method("merge", "regions as people draw them", f"{__name__}.method:merge", MergeOptions, "overview", has_tree=True)
]
