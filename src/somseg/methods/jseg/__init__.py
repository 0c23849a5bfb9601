"""JSEG (Deng & Manjunath 2001)."""

from typing import Annotated, TypedDict

from somseg.methods.entry import Method, Option

MOST_SCALES = 4


class JsegOptions(TypedDict, total=False):
    quantisation_threshold: Annotated[float | None, Option(None, "Join colours that are nearer than this", 0, 600)]
    scales: Annotated[int | None, Option(None, "Use this many of the coarsest scales", 1, MOST_SCALES)]
    merge_threshold: Annotated[float, Option(0.4, "Join regions whose histograms are nearer than this", 0, 1)]


# Its windows have fixed sizes and its merging spans the image, so neither an overview nor a sample will do.
METHODS = [Method("jseg", "regions of even colour and texture", f"{__name__}.method:jseg", JsegOptions, "whole")]
