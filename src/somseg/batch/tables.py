"""Put regions.csv and classes.csv together from the images' records."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from somseg.batch.inputs import InputFile
from somseg.batch.records import Records
from somseg.io.writers.csv_text import csv_line

TABLES = ("regions.csv", "classes.csv")


def write_tables(folder: Path, records: Records, sources: Sequence[InputFile]) -> None:
    """Write both tables. Images may differ in bands and units, so each has every column that any image has."""

    def layouts(name: str) -> Iterator[tuple[InputFile, list[str], int, int]]:
        for source in sources:
            if record := records.read(records.path(source.stem)):
                yield source, *record.tables[name]

    for name in TABLES:
        header = {"image": None} | {column: None for _, columns, _, _ in layouts(name) for column in columns}
        with (folder / name).open("wb") as file:
            file.write(csv_line(header))
            for source, columns, start, stop in layouts(name):
                blocks = records.rows(source.stem, start, stop)
                if columns != list(header):
                    lines = (line.decode() for block in blocks for line in block.splitlines(keepends=True))
                    blocks = (csv_line(row.get(key, "") for key in header) for row in csv.DictReader(lines, columns))
                file.writelines(blocks)
