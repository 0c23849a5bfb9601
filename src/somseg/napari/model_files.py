"""Save and load a model, and apply it to a folder."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from napari.utils.notifications import show_info, show_warning
from qtpy.QtWidgets import QFileDialog, QVBoxLayout, QWidget

import somseg
from somseg.napari.controls import button, fill, row, text
from somseg.napari.runner import Runner

if TYPE_CHECKING:
    from somseg.batch.run import Outcome

_FILTER = "somseg model (*.npz)"


class ModelFiles(QWidget):
    """Offers the three buttons. `model` gives the model in view, and `use_model` takes one that was loaded."""

    def __init__(self, model: Callable[[], somseg.Model], use_model: Callable[[somseg.Model], None]) -> None:
        super().__init__()
        self._model, self._use_model = model, use_model
        self.runner, self.status = Runner(), text()  # Its own, so that painting does not cancel a folder.
        files = row(button("Save model…", self.save), button("Load model…", self.load))
        folder = button("Apply to a folder…", self.apply)
        fill(QVBoxLayout(self), files, folder, self.runner, self.status).setContentsMargins(0, 0, 0, 0)
        self.runner.stopped.connect(self._on_stop)

    def save(self) -> None:
        model = self._model()
        if path := QFileDialog.getSaveFileName(self, "Save the model", "model.npz", _FILTER)[0]:
            model.save(path)
            self.status.setText(f"Saved {Path(path).name}.")

    def load(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Load a model", "", _FILTER)[0]:
            self._use_model(somseg.load_model(path))

    def apply(self) -> None:
        model = self._model()
        if self.runner.busy:
            raise somseg.SomsegError("A folder is still being worked on. Wait for it to stop.")
        if not (folder := QFileDialog.getExistingDirectory(self, "The folder of images")):
            return
        if not (output := QFileDialog.getExistingDirectory(self, "A folder for the results", str(Path(folder).parent))):
            return
        self.status.clear()
        self.runner.start(
            "Classifying the folder",
            lambda job: somseg.classify_files(folder, output, model, listener=job),
            lambda outcome: self._show_outcome(outcome, Path(output)),
        )

    def _show_outcome(self, outcome: "Outcome", output: Path) -> None:
        summary = f"{outcome.done} done, {len(outcome.failures)} failed."
        self.status.setText(f"{summary} See report.html in {output.name}.")
        lines = [message for _, message in outcome.failures] + outcome.notes
        lines += [f"Moved a file that could not be made again to {path}." for path in outcome.kept]
        if lines := lines + [f"Passed over {name}: {reason}." for name, reason in outcome.skipped]:
            show_warning("\n".join([summary, *lines[:5]]))
        else:
            show_info(f"{summary} See {output / 'report.html'}")

    def _on_stop(self) -> None:
        self.status.setText("Stopped. Applying the same model to the same folders carries on from there.")
