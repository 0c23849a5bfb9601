"""What has been done for each image. A record is written last, so it vouches for the image's outputs.

It is one file: a line of JSON, then the image's rows of each table as finished CSV text.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

from somseg.batch.folder import STATE
from somseg.batch.sources import Source
from somseg.files.atomic import replacing
from somseg.files.csv_text import csv_rows
from somseg.results.tables import Table


@dataclass(frozen=True)
class Record:
    source: str
    key: str  # Of everything that the outputs depend on.
    files: dict[str, int]  # Sizes, by path within the output folder.
    tables: dict[str, tuple[list[str], int]]  # Columns, and the length of the rows in bytes.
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
                record = Record(**json.loads(file.readline()))
                whole = file.tell() + sum(size for _, size in record.tables.values()) == path.stat().st_size
        except (FileNotFoundError, ValueError, TypeError):
            return None
        return record if whole else None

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
        tables: Mapping[str, Table],
        summary: dict[str, Any],
    ) -> None:
        sizes = self.sizes(path.relative_to(self.output).as_posix() for path in files)
        with SpooledTemporaryFile(1 << 26) as rows, replacing(self.path(source.stem)) as partial:
            layout = {}
            for name, table in tables.items():
                size = sum(rows.write(encoded(text)) for text in csv_rows(table, source.name))
                layout[name] = ["image", *table], size
            rows.seek(0)
            with partial.open("wb") as file:
                file.write(json.dumps(asdict(Record(str(source.path), key, sizes, layout, summary))).encode() + b"\n")
                shutil.copyfileobj(rows, file)

    def rows(self, stem: str, table: str) -> tuple[list[str], bytes]:
        with self.path(stem).open("rb") as file:
            for name, (columns, size) in json.loads(file.readline())["tables"].items():
                if name == table:
                    return columns, file.read(size)
                file.seek(size, 1)
        return [], b""


def encoded(text: str) -> bytes:
    """File names need not be valid Unicode."""
    return text.encode("utf-8", "backslashreplace")


def key_of(settings: Any, paths: Iterable[Path]) -> str:
    """Changes when a setting or a file does. The change time catches edits that keep the size and the date."""
    stamps = []
    for path in paths:
        for each in sorted(path.rglob("*")) if path.is_dir() else [path]:
            status = each.stat()
            stamps.append((str(each), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return hashlib.sha256(json.dumps([settings, stamps], sort_keys=True, default=str).encode()).hexdigest()
