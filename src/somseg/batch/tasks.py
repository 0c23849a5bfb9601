"""What each command does with one image. Tasks are sent to other processes, so they hold only settings."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from somseg.api import segment as api
from somseg.batch.huge import Tiling
from somseg.batch.outputs import RESULT_FOLDERS, Outputs
from somseg.core.errors import SomsegError, check_choice, check_whole
from somseg.core.image import Image
from somseg.core.picture import Picture
from somseg.core.scene import Scene
from somseg.io.exports import EXPORTS
from somseg.io.writers.rasters import write_raster
from somseg.methods.registry import DEFAULT_METHOD, METHODS, MethodName, find_method
from somseg.regions.geodesy import ground_pixel_size
from somseg.tiled.plan import TilePlan


class Task(ABC):
    kind: ClassVar[str] = "results"  # Tasks of one kind replace each other's outputs.
    tiles: ClassVar[bool] = True  # Whether it has `run_tiled`.

    @property
    @abstractmethod
    def folders(self) -> list[str]: ...

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]: ...

    @abstractmethod
    def run(self, image: Image, outputs: Outputs, workers: int) -> None: ...

    def run_tiled(self, tiling: Tiling, outputs: Outputs) -> None:
        raise NotImplementedError

    @property
    def files(self) -> list[Path]:
        """Files other than the image on which the result depends."""
        return []

    def overview(self) -> dict[str, Any] | None:
        """What the report says of classes that all images share."""
        return None


@dataclass(frozen=True)
class SegmentTask(Task):
    method: MethodName = DEFAULT_METHOD
    options: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    exports: tuple[str, ...] = ()
    explain: bool = False
    min_real_area: float | None = None

    def __post_init__(self) -> None:
        find_method(self.method).check_options(self._options_for(None))
        check_whole("seed", self.seed, 0)
        for kind in self.exports:
            check_choice("export", kind, EXPORTS)
        METHODS[self.method].check_files(self.options)

    @property
    def folders(self) -> list[str]:
        explained = ["explain", "boundaries"] if METHODS[self.method].has_tree else ["explain"]
        return [*RESULT_FOLDERS, *self.exports, *(explained if self.explain else [])]

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "seed": self.seed,
            **METHODS[self.method].check_options(self.options),
            "min_real_area": self.min_real_area,
        }

    @property
    def files(self) -> list[Path]:
        return list(METHODS[self.method].files(self.options).values())

    def run(self, image: Image, outputs: Outputs, workers: int) -> None:
        result = api.segment(image, self.method, seed=self.seed, workers=workers, **self._options_for(image))
        outputs.add_result(result, self.exports)
        if self.explain:
            write_raster(outputs.new("explain", ".png"), result.explain(), None)
        if self.explain and result.has_tree:
            strength = (result.boundary_strength() * 255).round().astype(np.uint8)
            outputs.add_raster("boundaries", strength, image)

    def run_tiled(self, tiling: Tiling, outputs: Outputs) -> None:
        scene, method = tiling.scene, METHODS[self.method]
        options = method.check_options(self._options_for(scene))
        plan = TilePlan.of_method(scene, tiling.side, method, options, self.seed, tiling.engine.map)
        tiling.run(plan, None, outputs, self.settings, self.exports)

    def _options_for(self, scene: Scene | None) -> dict[str, Any]:
        if self.min_real_area is None:
            return dict(self.options)
        pixels = self.min_real_area if scene is None else real_area_in_pixels(self.min_real_area, scene)
        return {**self.options, "min_area": max(pixels, self.options.get("min_area", 0))}


@dataclass(frozen=True)
class ForegroundTask(Task):
    kind: ClassVar[str] = "foreground"
    tiles: ClassVar[bool] = False

    @property
    def folders(self) -> list[str]:
        return ["foreground", "cutouts"]

    @property
    def settings(self) -> dict[str, Any]:
        return {"method": "foreground"}

    def run(self, image: Image, outputs: Outputs, workers: int) -> None:
        found = api.foreground(image, workers=workers)
        alpha = found * np.uint8(255)
        outputs.add_raster("foreground", alpha, image)
        # The background is cleared, not just hidden: a cut-out that is passed on must not carry it.
        cutout = np.dstack([Picture.from_image(image).rgb * found[:, :, None], alpha])
        outputs.add_raster("cutouts", cutout, image)


def real_area_in_pixels(area: float, scene: Scene) -> float:
    """From square metres for a map, and otherwise from square micrometres."""
    size = scene.place and ground_pixel_size(scene.place, scene.shape)
    size = size or scene.window(slice(0, 1), slice(0, 1)).pixel_size
    if not size:
        raise SomsegError(f"{scene.name} has no known pixel size. Give --pixel-size, or --min-area in pixels.")
    return area / (size[0] * size[1])
