"""Record what has been done for each image, and so which files are somseg's own.

A record is one file: the image's rows of each table as finished CSV, then JSON, then where that JSON starts.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from somseg.batch.checksums import checksum, fingerprint, last_change, location
from somseg.batch.folder import STATE
from somseg.batch.inputs import InputFile
from somseg.batch.outputs import Outputs
from somseg.io.writers.csv_text import CsvParts, csv_rows, encode_text


@dataclass(frozen=True)
class Record:
    """Describes one image's outputs. Its fields' names are the keys of the JSON on disk."""

    source: str  # The image's `location`. 0.2.0 wrote its path.
    key: str  # Of everything that the outputs depend on.
    files: dict[str, Any]  # Checksums, by path within the output folder. 0.2.0 wrote sizes.
    tables: dict[str, tuple[list[str], int, int]]  # Columns, and where the rows start and stop.
    summary: dict[str, Any]  # For the report.
    fingerprint: str = ""  # Of the image.
    problems: list[str] = field(default_factory=list)  # Why some exports are missing. Not saved: they name paths.
    whole: bool = True  # Whether there were none.


@dataclass(frozen=True)
class Records:
    """Reads and writes the records in an output folder, for one kind of task and one plane."""

    output: Path
    kind: str
    plane: int | None

    def path(self, stem: str) -> Path:
        return self.output / STATE / self.kind / f"{hashlib.sha256(encode_text(stem)).hexdigest()[:32]}.record"

    def all_paths(self) -> Iterator[Path]:
        return (self.output / STATE / self.kind).glob("*.record")

    def read(self, path: Path) -> Record | None:
        """Return the record in a file, or None if that is missing or damaged."""
        try:
            with path.open("rb") as file:
                file.seek(-8, os.SEEK_END)
                file.seek(int.from_bytes(file.read()))
                return Record(**json.loads(file.read()[:-8]))
        except (OSError, ValueError, TypeError):
            return None

    def names_for(self, source: InputFile) -> set[str]:
        """Return what `source` may be in this image's records. 0.2.0 noted no plane, but a stack always needs one."""
        return {location(source.path, self.plane)} | (set() if self.plane else {str(source.path)})

    def is_of(self, record: Record, source: InputFile) -> bool:
        """Tell whether a record is of this image and plane, which may since have been edited or moved."""
        return record.source in self.names_for(source) or record.fingerprint == fingerprint(source.path, self.plane)

    def edited_if_current(self, source: InputFile, key: str) -> list[str] | None:
        """Return None if the image has to be done, and otherwise the outputs that the user has changed."""
        record = self.read(path := self.path(source.stem))
        if not (record and record.key == key and record.whole and self.is_of(record, source)):
            return None
        try:
            statuses, written = {name: (self.output / name).stat() for name in record.files}, path.stat().st_mtime_ns
        except OSError:
            return None
        if not all(status.st_size or (self.output / name).is_dir() for name, status in statuses.items()):
            return None  # A power cut leaves empty files.
        touched = (name for name, status in statuses.items() if status.st_mtime_ns > written)
        return [name for name in touched if checksum(self.output / name) != record.files[name]]

    def checksums(self, path: Path, record: Record) -> dict[str, str | None]:
        """Return each output's checksum from when the record at `path` was written, or None if it is not known."""
        if record.fingerprint:
            return record.files

        def if_untouched(file: Path, size: int) -> str | None:
            same = file.exists() and file.stat().st_size == size and last_change(file) <= path.stat().st_mtime_ns
            return checksum(file) if same else None

        return {name: if_untouched(self.output / name, size) for name, size in record.files.items()}

    def write(self, key: str, outputs: Outputs) -> Record:
        """Write the record of an image's finished outputs, in a staging folder."""
        source, layout = outputs.source, {}
        files = {path.relative_to(self.output).as_posix(): checksum(path) for path in outputs.files}
        with self.path(source.stem).open("wb") as file:
            for name, table in outputs.tables.items():
                start = file.tell()
                if isinstance(table, CsvParts):
                    for path in table.paths:
                        with path.open("rb") as part:
                            shutil.copyfileobj(part, file)
                        path.unlink()
                else:
                    file.writelines(csv_rows(table, source.name))
                layout[name] = ["image", *(table.columns if isinstance(table, CsvParts) else table)], start, file.tell()
            where, content = location(source.path, self.plane), fingerprint(source.path, self.plane)
            record = Record(where, key, files, layout, outputs.summary, content, outputs.problems, not outputs.problems)
            start = file.tell()
            file.write(json.dumps(vars(record) | {"problems": []}).encode() + start.to_bytes(8))
        return record

    def rows(self, stem: str, start: int, stop: int) -> Iterator[bytes]:
        """Yield the CSV between two offsets of a record, in blocks of whole lines."""
        with self.path(stem).open("rb") as file:
            file.seek(start)
            while (left := stop - file.tell()) > 0:
                block = file.read(min(left, 1 << 22))
                yield block if len(block) == left else block + file.readline()
