"""The layers that the plugin adds. Each is known by its metadata, so users may rename it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import DirectLabelColormap
from napari.utils.transforms import CompositeAffine

from somseg.napari.plane import LayerPlane

_ROLE, _SELF, _OWNER, _PLANE, _PIXEL, _AWAY = (
    f"somseg_{key}" for key in ("role", "self", "owner", "plane", "pixel", "away")
)
PAINTED = "strokes", "mask"  # The user's own work: one layer for each plane, which no result ever replaces.

Pixel = tuple[float, float]


def role_of(layer: Any) -> str | None:
    """None for the user's own layers. Those include duplicates of ours, to which napari copies the metadata."""
    return layer.metadata[_ROLE] if layer.metadata.get(_SELF) == layer.unique_id else None


def disown(layer: Any) -> None:
    """It stays, as an ordinary layer."""
    layer.metadata.pop(_SELF, None)


def find(viewer: Any, source: LayerPlane, role: str) -> Any:
    for layer in viewer.layers:
        mine = role_of(layer) == role and layer.metadata[_OWNER] == source.owner
        if mine and (role not in PAINTED or layer.metadata[_PLANE] == source.plane):
            return layer
    return None


def show(viewer: Any, source: LayerPlane, role: str, kind: Any, data: Any, pixel: Pixel = (1, 1), **style: Any) -> Any:
    """Put a result in its layer. `style` is for a new layer only, so what the user has set stays."""
    layer, multiscale = find(viewer, source, role), isinstance(data, list)
    if layer is not None and layer.multiscale != multiscale:
        viewer.layers.remove(layer)
        layer = None
    if layer is None:
        layer = kind(data, name=name_of(source, role), multiscale=multiscale, **style)
        claim(layer, source, role, pixel)
        _insert(viewer, layer)
    else:
        layer.data = data
        claim(layer, source, role, pixel)
    if isinstance(layer, Labels):
        layer.editable = False  # Paint here would be gone with the next result.
    return layer


def name_of(source: LayerPlane, role: str) -> str:
    plane = f" {list(source.plane)}" if source.plane and role in PAINTED else ""
    return f"{role}{plane} of {source.name}"


def claim(layer: Any, source: LayerPlane, role: str, pixel: Pixel = (1, 1)) -> None:
    layer.metadata.update(
        {_ROLE: role, _SELF: layer.unique_id, _OWNER: source.owner, _PLANE: source.plane, _PIXEL: pixel}
    )
    _place(layer, source.placement)
    _bring_back(layer)


def follow(viewer: Any, source: LayerPlane | None) -> None:
    """Keep an image's layers on top of it, and out of sight while another plane is in view."""
    for layer in viewer.layers:
        if source is None or not role_of(layer) or layer.metadata[_OWNER] != source.owner:
            continue
        _place(layer, source.placement)
        if layer.metadata[_PLANE] != source.plane:
            _put_away(layer)
        else:
            _bring_back(layer)


def withdraw(layer: Any) -> None:
    """Out of sight until its next result."""
    layer.metadata[_PLANE] = None
    _put_away(layer)


def feature(viewer: Any, source: LayerPlane, role: str) -> None:
    """Show one result and hide the image's others, whose tints would mix with it."""
    for each in "regions", "saliency", "foreground", "classes":
        if (layer := find(viewer, source, each)) is not None:
            stale = layer.metadata[_PLANE] != source.plane
            layer.metadata[_AWAY], layer.visible = each == role and stale, each == role and not stale


def colour(layer: Any, colours: Mapping[int, str]) -> None:
    if layer is not None and layer.metadata.get("somseg_colours") != colours:
        layer.metadata["somseg_colours"] = dict(colours)
        layer.colormap = DirectLabelColormap(color_dict={None: "white", 0: "transparent"} | dict(colours))


def _put_away(layer: Any) -> None:
    """A layer that the user has hidden is not marked, so it is not brought back."""
    if layer.visible:
        layer.metadata[_AWAY], layer.visible = True, False


def _bring_back(layer: Any) -> None:
    if layer.metadata.pop(_AWAY, False):
        layer.visible = True


def _insert(viewer: Any, layer: Any) -> None:
    """Below what is being painted, and without taking the brush out of the user's hand."""
    layers, active = viewer.layers, viewer.layers.selection.active
    mode, index = active and active.mode, len(layers)
    while index and role_of(layers[index - 1]) in PAINTED:
        index -= 1
    layers.insert(index, layer)
    if active is not None and role_of(active) in PAINTED:
        layers.selection.active, active.mode = active, mode


def _place(layer: Any, placement: dict[str, Any]) -> None:
    pixel = np.array(layer.metadata[_PIXEL])
    own = CompositeAffine(**{name: placement[name] for name in ("scale", "translate", "rotate", "shear")})
    # A larger pixel's centre lies further in from the corner.
    wanted = placement | {"scale": placement["scale"] * pixel, "translate": own((pixel - 1) / 2)}
    for name, value in wanted.items():
        now = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if not np.array_equal(now, value):  # Each change redraws the layer.
            setattr(layer, name, value)
