"""The layers that strokes are painted in. The plugin only ever reads them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QTimer

from somseg import SomsegError
from somseg.napari import outputs
from somseg.napari.host import listen
from somseg.napari.plane import LayerPlane


@dataclass(eq=False)
class _Sheet:
    source: LayerPlane
    layer: Any
    seen: np.ndarray  # A copy, which threads may read while the user paints on.
    numbers: set[int]


class StrokeLayers:
    def __init__(self, widget: Any, viewer: Any, changed: Callable[[], None]) -> None:
        self._widget, self._viewer, self._changed = widget, viewer, changed
        self._sheets: dict[Any, _Sheet] = {}
        self._soon = QTimer(widget)  # napari may tell of paint before it has written it.
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._look)

    def layer(self, source: LayerPlane) -> Any:
        """The plane's strokes layer. One that was deleted comes back with its strokes."""
        sheet = self._sheets.get((source.owner, source.plane))
        layer = sheet.layer if sheet else outputs.find(self._viewer, source, "strokes")
        if layer is None or layer.data.shape != source.strokes_shape:
            layer = Labels(np.zeros(source.strokes_shape, np.uint8), name=outputs.name_of(source, "strokes"), opacity=1)
            layer.brush_size = max(max(source.strokes_shape) // (400 if source.huge else 80), 2)
        elif layer not in self._viewer.layers:  # napari has unhooked the old layer.
            layer = Labels(layer.data, name=layer.name, opacity=1)
        self.adopt(source, layer)
        if layer not in self._viewer.layers:
            self._viewer.add_layer(layer)
        return layer

    def adopt(self, source: LayerPlane, layer: Any) -> None:
        own = isinstance(layer, Labels) and outputs.role_of(layer) in (None, "strokes")
        if not own or layer.multiscale or layer.data.shape != source.strokes_shape:
            height, width = source.strokes_shape
            raise SomsegError(f"In the layer list, select a Labels layer of your own, {width} x {height} pixels.")
        old = self._sheets.get((source.owner, source.plane))
        if old and old.layer is layer:
            return
        if old:
            outputs.disown(old.layer)
        outputs.claim(layer, source, "strokes", (source.strokes_step,) * 2)
        seen = np.array(layer.data)
        self._sheets[source.owner, source.plane] = _Sheet(source, layer, seen, _numbers(seen))
        listen(self._widget, layer.events.paint, self._touched)
        listen(self._widget, layer.events.set_data, self._touched)  # Undo and redo send only this.

    def examples(self, source: LayerPlane) -> list[tuple[LayerPlane, np.ndarray]]:
        """Every plane of the image that has strokes."""
        if sheet := self._sheets.get((source.owner, source.plane)):
            sheet.source = source
        return [
            (sheet.source, sheet.seen)
            for sheet in self._of(source)
            if sheet.numbers and sheet.source.version == source.version and sheet.seen.shape == source.strokes_shape
        ]

    def numbers(self, source: LayerPlane) -> set[int]:
        return {number for sheet in self._of(source) for number in sheet.numbers}

    def colour(self, source: LayerPlane, colours: Mapping[int, str]) -> None:
        for sheet in self._of(source):
            outputs.colour(sheet.layer, colours)

    def _of(self, source: LayerPlane) -> list[_Sheet]:
        return [sheet for (owner, _), sheet in self._sheets.items() if owner == source.owner]

    def _touched(self, _event: Any) -> None:
        self._soon.start(0)

    def _look(self) -> None:
        for sheet in list(self._sheets.values()):
            if not np.array_equal(sheet.layer.data, sheet.seen):
                sheet.seen = np.array(sheet.layer.data)
                sheet.numbers = _numbers(sheet.seen)
                self._changed()


def _numbers(strokes: np.ndarray) -> set[int]:
    return set(np.unique(strokes[strokes > 0]).tolist())
