"""How a method describes itself. The command, the viewer and the tiler are built from these entries."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin, get_type_hints

from somseg.core.errors import OptionError, check_choice, check_flag, check_number, check_whole

if TYPE_CHECKING:
    from somseg.results.method_result import MethodResult

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Option:
    """One option, declared in a `TypedDict` as `name: Annotated[type, Option(...)]`.

    The type is int, float, bool, a `Literal` of strings or `FilePath`, with `| None` if the default is None.
    """

    default: Any
    help: str
    least: int = 0
    most: int | None = None
    flag: str = ""  # On the command line, without the dashes. By default, the name with hyphens.
    odd: bool = False  # A window's side must be.
    any_case: bool = False  # For choices.
    loader: str = ""  # For a file, the "module:function" that reads it, and raises if it will not do.
    # `Method.options` fills these in from the annotation.
    kind: type = str
    choices: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        """Return the help, followed by the range or choices and the default."""
        limits = ", ".join(self.choices) or ("" if self.most is None else f"{self.least} to {self.most}")
        facts = "; ".join(filter(None, [limits, "" if self.default is None else f"{self.default} by default"]))
        return f"{self.help} ({facts})." if facts else f"{self.help}."

    def check(self, name: str, value: Any) -> None:
        """Raise an `OptionError` if the value is of the wrong type or out of range."""
        if value is None and self.default is None:
            return
        if self.choices:
            check_choice(name, str(value).lower() if self.any_case else value, self.choices)
        elif self.kind is bool:
            check_flag(name, value)
        elif self.kind is int:
            check_whole(name, value, self.least, self.most)
        elif self.kind is float:
            check_number(name, value, self.least, math.inf if self.most is None else self.most)
        elif not isinstance(value, str | os.PathLike):
            raise OptionError(f"{name} must be the path of a {name} file, not {value!r}.")
        if self.odd and value % 2 == 0:
            raise OptionError(f"{name} must be odd, so that it has a centre, not {value}.")


@dataclass(frozen=True)
class Method:
    """One segmentation method.

    Attributes
    ----------
    name, help : str
        What users call it, and one line on what it does.
    function : str
        The "module:function" that takes a `Picture`, a dict of every option and a seed, and returns a `MethodResult`.
    declaration : TypedDict
        Its options, each annotated with an `Option`.
    tiling : {"whole", "overview", "sample"}
        What it is run on when an image is tiled: the whole image, a shrunk copy whose regions are then enlarged, or
        a column of patches. From a sample it must return a `rule`, a `PixelClassifier` that then labels each tile.
    training_windows : callable, optional
        For a method that must train on the same pixels as in memory. It takes the options and returns the number of
        pixels and the side of the window around each. `function` then gets those windows as a fourth argument.
    default_region_share : float
        For "sample", the share of the image below which a region is absorbed if the options do not say.
    has_tree : bool
        Whether its result has a merge tree, so that `--explain` also writes the boundaries' strength.
    """

    name: str
    help: str
    function: str
    declaration: type
    tiling: Literal["whole", "overview", "sample"] = "whole"
    training_windows: Callable[[Mapping[str, Any]], tuple[int, int]] | None = None
    default_region_share: float = 0
    has_tree: bool = False

    @cached_property
    def run(self) -> Callable[..., "MethodResult"]:
        """Import the method's function."""
        return resolve_name(self.function)

    @cached_property
    def options(self) -> dict[str, Option]:
        """Read each option's type, choices and flag from the declaration."""
        options = {}
        for name, hint in get_type_hints(self.declaration, include_extras=True).items():
            annotation, option = get_args(hint)
            types = (annotation, *get_args(annotation))
            kind = Path if os.PathLike[str] in types else next((t for t in (bool, int, float) if t in types), str)
            choices = next((get_args(t) for t in types if get_origin(t) is Literal), ())
            options[name] = replace(option, kind=kind, choices=choices, flag=option.flag or name.replace("_", "-"))
        return options

    def check_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Check the options given, and return them with the defaults of the others."""
        if unknown := [name for name in given if name not in self.options]:
            raise OptionError(
                f"The {self.name} method has no option {unknown[0]!r}. It has: {', '.join(self.options) or 'none'}."
            )
        for name, value in given.items():
            self.options[name].check(name, value)
        return {name: given.get(name, option.default) for name, option in self.options.items()}

    def files(self, given: Mapping[str, Any]) -> dict[str, Path]:
        """Return the files that the options name, on which a result depends."""
        return {name: Path(value) for name, value in given.items() if value and self.options[name].kind is Path}

    def check_files(self, given: Mapping[str, Any]) -> None:
        """Read each such file, so that a wrong one stops a run before its first image."""
        for name, path in self.files(given).items():
            if loader := self.options[name].loader:
                resolve_name(loader)(path)
