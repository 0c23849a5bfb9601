"""Read annotations as strokes to teach from, and give the classes of many files one numbering."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np

from somseg.classes.scorer import MAX_CLASSES
from somseg.core.errors import SomsegError
from somseg.io.annotations.areas import VOID, Grid, Key, void_value
from somseg.io.annotations.folder import warn
from somseg.io.annotations.labels import read_labels
from somseg.io.annotations.paints import ADVICE, SAME_PAINT
from somseg.io.annotations.shapes import Drawing
from somseg.io.annotations.vectors import (
    IGNORED,
    NoAnnotationsError,
    check_inside,
    is_vector,
    read_shapes,
    select_classified,
)

_NUMBERS, _COLOURS, _NAMES = "label images", "painted layers", "named shapes"
_NEAR, _NEAR_LOSSY = 40, 100  # Levels by which one paint may differ between files.


@dataclass(frozen=True, eq=False)
class MarkedPixels:
    """Holds the pixels of each class that one file's strokes cover."""

    path: Path
    kind: str
    places: dict[Key, np.ndarray]  # (2, N) rows and columns.
    colours: dict[Key, str] = field(default_factory=dict)
    lossy: bool = False


def read_marks(path: Path, grid: Grid) -> MarkedPixels:
    """Read the strokes in a label image, a painted picture or a vector file."""
    if is_vector(path):
        return _read_vector_marks(path, grid)
    areas = read_labels(path, grid, "strokes")
    labelled, void = areas.labels > 0, np.count_nonzero(areas.labels == VOID)
    if 2 * void > labelled.size and labelled.size - void < 6 * np.count_nonzero(labelled):
        labelled = areas.labels != VOID  # Void is the background, so 0 was painted too.
    where = np.array(np.nonzero(labelled))
    values = areas.labels[where[0], where[1]]
    if len(numbers := np.unique(values).tolist()) > MAX_CLASSES:
        raise SomsegError(f"{path} has {len(numbers)} labels or colours. {ADVICE}.")
    places: dict[Key, np.ndarray] = {number: where[:, values == number] for number in numbers}
    colours: dict[Key, str] = {number: areas.colours[number] for number in numbers if number in areas.colours}
    marks = MarkedPixels(path, _NUMBERS, places, colours, areas.lossy)
    return _key_by_colour(marks, colours) if areas.painted else marks


def match_classes(files: Sequence[MarkedPixels]) -> tuple[list[MarkedPixels], dict[Key, int]]:
    """Return the files with one key for each class, and each key's number.

    Labels keep their numbers. Names and colours are numbered in sorted order, so the files' order does not matter.
    """
    files = _drop_void(files)
    used = [marks for marks in files if marks.places]
    kinds = sorted({marks.kind for marks in used})
    coloured = _NAMES not in kinds and all(marks.colours.keys() == marks.places.keys() for marks in used)
    if coloured and (_COLOURS in kinds or _palettes_differ(used)):
        files = _unify_colours(files)
    elif len(kinds) > 1:
        first, second = (next(marks.path for marks in used if marks.kind == kind) for kind in kinds[:2])
        raise SomsegError(
            f"The scribbles mix {kinds[0]} ({first}) and {kinds[1]} ({second}), whose classes cannot be matched. "
            "Use one kind."
        )
    else:
        files = [replace(marks, colours={}) if marks.kind == _NUMBERS else marks for marks in files]
    keys = {key for marks in files for key in marks.places}
    numbers: dict[Key, int] = {key: key for key in keys if isinstance(key, int) and key}
    rest = sorted(keys - numbers.keys(), key=str)  # With label 0, which no class can have.
    return list(files), numbers | {key: n for n, key in enumerate(rest, max(numbers.values(), default=0) + 1)}


