"""The Classes widget."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import napari
from napari.layers import Image, Labels
from napari.utils.colormaps import Colormap
from qtpy.QtWidgets import QCheckBox, QSpinBox, QWidget

import somseg
from somseg.napari import outputs
from somseg.napari.chooser import ImageChooser
from somseg.napari.class_table import ClassTable
from somseg.napari.edits import ClassEdits, apply_joins
from somseg.napari.host import attempt, guard_removals, unwrapped
from somseg.napari.model_files import ModelFiles
from somseg.napari.parts import button, column, row, text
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
    """Where the model comes from. Every job starts from the newest plan, so replacing a job loses no request."""

    edits: ClassEdits
    model: Callable[[], Any] | None = None


class ClassesWidget(QWidget):
    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__()
        self._viewer = viewer = unwrapped(napari_viewer)
        self._classroom, self._strokes = TeachingSession(), StrokeLayers(self, viewer, self._stroked)
        self._taught: dict[Any, ClassEdits] = {}  # For each image; they outlast a look at another model.
        self._plan = self._settled = _Plan(ClassEdits())
        self._shown: ClassifiedPlane | None = None
        self.chooser, self.table, self.status = ImageChooser(viewer), ClassTable(), text(_START)
        self.runner, self.follower = Runner(), ViewFollower(viewer, self._redraw)
        self.files = ModelFiles(self.model, self.use)
        self.n_classes, self.unsure = QSpinBox(), QCheckBox("Show where the model is unsure")
        self.n_classes.setRange(1, 64)
        self.n_classes.setSpecialValueText("any number")
        self.n_classes.setSuffix(" classes")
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
        self.chooser.changed.connect(self._image_changed)
        self.chooser.moved.connect(self._follow)
        self.runner.stopped.connect(self._stopped)
        self.unsure.toggled.connect(self._show_doubt)
        self.table.renamed.connect(self._rename)
        self.table.recoloured.connect(self._recolour)
        self.table.chosen.connect(self._chosen)

    def model(self) -> Any:
        """The model whose classes are in view, with the user's names and colours."""
        if self._plan is not self._settled or (self._shown and not self.runner.isHidden()):
            raise somseg.SomsegError("The classes are still being worked out. Try again when they show.")
        if self._shown is None:
            raise somseg.SomsegError(f"There is no model yet. {_START}")
        return self._plan.edits.styled(self._shown.model)

    def find_classes(self) -> None:
        source, count = self.chooser.source(), self.n_classes.value()
        outputs.feature(self._viewer, source, "classes")
        self._run(_Plan(ClassEdits(), cache(lambda: somseg.fit([source.image()], count if count > 1 else None))))

    def use(self, model: Any) -> None:
        outputs.feature(self._viewer, self.chooser.source(), "classes")
        self._run(_Plan(ClassEdits(dict(model.names), dict(model.colours)), lambda: model))

    def paint(self, number: int | None = None) -> None:
        source = self.chooser.source()
        layer = self._viewer.layers.selection.active = self._strokes.layer(source)
        if number is None:
            outputs.feature(self._viewer, source, "classes")
            self._teach(source)
        layer.visible, layer.mode = True, "paint"
        layer.selected_label = number or self._edits_of(source).numbers[0]
        self.table.select(layer.selected_label)
        self._restyle()

    def adopt(self) -> None:
        self._strokes.adopt(self.chooser.source(), self._viewer.layers.selection.active)
        self.paint()

    def add_class(self) -> None:
        source = self.chooser.source()
        if self._plan.edits is not self._edits_of(source):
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

    def _edits_of(self, source: LayerPlane) -> ClassEdits:
        edits = self._taught.setdefault(source.owner, ClassEdits())
        edits.add(self._strokes.numbers(source))
        if not edits.names:
            edits.add([1, 2])
        return edits

    def _stroked(self) -> None:
        if source := self.chooser.source_if_any():
            self._teach(source)

    def _teach(self, source: LayerPlane) -> None:
        edits, examples = self._edits_of(source), self._strokes.examples(source)
        if examples and len(self._strokes.numbers(source)) > 1:
            return self._run(_Plan(edits, cache(lambda: self._classroom.teach(examples))))
        self.runner.drop()
        self.follower.watch(None)
        self._plan = self._settled = _Plan(edits)
        self._shown = None
        for role in "classes", "doubt":  # They would show a model that is gone.
            if (layer := outputs.find(self._viewer, source, role)) is not None:
                outputs.withdraw(layer)
        self.status.setText(_PAINT)
        self._restyle()

    def _run(self, plan: _Plan) -> None:
        self._plan, make, joins, source = plan, plan.model, plan.edits.joins, self.chooser.source_if_any()
        self._restyle()
        if make and source:
            self.follower.watch(None)
            self.runner.start(
                "Classifying", lambda _: self._classroom.classify(apply_joins(make(), joins), source), self._show
            )

    def _stopped(self) -> None:
        self._plan = self._settled
        if self._shown:
            self.follower.watch(self._shown.tiles, outputs.find(self._viewer, self._shown.source, "classes"))
        self._restyle()

    def _show(self, shown: ClassifiedPlane) -> None:
        self._shown, self._settled = shown, self._plan
        self._plan.edits.add(shown.model.names)
        layer = outputs.show(self._viewer, shown.source, "classes", Labels, shown.classes, opacity=0.45)
        self._show_doubt()
        self._follow()
        self._restyle()
        taught = self._plan.edits in self._taught.values()
        hint = "Paint where the classes are wrong." if taught else "Select classes that belong together and join them."
        self.status.setText(_HUGE if shown.tiles else f"{hint} Double-click a name or colour to change it.")
        self.follower.watch(shown.tiles, layer)

    def _show_doubt(self) -> None:
        if not (shown := self._shown):
            return
        layer = outputs.find(self._viewer, shown.source, "doubt")
        if layer is not None or self.unsure.isChecked():
            glow = Colormap([[1, 0, 1, 0], [1, 0, 1, 1]], name="somseg doubt")
            style = {"colormap": glow, "contrast_limits": (0, 255)}
            layer = outputs.show(self._viewer, shown.source, "doubt", Image, shown.doubt, **style)
            layer.visible = self.unsure.isChecked()
            self._follow()

    def _redraw(self) -> None:
        for role in "classes", "doubt":
            if self._shown and (layer := outputs.find(self._viewer, self._shown.source, role)) is not None:
                layer.refresh()
        self._restyle()

    def _restyle(self) -> None:
        edits, shown = self._plan.edits, self._shown if self._plan.edits is self._settled.edits else None
        self.table.fill(edits, None if shown is None else shown.tiles.areas() if shown.tiles else shown.areas)
        if shown:
            outputs.colour(outputs.find(self._viewer, shown.source, "classes"), edits.shown_colours())
        if (source := self.chooser.source_if_any()) and source.owner in self._taught:
            self._strokes.colour(source, self._taught[source.owner].shown_colours())

    def _rename(self, number: int, name: str) -> None:
        attempt(self._plan.edits.rename, number, name)
        self._restyle()

    def _recolour(self, number: int, colour: str) -> None:
        self._plan.edits.colours[number] = colour
        self._restyle()

    def _chosen(self, number: int) -> None:
        source = self.chooser.source_if_any()
        if source and self._plan.edits is self._taught.get(source.owner) and len(self.table.selected()) < 2:
            self.paint(number)

    def _follow(self) -> None:
        outputs.follow(self._viewer, self.chooser.source_if_any())

    def _image_changed(self) -> None:
        self._follow()
        if (source := self.chooser.source_if_any()) is None:
            self.follower.watch(None)
            self.runner.cancel()
        elif self._plan.edits is self._taught.get(source.owner) and self._strokes.examples(source):
            self._teach(source)  # Its channels may have changed.
        else:
            self._run(self._plan)
