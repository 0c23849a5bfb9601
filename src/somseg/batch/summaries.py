"""Replace the files that cover a whole run, such as the tables and the report, without losing the last run's."""

import json
from collections.abc import Iterable, Sequence

from somseg.batch.checksums import checksum
from somseg.batch.folder import STATE, OutputFolder
from somseg.core.atomic import write_bytes

_OUTDATED = "outdated-"


class Summaries:
    """Manages the files `names` in a claimed folder. `images` says which images the present ones cover."""

    def __init__(self, folder: OutputFolder, kind: str, names: Sequence[str]) -> None:
        self._folder, self._names, self._record = folder, names, folder.path / STATE / f"{kind}.json"
        try:
            self._checksums, self.images = json.loads(self._record.read_bytes())
        except (FileNotFoundError, ValueError):
            self._checksums, self.images = {}, []

    def exist(self) -> bool:
        return any((self._folder.path / f"{start}{name}").exists() for start in ("", _OUTDATED) for name in self._names)

    def mark_outdated(self) -> None:
        """Rename them, so that a run which is cut short neither looks finished nor has lost them."""
        for name in self._names:
            if (path := self._folder.path / name).exists():
                self._folder.keep(_OUTDATED + name)
                self._folder.own(_OUTDATED + name)
                path.rename(path.with_name(_OUTDATED + name))

    def keep(self) -> None:
        """Move them aside, since they hold rows that the new ones cannot."""
        for name in self._names:
            self._folder.keep(name)
            self._folder.keep(_OUTDATED + name, name)

    def publish(self, images: Iterable[str]) -> None:
        """Put the staged ones, which cover `images`, in their place."""
        checksums = {name: checksum(self._folder.staging / name) for name in self._names}
        for name in self._names:
            self._folder.discard(name, self._checksums.get(name))
            self._folder.discard(_OUTDATED + name, self._checksums.get(name), name)
        write_bytes(self._record, json.dumps([checksums, list(images)]).encode())
        for name in self._names:
            self._folder.publish(name)