def _read_vector_marks(path: Path, grid: Grid) -> MarkedPixels:
    everything = read_shapes(path, grid)
    shapes = select_classified(everything, path)
    drawn, locked = ([shape for shape in shapes if shape.role == role] for role in ("drawn", "locked"))
    # QuPath trains on no locked annotation. But several classes that are all locked were only put away safely.
    shapes = drawn or (locked if len({shape.key for shape in locked}) > 1 else [])
    if everything and not shapes:
        raise NoAnnotationsError(f"{path} has only Region*, locked annotations or detections, which do not teach.")
    check_inside(shapes, path, grid)
    parts: dict[Key, list[np.ndarray]] = {}
    for shape, pixels in Drawing(shapes).pixels(grid.shape):
        if shape.key is not None and shape.key not in IGNORED:
            parts.setdefault(shape.key, []).append(pixels)
    places = {key: np.hstack(arrays) for key, arrays in parts.items()}
    if hidden := [key for key, at in places.items() if not at.size]:
        raise SomsegError(f"The annotations of {hidden[0]} in {path} cover no pixel of their own.")
    colours = {shape.key: shape.colour for shape in shapes if shape.key is not None and shape.colour}
    return MarkedPixels(path, _NUMBERS if all(isinstance(key, int) for key in places) else _NAMES, places, colours)


def _drop_void(files: Sequence[MarkedPixels]) -> Sequence[MarkedPixels]:
    """Drop 255 or 65,535 from all files if it is void. It stays a class if there would otherwise be only one."""
    numbers = sorted({key for marks in files for key in marks.places if isinstance(key, int)})
    if len(numbers) < 3 or not (void := void_value(np.array(numbers))):
        return files
    warn(f"{void} in the strokes is taken as void. If it is a class, give it a smaller number.")

    def without(table: dict[Key, Any]) -> dict[Key, Any]:
        return {key: value for key, value in table.items() if key != void}

    return [replace(marks, places=without(marks.places), colours=without(marks.colours)) for marks in files]


def _palettes_differ(files: list[MarkedPixels]) -> bool:
    """Tell whether label images show by their palettes that colours, not numbers, stand for their classes."""
    tables = {tuple(marks.colours.items()): marks for marks in files}.values()
    unclear = None
    for one, other in combinations(tables, 2):
        pairs = product(one.colours, other.colours)
        alike = [(a, b) for a, b in pairs if _colour_distance(one.colours[a], other.colours[b]) <= SAME_PAINT]
        clash = any((key, key) not in alike for key in one.colours.keys() & other.colours.keys())
        moved = any((a, a) not in alike and (b, b) not in alike for a, b in alike)
        if moved or (clash and (alike or len(one.colours) == len(other.colours) == 1)):
            return True
        if clash and one.colours.keys() != other.colours.keys():
            unclear = one.path, other.path
    if unclear:
        raise SomsegError(
            f"{unclear[0]} and {unclear[1]} show the same numbers in different colours. "
            "Save them as grey if the numbers are the classes, or as RGB if the colours are."
        )
    return False


def _unify_colours(files: Sequence[MarkedPixels]) -> list[MarkedPixels]:
    """Replace each colour by the nearest that another file has, if that is near. Two in one file stay two."""
    known, done = set[str](), {}
    for marks in sorted(files, key=lambda file: (file.lossy, -len(file.places), sorted(file.colours.values()))):
        codes, shared = set(marks.colours.values()), dict[str, str]()
        near = _NEAR_LOSSY if marks.lossy else _NEAR
        for distance, colour, paint in sorted(
            (_colour_distance(colour, paint), colour, paint) for colour in codes for paint in known
        ):
            if distance <= near and colour not in shared and paint not in shared.values():
                shared[colour] = paint
        done[marks] = _key_by_colour(marks, {key: shared.get(code, code) for key, code in marks.colours.items()})
        known.update(done[marks].colours.values())
    return [done[marks] for marks in files]


def _key_by_colour(marks: MarkedPixels, codes: dict[Key, str]) -> MarkedPixels:
    """Key a file's classes by the colour codes given, joining those that share one."""
    places: dict[Key, np.ndarray] = {
        code: np.hstack([at for key, at in marks.places.items() if codes[key] == code]) for code in codes.values()
    }
    return replace(marks, kind=_COLOURS, places=places, colours={code: code for code in codes.values()})


def _colour_distance(one: str, other: str) -> int:
    """Return the greatest difference in any band between two "#rrggbb" codes."""
    return max(abs(a - b) for a, b in zip(bytes.fromhex(one[1:]), bytes.fromhex(other[1:]), strict=True))
