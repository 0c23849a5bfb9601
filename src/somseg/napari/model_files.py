"""Saving and loading a model, and applying it to a folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari.utils.notifications import show_info, show_warning
from qtpy.QtWidgets import QFileDialog, QVBoxLayout, QWidget

import somseg
from somseg.napari.parts import button, row, text
from somseg.napari.runner import Runner

_FILTER = "somseg model (*.npz)"


class ModelFiles(QWidget):
    def __init__(self, model: Callable[[], Any], loaded: Callable[[Any], None]) -> None:
        super().__init__()
        self._model, self._loaded = model, loaded
        self.runner, self.status = Runner(), text()  # Its own, so that painting does not cancel a folder.
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(button("Save model…", self.save), button("Load model…", self.load)))
        for part in button("Apply to a folder…", self.apply), self.runner, self.status:
            layout.addWidget(part)
        self.runner.stopped.connect(self._stopped)

    def save(self) -> None:
        model = self._model()
        if path := QFileDialog.getSaveFileName(self, "Save the model", "model.npz", _FILTER)[0]:
            model.save(path)
            self.status.setText(f"Saved {Path(path).name}.")

    def load(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Load a model", "", _FILTER)[0]:
            self._loaded(somseg.load_model(path))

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
            lambda outcome: self._applied(outcome, Path(output)),
        )

    def _applied(self, outcome: Any, output: Path) -> None:
        summary = f"{outcome.done} done, {len(outcome.failures)} failed."
        self.status.setText(f"{summary} See report.html in {output.name}.")
        lines = [message for _, message in outcome.failures] + outcome.notes
        lines += [f"Moved a file that could not be made again to {path}." for path in outcome.kept]
        if lines := lines + [f"Passed over {name}: {reason}." for name, reason in outcome.skipped]:
            show_warning("\n".join([summary, *lines[:5]]))
        else:
            show_info(f"{summary} See {output / 'report.html'}")

    def _stopped(self) -> None:
        self.status.setText("Stopped. Applying the same model to the same folders carries on from there.")
