"""Put an image's new outputs in the place of its old ones.

Only somseg's own unedited output from the same image and plane is removed. Anything else in the way is kept.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from somseg.batch.folder import OutputFolder
from somseg.batch.inputs import InputFile
from somseg.batch.job import describe_error, stops_the_run
from somseg.batch.records import Record, Records
from somseg.batch.summaries import Summaries
from somseg.core.errors import SomsegError


class Publisher:
    """Moves results from `staged` into a claimed folder. `summaries` names the files that speak for all images."""

    def __init__(self, folder: OutputFolder, records: Records, summaries: Sequence[str]) -> None:
        self.folder, self.records, self.staged = folder, records, replace(records, output=folder.staging)
        self.summaries = Summaries(folder, records.kind, summaries)
        folder.pending.insert(0, self.summaries.mark_outdated)
        for store in self.records, self.staged:
            store.path("").parent.mkdir(parents=True, exist_ok=True)

    def publish(self, source: InputFile, record: Record) -> str | None:
        """Put an image's staged outputs in place. Returns what went wrong, if that concerns only this image."""
        self._apply_pending()
        try:
            self._replace(source, record)
        except (OSError, SomsegError) as error:
            if stops_the_run(error):
                raise
            return describe_error(error, source)
        return None

    def _replace(self, source: InputFile, record: Record) -> None:
        """Swap the files. The record moves after the old go and before the new come, so a kill leaves none unknown."""
        for name in record.files:
            self.folder.make_room(name)
        old = self.records.read(path := self.records.path(source.stem))
        if old and self.records.is_of(old, source):
            self._discard(path, old)
        elif old and not old.fingerprint:  # From 0.2.0, and perhaps only moved: what differs is kept.
            for name in old.files:
                self.folder.discard(name, None)
        elif old and any((self.folder.path / name).exists() for name in old.files):
            self.summaries.keep()
            for name in old.files:
                self.folder.keep(name)
        self.staged.path(source.stem).replace(path)
        for name in record.files:
            self.folder.publish(name)

    def finish(
        self, sources: Sequence[InputFile], done: Collection[InputFile], settings_key: str
    ) -> tuple[int, list[InputFile]]:
        """Remove outputs that now have another name, since a namesake came or went.

        Returns how many other images have outputs from other settings, and which failed ones have earlier outputs.
        """
        self._apply_pending()
        others = set(self.records.all_paths()) - {self.records.path(source.stem) for source in sources}
        renamed = {name for source in done for name in self.records.names_for(source)} if others else set()
        outdated = 0
        for path in others:
            if (record := self.records.read(path)) and record.source in renamed:
                self._discard(path, record)
                path.unlink()
            elif record:
                outdated += not record.key.endswith(settings_key)
        failed = (source for source in sources if source not in done)
        return outdated, [source for source in failed if self.records.path(source.stem).exists()]

    def _apply_pending(self) -> None:
        while self.folder.pending:
            self.folder.pending.pop(0)()

    def _discard(self, path: Path, record: Record) -> None:
        for name, expected in self.records.checksums(path, record).items():
            self.folder.discard(name, expected)
