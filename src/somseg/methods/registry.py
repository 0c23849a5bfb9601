"""The methods by name, gathered from the folders beside this file."""

import json
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, Final, Literal

from somseg import methods
from somseg.core.errors import OptionError, check_choice
from somseg.methods.entry import Method
from somseg.methods.jseg import JsegOptions
from somseg.methods.local_histogram import LocalHistogramOptions
from somseg.methods.merge import MergeOptions
from somseg.methods.som_k import ClusteringOptions

DEFAULT_METHOD: Final = "merge"

_folders = [import_module(f"somseg.methods.{found.name}") for found in iter_modules(methods.__path__) if found.ispkg]
_entries = [method for folder in _folders for method in getattr(folder, "METHODS", [])]
METHODS: dict[str, Method] = {m.name: m for m in sorted(_entries, key=lambda m: m.name != DEFAULT_METHOD)}
assert len(METHODS) == len(_entries), "Two methods have the same name."

# Type checkers cannot look in folders. A method runs without being named here, but a test asks for it.
MethodName = Literal["merge", "jseg", "local-histogram", "som-k", "som-ks", "kmeans"]


class MethodOptions(MergeOptions, JsegOptions, ClusteringOptions, LocalHistogramOptions):  # type: ignore[misc]
    """The options of every method. Two of them declare `n_classes`, which mypy would refuse."""


def find_method(name: str) -> Method:
    """Return a method's entry, or raise an `OptionError` that lists the names."""
    check_choice("method", name, METHODS)
    return METHODS[name]


def parse_method(text: str) -> tuple[Any, dict[str, Any]]:
    """Split text such as "jseg:scales=1,merge_threshold=0.3" into a method's name and its checked options."""
    name, _, pairs = text.partition(":")
    method, options = find_method(name), dict[str, Any]()
    names_of_flags = {option.flag: key for key, option in method.options.items()}
    for pair in filter(None, pairs.split(",")):
        if "=" not in pair:
            raise OptionError(f"Write a method's options as in som-k:n_classes=3,features=lab, not {text!r}.")
        key, value = (part.strip() for part in pair.split("=", 1))
        key = names_of_flags.get(key, key.replace("-", "_"))
        options[key] = value
        with suppress(ValueError):
            options[key] = json.loads(value.lower())
    return name, method.check_options(options)
