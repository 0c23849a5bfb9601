"""Show the classes in a table: colour, name and share of the area."""

import numpy as np
from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QAbstractItemView, QColorDialog, QHeaderView, QTableWidget, QTableWidgetItem

from somseg.napari.edits import ClassEdits

COLOUR, NAME, SHARE = range(3)


class ClassTable(QTableWidget):
    """Shows a row for each class. Its signals carry the class's number."""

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
        self.itemChanged.connect(self._on_edit)
        self.cellClicked.connect(self._on_click)
        self.cellDoubleClicked.connect(self._ask_colour)

    def selected(self) -> list[int]:
        """Return the numbers of the selected classes."""
        return [self._numbers[row] for row in sorted({index.row() for index in self.selectedIndexes()})]

    def select(self, number: int) -> None:
        if number in self._numbers:
            self.selectRow(self._numbers.index(number))

    def fill(self, edits: ClassEdits, areas: np.ndarray | None) -> None:
        """Show the classes, with their pixel counts if known. Cells change in place, so typing is not lost."""
        with QSignalBlocker(self):
            if edits.numbers != self._numbers:
                self.clearSelection()
            self._numbers, self._colours = edits.numbers, edits.colours
            self.setRowCount(len(self._numbers))
            for row, number in enumerate(self._numbers):
                swatch = QPixmap(16, 16)
                swatch.fill(QColor(edits.colours[number]))
                icon = QIcon(swatch)
                icon.addPixmap(swatch, QIcon.Mode.Selected)  # Or Qt would tint it.
                self._set_cell(row, COLOUR, str(number)).setIcon(icon)
                self._set_cell(row, NAME, edits.names[number])
                self._set_cell(row, SHARE, _format_share(areas, number))

    def _set_cell(self, row: int, column: int, content: str) -> QTableWidgetItem:
        if (item := self.item(row, column)) is None:
            item = QTableWidgetItem()
            if column != NAME:
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
            self.setItem(row, column, item)
        item.setText(content)
        return item

    def _on_edit(self, item: QTableWidgetItem) -> None:
        self.renamed.emit(self._numbers[item.row()], item.text())

    def _on_click(self, row: int, _column: int) -> None:
        self.chosen.emit(self._numbers[row])

    def _ask_colour(self, row: int, column: int) -> None:
        number = self._numbers[row]
        if column == COLOUR and (colour := QColorDialog.getColor(QColor(self._colours[number]), self)).isValid():
            self.recoloured.emit(number, colour.name())


def _format_share(areas: np.ndarray | None, number: int) -> str:
    if areas is None or number >= len(areas) or not areas[1:].any():
        return ""
    return f"{areas[number] / areas[1:].sum():.1%}"
