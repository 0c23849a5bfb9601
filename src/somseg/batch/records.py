"""What has been done for each image. A record is written last, so it vouches for the image's outputs.

It is one file: the image's rows of each table as finished CSV, then JSON, then where that JSON starts.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from somseg.batch.folder import STATE
from somseg.batch.sources import Source
from somseg.core.atomic import replacing
from somseg.files.csv_text import CsvParts, csv_rows, encoded
from somseg.results.tables import Table


@dataclass(frozen=True)
class Record:
    source: str
    key: str  # Of everything that the outputs depend on.
    files: dict[str, int]  # Sizes, by path within the output folder.
    tables: dict[str, tuple[list[str], int, int]]  # Columns, and where the rows start and stop.
    summary: dict[str, Any]  # For the report.


@dataclass(frozen=True)
class Records:
    output: Path
    kind: str

    def path(self, stem: str) -> Path:
        return self.output / STATE / self.kind / f"{hashlib.sha256(encoded(stem)).hexdigest()[:32]}.record"

    def all_paths(self) -> Iterator[Path]:
        return (self.output / STATE / self.kind).glob("*.record")

    def read(self, path: Path) -> Record | None:
        try:
            with path.open("rb") as file:
                file.seek(-8, os.SEEK_END)
                file.seek(int.from_bytes(file.read()))
                return Record(**json.loads(file.read()[:-8]))
        except (OSError, ValueError, TypeError):
            return None

    def is_current(self, stem: str, key: str) -> bool:
        record = self.read(self.path(stem))
        try:
            return bool(record and record.key == key and self.sizes(record.files) == record.files)
        except FileNotFoundError:
            return False

    def sizes(self, files: Iterable[str]) -> dict[str, int]:
        return {name: (self.output / name).stat().st_size for name in files}

    def write(
        self,
        source: Source,
        key: str,
        files: list[Path],
        tables: Mapping[str, Table | CsvParts],
        summary: dict[str, Any],
    ) -> None:
        sizes, layout = self.sizes(path.relative_to(self.output).as_posix() for path in files), {}
        with replacing(self.path(source.stem)) as partial, partial.open("wb") as file:
            for name, table in tables.items():
                start = file.tell()
                if isinstance(table, CsvParts):
                    for path in table.paths:
                        with path.open("rb") as part:
                            shutil.copyfileobj(part, file)
                        path.unlink()
                else:
                    file.writelines(csv_rows(table, source.name))
                layout[name] = ["image", *(table.columns if isinstance(table, CsvParts) else table)], start, file.tell()
            start = file.tell()
            file.write(json.dumps(asdict(Record(str(source.path), key, sizes, layout, summary))).encode())
            file.write(start.to_bytes(8))

    def rows(self, stem: str, start: int, stop: int) -> Iterator[bytes]:
        """Part of a record, in whole lines."""
        with self.path(stem).open("rb") as file:
            file.seek(start)
            while (left := stop - file.tell()) > 0:
                block = file.read(min(left, 1 << 22))
                yield block if len(block) == left else block + file.readline()


def key_of(settings: Any, paths: Iterable[Path]) -> str:
    """Changes when a setting or a file does. The change time catches edits that keep the size and the date."""
    stamps = []
    for path in paths:
        for each in sorted(path.rglob("*")) if path.is_dir() else [path]:
            status = each.stat()
            stamps.append((str(each), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return hashlib.sha256(json.dumps([settings, stamps], sort_keys=True, default=str).encode()).hexdigest()
