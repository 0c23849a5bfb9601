"""Applying a model to one image of a run."""

import hashlib
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from somseg.api.model import Model
from somseg.batch.outputs import PREVIEWS, RESULT_FOLDERS, Outputs
from somseg.batch.tasks import Task, Tiling, real_area_in_pixels
from somseg.core.errors import check_choice, check_number
from somseg.core.image import valid_area
from somseg.core.memo import cached_property
from somseg.core.parallel import current_workers
from somseg.io.exports import EXPORTS
from somseg.io.model_file import model_arrays
from somseg.results.thumbnails import thumbnail_positions, thumbnail_sheet


@dataclass(frozen=True)
class ClassifyTask(Task):
    """The work of `somseg classify`."""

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
        for array in model_arrays(**vars(self.model)).values():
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

    def run(self, image: Any, outputs: Outputs, tiling: Tiling | None) -> None:
        min_area = max(self.min_area, real_area_in_pixels(self.min_real_area, image) if self.min_real_area else 0)
        side = tiling.side if tiling else None
        found: Any = self.model.classify(image, min_area=min_area, tile=side, workers=current_workers())
        if tiling:
            result = tiling.compute(found)
            confidence, mean, classes = result.confidence, result.mean_confidence(), result.overview("classes")
            read_rgb = result.rgb_window
        else:
            result, classes, picture = found, found.classes, found.picture()
            confidence = cv2.convertScaleAbs(found.confidence, alpha=255)
            area = valid_area(image.shape, found.image.mask)
            mean, read_rgb = found.confidence.sum(dtype=float) / area, lambda *box: picture[box]
        outputs.add_result(result, self.settings, self.exports)
        outputs.add_raster("confidence", confidence, result.image)
        positions = thumbnail_positions(classes, result.legend.numbers)
        outputs.summary |= {
            "patches": outputs.add_jpeg(f"{PREVIEWS}/patches", thumbnail_sheet(image.shape, read_rgb, positions)),
            "patch_counts": list(map(len, positions)),
            "confidence": round(float(mean), 3),
            "unusual": found.unusual,
        }


def check_classify_options(exports: tuple[str, ...], min_area: float, min_real_area: float | None) -> None:
    for kind in exports:
        check_choice("export", kind, EXPORTS)
    check_number("min_area", min_area, 0, np.inf)
    check_number("min_real_area", min_real_area or 0, 0, np.inf)
