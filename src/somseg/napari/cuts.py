"""Cut a segmentation's tree where the slider says."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import somseg
from somseg.methods.registry import MethodName
from somseg.napari.plane import LayerPlane

STEPS = 1000  # Of the slider.


@dataclass(eq=False)
class TreeCuts:
    """Holds a plane's segmentation at the level that is in view."""

    plane: LayerPlane
    pixel: tuple[float, float]  # The size of a label's pixel, in the image's.
    result: somseg.Segmentation

    @classmethod
    def from_plane(cls, plane: LayerPlane, method: MethodName = "merge", **options: Any) -> "TreeCuts":
        """Segment a plane, or an overview of a huge one."""
        image, pixel = plane.overview()
        return cls(plane, pixel, somseg.segment(image, method, **options))

    def cut(self, n_regions: int) -> np.ndarray:
        """Move to this many regions, and return their (H, W) labels."""
        self.result = self.result.cut(n_regions)
        return self.result.regions

    def count_at(self, step: int) -> int:
        """Return the number of regions at a step of the slider, on a log scale: 5 to 10 is as far as 500 to 1000."""
        least, most = self.result.region_range
        return round(least * (most / least) ** (step / STEPS))

    def step_of(self, n_regions: int) -> int:
        """Return the slider's step for a number of regions."""
        least, most = self.result.region_range
        return round(STEPS * np.log(n_regions / least) / np.log(most / least)) if most > least else 0

    def region_at(self, y: int, x: int) -> np.ndarray | None:
        """Return the (H, W) bool region of a pixel; None outside the image or where it is masked."""
        regions = self.result.regions
        inside = 0 <= y < regions.shape[0] and 0 <= x < regions.shape[1]
        return regions == regions[y, x] if inside and regions[y, x] else None
