"""The methods by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from somseg.core.errors import OptionError, check_choice
from somseg.core.picture import Picture
from somseg.methods.jseg import JsegOptions, jseg
from somseg.methods.kmeans import kmeans_of_pixels
from somseg.methods.local_histogram import LocalHistogramOptions, local_histogram
from somseg.methods.merge import MergeOptions, merge
from somseg.methods.selection import ClusteringOptions
from somseg.methods.som_k import som_k, som_ks
from somseg.results.labels import Labels


@dataclass(frozen=True)
class Method:
    run: Callable[[Picture, Any, int], Labels]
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
