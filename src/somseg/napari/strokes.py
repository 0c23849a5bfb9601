"""Track the layers that strokes are painted in. The plugin only ever reads them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget

from somseg import SomsegError
from somseg.napari import outputs
from somseg.napari.host import listen
from somseg.napari.plane import LayerPlane


@dataclass(eq=False)
class _PlaneStrokes:
    plane: LayerPlane
    layer: Labels
    snapshot: np.ndarray  # A copy, which threads may read while the user paints on.
    numbers: set[int]


class StrokeLayers:
    """Keeps a strokes layer for each plane, and calls `changed` after a stroke, undo or redo."""

    def __init__(self, widget: QWidget, viewer: Any, changed: Callable[[], None]) -> None:
        self._widget, self._viewer, self._changed = widget, viewer, changed
        self._strokes: dict[Any, _PlaneStrokes] = {}
        self._timer = QTimer(widget, singleShot=True)  # napari may tell of paint before it has written it.
        self._timer.timeout.connect(self._read_changes)

    def layer(self, plane: LayerPlane) -> Labels:
        """Return the plane's strokes layer, making it if need be. One that was deleted comes back with its strokes."""
        strokes = self._strokes.get((plane.layer_id, plane.index))
        layer = strokes.layer if strokes else outputs.find(self._viewer, plane, "strokes")
        if layer is None or layer.data.shape != plane.strokes_shape:
            layer = Labels(np.zeros(plane.strokes_shape, np.uint8), name=outputs.name_of(plane, "strokes"), opacity=1)
            layer.brush_size = max(max(plane.strokes_shape) // (400 if plane.huge else 80), 2)
        elif layer not in self._viewer.layers:  # napari has unhooked the old layer.
            layer = Labels(layer.data, name=layer.name, opacity=1)
        self.adopt(plane, layer)
        if layer not in self._viewer.layers:
            self._viewer.add_layer(layer)
        return layer

    def adopt(self, plane: LayerPlane, layer: Any) -> None:
        """Make a Labels layer the plane's strokes layer."""
        usable = isinstance(layer, Labels) and outputs.role_of(layer) in (None, "strokes")
        if not usable or layer.multiscale or layer.data.shape != plane.strokes_shape:
            height, width = plane.strokes_shape
            raise SomsegError(f"In the layer list, select a Labels layer of your own, {width} x {height} pixels.")
        old = self._strokes.get((plane.layer_id, plane.index))
        if old and old.layer is layer:
            return
        if old:
            outputs.unregister(old.layer)
        outputs.register(layer, plane, "strokes", (plane.strokes_step,) * 2)
        snapshot = np.array(layer.data)
        self._strokes[plane.layer_id, plane.index] = _PlaneStrokes(plane, layer, snapshot, _class_numbers(snapshot))
        listen(self._widget, layer.events.paint, self._on_paint)
        listen(self._widget, layer.events.set_data, self._on_paint)  # Undo and redo send only this.

    def examples(self, plane: LayerPlane) -> list[tuple[LayerPlane, np.ndarray]]:
        """Return every plane of the same image that has strokes, with a copy of them."""
        if strokes := self._strokes.get((plane.layer_id, plane.index)):
            strokes.plane = plane
        valid = [drawn for drawn in self._of_image(plane) if drawn.numbers and drawn.plane.version == plane.version]
        return [(drawn.plane, drawn.snapshot) for drawn in valid if drawn.snapshot.shape == plane.strokes_shape]

    def numbers(self, plane: LayerPlane) -> set[int]:
        """Return the classes that are painted on any plane of the same image."""
        return {number for strokes in self._of_image(plane) for number in strokes.numbers}

    def set_colours(self, plane: LayerPlane, colours: Mapping[int, str]) -> None:
        for strokes in self._of_image(plane):
            outputs.set_colours(strokes.layer, colours)

    def _of_image(self, plane: LayerPlane) -> list[_PlaneStrokes]:
        return [strokes for (layer_id, _), strokes in self._strokes.items() if layer_id == plane.layer_id]

    def _on_paint(self, _event: Any) -> None:
        self._timer.start(0)

    def _read_changes(self) -> None:
        for strokes in list(self._strokes.values()):
            if not np.array_equal(strokes.layer.data, strokes.snapshot):
                strokes.snapshot = np.array(strokes.layer.data)
                strokes.numbers = _class_numbers(strokes.snapshot)
                self._changed()


def _class_numbers(strokes: np.ndarray) -> set[int]:
    return set(np.unique(strokes[strokes > 0]).tolist())
