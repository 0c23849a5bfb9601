"""The methods by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from somseg.core.errors import OptionError, check_choice
from somseg.core.picture import Picture
from somseg.methods.jseg.method import JsegOptions, jseg
from somseg.methods.local_histogram.method import LocalHistogramOptions, local_histogram
from somseg.methods.merge.method import MergeOptions, merge
from somseg.methods.som_k.baseline import kmeans_of_pixels
from somseg.methods.som_k.method import som_k, som_ks
from somseg.methods.som_k.selection import ClusteringOptions
from somseg.results.method_result import MethodResult


@dataclass(frozen=True)
class Method:
    run: Callable[[Picture, Any, int], MethodResult]
    options: type


METHODS = {
    "merge": Method(merge, MergeOptions),
    "som-k": Method(som_k, ClusteringOptions),
    "som-ks": Method(som_ks, ClusteringOptions),
    "local-histogram": Method(local_histogram, LocalHistogramOptions),
    "kmeans": Method(kmeans_of_pixels, ClusteringOptions),
    "jseg": Method(jseg, JsegOptions),
}


def checked_options(method: str, given: Mapping[str, Any]) -> Any:
    """The method's options object, with its defaults filled in."""
    check_choice("method", method, METHODS)
    known = [field.name for field in fields(METHODS[method].options)]
    if unknown := [name for name in given if name not in known]:
        raise OptionError(f"The {method} method has no option {unknown[0]!r}. It has: {', '.join(known)}.")
    return METHODS[method].options(**given)
