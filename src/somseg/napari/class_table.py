"""The list of classes: colour, name and share of the area."""

from typing import Any

import numpy as np
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QAbstractItemView, QColorDialog, QHeaderView, QTableWidget, QTableWidgetItem

from somseg.napari.edits import ClassEdits

COLOUR, NAME, SHARE = range(3)


class ClassTable(QTableWidget):
    renamed = Signal(int, str)
    recoloured = Signal(int, str)
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__(0, 3)
        self._numbers: list[int] = []
        self._colours: dict[int, str] = {}
        self.setHorizontalHeaderLabels(["Class", "Name", "Area"])
        self.verticalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setMinimumHeight(150)
        self.setToolTip("Double-click a name or a colour to change it.")
        self.itemChanged.connect(self._edited)
        self.cellClicked.connect(self._clicked)
        self.cellDoubleClicked.connect(self._ask_colour)

    def selected(self) -> list[int]:
        return [self._numbers[row] for row in sorted({index.row() for index in self.selectedIndexes()})]

    def select(self, number: int) -> None:
        if number in self._numbers:
            self.selectRow(self._numbers.index(number))

    def fill(self, edits: ClassEdits, areas: np.ndarray | None) -> None:
        """Cells are changed in place, so a name that is being typed survives a new result."""
        self.blockSignals(True)
        if edits.numbers != self._numbers:
            self.clearSelection()
        self._numbers, self._colours = edits.numbers, edits.colours
        self.setRowCount(len(self._numbers))
        for row, number in enumerate(self._numbers):
            swatch = QPixmap(16, 16)
            swatch.fill(QColor(edits.colours[number]))
            icon = QIcon(swatch)
            icon.addPixmap(swatch, QIcon.Mode.Selected)  # Or Qt would tint it.
            self._cell(row, COLOUR, str(number)).setIcon(icon)
            self._cell(row, NAME, edits.names[number])
            self._cell(row, SHARE, _share(areas, number))
        self.blockSignals(False)

    def _cell(self, row: int, column: int, content: str) -> Any:
        if (item := self.item(row, column)) is None:
            item = QTableWidgetItem()
            if column != NAME:
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
            self.setItem(row, column, item)
        item.setText(content)
        return item

    def _edited(self, item: Any) -> None:
        self.renamed.emit(self._numbers[item.row()], item.text())

    def _clicked(self, row: int, _column: int) -> None:
        self.chosen.emit(self._numbers[row])

    def _ask_colour(self, row: int, column: int) -> None:
        number = self._numbers[row]
        if column == COLOUR and (colour := QColorDialog.getColor(QColor(self._colours[number]), self)).isValid():
            self.recoloured.emit(number, colour.name())


def _share(areas: np.ndarray | None, number: int) -> str:
    if areas is None or number >= len(areas) or not areas[1:].any():
        return ""
    return f"{areas[number] / areas[1:].sum():.1%}"
