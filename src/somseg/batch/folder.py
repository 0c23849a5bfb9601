"""The output folder, and which things in it are somseg's to replace."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from somseg.core.atomic import PARTIAL_PREFIX, remove
from somseg.core.errors import OptionError

STATE = ".somseg"


def owned_names(folder: Path) -> set[str]:
    """The entries of a folder that earlier runs made."""
    marks = folder / STATE / "owned"
    return {path.name for path in marks.iterdir()} if os.path.isdir(marks) else set()  # noqa: PTH112  Never raises.


@dataclass(frozen=True)
class OutputFolder:
    path: Path

    def claim(self, names: Iterable[str], inputs: Iterable[Path]) -> None:
        """Take these entries for outputs, unless that could cost the user a file."""
        if self.path.exists() and not self.path.is_dir():
            raise OptionError(f"{self.path} is a file. Give a folder for the results.")
        owned = owned_names(self.path)
        wanted, root = set(names), self.path.resolve()
        for path in inputs:
            real = path.resolve()
            if real != root and real.is_relative_to(root) and real.relative_to(root).parts[0] in wanted | owned:
                raise OptionError(f"{path} lies where results in {self.path} go. Choose another output folder.")
        for name in sorted(wanted - owned):
            entry = self.path / name
            if entry.is_file() or any(files for _, _, files in os.walk(entry)):
                raise OptionError(f"{entry} exists and somseg did not make it. Choose another output folder.")
        marks = self.path / STATE / "owned"
        marks.mkdir(parents=True, exist_ok=True)
        for name in wanted - owned:
            (marks / name).touch()

    def sweep(self) -> None:
        """Remove what a killed run left half written."""
        leftovers = list(self.path.glob(f"{PARTIAL_PREFIX}*"))
        for name in {STATE, *owned_names(self.path)}:
            leftovers += (self.path / name).rglob(f"{PARTIAL_PREFIX}*")
        for path in leftovers:
            remove(path)
