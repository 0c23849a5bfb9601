"""Build the Classes widget."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache

import napari
from napari.layers import Image, Labels
from napari.utils.colormaps import Colormap
from qtpy.QtWidgets import QCheckBox, QSpinBox, QWidget

import somseg
from somseg.napari import outputs
from somseg.napari.chooser import ImageChooser
from somseg.napari.class_table import ClassTable
from somseg.napari.controls import button, column, row, text
from somseg.napari.edits import ClassEdits, apply_joins
from somseg.napari.host import guard_removals, run_or_notify, unwrap_viewer
from somseg.napari.model_files import ModelFiles
from somseg.napari.plane import LayerPlane
from somseg.napari.runner import Runner
from somseg.napari.strokes import StrokeLayers
from somseg.napari.teaching import ClassifiedPlane, TeachingSession
from somseg.napari.view_follower import ViewFollower

_START = "Find classes unaided, or paint a few strokes to teach them."
_PAINT = "Click a class, then paint on it in the image. Two classes need strokes."
_HUGE = "The image is huge, so classes fill in around the middle of the view. Areas are of the parts seen so far."


@dataclass(frozen=True, eq=False)
class _Plan:
    """Says where the model comes from. Every job starts from the newest plan, so replacing a job loses no request."""

    edits: ClassEdits
    model: Callable[[], somseg.Model] | None = None


class ClassesWidget(QWidget):
    """Shows a model's classes on the plane in view. The model is taught by strokes, found unaided or loaded."""

    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__()
        self._viewer = viewer = unwrap_viewer(napari_viewer)
        self._session, self._strokes = TeachingSession(), StrokeLayers(self, viewer, self._on_stroke)
        self._stroke_edits: dict[Hashable, ClassEdits] = {}  # By image; they outlast a look at another model.
        self._plan = self._shown_plan = _Plan(ClassEdits())
        self._shown: ClassifiedPlane | None = None
        self.chooser, self.table, self.status = ImageChooser(viewer), ClassTable(), text(_START)
        self.runner, self.follower = Runner(), ViewFollower(viewer, self._redraw)
        self.files = ModelFiles(self.model, self.use)
        self.n_classes = QSpinBox(minimum=1, maximum=64, specialValueText="any number", suffix=" classes")
        self.unsure = QCheckBox("Show where the model is unsure")
        column(
            self,
            self.chooser,
            row(button("Find unaided", self.find_classes), self.n_classes),
            row(
                button("Paint strokes", self.paint, "Teach classes by painting on examples of each."),
                button("Use selected layer", self.adopt, "Teach from strokes in a Labels layer of your own."),
            ),
            self.status,
            self.table,
            row(
                button("Add class", self.add_class),
                button("Join", self.join, "Make the selected classes one."),
                button("Unjoin", self.unjoin, "Part all joined classes again."),
            ),
            self.unsure,
            self.runner,
            self.follower,
            self.files,
        )
        guard_removals(self, viewer)
        self.chooser.changed.connect(self._on_image_change)
        self.chooser.moved.connect(self._align_layers)
        self.runner.stopped.connect(self._on_stop)
        self.unsure.toggled.connect(self._show_uncertainty)
        self.table.renamed.connect(self._rename)
        self.table.recoloured.connect(self._recolour)
        self.table.chosen.connect(self._on_class_chosen)

    def model(self) -> somseg.Model:
        """Return the model whose classes are in view, with the user's names and colours."""
        if self._plan is not self._shown_plan or (self._shown and not self.runner.isHidden()):
            raise somseg.SomsegError("The classes are still being worked out. Try again when they show.")
        if self._shown is None:
            raise somseg.SomsegError(f"There is no model yet. {_START}")
        return self._plan.edits.apply_style(self._shown.model)

    def find_classes(self) -> None:
        plane, count = self.chooser.plane(), self.n_classes.value()
        outputs.show_only(self._viewer, plane, "classes")
        self._run(_Plan(ClassEdits(), cache(lambda: somseg.fit([plane.image()], count if count > 1 else None))))

    def use(self, model: somseg.Model) -> None:
        """Show the classes of a model that was made elsewhere."""
        outputs.show_only(self._viewer, self.chooser.plane(), "classes")
        self._run(_Plan(ClassEdits(dict(model.names), dict(model.colours)), lambda: model))

    def paint(self, number: int | None = None) -> None:
        """Hand the user the brush for a class. With no number, also go back to the model that the strokes teach."""
        plane = self.chooser.plane()
        layer = self._viewer.layers.selection.active = self._strokes.layer(plane)
        if number is None:
            outputs.show_only(self._viewer, plane, "classes")
            self._teach(plane)
        layer.visible, layer.mode = True, "paint"
        layer.selected_label = number or self._edits_of(plane).numbers[0]
        self.table.select(layer.selected_label)
        self._restyle()

    def adopt(self) -> None:
        """Teach from the selected Labels layer."""
        self._strokes.adopt(self.chooser.plane(), self._viewer.layers.selection.active)
        self.paint()

    def add_class(self) -> None:
        plane = self.chooser.plane()
        if self._plan.edits is not self._edits_of(plane):
            return self.paint()
        number = max(self._plan.edits.names) + 1
        self._plan.edits.add([number])
        self._restyle()
        self.paint(number)

    def join(self) -> None:
        self._plan.edits.join(self.table.selected())
        self._run(self._plan)

    def unjoin(self) -> None:
        self._plan.edits.joins = {}
        self._run(self._plan)

    def _edits_of(self, plane: LayerPlane) -> ClassEdits:
        """Return the edits that go with an image's strokes, with an entry for each painted class."""
        edits = self._stroke_edits.setdefault(plane.layer_id, ClassEdits())
        edits.add(self._strokes.numbers(plane))
        if not edits.names:
            edits.add([1, 2])
        return edits

    def _on_stroke(self) -> None:
        if plane := self.chooser.plane_if_any():
            self._teach(plane)

    def _teach(self, plane: LayerPlane) -> None:
        """Teach from the image's strokes or, if fewer than two classes have any, clear the result."""
        edits, examples = self._edits_of(plane), self._strokes.examples(plane)
        if examples and len(self._strokes.numbers(plane)) > 1:
            return self._run(_Plan(edits, cache(lambda: self._session.teach(examples))))
        self.runner.drop()
        self.follower.watch(None)
        self._plan = self._shown_plan = _Plan(edits)
        self._shown = None
        for role in "classes", "doubt":  # They would show a model that is gone.
            if (layer := outputs.find(self._viewer, plane, role)) is not None:
                outputs.hide_until_result(layer)
        self.status.setText(_PAINT)
        self._restyle()

    def _run(self, plan: _Plan) -> None:
        """Make a plan the newest, and classify the plane in view with its model in the background."""
        self._plan, make, joins, plane = plan, plan.model, plan.edits.joins, self.chooser.plane_if_any()
        self._restyle()
        if make and plane:
            self.follower.watch(None)
            classify = self._session.classify
            self.runner.start("Classifying", lambda _: classify(apply_joins(make(), joins), plane), self._show)

    def _on_stop(self) -> None:
        """Go back to the plan that is on show, after a job failed or was cancelled."""
        self._plan = self._shown_plan
        if self._shown:
            self.follower.watch(self._shown.tiles, outputs.find(self._viewer, self._shown.plane, "classes"))
        self._restyle()

    def _show(self, shown: ClassifiedPlane) -> None:
        self._shown, self._shown_plan = shown, self._plan
        self._plan.edits.add(shown.model.names)
        layer = outputs.show(self._viewer, shown.plane, "classes", Labels, shown.classes, opacity=0.45)
        self._show_uncertainty()
        self._align_layers()
        self._restyle()
        taught = self._plan.edits in self._stroke_edits.values()
        hint = "Paint where the classes are wrong." if taught else "Select classes that belong together and join them."
        self.status.setText(_HUGE if shown.tiles else f"{hint} Double-click a name or colour to change it.")
        self.follower.watch(shown.tiles, layer)

    def _show_uncertainty(self) -> None:
        if not (shown := self._shown):
            return
        layer = outputs.find(self._viewer, shown.plane, "doubt")
        if layer is not None or self.unsure.isChecked():
            glow = Colormap([[1, 0, 1, 0], [1, 0, 1, 1]], name="somseg doubt")
            style = {"colormap": glow, "contrast_limits": (0, 255)}
            layer = outputs.show(self._viewer, shown.plane, "doubt", Image, shown.doubt, **style)
            layer.visible = self.unsure.isChecked()
            self._align_layers()

    def _redraw(self) -> None:
        for role in "classes", "doubt":
            if self._shown and (layer := outputs.find(self._viewer, self._shown.plane, role)) is not None:
                layer.refresh()
        self._restyle()

    def _restyle(self) -> None:
        """Update the table, and the colours of the classes and strokes."""
        edits, shown = self._plan.edits, self._shown if self._plan.edits is self._shown_plan.edits else None
        self.table.fill(edits, None if shown is None else shown.tiles.areas() if shown.tiles else shown.areas)
        if shown:
            outputs.set_colours(outputs.find(self._viewer, shown.plane, "classes"), edits.display_colours())
        if (plane := self.chooser.plane_if_any()) and plane.layer_id in self._stroke_edits:
            self._strokes.set_colours(plane, self._stroke_edits[plane.layer_id].display_colours())

    def _rename(self, number: int, name: str) -> None:
        run_or_notify(self._plan.edits.rename, number, name)
        self._restyle()

    def _recolour(self, number: int, colour: str) -> None:
        self._plan.edits.colours[number] = colour
        self._restyle()

    def _on_class_chosen(self, number: int) -> None:
        plane = self.chooser.plane_if_any()
        if plane and self._plan.edits is self._stroke_edits.get(plane.layer_id) and len(self.table.selected()) < 2:
            self.paint(number)

    def _align_layers(self) -> None:
        outputs.align(self._viewer, self.chooser.plane_if_any())

    def _on_image_change(self) -> None:
        self._align_layers()
        if (plane := self.chooser.plane_if_any()) is None:
            self.follower.watch(None)
            self.runner.cancel()
        elif self._plan.edits is self._stroke_edits.get(plane.layer_id) and self._strokes.examples(plane):
            self._teach(plane)  # Its channels may have changed.
        else:
            self._run(self._plan)
