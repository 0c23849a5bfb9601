"""Turn names and coordinates into text."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from somseg.core.atomic import atomic_path
from somseg.core.kernels.jit import helper, kernel
from somseg.io.writers.digits import write_number
from somseg.regions.outlines import Outlines

_SURROGATE = re.compile("[\ud800-\udfff]")  # Stands for a byte of a file name that is not UTF-8.
_COMMA = ord(",")


def write_text(path: Path, *parts: str | Iterable[str]) -> list[Path]:
    """Write strings and streams of strings to a file, whole or not at all, and list it."""
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        for part in parts:
            file.writelines([part] if isinstance(part, str) else part)
    return [path]


def json_string(text: str) -> str:
    """Quote text as JSON. Lone surrogates are replaced, since strict readers refuse them even when escaped."""
    return json.dumps(_SURROGATE.sub("\ufffd", text))


def json_array(items: Iterable[str]) -> Iterator[str]:
    """Yield the pieces of an array with one item a line."""
    yield "["
    left, before = iter(items), "\n"
    while some := list(islice(left, 256)):
        yield before + ",\n".join(some)
        before = ",\n"
    yield "\n]"


def polygon_texts(batch: Outlines, punctuation: tuple[str, str, str], decimals: int = 0) -> Iterator[tuple[int, str]]:
    """Yield each region's number and its rings as "x,y" points, with no Python object for a point.

    The punctuation goes before each ring, between its points and after it. Points count in units of the last decimal.
    """
    marks = tuple(np.frombuffer(mark.encode(), np.uint8) for mark in punctuation)
    digits = max(len(str(np.abs(batch.points).max())), decimals + 1)
    out = np.empty(len(batch.points) * (2 * digits + 5 + len("".join(punctuation))), np.uint8)
    offsets = np.zeros(len(batch.first_point), np.int64)
    _write_rings(batch.points, batch.first_point, decimals, marks, out, offsets)
    text = out[: offsets[-1]].tobytes().decode("ascii")
    for region, (start, end) in zip(batch.regions.tolist(), pairwise(offsets[batch.first_ring].tolist()), strict=True):
        yield region, text[start:end]


@helper
def _write_mark(mark: np.ndarray, out: np.ndarray, at: int) -> int:
    for index in range(len(mark)):
        out[at + index] = mark[index]
    return at + len(mark)


@kernel
def _write_rings(
    points: np.ndarray, first_point: np.ndarray, decimals: int, marks: tuple, out: np.ndarray, offsets: np.ndarray
) -> None:
    """Print rings into uint8 `out`, and where each ends into `offsets[ring + 1]`.

    `points` is (N, 2) integers, and `first_point` (rings + 1,) indexes it. `marks` is the punctuation, as uint8 arrays.
    """
    before, between, after = marks
    at = 0
    for ring in range(len(first_point) - 1):
        for point in range(first_point[ring], first_point[ring + 1]):
            at = _write_mark(before if point == first_point[ring] else between, out, at)
            at = write_number(points[point, 0], decimals, out, at)
            out[at] = _COMMA
            at = write_number(points[point, 1], decimals, out, at + 1)
        at = _write_mark(after, out, at)
        offsets[ring + 1] = at
