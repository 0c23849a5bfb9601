"""Read shapes from GeoJSON, as QuPath and GIS programs write it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from somseg.io.annotations.areas import Key
from somseg.io.annotations.shapes import Role, Shape
from somseg.io.readers.limits import UnreadableError

_CLASS_FIELDS = "class_name", "classname", "class", "label", "class_id", "name"


def geojson_shapes(content: Any) -> tuple[list[Shape], str | None, bool]:
    """Return the shapes in the file's own coordinates, the CRS that it names, and whether it is in QuPath's form."""
    features = list(_features(content))
    kinds = [_object_type(feature) for feature in features]
    fields = [{name.lower(): value for name, value in (f.get("properties") or {}).items()} for f in features]
    classified = any(kinds) or any(properties.get("classification") for properties in fields)
    field = "classification" if classified else next((f for f in _CLASS_FIELDS if any(f in e for e in fields)), "")
    geometries = [feature.get("geometry", feature) or {} for feature in features]
    has_planes = any(kinds) or any("plane" in geometry for geometry in geometries)  # QuPath leaves out the first.
    shapes = []
    for kind, properties, geometry in zip(kinds, fields, geometries, strict=True):
        key, colour = _class(properties.get(field))
        role: Role = "locked" if properties.get("islocked") else "drawn"
        role = "detection" if "annotation" not in (kind or "annotation") else "region" if key == "Region*" else role
        plane = geometry.get("plane") or {}
        position = (int(plane.get("z", 0)), int(plane.get("t", 0))) if has_planes else None
        shapes += [Shape(rings, filled, key, colour, role, position) for rings, filled in _parts(geometry)]
    crs = content.get("crs") if isinstance(content, dict) else None
    return shapes, crs["properties"]["name"] if isinstance(crs, dict) else crs, classified


def _features(content: Any) -> Iterator[dict[str, Any]]:
    """Yield every feature or bare geometry, with QuPath's child objects."""
    for item in content if isinstance(content, list) else [content]:
        if "features" in item:
            yield from _features(item["features"])
        elif {"geometry", "coordinates", "geometries", "properties"} & item.keys():
            yield item
            yield from _features((item.get("properties") or {}).get("childObjects") or item.get("childObjects") or [])
        else:
            raise UnreadableError("it is neither GeoJSON nor labelme's JSON")


def _object_type(feature: dict[str, Any]) -> str:
    """Return QuPath's type of object, which it has kept in three places over the years, or ""."""
    properties, name = feature.get("properties") or {}, str(feature.get("id"))
    old = name if name.startswith("Path") and name.endswith("Object") else ""
    return (properties.get("objectType") or properties.get("object_type") or old).lower()


def _class(label: Any) -> tuple[Key | None, str | None]:
    """Return the name or number in a class field, and its colour code."""
    if isinstance(label, list):
        return ": ".join(label) or None, None
    if isinstance(label, int | float):
        return int(label) if label >= -1 and label % 1 == 0 else str(label), None
    if not isinstance(label, dict) or not label:
        return str(label or "").strip() or None, None
    parent = _class(label.get("parentClass"))[0]
    name = ": ".join(map(str, filter(None, [parent, *(label.get("names") or [label["name"]])])))
    colour = label.get("color", label.get("colorRGB"))
    if isinstance(colour, int):
        return name or None, f"#{colour & 0xFFFFFF:06x}"
    return name or None, "#" + bytes(map(int, colour[:3])).hex() if isinstance(colour, list) else None


def _parts(geometry: dict[str, Any]) -> Iterator[tuple[list[np.ndarray], bool]]:
    """Yield each simple part's (N, 2) rings or its one line, and whether it is filled."""
    if not geometry:
        return
    if (kind := geometry["type"]) == "GeometryCollection":
        yield from (part for member in geometry["geometries"] for part in _parts(member))
        return
    filled = kind.endswith("Polygon")
    for part in filter(None, geometry["coordinates"] if kind.startswith("Multi") else [geometry["coordinates"]]):
        yield [np.atleast_2d(np.array(line, float))[:, [0, 1]] for line in (part if filled else [part])], filled
