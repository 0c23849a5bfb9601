"""Strokes from files: label images, painted layers and QuPath's GeoJSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.ImageOps

from somseg.classes.scorer import MAX_CLASSES
from somseg.core.errors import SomsegError
from somseg.files.decoding import blaming
from somseg.files.label_images import LABEL_SUFFIXES, read_label_maps
from somseg.files.readers.photos import open_photo

SCRIBBLE_SUFFIXES = LABEL_SUFFIXES - {".mat"} | {".geojson", ".json"}
_SAME_PAINT = 24  # Colours this near a commoner one are its soft edge, or its copy through a colour profile.
_FAINTEST = 32  # Below this alpha, a stored colour is mostly rounding.
_LINE_WIDTH, _CANVAS_SIDE = 3, 2048

Key = int | str  # A class as a file knows it: a label, a painted colour such as "#ff0000", or a name.


@dataclass
class Marks:
    """The marked pixels of one file."""

    kind: str
    places: dict[Key, np.ndarray] = field(default_factory=dict)  # (2, N) rows and columns.
    colours: dict[Key, str] = field(default_factory=dict)


def read_marks(path: Path, shape: tuple[int, int]) -> Marks:
    if path.suffix.lower() in (".geojson", ".json"):
        return _annotations(path, shape)
    painted = _painted_layer(path)
    labels = read_label_maps(path)[0] if painted is None else painted
    if labels.shape != shape:
        raise SomsegError(f"{path} has shape {labels.shape}, but its image has shape {shape}.")
    where = np.array(np.nonzero(labels))
    values = labels[where[0], where[1]]
    if painted is None:
        return Marks("label images", {int(value): where[:, values == value] for value in _few(values, path)})
    values = values - 1
    places: dict[Key, np.ndarray] = {f"#{value:06x}": where[:, values == value] for value in _few(values, path)}
    return Marks("painted layers", places, {code: str(code) for code in places})


def class_numbers(files: Sequence[Marks]) -> dict[Key, int]:
    """Labels keep their numbers. Names and colours are numbered in sorted order, so files' order does not matter."""
    kinds = sorted({marks.kind for marks in files if marks.places})
    if len(kinds) > 1:
        raise SomsegError(f"The scribbles mix {' and '.join(kinds)}, whose classes cannot be matched. Use one kind.")
    keys = sorted({key for marks in files for key in marks.places})
    return {key: key if isinstance(key, int) else number for number, key in enumerate(keys, 1)}


def _few(values: np.ndarray, path: Path) -> np.ndarray:
    distinct = np.unique(values)
    if len(distinct) > MAX_CLASSES:
        raise SomsegError(f"{path} has {len(distinct)} labels or colours. Paint on an empty layer, one colour a class.")
    return distinct


