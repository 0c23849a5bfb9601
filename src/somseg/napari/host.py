"""Fit into napari: its notifications, events and viewer proxy."""

import weakref
from collections.abc import Callable
from typing import Any

from napari.utils.notifications import notification_manager, show_error
from qtpy.QtWidgets import QOpenGLWidget, QWidget

from somseg import SomsegError


def notify(error: Exception) -> None:
    """Show an error. A mistake in the input gets its message; anything else gets its traceback too."""
    if isinstance(error, SomsegError | OSError):
        show_error(str(error))
    else:
        notification_manager.receive_error(type(error), error, error.__traceback__)


def run_or_notify(action: Callable[..., Any], *arguments: Any) -> None:
    """Call an action, and show a mistake in its input as a notification."""
    try:
        action(*arguments)
    except (SomsegError, OSError) as error:
        notify(error)


def listen(widget: QWidget, event: Any, callback: Callable[..., Any]) -> None:
    """Connect a napari event for as long as the widget exists. napari knows nothing of Qt deleting objects."""
    event.connect(callback)
    reference = weakref.ref(event)  # Or a deleted layer's pixels would stay in memory.
    widget.destroyed.connect(lambda: (emitter := reference()) is not None and emitter.disconnect(callback))


def guard_removals(widget: QWidget, viewer: Any) -> None:
    """Make the canvas's OpenGL context current before a layer is deleted.

    napari 0.10 frees the layer in whichever context is current, which can crash Mesa.
    """

    def use_canvas(_event: Any) -> None:
        top = widget
        while top.parentWidget():
            top = top.parentWidget()
        if canvas := next((child for child in top.findChildren(QOpenGLWidget) if child.isVisible()), None):
            canvas.makeCurrent()

    listen(widget, viewer.layers.events.removing, use_canvas)


def unwrap_viewer(viewer: Any) -> Any:
    """Return the viewer behind the proxy that plugins get, whose layers are new objects at each look."""
    return getattr(viewer, "__wrapped__", viewer)
