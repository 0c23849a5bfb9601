"""Write tables as CSV that a spreadsheet takes as data, never as formulas."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.io.writers.digits import write_number

_CHUNK_ROWS = 1 << 14
_DIGITS = 9  # Significant, of a fraction.
_CELL_BYTES = 24
_POWERS = 10.0 ** np.arange(-300, 309)


@dataclass(frozen=True)
class CsvParts:
    """Lists the files that hold a table's rows, already written."""

    columns: list[str]
    paths: list[Path]
    rows: int


def csv_line(cells: Iterable[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return encode_text(line.getvalue())


def csv_rows(table: Mapping[str, np.ndarray], first_cell: str | None = None) -> Iterator[bytes]:
    """Yield a table's rows, a few thousand at a time, each after `first_cell` if there is one. NaN is left empty."""
    start = b"" if first_cell is None else encode_text(text_cell(first_cell)) + b","
    columns = list(table.values())
    for top in range(0, len(columns[0]), _CHUNK_ROWS):
        parts = [column[top : top + _CHUNK_ROWS] for column in columns]
        if all(column.dtype.kind in "iuf" for column in parts):
            yield _numbers(np.column_stack(parts), start)
        else:
            cells = zip(*map(_cells, parts), strict=True)
            yield b"".join(start + b",".join(row) + b"\r\n" for row in cells)


def text_cell(text: str) -> str:
    """Quote text as a cell, with an apostrophe before what a spreadsheet would run as a formula."""
    if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")):
        text = "'" + text
    # Semicolons and tabs part cells in some locales.
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"\t\r\n') else text


def encode_text(text: str) -> bytes:
    """Encode text as UTF-8, escaping what is not valid Unicode, as a file name may be."""
    return text.encode("utf-8", "backslashreplace")


def _cells(column: np.ndarray) -> list[bytes]:
    if column.dtype.kind in "iuf":
        return _numbers(column[:, None], b"").split(b"\r\n")[:-1]
    return [encode_text(text_cell(str(cell))) for cell in column]


def _numbers(rows: np.ndarray, start: bytes) -> bytes:
    """Print (rows, columns) numbers. Python would take longer over a slide's regions than somseg to find them."""
    out = np.empty(len(rows) * (len(start) + _CELL_BYTES * rows.shape[1] + 2), np.uint8)
    size = _print_rows(np.ascontiguousarray(rows, np.float64), np.array(list(start), np.uint8), _POWERS, out)
    return out[:size].tobytes()


@kernel
def _print_rows(rows: np.ndarray, start: np.ndarray, powers: np.ndarray, out: np.ndarray) -> int:
    """Print (rows, columns) float64 into uint8 `out`, each row after the bytes `start`, and return the length.

    `powers` holds the powers of ten from -300 on.
    """
    at, one = 0, 300  # Where 1 lies in `powers`.
    for row in range(len(rows)):
        for byte in start:
            out[at] = byte
            at += 1
        for column in range(rows.shape[1]):
            size = abs(rows[row, column])
            out[at] = ord("-")
            at += -np.inf < rows[row, column] < 0
            if size < 1e15 and size == np.floor(size):
                at = write_number(int(size), 0, out, at)
            elif size < np.inf:
                exponent = max(int(np.floor(np.log10(size))), -290)
                digits = int(size * powers[one + _DIGITS - 1 - exponent] + 0.5)
                plain = -5 < exponent < _DIGITS
                at = write_number(digits, _DIGITS - 1 - exponent * plain, out, at)
                if not plain:
                    out[at], out[at + 1] = ord("e"), ord("-") if exponent < 0 else ord("+")
                    at = write_number(abs(exponent), 0, out, at + 2)
            out[at] = ord(",")
            at += 1
        out[at - 1], out[at] = ord("\r"), ord("\n")
        at += 1
    return at
