"""What the exports are made from."""

from dataclasses import dataclass

import numpy as np

from somseg.core.image import Place
from somseg.regions.connect import Runs
from somseg.results.legend import Legend
from somseg.results.segmentation import Segmentation


@dataclass(frozen=True, eq=False)
class RegionSet:
    """One image's regions as runs, so that an image too large for memory can supply them too."""

    runs: Runs  # The values are the numbers of 4-connected regions; 0 is masked.
    region_classes: np.ndarray  # Indexed by region.
    legend: Legend
    name: str = "image"
    place: Place | None = None

    @classmethod
    def of(cls, result: Segmentation) -> "RegionSet":
        runs = Runs.of(np.ascontiguousarray(result.regions, np.int32))
        return cls(runs, result.region_classes, result.legend, result.image.name, result.image.place)
