"""A method and a form for its options."""

from dataclasses import fields
from typing import Any

from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from somseg import SomsegError
from somseg.features.colour import FEATURE_SETS
from somseg.methods.registry import METHODS
from somseg.methods.som_k.selection import CRITERIA
from somseg.som.nearest import DISTANCES
from somseg.som.training import TRAININGS

CHOICES = {
    "criterion": CRITERIA,
    "features": FEATURE_SETS,
    "distance": DISTANCES,
    "training": TRAININGS,
}
_HINTS = {"weights": "built in, or a path", "detail": "1, or up to 16"}


class Options(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.method = QComboBox()
        self.method.addItems(list(METHODS))
        self.inputs: dict[str, Any] = {}
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.addRow("Method", self.method)
        self.method.currentTextChanged.connect(self._list)
        self._list(self.method.currentText())

    def values(self) -> dict[str, Any]:
        """somseg checks their ranges."""
        return {name: value for name, part in self.inputs.items() if (value := _value(name, part)) is not None}

    def _list(self, method: str) -> None:
        while self._form.rowCount() > 1:
            self._form.removeRow(1)
        options = [each for each in fields(METHODS[method].options) if each.name != "n_regions"]  # The slider's job.
        self.inputs = {each.name: _input(each.name, each.default) for each in options}
        for name, part in self.inputs.items():
            self._form.addRow(_title(name), part)


def _title(name: str) -> str:
    return name.removeprefix("n_").replace("_", " ").capitalize()


def _input(name: str, default: Any) -> Any:
    part: Any
    if name in CHOICES:
        part = QComboBox()
        part.addItems(CHOICES[name])
        part.setCurrentText(default)
    elif isinstance(default, bool):
        part = QCheckBox()
        part.setChecked(default)
    else:
        part = QLineEdit()
        part.setPlaceholderText(_HINTS.get(name, "automatic" if default is None else str(default)))
    return part


def _value(name: str, part: Any) -> Any:
    if isinstance(part, QComboBox):
        return part.currentText()
    if isinstance(part, QCheckBox):
        return part.isChecked()
    if not (typed := part.text().strip()) or name == "weights":
        return typed or None
    try:
        return int(typed) if typed.isdecimal() else float(typed)
    except ValueError:
        raise SomsegError(f"{_title(name)} must be a number, or empty for the default.") from None
