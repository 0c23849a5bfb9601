"""Find somseg's public names, for the reference page and the docstring tests."""

import inspect
from collections.abc import Iterator
from functools import cached_property

import somseg
from somseg.results.legend import Legend
from somseg.results.steps import Steps

RETURNED_CLASSES = [Legend, Steps]  # Users get these from results, and never make them.


def public_names() -> dict[str, object]:
    """Map each public name, such as `segment` or `Model.classify`, to its function, class or property."""
    exported = {name: getattr(somseg, name) for name in somseg.__all__}
    exported |= {cls.__name__: cls for cls in RETURNED_CLASSES}
    exported |= {f"metrics.{name}": getattr(somseg.metrics, name) for name in somseg.metrics.__all__}
    found = {}
    for name, value in exported.items():
        if callable(value):
            found[name] = value
        if inspect.isclass(value):
            found |= {f"{name}.{member}": each for member, each in _members(value, list(exported.values()))}
    return found


def _members(cls: type, exported: list[object]) -> Iterator[tuple[str, object]]:
    """Yield the methods and properties that somseg defines for a class, but not those of an exported base."""
    for base in cls.__mro__:
        if base is not cls and (base in exported or not base.__module__.startswith("somseg")):
            return
        for name, member in vars(base).items():
            if name.startswith("_"):
                continue
            if isinstance(member, property | cached_property):
                yield name, member
            elif inspect.isroutine(member) and getattr(getattr(cls, name), "__module__", "").startswith("somseg"):
                yield name, getattr(cls, name)
