"""Tables as CSV text that a spreadsheet takes as data, never as formulas."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

_CHUNK_ROWS = 1 << 14


def csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()


def csv_rows(table: Mapping[str, np.ndarray], first_cell: str | None = None) -> Iterator[str]:
    """The rows, a few thousand at a time, each after `first_cell` if there is one. NaN is left empty."""
    start = [] if first_cell is None else [text_cell(first_cell).replace("%", "%%")]
    for top in range(0, len(next(iter(table.values()))), _CHUNK_ROWS):
        formats, columns = zip(*(_formatted(each[top : top + _CHUNK_ROWS]) for each in table.values()), strict=True)
        row = ",".join([*start, *formats]) + "\r\n"
        yield "".join([row % cells for cells in zip(*columns, strict=True)])


def text_cell(text: str) -> str:
    if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")):
        text = "'" + text
    # Semicolons and tabs part cells in some locales.
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"\t\r\n') else text


def _formatted(column: np.ndarray) -> tuple[str, list[Any]]:
    if column.dtype.kind in "iu":
        return "%d", column.tolist()
    if column.dtype.kind != "f":
        return "%s", [text_cell(str(cell)) for cell in column]
    if np.isnan(column).any():
        return "%s", ["" if np.isnan(cell) else f"{cell:.9g}" for cell in column]
    return "%.9g", column.tolist()
