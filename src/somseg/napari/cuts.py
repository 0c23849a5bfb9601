"""A segmentation, and the level of its tree that is in view."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import somseg
from somseg.methods.registry import MethodName
from somseg.napari.plane import LayerPlane

STEPS = 1000  # Of the slider.


@dataclass(eq=False)
class TreeCuts:
    source: LayerPlane
    pixel: tuple[float, float]  # The size of a label's pixel, in the image's.
    result: Any

    @classmethod
    def from_plane(cls, source: LayerPlane, method: MethodName = "merge", **options: Any) -> "TreeCuts":
        image, pixel = source.overview()
        return cls(source, pixel, somseg.segment(image, method, **options))

    def cut(self, n_regions: int) -> np.ndarray:
        self.result = self.result.cut(n_regions)
        return self.result.regions

    def count_at(self, step: int) -> int:
        """On a log scale: going from 5 to 10 regions changes as much as from 500 to 1000."""
        least, most = self.result.region_range
        return round(least * (most / least) ** (step / STEPS))

    def step_of(self, n_regions: int) -> int:
        least, most = self.result.region_range
        return round(STEPS * np.log(n_regions / least) / np.log(most / least)) if most > least else 0

    def region_at(self, y: int, x: int) -> np.ndarray | None:
        """(H, W) bool; None outside the image or where it is masked."""
        regions = self.result.regions
        inside = 0 <= y < regions.shape[0] and 0 <= x < regions.shape[1]
        return regions == regions[y, x] if inside and regions[y, x] else None
