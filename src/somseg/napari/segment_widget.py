"""Build the Segment widget."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Labels
from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QSlider, QSpinBox, QWidget

import somseg
from somseg.napari import outputs
from somseg.napari.chooser import ImageChooser
from somseg.napari.controls import button, column, row, text
from somseg.napari.cuts import STEPS, TreeCuts
from somseg.napari.host import guard_removals, listen, unwrap_viewer
from somseg.napari.layers import world_to_pixels
from somseg.napari.options import Options
from somseg.napari.runner import Job, Runner

_CLICK_SLACK = 4  # Screen pixels. Further than this is a drag, which pans.


class SegmentWidget(QWidget):
    """Segments the plane in view, and lets the user slide through its tree and collect regions in a mask."""

    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__()
        self._viewer = unwrap_viewer(napari_viewer)
        self._cuts: TreeCuts | None = None
        self._layer_id: Hashable = None  # Of the image that the newest job works on.
        self.chooser, self.options, self.runner, self.status = ImageChooser(self._viewer), Options(), Runner(), text()
        self.slider = QSlider(Qt.Orientation.Horizontal, maximum=STEPS, singleStep=10, pageStep=100)
        self.count = QSpinBox(keyboardTracking=False, minimumWidth=90)
        self._count_row = row(text("Regions"), self.count)
        self._pick = button("Pick regions", self.pick, "Click regions to collect them into a mask.")
        self._pick.setCheckable(True)
        column(
            self,
            self.chooser,
            self.options,
            button("Segment", self.segment),
            self._count_row,
            self.slider,
            self._pick,
            row(
                button("Saliency", self.saliency, "How much each pixel stands out."),
                button("Foreground", self.foreground, "The object that stands out."),
            ),
            self.runner,
            self.status,
        )
        guard_removals(self, self._viewer)
        listen(self, self._viewer.layers.events.removed, self._on_layer_removed)
        self.slider.valueChanged.connect(self._on_slide)
        self.count.valueChanged.connect(self._on_count)
        self.chooser.changed.connect(self._refresh)
        self.chooser.moved.connect(self._refresh)
        self._refresh()

    def segment(self) -> None:
        plane, method, options = self.chooser.plane(), self.options.method.currentText(), self.options.values()
        self._layer_id = plane.layer_id
        self.runner.start("Segmenting", lambda _: TreeCuts.from_plane(plane, method, **options), self._show_result)

    def saliency(self) -> None:
        self._start_map("saliency", somseg.saliency, Image, colormap="inferno", contrast_limits=(0, 1), opacity=0.8)

    def foreground(self) -> None:
        self._start_map("foreground", lambda image: somseg.foreground(image).astype(np.uint8), Labels, opacity=0.6)

    def pick(self) -> None:
        """Start or stop collecting clicked regions, as the button's state says."""
        if self._pick.isChecked() and self._cuts:
            mask = self._viewer.layers.selection.active = self._mask_layer(self._cuts)
            mask.mode, mask.visible = "pan_zoom", True
            outputs.show_only(self._viewer, self.chooser.plane(), "regions")
            self.status.setText("Click a region to add it to the mask, and again to take it out.")
        else:
            self.status.clear()

    def _start_map(self, role: str, function: Callable[[somseg.Image], np.ndarray], kind: type, **style: Any) -> None:
        """Run a function of the image in the background, and show its (H, W) result in a layer of this kind."""
        plane = self.chooser.plane()

        def work(_: Job) -> tuple[np.ndarray, outputs.Pixel]:
            image, pixel = plane.overview()
            return function(image), pixel

        def done(found: tuple[np.ndarray, outputs.Pixel]) -> None:
            outputs.show(self._viewer, plane, role, kind, *found, **style)
            outputs.show_only(self._viewer, plane, role)
            self._refresh()

        self._layer_id = plane.layer_id
        self.runner.start(f"Finding the {role}", work, done)

    def _on_layer_removed(self, event: Any) -> None:
        if event.value.unique_id == self._layer_id:
            self.runner.drop()

    def _show_result(self, cuts: TreeCuts) -> None:
        self._cuts, result = cuts, cuts.result
        self._show(cuts, result.regions)
        outputs.show_only(self._viewer, cuts.plane, "regions")
        note = f" The image is huge, so they are {cuts.pixel[1]:.1f} times coarser." if cuts.plane.huge else ""
        if result.has_tree:
            with QSignalBlocker(self.count):
                self.count.setRange(*result.region_range)
                self.count.setValue(result.n_regions)
            _set_quietly(self.slider, cuts.step_of(result.n_regions))
            self.status.setText(f"Slide for fewer or more regions.{note}")
        else:
            self.status.setText(f"{result.n_regions} regions in {result.n_classes} classes.{note}")
        self._refresh()

    def _on_slide(self, step: int) -> None:
        if self._cuts and (count := self._cuts.count_at(step)) != self.count.value():
            _set_quietly(self.count, count)
            self._show(self._cuts, self._cuts.cut(count))

    def _on_count(self, count: int) -> None:
        if self._cuts:
            _set_quietly(self.slider, self._cuts.step_of(count))
            self._show(self._cuts, self._cuts.cut(count))

    def _show(self, cuts: TreeCuts, regions: np.ndarray) -> Labels:
        # A clustering method's classes say more than its many regions.
        labels = regions if cuts.result.has_tree else cuts.result.classes
        current = self.chooser.plane_if_any()
        plane = current if current and current.key == cuts.plane.key else cuts.plane  # It may have been moved since.
        return self._make_clickable(
            outputs.show(self._viewer, plane, "regions", Labels, labels, cuts.pixel, opacity=0.5)
        )

    def _refresh(self) -> None:
        """Align the layers, and enable the controls only while the segmented plane is in view."""
        plane, cuts = self.chooser.plane_if_any(), self._cuts
        outputs.align(self._viewer, plane)
        current = bool(plane and cuts and plane.key == cuts.plane.key)
        self._pick.setEnabled(current)
        for control in self._count_row, self.slider:
            control.setEnabled(bool(current and cuts and cuts.result.has_tree))

    def _mask_layer(self, cuts: TreeCuts) -> Labels:
        """Return the plane's mask layer, made anew if there is none of the right shape."""
        layer, shape = outputs.find(self._viewer, cuts.plane, "mask"), cuts.result.regions.shape
        if layer is not None and layer.data.shape != shape:
            outputs.unregister(layer)
            layer = None
        if layer is None:
            layer = Labels(np.zeros(shape, np.uint8), name=outputs.name_of(cuts.plane, "mask"), opacity=0.6)
            outputs.register(layer, self.chooser.plane(), "mask", cuts.pixel)
            outputs.set_colours(layer, {1: "#ff0000"})
            self._viewer.add_layer(layer)
        return self._make_clickable(layer)

    def _make_clickable(self, layer: Labels) -> Labels:
        if self._on_click not in layer.mouse_drag_callbacks:
            callbacks, callback = layer.mouse_drag_callbacks, self._on_click
            callbacks.append(callback)
            self.destroyed.connect(lambda: callbacks.remove(callback))
        return layer

    def _on_click(self, layer: Labels, event: Any) -> Iterator[None]:
        """Add the clicked region to the mask, or take it out. napari resumes this at each mouse event."""
        start, position, left = np.array(event.pos), event.position, event.button == 1
        yield
        while event.type == "mouse_move":
            if np.abs(event.pos - start).max() > _CLICK_SLACK:
                return
            yield
        if left and self._cuts and self._pick.isEnabled() and self._pick.isChecked() and layer.mode == "pan_zoom":
            mask = self._mask_layer(self._cuts)
            region = self._cuts.region_at(*map(round, world_to_pixels(self._viewer, mask, position)))
            if region is not None:
                mask.data_setitem(np.nonzero(region), 0 if mask.data[region].all() else 1)  # So Ctrl-Z undoes it.


def _set_quietly(control: QSlider | QSpinBox, value: int) -> None:
    """Set a control's value without sending its signal."""
    with QSignalBlocker(control):
        control.setValue(value)
