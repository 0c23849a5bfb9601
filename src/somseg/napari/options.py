"""A list of the methods, and a form for the chosen one's options."""

from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from somseg import SomsegError
from somseg.methods.entry import Option
from somseg.methods.registry import METHODS


class Options(QWidget):
    """The form is built from the method's entry. `inputs` holds its fields by the options' names."""

    def __init__(self) -> None:
        super().__init__()
        self.method = QComboBox()
        self.method.addItems(list(METHODS))
        self.inputs: dict[str, Any] = {}
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.addRow("Method", self.method)
        self.method.currentTextChanged.connect(self._fill_form)
        self._fill_form(self.method.currentText())

    def values(self) -> dict[str, Any]:
        """Return the options that are filled in, for `segment` to check."""
        options = METHODS[self.method.currentText()].options
        values = {name: _read_field(field, options[name]) for name, field in self.inputs.items()}
        return {name: value for name, value in values.items() if value is not None}

    def _fill_form(self, name: str) -> None:
        while self._form.rowCount() > 1:
            self._form.removeRow(1)
        method, self.inputs = METHODS[name], {}
        for key, option in method.options.items():
            if not (method.has_tree and key == "n_regions"):  # The slider cuts a tree.
                self.inputs[key] = _make_field(option)
                self._form.addRow(_title(option), self.inputs[key])


def _title(option: Option) -> str:
    return option.flag.replace("-", " ").capitalize()


def _make_field(option: Option) -> QWidget:
    if option.choices:
        field = QComboBox()
        field.addItems(option.choices if option.default else ("", *option.choices))
        field.setCurrentText(option.default or "")
    elif option.kind is bool:
        field = QCheckBox()
        field.setChecked(option.default)
    else:
        field = QLineEdit()
        unset = "built in, or a path" if option.kind is Path else "automatic"
        field.setPlaceholderText(unset if option.default is None else str(option.default))
    field.setToolTip(option.description)
    return field


def _read_field(field: Any, option: Option) -> Any:
    if option.kind is bool:
        return field.isChecked()
    text = field.currentText() if option.choices else field.text().strip()
    if not text or option.kind not in (int, float):
        return text or None
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise SomsegError(f"{_title(option)} must be a number, or empty for the default.") from None
