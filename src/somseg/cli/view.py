"""somseg view."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from somseg.core.errors import SomsegError, require

Images = Annotated[list[Path] | None, typer.Argument(metavar="[IMAGE]...", help="Image files; a sample photo if none.")]


def view(images: Images = None) -> None:
    """Open images in napari, to slide through the detail or teach classes with a few strokes."""
    require("napari", "napari", "somseg view opens napari")
    # Qt would abort the process.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise SomsegError("somseg view opens a window, but there is no display.")
    import napari

    from somseg.napari.window import open_viewer

    open_viewer(images or [])
    napari.run()
