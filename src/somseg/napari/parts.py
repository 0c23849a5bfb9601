"""Small pieces that both widgets are built from."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from somseg.napari.host import attempt


def button(title: str, action: Callable[[], Any], tip: str = "") -> QPushButton:
    made = QPushButton(title)
    made.setToolTip(tip)
    made.clicked.connect(lambda: attempt(action))
    return made


def text(content: str = "") -> QLabel:
    """Never read as HTML: it may show names that came from a file."""
    label = QLabel(content)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def row(*parts: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part)
    return holder


def column(holder: QWidget, *parts: QWidget) -> None:
    layout = QVBoxLayout(holder)
    for part in parts:
        layout.addWidget(part)
    layout.addStretch()
