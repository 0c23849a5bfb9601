"""Classify the part of a huge image that is in view."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from qtpy.QtCore import QTimer

from somseg.napari.host import listen
from somseg.napari.layers import world_to_pixels
from somseg.napari.runner import Job, Runner
from somseg.napari.tiles import MAX_TILES_IN_VIEW, TileCache


class ViewFollower(Runner):
    """Starts on the missing tiles whenever the camera comes to rest, and calls `redraw` as they finish."""

    def __init__(self, viewer: Any, redraw: Callable[[], None]) -> None:
        super().__init__()
        self._viewer, self._redraw = viewer, redraw
        self._camera = viewer.scene.camera
        self._watched: tuple[TileCache, Any] | None = None
        self._pause = QTimer(self, singleShot=True, interval=150)  # Skips places that the view only passes over.
        self._pause.timeout.connect(self._classify_view)
        self.progressed.connect(redraw)
        listen(self, self._camera.events.center, self._on_camera_move)
        listen(self, self._camera.events.zoom, self._on_camera_move)

    @property
    def busy(self) -> bool:
        return super().busy or self._pause.isActive()

    def watch(self, tiles: TileCache | None, layer: Any = None) -> None:
        """Follow the view for these tiles, which `layer` shows; None stops following."""
        self.drop()
        self._watched = None if tiles is None else (tiles, layer)
        self._classify_view()

    def _on_camera_move(self, _event: Any) -> None:
        if self._watched:
            self._pause.start()

    def _classify_view(self) -> None:
        if not self._watched or self._watched[1] not in self._viewer.layers:
            return
        tiles, layer = self._watched
        centre, half = np.array(self._camera.center[-2:]), np.array(self._viewer.canvas.size) / self._camera.zoom / 2
        world = [centre + half * signs for signs in product((-1, 1), repeat=2)]
        order = np.argsort(self._viewer.dims.displayed[-2:])  # The view may be transposed.
        corners = np.array([world_to_pixels(self._viewer, layer, corner[order]) for corner in world])
        near = tiles.within(corners.min(axis=0), corners.max(axis=0))[:MAX_TILES_IN_VIEW]
        wanted = [index for index in near if index not in tiles.done]

        def work(job: Job) -> None:
            job.started("Tiles", len(wanted))
            for index in wanted:
                if index not in tiles.done:
                    tiles.compute(index)
                job.advanced()

        if wanted:
            self.start("Classifying the view", work, lambda _: self._redraw())
        else:
            self.drop()
            self._redraw()
