"""Read shapes from labelme's JSON."""

import base64
from typing import Any

import cv2
import numpy as np

from somseg.io.annotations.shapes import Shape
from somseg.io.readers.limits import UnreadableError


def labelme_shapes(content: dict[str, Any]) -> list[Shape]:
    return [shape for entry in content["shapes"] for shape in _shapes(entry)]


def _shapes(entry: dict[str, Any]) -> list[Shape]:
    """Convert one of labelme's entries, which gives several shapes if it holds several points."""
    kind, name = entry.get("shape_type") or "polygon", str(entry["label"] or "").strip() or None
    points = np.array(entry["points"], float).reshape(len(entry["points"]), 2)
    if not len(points) or not np.isfinite(points).all():
        raise UnreadableError(f"a shape of {name} has no valid points")
    if kind in ("line", "linestrip"):
        return [Shape([points], False, name)]
    if kind in ("point", "points"):
        return [Shape([point[None]], False, name) for point in points]
    if kind == "circle":
        angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
        rings = [points[0] + np.hypot(*(points[1] - points[0])) * np.column_stack([np.cos(angles), np.sin(angles)])]
    elif kind == "mask":
        rings = [_box(*run) + points.min(axis=0).astype(int) for run in _runs(entry["mask"])]
    elif kind == "rectangle" and len(points) == 2:
        rings = [_box(*points.ravel())]
    elif kind in ("polygon", "rectangle", "oriented_rectangle", "rotation"):
        rings = [points]
    else:
        raise UnreadableError(f"it has a shape of the unknown type {kind!r}")
    return [Shape(rings, True, name)] if rings else []


def _box(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def _runs(text: str) -> list[tuple[int, int, int, int]]:
    """Return (left, top, right, bottom) for each run of pixels in a PNG that is given in Base64."""
    mask = cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), cv2.IMREAD_GRAYSCALE)
    if mask is None:
        raise UnreadableError("one of its masks is damaged")
    y, x = np.nonzero(np.diff(mask > 0, axis=1, prepend=False, append=False))
    return list(zip(x[::2], y[::2], x[1::2], y[::2] + 1, strict=True))