def _painted_layer(path: Path) -> np.ndarray | None:
    """Packed colours plus one, and 0 where unpainted; None for a label image."""
    if path.suffix.lower() not in (".png", ".bmp", ".gif"):
        return None
    with blaming(f"strokes from {path}"), open_photo(path) as opened:
        if opened.mode.startswith(("I", "F")) or (opened.mode == "L" and opened.info.get("transparency") == 0):
            return None  # Deep labels, or GDAL's way of saving nodata 0.
        PIL.ImageOps.exif_transpose(opened, in_place=True)
        indexed, rgba = np.array(opened) if opened.mode == "P" else None, np.array(opened.convert("RGBA"))
    packed, alpha = rgba[:, :, :3] @ np.array([1 << 16, 1 << 8, 1], np.int32), rgba[:, :, 3]
    if indexed is not None and (indexed == 0).mean() >= 0.5 and alpha[indexed > 0].all():
        return None  # Index 0 is the background, as in a label image.
    if alpha.min() == 255:  # A flattened layer, unless it holds labels.
        on_white = (packed == 0xFFFFFF).mean() > 0.5
        if not on_white and (indexed is not None or (packed % 0x010101 == 0).all()):
            return None
        alpha = (packed != 0xFFFFFF * on_white) * np.uint8(255)
    out, painted = np.zeros_like(packed), alpha > _FAINTEST
    colours, strengths = _snapped(packed[painted]), alpha[painted]
    _, which = np.unique(colours, return_inverse=True)
    strongest = np.zeros(which.max(initial=0) + 1, np.uint8)  # Each paint has its own opacity, and its own soft edge.
    np.maximum.at(strongest, which, strengths)
    out[painted] = (colours + 1) * (strengths > strongest[which] // 2)
    return out


def _snapped(packed: np.ndarray) -> np.ndarray:
    distinct, inverse, counts = np.unique(packed, return_inverse=True, return_counts=True)
    rgb = distinct[:, None] >> np.array([16, 8, 0]) & 255
    mains = np.full(len(distinct), -1)
    for _ in range(MAX_CLASSES + 1):
        if (mains >= 0).all():
            break
        main = np.where(mains < 0, counts, 0).argmax()
        mains[(mains < 0) & (np.abs(rgb - rgb[main]).max(axis=1) <= _SAME_PAINT)] = main
    return distinct[np.where(mains < 0, np.arange(len(mains)), mains)[inverse]]


def _annotations(path: Path, shape: tuple[int, int]) -> Marks:
    marks = Marks("GeoJSON")
    try:
        content = json.loads(path.read_bytes())
        features = content if isinstance(content, list) else content.get("features", [content])
        for feature in features:
            label = (feature.get("properties") or {}).get("classification")
            if not label:
                continue
            name = label if isinstance(label, str) else label.get("name") or ": ".join(label["names"])
            places = [each for part in _parts(feature["geometry"]) if (each := _drawn(*part, shape)).size]
            if not places:
                raise SomsegError(f"{path} has an annotation of {name} outside its image. Coordinates must be pixels.")
            marks.places[name] = np.hstack([marks.places.get(name, places[0][:, :0]), *places])
            if isinstance(label, dict) and "color" in label:
                marks.colours[name] = "#" + bytes(map(int, label["color"][:3])).hex()
            elif isinstance(label, dict) and "colorRGB" in label:
                marks.colours[name] = f"#{label['colorRGB'] & 0xFFFFFF:06x}"
    except SomsegError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        cause = f"a feature has no {error}" if isinstance(error, KeyError) else error
        raise SomsegError(f"Cannot read {path} as QuPath's GeoJSON: {cause}") from error
    if features and not marks.places:
        raise SomsegError(f"No annotation in {path} has a classification. Give each one a class in QuPath.")
    return marks


def _parts(geometry: dict[str, Any]) -> Iterator[tuple[bool, list[np.ndarray]]]:
    """Whether each simple part is filled, and its rings or its one line."""
    kind = geometry["type"]
    if kind == "GeometryCollection":
        yield from (part for each in geometry["geometries"] for part in _parts(each))
        return
    for coordinates in geometry["coordinates"] if kind.startswith("Multi") else [geometry["coordinates"]]:
        filled = kind.endswith("Polygon")
        yield (
            filled,
            [np.atleast_2d(np.array(line, float))[:, :2] for line in (coordinates if filled else [coordinates])],
        )


def _drawn(filled: bool, lines: list[np.ndarray], shape: tuple[int, int]) -> np.ndarray:
    """(2, N) pixels of a part. A vast one is sampled on a grid."""
    low = np.floor(lines[0].min(axis=0) - _LINE_WIDTH).clip(0, shape[::-1]).astype(int)
    high = np.ceil(lines[0].max(axis=0) + _LINE_WIDTH).clip(0, shape[::-1]).astype(int)
    step = int((high - low).max()) // _CANVAS_SIDE + 1
    canvas = np.zeros((-(-(high - low) // step))[::-1], np.uint8)
    points = [((line - low - 0.5) / step * 16).round().astype(np.int32) for line in lines]
    if canvas.size and filled:
        cv2.fillPoly(canvas, points, 1, shift=4)
        inner = canvas.copy()
        cv2.polylines(inner, points, True, 0, shift=4)  # fillPoly also takes the pixels that the outline grazes.
        canvas = inner if inner.any() else canvas
    elif canvas.size:
        cv2.polylines(canvas, [np.vstack([points[0], points[0][-1:]])], False, 1, _LINE_WIDTH - 1, shift=4)
    return np.array(np.nonzero(canvas)) * step + low[::-1, None]
