"""Let the user choose the image: a layer, what its channels are, and the plane in view."""

from typing import Any

from napari.layers import Image
from qtpy.QtCore import QSignalBlocker, Signal
from qtpy.QtWidgets import QComboBox, QFormLayout, QWidget

from somseg import SomsegError
from somseg.napari.host import listen
from somseg.napari.layers import CHANNEL_AXIS, layer_plane, shape_of
from somseg.napari.outputs import role_of
from somseg.napari.plane import LayerPlane

ALL_LAYERS = -1


class ImageChooser(QWidget):
    """Lists the user's image layers and their channels, and signals when the choice has other pixels."""

    changed = Signal()  # `plane()` now has other pixels.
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
        self.channels.currentIndexChanged.connect(self._emit_if_changed)
        listen(self, viewer.layers.events.inserted, self._list_layers)
        listen(self, viewer.layers.events.removed, self._list_layers)
        for name in "point", "order", "ndisplay":
            listen(self, getattr(viewer.dims.events, name), self._emit_if_changed)
        self._list_layers()
        self._list_channels()

    def plane(self) -> LayerPlane:
        """Return the chosen plane, or raise an error that says why there is none."""
        if (layer := self._layer) is None:
            raise SomsegError("Open an image first. There is one under File > Open Sample.")
        choice = self.channels.currentData()
        if choice == ALL_LAYERS:
            return layer_plane(self._viewer, self._layers_like(layer), None, self._edits)
        return layer_plane(self._viewer, [layer], choice, self._edits)

    def plane_if_any(self) -> LayerPlane | None:
        try:
            return self.plane()
        except SomsegError:
            return None

    @property
    def _layer(self) -> Any:
        return self._layers[self.image.currentIndex()] if self._layers else None

    def _layers_like(self, layer: Any) -> list[Any]:
        """Return the layers that could be bands of one image with this one."""
        return [other for other in self._layers if shape_of(other) == shape_of(layer) and not other.rgb]

    def _list_layers(self, _event: Any = None) -> None:
        chosen, before = self._layer or self._viewer.layers.selection.active, self._layers
        layers = [layer for layer in self._viewer.layers if isinstance(layer, Image) and not role_of(layer)]
        # In order of arrival, so that dragging layers about does not reorder a model's bands.
        self._layers = [layer for layer in dict.fromkeys([*before, *layers]) if layer in layers]
        for layer in set(self._layers) - set(before):
            listen(self, layer.events.name, self._list_layers)
            listen(self, layer.events.data, self._on_edit)
            for name in "scale", "translate", "rotate", "shear", "affine", "units":
                listen(self, getattr(layer.events, name), self._on_move)
        with QSignalBlocker(self.image):
            self.image.clear()
            self.image.addItems([layer.name for layer in self._layers])
            self.image.setCurrentIndex(self._layers.index(chosen) if chosen in self._layers else 0)
        if self._layers != before:
            self._list_channels(keep=chosen in before and chosen in self._layers)

    def _list_channels(self, _index: int = 0, keep: bool = False) -> None:
        """List the ways to read the layer's channels, and `keep` the present choice if asked to."""
        layer, previous = self._layer, self.channels.currentData()
        with QSignalBlocker(self.channels):
            self.channels.clear()
            self.channels.addItem("Only the one in view", None)
            if layer is not None and not layer.rgb:
                for axis, side in enumerate(shape_of(layer)[:-2]):
                    self.channels.addItem(f"All {side} along axis {axis}", axis)
                if (count := len(self._layers_like(layer))) > 1:
                    self.channels.addItem(f"All {count} layers of this size", ALL_LAYERS)
                wanted = previous if keep else layer.metadata.get(CHANNEL_AXIS)
                self.channels.setCurrentIndex(max(self.channels.findData(wanted), 0))
        for widget in self.channels, self._form.labelForField(self.channels):
            widget.setVisible(self.channels.count() > 1)
        self._emit_if_changed()

    def _on_edit(self, event: Any) -> None:
        if event.source is self._layer or self.channels.currentData() == ALL_LAYERS:
            self._edits += 1
            self._list_channels(keep=True)

    def _on_move(self, _event: Any) -> None:
        self.moved.emit()

    def _emit_if_changed(self, _event: Any = None) -> None:
        plane = self.plane_if_any()
        if (key := plane and plane.key) != self._key:
            self._key = key
            self.changed.emit()
