"""Guard the output folder. Results are made in a staging folder, and every change to the real one goes through here."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from somseg.batch.checksums import checksum
from somseg.core.atomic import PARTIAL_PREFIX, partial_name, remove
from somseg.core.errors import OptionError, SomsegError

STATE = ".somseg"


def owned_names(folder: Path) -> set[str]:
    """Return the entries of a folder that earlier runs made."""
    marks = folder / STATE / "owned"
    return {path.name for path in marks.iterdir()} if os.path.isdir(marks) else set()  # noqa: PTH112  Never raises.


class OutputFolder(ExitStack):
    """Holds the lock from the first `claim` until the `with` block ends. `kept` lists the files moved aside."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = Path(os.path.abspath(path))  # noqa: PTH100
        self.staging = self.path / STATE / partial_name()
        self.kept: list[Path] = []
        self.pending: list[Callable[[], None]] = []  # Changes that wait for the first new result.
        self._kept_in: Path | None = None

    def claim(self, names: Iterable[str], inputs: Iterable[Path]) -> None:
        """Lock the folder and take these entries for outputs, unless they hold an input or are the user's own."""
        if self.path.exists() and not self.path.is_dir():
            raise OptionError(f"{self.path} is a file. Give a folder for the results.")
        owned = owned_names(self.path)
        wanted, root = set(names), self.path.resolve()
        for path in inputs:
            real = Path(os.path.realpath(path))
            if real != root and real.is_relative_to(root) and real.relative_to(root).parts[0] in wanted | owned:
                raise OptionError(f"{path} lies where results in {self.path} go. Choose another output folder.")
        for name in sorted(wanted - owned):
            entry = self.path / name
            # Another run may have begun meanwhile, and the lock says so better.
            if (entry.is_file() or any(files for _, _, files in os.walk(entry))) and name not in owned_names(self.path):
                raise OptionError(f"{entry} exists and somseg did not make it. Choose another output folder.")
        if not self.staging.exists():
            self._lock()
        for name in wanted - owned:
            self.own(name)

    def own(self, name: str) -> None:
        """Mark an entry as an output, so that it is never taken for an input."""
        (self.path / STATE / "owned" / name).touch()

    def keep(self, name: str, new_name: str | None = None) -> None:
        """Move a file into this run's folder kept-N, if it is there."""
        if not os.path.lexists(self.path / name):
            return
        if not self._kept_in:
            self._kept_in = next(path for n in count(1) if not os.path.lexists(path := self.path / f"kept-{n}"))
            self.own(self._kept_in.name)
        target = self._kept_in / (new_name or name)
        target = self._kept_in / name if os.path.lexists(target) else target
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(self.path / name, target)
        self.kept.append(target)

    def discard(self, name: str, expected: str | None, new_name: str | None = None) -> None:
        """Remove a file if it has the `expected` checksum or equals the staged one, and otherwise keep it."""
        path, staged = self.path / name, self.staging / (new_name or name)
        if path.exists() and ((crc := checksum(path)) == expected or (staged.exists() and crc == checksum(staged))):
            remove(path)
        else:
            self.keep(name, new_name)

    def make_room(self, name: str) -> None:
        """Make the folder that a staged file goes into, or raise because something else has its name."""
        if (self.path / name).is_dir() and not (self.staging / name).is_dir():
            raise SomsegError(f"its result {name} has the name of a folder. Rename one of them.")
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)

    def publish(self, name: str) -> None:
        """Move a staged file into place. Whatever is still there, and differs, is kept."""
        if os.path.lexists(self.path / name):
            self.discard(name, None)
        shutil.move(self.staging / name, self.path / name)

    def _lock(self) -> None:
        """Take the lock and make the staging folder. The system releases the lock however its process ends."""
        (self.path / STATE / "owned").mkdir(parents=True, exist_ok=True)
        try:
            self.enter_context(FileLock(self.path / STATE / "lock", timeout=0))
        except Timeout:
            message = f"Another run is writing to {self.path}. Wait for it, or choose another folder."
            raise SomsegError(message) from None
        for path in list((self.path / STATE).rglob(f"{PARTIAL_PREFIX}*")):  # What a killed run left.
            remove(path)
        self.staging.mkdir()
        self.callback(shutil.rmtree, self.staging, ignore_errors=True)  # A cluster's worker may still be writing.
