"""What each command does with one image. Tasks are sent to other processes, so they hold only settings."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from somseg.api import segment as api
from somseg.batch.outputs import RESULT_FOLDERS, Outputs
from somseg.core.errors import OptionError, SomsegError, check_choice, check_whole
from somseg.core.parallel import current_workers
from somseg.core.picture import Picture
from somseg.core.scene import Scene, first_pixel
from somseg.io.exports import EXPORTS
from somseg.io.writers.rasters import write_raster
from somseg.methods.registry import DEFAULT_METHOD, METHODS, MethodName, find_method
from somseg.regions.geodesy import ground_pixel_size
from somseg.tiled.executor import TileExecutor
from somseg.tiled.lazy import LazyResult
from somseg.tiled.stored import StoredResult


@dataclass(frozen=True)
class Tiling:
    """How and where one image's tiles are worked on."""

    side: int | None
    executor: TileExecutor
    folder: Path  # For finished tiles.
    key: str  # It changes with the image and the settings.

    def compute(self, result: LazyResult) -> StoredResult:
        return StoredResult.compute(result, self.folder, self.key, self.executor)


class Task(ABC):
    """What a command does with each image."""

    kind: ClassVar[str] = "results"  # Tasks of one kind replace each other's outputs.
    tiles: ClassVar[bool] = True  # Whether it can work on a huge image in tiles.

    @property
    @abstractmethod
    def folders(self) -> list[str]: ...

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]: ...

    @abstractmethod
    def run(self, image: Any, outputs: Outputs, tiling: Tiling | None) -> None:
        """Work on an `Image` or, with a `tiling`, on a `ContentScene`, and write the results."""

    @property
    def files(self) -> list[Path]:
        """Files other than the image on which the result depends."""
        return []

    def overview(self) -> dict[str, Any] | None:
        """Return what the report says of classes that all images share."""
        return None


@dataclass(frozen=True)
class SegmentTask(Task):
    """The work of `somseg segment`."""

    method: MethodName = DEFAULT_METHOD
    options: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    exports: tuple[str, ...] = ()
    explain: bool = False
    min_real_area: float | None = None

    def __post_init__(self) -> None:
        if self.min_real_area is not None and "min_area" not in find_method(self.method).options:
            raise OptionError(f"The {self.method} method has no minimum area, so it takes no --min-real-area.")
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

    def run(self, image: Any, outputs: Outputs, tiling: Tiling | None) -> None:
        method, options = METHODS[self.method], self._options_for(image)
        if tiling:
            lazy = api.plan_segmentation(
                image, method, method.check_options(options), self.seed, tiling.side, tiling.executor
            )
            return outputs.add_result(tiling.compute(lazy), self.settings, self.exports)
        result = api.segment(image, self.method, seed=self.seed, workers=current_workers(), **options)
        outputs.add_result(result, result.settings, self.exports)
        if self.explain:
            outputs.files += write_raster(outputs.path("explain", ".png"), result.explain())
        if self.explain and result.has_tree:
            strength = (result.boundary_strength() * 255).round().astype(np.uint8)
            outputs.add_raster("boundaries", strength, image)

    def _options_for(self, scene: Scene | None) -> dict[str, Any]:
        if self.min_real_area is None:
            return dict(self.options)
        pixels = self.min_real_area if scene is None else real_area_in_pixels(self.min_real_area, scene)
        return {**self.options, "min_area": max(pixels, self.options.get("min_area", 0))}


@dataclass(frozen=True)
class ForegroundTask(Task):
    """The work of `somseg foreground`."""

    kind: ClassVar[str] = "foreground"
    tiles: ClassVar[bool] = False

    @property
    def folders(self) -> list[str]:
        return ["foreground", "cutouts"]

    @property
    def settings(self) -> dict[str, Any]:
        return {"method": "foreground"}

    def run(self, image: Any, outputs: Outputs, tiling: Tiling | None) -> None:
        found = api.foreground(image, workers=current_workers())
        alpha = found * np.uint8(255)
        outputs.add_raster("foreground", alpha, image)
        # The background is cleared, not just hidden: a cut-out that is passed on must not carry it.
        cutout = np.dstack([Picture.from_image(image).rgb * found[:, :, None], alpha])
        outputs.add_raster("cutouts", cutout, image)


def real_area_in_pixels(area: float, scene: Scene) -> float:
    """Convert an area from square metres for a map, and otherwise from square micrometres."""
    size = scene.place and ground_pixel_size(scene.place, scene.shape)
    size = size or first_pixel(scene).pixel_size
    if not size:
        raise SomsegError(f"{scene.name} has no known pixel size. Give --pixel-size, or --min-area in pixels.")
    return area / (size[0] * size[1])
