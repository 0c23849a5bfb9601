"""Living inside napari: its notifications, events and viewer proxy."""

import weakref
from collections.abc import Callable
from typing import Any

from napari.utils.notifications import notification_manager, show_error
from qtpy.QtWidgets import QOpenGLWidget, QWidget

from somseg import SomsegError


def notify(error: Exception) -> None:
    """A mistake in the input gets its message; anything else gets its traceback too."""
    if isinstance(error, SomsegError | OSError):
        show_error(str(error))
    else:
        notification_manager.receive_error(type(error), error, error.__traceback__)


def attempt(action: Callable[..., Any], *arguments: Any) -> None:
    try:
        action(*arguments)
    except (SomsegError, OSError) as error:
        notify(error)


def listen(widget: QWidget, event: Any, callback: Callable[..., Any]) -> None:
    """For as long as the widget exists. napari's events know nothing of Qt's objects being deleted."""
    event.connect(callback)
    alive = weakref.ref(event)  # Or a deleted layer's pixels would stay in memory.
    widget.destroyed.connect(lambda: (kept := alive()) is not None and kept.disconnect(callback))


def guard_removals(widget: QWidget, viewer: Any) -> None:
    """napari 0.10 frees a deleted layer in whichever OpenGL context is current, which can crash Mesa."""

    def use_canvas(_event: Any) -> None:
        top = widget
        while top.parentWidget():
            top = top.parentWidget()
        if canvas := next((each for each in top.findChildren(QOpenGLWidget) if each.isVisible()), None):
            canvas.makeCurrent()

    listen(widget, viewer.layers.events.removing, use_canvas)


def unwrapped(viewer: Any) -> Any:
    """napari hands plugins a proxy, whose layers are new objects at each look."""
    return getattr(viewer, "__wrapped__", viewer)
