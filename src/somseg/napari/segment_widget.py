"""The Segment widget."""

from collections.abc import Callable, Iterator
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Labels
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSlider, QSpinBox, QWidget

import somseg
from somseg.napari import outputs
from somseg.napari.chooser import ImageChooser
from somseg.napari.cuts import STEPS, TreeCuts
from somseg.napari.host import guard_removals, listen, unwrapped
from somseg.napari.layers import in_pixels
from somseg.napari.options import Options
from somseg.napari.parts import button, column, row, text
from somseg.napari.runner import Runner

_CLICK_SLACK = 4  # Screen pixels. Further than this is a drag, which pans.


class SegmentWidget(QWidget):
    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__()
        self._viewer = unwrapped(napari_viewer)
        self._cuts: TreeCuts | None = None
        self._owner: Any = None  # Of the image that the newest job works on.
        self.chooser, self.options, self.runner, self.status = ImageChooser(self._viewer), Options(), Runner(), text()
        self.slider, self.count = QSlider(Qt.Orientation.Horizontal), QSpinBox()
        self.slider.setRange(0, STEPS)
        self.slider.setSingleStep(10)
        self.slider.setPageStep(100)
        self.count.setKeyboardTracking(False)
        self.count.setMinimumWidth(90)
        self._levels = row(text("Regions"), self.count)
        self._pick = button("Pick regions", self.pick, "Click regions to collect them into a mask.")
        self._pick.setCheckable(True)
        column(
            self,
            self.chooser,
            self.options,
            button("Segment", self.segment),
            self._levels,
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
        listen(self, self._viewer.layers.events.removed, self._removed)
        self.slider.valueChanged.connect(self._slid)
        self.count.valueChanged.connect(self._typed)
        self.chooser.changed.connect(self._follow)
        self.chooser.moved.connect(self._follow)
        self._follow()

    def segment(self) -> None:
        source, method, options = self.chooser.source(), self.options.method.currentText(), self.options.values()
        self._owner = source.owner
        self.runner.start("Segmenting", lambda _: TreeCuts.from_plane(source, method, **options), self._segmented)

    def saliency(self) -> None:
        self._map("saliency", somseg.saliency, Image, colormap="inferno", contrast_limits=(0, 1), opacity=0.8)

    def foreground(self) -> None:
        self._map("foreground", lambda image: somseg.foreground(image).astype(np.uint8), Labels, opacity=0.6)

    def pick(self) -> None:
        if self._pick.isChecked() and self._cuts:
            mask = self._viewer.layers.selection.active = self._mask(self._cuts)
            mask.mode, mask.visible = "pan_zoom", True
            outputs.feature(self._viewer, self.chooser.source(), "regions")
            self.status.setText("Click a region to add it to the mask, and again to take it out.")
        else:
            self.status.clear()

    def _map(self, role: str, function: Callable[[Any], np.ndarray], kind: Any, **style: Any) -> None:
        source = self.chooser.source()

        def work(_: Any) -> Any:
            image, pixel = source.overview()
            return function(image), pixel

        def done(found: Any) -> None:
            outputs.show(self._viewer, source, role, kind, *found, **style)
            outputs.feature(self._viewer, source, role)
            self._follow()

        self._owner = source.owner
        self.runner.start(f"Finding the {role}", work, done)

    def _removed(self, event: Any) -> None:
        if event.value.unique_id == self._owner:
            self.runner.drop()

    def _segmented(self, cuts: TreeCuts) -> None:
        self._cuts, result = cuts, cuts.result
        self._show(cuts, result.regions)
        outputs.feature(self._viewer, cuts.source, "regions")
        note = f" The image is huge, so they are {cuts.pixel[1]:.1f} times coarser." if cuts.source.huge else ""
        if result.has_tree:
            self.count.blockSignals(True)
            self.count.setRange(*result.region_range)
            self.count.blockSignals(False)
            _set(self.count, result.n_regions)
            _set(self.slider, cuts.step_of(result.n_regions))
            self.status.setText(f"Slide for fewer or more regions.{note}")
        else:
            self.status.setText(f"{result.n_regions} regions in {result.n_classes} classes.{note}")
        self._follow()

    def _slid(self, step: int) -> None:
        if self._cuts and (count := self._cuts.count_at(step)) != self.count.value():
            _set(self.count, count)
            self._show(self._cuts, self._cuts.cut(count))

    def _typed(self, count: int) -> None:
        if self._cuts:
            _set(self.slider, self._cuts.step_of(count))
            self._show(self._cuts, self._cuts.cut(count))

    def _show(self, cuts: TreeCuts, regions: np.ndarray) -> Any:
        # A clustering method's classes say more than its many regions.
        labels = regions if cuts.result.has_tree else cuts.result.classes
        now = self.chooser.source_if_any()
        source = now if now and now.key == cuts.source.key else cuts.source  # It may have been moved since.
        return self._clickable(outputs.show(self._viewer, source, "regions", Labels, labels, cuts.pixel, opacity=0.5))

    def _follow(self) -> None:
        source, cuts = self.chooser.source_if_any(), self._cuts
        outputs.follow(self._viewer, source)
        current = bool(source and cuts and source.key == cuts.source.key)
        self._pick.setEnabled(current)
        for part in self._levels, self.slider:
            part.setEnabled(bool(current and cuts and cuts.result.has_tree))

    def _mask(self, cuts: TreeCuts) -> Any:
        layer, shape = outputs.find(self._viewer, cuts.source, "mask"), cuts.result.regions.shape
        if layer is not None and layer.data.shape != shape:
            outputs.disown(layer)
            layer = None
        if layer is None:
            layer = Labels(np.zeros(shape, np.uint8), name=outputs.name_of(cuts.source, "mask"), opacity=0.6)
            outputs.claim(layer, self.chooser.source(), "mask", cuts.pixel)
            outputs.colour(layer, {1: "#ff0000"})
            self._viewer.add_layer(layer)
        return self._clickable(layer)

    def _clickable(self, layer: Any) -> Any:
        if self._clicked not in layer.mouse_drag_callbacks:
            callbacks, clicked = layer.mouse_drag_callbacks, self._clicked
            callbacks.append(clicked)
            self.destroyed.connect(lambda: callbacks.remove(clicked))
        return layer

    def _clicked(self, layer: Any, event: Any) -> Iterator[None]:
        start, position, left = np.array(event.pos), event.position, event.button == 1
        yield
        while event.type == "mouse_move":
            if np.abs(event.pos - start).max() > _CLICK_SLACK:
                return
            yield
        if left and self._cuts and self._pick.isEnabled() and self._pick.isChecked() and layer.mode == "pan_zoom":
            mask = self._mask(self._cuts)
            region = self._cuts.region_at(*(round(each) for each in in_pixels(self._viewer, mask, position)))
            if region is not None:
                mask.data_setitem(np.nonzero(region), 0 if mask.data[region].all() else 1)  # So Ctrl-Z undoes it.


def _set(part: Any, value: int) -> None:
    part.blockSignals(True)
    part.setValue(value)
    part.blockSignals(False)
