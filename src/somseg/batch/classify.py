"""Fitting a model on files, and applying it to them."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from somseg.api.model import Model
from somseg.batch.outputs import JPEG_SIDE, PREVIEWS, RESULT_FOLDERS, Outputs
from somseg.batch.tasks import Task
from somseg.core.errors import SomsegError, check_choice, check_number
from somseg.core.ground import ground_pixel_size
from somseg.core.image import Image
from somseg.files.exports import EXPORTS
from somseg.files.label_writing import write_raster
from somseg.files.model_file import model_arrays
from somseg.results.patches import patch_places, patch_sheet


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
        for array in model_arrays(self.model.contents).values():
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
        levels = cv2.convertScaleAbs(result.confidence, alpha=255)
        write_raster(outputs.new("confidence", ".tif" if image.place else ".png"), levels, image.place)
        confidence = float(result.confidence.sum(dtype=float) / image.valid.sum())
        self.add_samples(outputs, result.picture(), result.classes, confidence, result.unusual)

    def pixels_to_keep(self, image: Image) -> float:
        if self.min_real_area is None:
            return self.min_area
        size = (image.place and ground_pixel_size(image.place, image.shape)) or image.pixel_size
        if not size:
            raise SomsegError(f"{image.name} has no known pixel size. Give --pixel-size, or --min-area in pixels.")
        return max(self.min_area, self.min_real_area / (size[0] * size[1]))

    def add_samples(
        self, outputs: Outputs, picture: np.ndarray, classes: np.ndarray, confidence: float, unusual: bool
    ) -> None:
        places = patch_places(classes, sorted(self.model.names))
        sheet = outputs.add_jpeg(f"{PREVIEWS}/patches", patch_sheet(picture, places), JPEG_SIDE)
        outputs.summary |= {"patches": sheet, "patch_counts": [len(each) for each in places]}
        outputs.summary |= {"confidence": round(confidence, 3), "unusual": unusual}


def check_classify_options(exports: tuple[str, ...], min_area: float, min_real_area: float | None) -> None:
    for kind in exports:
        check_choice("export", kind, EXPORTS)
    check_number("min_area", min_area, 0, np.inf)
    check_number("min_real_area", min_real_area or 0, 0, np.inf)
