"""Choosing the image: a layer, what its channels are, and the plane in view."""

from typing import Any

from napari.layers import Image
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QFormLayout, QWidget

from somseg import SomsegError
from somseg.napari.host import listen
from somseg.napari.layers import CHANNEL_AXIS, layer_plane, shape_of
from somseg.napari.outputs import role_of
from somseg.napari.plane import LayerPlane

ALL_LAYERS = -1


class ImageChooser(QWidget):
    changed = Signal()  # `source()` now has other pixels.
    moved = Signal()  # Its layer has another scale, offset or rotation.

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer, self._edits = viewer, 0
        self._layers: list[Any] = []
        self._key: Any = None
        self.image, self.channels = QComboBox(), QComboBox()
        self.image.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.addRow("Image", self.image)
        self._form.addRow("Channels", self.channels)
        self.image.currentIndexChanged.connect(self._list_channels)
        self.channels.currentIndexChanged.connect(self._check)
        listen(self, viewer.layers.events.inserted, self._list_layers)
        listen(self, viewer.layers.events.removed, self._list_layers)
        for name in "point", "order", "ndisplay":
            listen(self, getattr(viewer.dims.events, name), self._check)
        self._list_layers()
        self._list_channels()

    def source(self) -> LayerPlane:
        if (layer := self._layer) is None:
            raise SomsegError("Open an image first. There is one under File > Open Sample.")
        choice = self.channels.currentData()
        if choice == ALL_LAYERS:
            return layer_plane(self._viewer, self._alike(layer), None, self._edits)
        return layer_plane(self._viewer, [layer], choice, self._edits)

    def source_if_any(self) -> LayerPlane | None:
        try:
            return self.source()
        except SomsegError:
            return None

    @property
    def _layer(self) -> Any:
        return self._layers[self.image.currentIndex()] if self._layers else None

    def _alike(self, layer: Any) -> list[Any]:
        return [each for each in self._layers if shape_of(each) == shape_of(layer) and not each.rgb]

    def _list_layers(self, _event: Any = None) -> None:
        chosen, before = self._layer or self._viewer.layers.selection.active, self._layers
        layers = [each for each in self._viewer.layers if isinstance(each, Image) and not role_of(each)]
        # In order of arrival, so that dragging layers about does not reorder a model's bands.
        self._layers = [each for each in before if each in layers] + [each for each in layers if each not in before]
        for layer in set(self._layers) - set(before):
            listen(self, layer.events.name, self._list_layers)
            listen(self, layer.events.data, self._edited)
            for name in "scale", "translate", "rotate", "shear", "affine", "units":
                listen(self, getattr(layer.events, name), self._moved)
        self.image.blockSignals(True)
        self.image.clear()
        self.image.addItems([layer.name for layer in self._layers])
        self.image.setCurrentIndex(self._layers.index(chosen) if chosen in self._layers else 0)
        self.image.blockSignals(False)
        if self._layers != before:
            self._list_channels(keep=chosen in before and chosen in self._layers)

    def _list_channels(self, _index: int = 0, keep: bool = False) -> None:
        layer, previous = self._layer, self.channels.currentData()
        self.channels.blockSignals(True)
        self.channels.clear()
        self.channels.addItem("Only the one in view", None)
        if layer is not None and not layer.rgb:
            for axis, side in enumerate(shape_of(layer)[:-2]):
                self.channels.addItem(f"All {side} along axis {axis}", axis)
            if (count := len(self._alike(layer))) > 1:
                self.channels.addItem(f"All {count} layers of this size", ALL_LAYERS)
            wanted = previous if keep else layer.metadata.get(CHANNEL_AXIS)
            self.channels.setCurrentIndex(max(self.channels.findData(wanted), 0))
        self.channels.blockSignals(False)
        for part in self.channels, self._form.labelForField(self.channels):
            part.setVisible(self.channels.count() > 1)
        self._check()

    def _edited(self, event: Any) -> None:
        if event.source is self._layer or self.channels.currentData() == ALL_LAYERS:
            self._edits += 1
            self._list_channels(keep=True)

    def _moved(self, _event: Any) -> None:
        self.moved.emit()

    def _check(self, _event: Any = None) -> None:
        source = self.source_if_any()
        if (key := source and source.key) != self._key:
            self._key = key
            self.changed.emit()
