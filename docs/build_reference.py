"""Write docs/reference.md from the docstrings: python docs/build_reference.py"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from numpydoc.docscrape import NumpyDocString, Parameter

import somseg

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Python reference

<!-- Built from the docstrings by `python docs/build_reference.py`. -->

Every name here is reached from `import somseg`. In the examples, `np` is NumPy and `photo` is an (H, W, 3) uint8 \
array. See also the [glossary](glossary.md), and [commands, threads and the model file](running.md)."""


def public_names() -> dict[str, object]:
    """Map each public name, such as `segment` or `Model.classify`, to its function, class or property."""
    exported = {name: getattr(somseg, name) for name in sorted(somseg.__all__, key=str.swapcase)}
    exported |= {f"metrics.{name}": getattr(somseg.metrics, name) for name in somseg.metrics.__all__}
    found = {}
    for name, value in exported.items():
        if callable(value):
            found[name] = value
        if inspect.isclass(value):
            found |= {f"{name}.{member}": item for member, item in _members(value, list(exported.values()))}
    return found


def is_property(value: object) -> bool:
    return isinstance(value, property | cached_property)


def parameters_of(function: object) -> list[inspect.Parameter]:
    return [parameter for name, parameter in inspect.signature(function).parameters.items() if name != "self"]


def reference() -> str:
    """Return the whole page."""
    names = public_names()
    exported = [name for name in names if "." not in name.removeprefix("metrics.")]
    index = ", ".join(f"[`{name}`](#{name.replace('.', '').lower()})" for name in exported)
    blocks = [INTRODUCTION, index]
    for name, value in names.items():
        if not is_property(value):
            properties = {
                key.removeprefix(f"{name}."): item
                for key, item in names.items()
                if is_property(item) and key.startswith(f"{name}.")
            }
            blocks += [f"{'##' if name in exported else '###'} {name}", *_entry(name, value, properties)]
    page = "\n\n".join(filter(None, blocks)) + "\n"
    return re.sub(r"(\[\d+\])_", r"\1", re.sub(r"^\.\. (?=\[)", "- ", page, flags=re.MULTILINE))  # Citations.


def _members(cls: type, exported: list[object]) -> Iterator[tuple[str, object]]:
    """Yield the methods and properties that somseg defines for a class, but not those of an exported base."""
    for base in cls.__mro__:
        if base is not cls and (base in exported or not base.__module__.startswith("somseg")):
            return
        for name, member in vars(base).items():
            if name.startswith("_"):
                continue
            if is_property(member):
                yield name, member
            elif inspect.isroutine(member) and getattr(getattr(cls, name), "__module__", "").startswith("somseg"):
                yield name, getattr(cls, name)


def _entry(name: str, value: object, properties: dict[str, object]) -> Iterator[str]:
    """Yield the Markdown blocks of one function or class."""
    doc = NumpyDocString(inspect.getdoc(value) or "")
    if doc["Parameters"] or not inspect.isclass(value):
        bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters_of(value)])
        yield f"`{name}{bare}`"
    yield " ".join(doc["Summary"])
    yield "\n".join(doc["Extended Summary"])
    doc["Attributes"] += [Parameter(key, "", (inspect.getdoc(item) or "").split()) for key, item in properties.items()]
    for section in "Parameters", "Other Parameters", "Attributes", "Returns", "Raises":
        if doc[section]:
            yield f"**{section}**\n\n" + "\n".join(map(_list_item, doc[section]))
    for section in "Notes", "References":
        if doc[section]:
            yield f"**{section}**\n\n" + "\n".join(doc[section])
    if doc["Examples"]:
        yield "```pycon\n" + "\n".join(doc["Examples"]) + "\n```"


def _list_item(entry: Parameter) -> str:
    head = ", ".join(filter(None, [entry.name and f"`{entry.name}`", entry.type and f"*{entry.type}*"]))
    return f"- {head}: {' '.join(' '.join(entry.desc).split())}"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
