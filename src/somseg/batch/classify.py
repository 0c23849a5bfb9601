"""Fitting a model on files, and applying it to them."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from somseg.api.model import Model
from somseg.batch.huge import Tiling
from somseg.batch.outputs import JPEG_SIDE, PREVIEWS, RESULT_FOLDERS, Outputs
from somseg.batch.tasks import Task, real_area_in_pixels
from somseg.classes.calibration import ImageStats
from somseg.core.errors import check_choice, check_number
from somseg.core.image import Image
from somseg.core.memo import cached_property
from somseg.core.rendering import RgbConversion
from somseg.core.scene import Scene, sample_image
from somseg.io.exports import EXPORTS
from somseg.io.model_file import model_arrays
from somseg.results.thumbnails import thumbnail_positions, thumbnail_sheet
from somseg.tiled.labellers import ModelLabeller
from somseg.tiled.plan import TilePlan


@dataclass(frozen=True)
class ClassifyTask(Task):
    model: Model
    exports: tuple[str, ...] = ()
    min_area: float = 0  # Pixels.
    min_real_area: float | None = None  # Square metres for a map, else square micrometres.

    def __post_init__(self) -> None:
        check_classify_options(self.exports, self.min_area, self.min_real_area)

    @property
    def folders(self) -> list[str]:
        return [*RESULT_FOLDERS, "confidence", *self.exports]

    @cached_property
    def settings(self) -> dict[str, Any]:
        digest = hashlib.sha256()
        for array in model_arrays(self.model).values():
            digest.update(np.asarray(array).tobytes())
        areas = {"min_area": self.min_area, "min_real_area": self.min_real_area}
        return {"method": "classify", **self.model.settings, **areas, "model": digest.hexdigest()[:16]}

    def overview(self) -> dict[str, Any]:
        model = self.model
        classes: list[dict[str, Any]] = [
            {"number": number, "name": model.names[number], "colour": model.colours[number]}
            | ({} if model.accuracy is None else {"accuracy": model.accuracy[number]})
            for number in sorted(model.names)
        ]
        return {"classes": classes}

    def run(self, image: Image, outputs: Outputs, workers: int) -> None:
        result = self.model.classify(image, min_area=self.pixels_to_keep(image), workers=workers)
        outputs.add_result(replace(result, settings=self.settings), self.exports)
        outputs.add_raster("confidence", cv2.convertScaleAbs(result.confidence, alpha=255), image)
        confidence = float(result.confidence.sum(dtype=float) / result.image.valid.sum())
        picture = result.picture()
        sheet = thumbnail_sheet(
            image.shape, lambda *box: picture[box], places := thumbnail_positions(result.classes, result.legend.numbers)
        )
        _add_samples(outputs, sheet, places, confidence, result.unusual)

    def run_tiled(self, tiling: Tiling, outputs: Outputs) -> None:
        store, classifier, legend = tiling.store, self.model.classifier, self.model.legend
        scene = tiling.scene.to_grey() if classifier.values.is_grey_in_colour(tiling.scene) else tiling.scene
        tiling = replace(tiling, scene=scene)
        scale, rendering = (
            classifier.values.scale_for(ImageStats.from_scene(scene)),
            RgbConversion.from_image(sample_image(scene, 16)),
        )
        plan = TilePlan(
            ModelLabeller(classifier, scale, np.uint8),
            scene.shape,
            tiling.side,
            self.pixels_to_keep(scene),
            "shared",
            rendering,
        )
        tiling.run(plan, legend, outputs, self.settings, self.exports)
        levels = tiling.pyramid(partial(store.read, "confidence"), 255, smooth=True)
        outputs.files += levels.write_tiff(outputs.path("confidence", ".tif"), tiling.engine.map, tiling.folder)
        totals = [store.facts(index, "confidence_sum", "areas") for index in range(len(plan.tiles))]
        confidence = sum(each or 0 for each, _ in totals) / sum(areas[1:].sum() for _, areas in totals)
        places = thumbnail_positions(tiling.overview("classes"), legend.numbers)
        sheet = thumbnail_sheet(scene.shape, lambda *box: rendering.rgb(scene.window(*box)), places)
        _add_samples(outputs, sheet, places, float(confidence), classifier.is_unusual(scene, scale))

    def pixels_to_keep(self, scene: Scene) -> float:
        return max(self.min_area, real_area_in_pixels(self.min_real_area, scene) if self.min_real_area else 0)


def _add_samples(outputs: Outputs, sheet: np.ndarray, places: list[Any], confidence: float, unusual: bool) -> None:
    outputs.summary["patches"] = outputs.add_jpeg(f"{PREVIEWS}/patches", sheet, JPEG_SIDE)
    outputs.summary |= {"patch_counts": list(map(len, places)), "confidence": round(confidence, 3), "unusual": unusual}


def check_classify_options(exports: tuple[str, ...], min_area: float, min_real_area: float | None) -> None:
    for kind in exports:
        check_choice("export", kind, EXPORTS)
    check_number("min_area", min_area, 0, np.inf)
    check_number("min_real_area", min_real_area or 0, 0, np.inf)
