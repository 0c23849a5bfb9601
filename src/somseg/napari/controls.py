"""Build the small controls that both widgets use."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHBoxLayout, QLabel, QLayout, QPushButton, QVBoxLayout, QWidget

from somseg.napari.host import run_or_notify


def button(title: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    """Return a button whose action's mistakes become notifications."""
    widget = QPushButton(title)
    widget.setToolTip(tip)
    widget.clicked.connect(lambda: run_or_notify(action))
    return widget


def text(content: str = "") -> QLabel:
    """Return a label that is never read as HTML: it may show names that came from a file."""
    label = QLabel(content)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def row(*parts: QWidget) -> QWidget:
    """Return a widget that holds others side by side."""
    holder = QWidget()
    fill(QHBoxLayout(holder), *parts).setContentsMargins(0, 0, 0, 0)
    return holder


def column(holder: QWidget, *parts: QWidget) -> None:
    """Fill a dock widget from the top down."""
    fill(QVBoxLayout(holder), *parts).addStretch()


def fill(layout: QLayout, *parts: QWidget) -> QLayout:
    """Add widgets to a layout, and return it."""
    for part in parts:
        layout.addWidget(part)
    return layout
