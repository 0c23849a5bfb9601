"""Open a viewer with both widgets docked."""

from collections.abc import Sequence
from pathlib import Path

import napari

from somseg.napari.opening import layer_data, sample


def open_viewer(paths: Sequence[Path]) -> napari.Viewer:
    """Return a new viewer that shows these files, or the sample photo if there are none."""
    layers = [layer_data(path) for path in paths] or sample()  # First, so that a bad file opens no window.
    viewer = napari.Viewer(title="somseg")
    for data, settings, _ in layers:
        viewer.add_image(data, **settings)
    segment, _ = viewer.window.add_plugin_dock_widget("somseg", "Segment")
    classes, _ = viewer.window.add_plugin_dock_widget("somseg", "Classes")
    segment.parent().tabifyDockWidget(segment, classes)
    segment.show()
    segment.raise_()
    viewer.reset_view()
    return viewer
