"""Manage the layers that the plugin adds. Each is known by its metadata, so users may rename it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import DirectLabelColormap
from napari.utils.transforms import CompositeAffine

from somseg.napari.plane import LayerPlane

# Keys of a layer's metadata: what it is, its own id and its image's, its plane, its pixel size, and who hid it.
_ROLE, _SELF, _LAYER_ID = "somseg_role", "somseg_self", "somseg_owner"
_INDEX, _PIXEL, _HIDDEN = "somseg_plane", "somseg_pixel", "somseg_away"
PAINTED = "strokes", "mask"  # The user's own work: one layer for each plane, which no result ever replaces.

Pixel = tuple[float, float]


def role_of(layer: Any) -> str | None:
    """Return what a layer of the plugin's is for; None for the user's own, and for duplicates of the plugin's."""
    return layer.metadata[_ROLE] if layer.metadata.get(_SELF) == layer.unique_id else None


def unregister(layer: Any) -> None:
    """Leave a layer in the viewer as an ordinary one."""
    layer.metadata.pop(_SELF, None)


def find(viewer: Any, plane: LayerPlane, role: str) -> Any:
    """Return the layer that has a role for a plane's image, or None."""
    for layer in viewer.layers:
        matches = role_of(layer) == role and layer.metadata[_LAYER_ID] == plane.layer_id
        if matches and (role not in PAINTED or layer.metadata[_INDEX] == plane.index):
            return layer
    return None


def show(viewer: Any, plane: LayerPlane, role: str, kind: Any, data: Any, pixel: Pixel = (1, 1), **style: Any) -> Any:
    """Put a result in its layer, and return that. `style` is for a new layer only, so the user's settings stay."""
    layer, multiscale = find(viewer, plane, role), isinstance(data, list)
    if layer is None or layer.multiscale != multiscale:
        if layer is not None:
            viewer.layers.remove(layer)
        layer = kind(data, name=name_of(plane, role), multiscale=multiscale, **style)
        register(layer, plane, role, pixel)
        _insert(viewer, layer)
    else:
        layer.data = data
        register(layer, plane, role, pixel)
    if isinstance(layer, Labels):
        layer.editable = False  # Paint here would be gone with the next result.
    return layer


def name_of(plane: LayerPlane, role: str) -> str:
    suffix = f" {list(plane.index)}" if plane.index and role in PAINTED else ""
    return f"{role}{suffix} of {plane.name}"


def register(layer: Any, plane: LayerPlane, role: str, pixel: Pixel = (1, 1)) -> None:
    """Mark a layer as having a role for a plane, and lay it over the image. `pixel` is in the image's pixels."""
    layer.metadata.update(
        {_ROLE: role, _SELF: layer.unique_id, _LAYER_ID: plane.layer_id, _INDEX: plane.index, _PIXEL: pixel}
    )
    _place(layer, plane.placement)
    _unhide(layer)


def align(viewer: Any, plane: LayerPlane | None) -> None:
    """Keep an image's layers on top of it, and out of sight while another plane is in view."""
    for layer in viewer.layers:
        if plane is None or not role_of(layer) or layer.metadata[_LAYER_ID] != plane.layer_id:
            continue
        _place(layer, plane.placement)
        if layer.metadata[_INDEX] != plane.index:
            _hide(layer)
        else:
            _unhide(layer)


def hide_until_result(layer: Any) -> None:
    """Hide a layer until it gets its next result."""
    layer.metadata[_INDEX] = None
    _hide(layer)


def show_only(viewer: Any, plane: LayerPlane, role: str) -> None:
    """Show one result and hide the image's others, whose tints would mix with it."""
    for other in "regions", "saliency", "foreground", "classes":
        if (layer := find(viewer, plane, other)) is not None:
            stale = layer.metadata[_INDEX] != plane.index
            layer.metadata[_HIDDEN], layer.visible = other == role and stale, other == role and not stale


def set_colours(layer: Any, colours: Mapping[int, str]) -> None:
    """Give a Labels layer, if there is one, "#rrggbb" colours by label."""
    if layer is not None and layer.metadata.get("somseg_colours") != colours:
        layer.metadata["somseg_colours"] = dict(colours)
        layer.colormap = DirectLabelColormap(color_dict={None: "white", 0: "transparent"} | dict(colours))


def _hide(layer: Any) -> None:
    """Hide a layer for now. One that the user has hidden is not marked, so `_unhide` leaves it."""
    if layer.visible:
        layer.metadata[_HIDDEN], layer.visible = True, False


def _unhide(layer: Any) -> None:
    if layer.metadata.pop(_HIDDEN, False):
        layer.visible = True


def _insert(viewer: Any, layer: Any) -> None:
    """Add a layer below what is being painted, without taking the brush out of the user's hand."""
    layers, active = viewer.layers, viewer.layers.selection.active
    mode, index = active and active.mode, len(layers)
    while index and role_of(layers[index - 1]) in PAINTED:
        index -= 1
    layers.insert(index, layer)
    if active is not None and role_of(active) in PAINTED:
        layers.selection.active, active.mode = active, mode


def _place(layer: Any, placement: dict[str, Any]) -> None:
    """Give a layer its image's placement, allowing for its larger pixels."""
    pixel = np.array(layer.metadata[_PIXEL])
    transform = CompositeAffine(**{name: placement[name] for name in ("scale", "translate", "rotate", "shear")})
    # A larger pixel's centre lies further in from the corner.
    wanted = placement | {"scale": placement["scale"] * pixel, "translate": transform((pixel - 1) / 2)}
    for name, value in wanted.items():
        current = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if not np.array_equal(current, value):  # Each change redraws the layer.
            setattr(layer, name, value)
