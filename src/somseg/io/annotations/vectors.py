"""Read a vector file as shapes on an image's grid. A new format is one entry in `_READERS`."""

import json
from collections.abc import Callable
from pathlib import Path

from somseg.core.errors import SomsegError
from somseg.io.annotations.areas import VOID, Grid, Key
from somseg.io.annotations.coordinates import to_pixels
from somseg.io.annotations.geojson import geojson_shapes
from somseg.io.annotations.labelme import labelme_shapes
from somseg.io.annotations.shapes import Shape
from somseg.io.decoding import wrap_read_errors
from somseg.io.readers.limits import UnreadableError

IGNORED: set[Key | None] = {"__ignore__", VOID}
BACKGROUND, QUPATH_IGNORE = "_background_", "Ignore*"


class NoAnnotationsError(SomsegError):
    """Says that a file is sound, but none of its shapes is for this plane or this use."""


def is_vector(path: Path) -> bool:
    return path.suffix.lower() in VECTOR_SUFFIXES


def read_shapes(path: Path, grid: Grid) -> list[Shape]:
    """Read the shapes on the image's plane, in its pixel coordinates."""
    with wrap_read_errors(f"the annotation {path}"):
        shapes = _READERS[path.suffix.lower()](path, grid)
    z, t = grid.position or (0, 0)
    here = [shape for shape in shapes if shape.position in (None, (z, t))]
    if shapes and not here:
        raise NoAnnotationsError(f"Nothing in {path} is on the plane of {grid.name} that is read (z={z}, t={t}).")
    return here


def check_inside(shapes: list[Shape], path: Path, grid: Grid) -> None:
    """Refuse a shape that misses the image, which shows that the file is another image's, or at another scale."""
    for shape in shapes:
        if not shape.overlaps(grid.shape):
            raise SomsegError(f"{path} has an annotation of {shape.key or 'no class'} outside {grid.name}.")


def select_classified(shapes: list[Shape], path: Path) -> list[Shape]:
    """Return the shapes that have a class. QuPath's Region* is none."""
    if shapes and all(shape.key is None for shape in shapes):
        raise SomsegError(f'No annotation in {path} has a classification. Give each one in QuPath, or a "class" field.')
    return [shape for shape in shapes if shape.key is not None and shape.role != "region"]


def _read_json(path: Path, grid: Grid) -> list[Shape]:
    """Read labelme's JSON or GeoJSON, whichever the file holds."""
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and "shapes" in content:
            size = content.get("imageHeight") or grid.shape[0], content.get("imageWidth") or grid.shape[1]
            grid.check_fit(path, (int(size[0]), int(size[1])))
            return labelme_shapes(content)
        shapes, crs, like_qupath = geojson_shapes(content)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise UnreadableError(f"it is not valid JSON in UTF-8 ({error})") from error
    except KeyError as error:
        raise UnreadableError(f"a shape has no {error}") from error
    return to_pixels(shapes, grid, crs, like_qupath)


_READERS: dict[str, Callable[[Path, Grid], list[Shape]]] = {".geojson": _read_json, ".json": _read_json}
VECTOR_SUFFIXES = frozenset(_READERS)
