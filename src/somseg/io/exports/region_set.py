"""What the exports are made from."""

from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from somseg.core.image import Georeference
from somseg.regions.connect import Runs
from somseg.results.legend import Legend
from somseg.results.segmentation import Segmentation


@dataclass(frozen=True, eq=False)
class RegionSet:
    """One image's regions as runs, so that an image too large for memory can supply them too."""

    runs: Runs  # The values are the numbers of 4-connected regions; 0 is masked.
    region_classes: np.ndarray  # Indexed by region.
    legend: Legend
    name: str = "image"  # With any folders below the input folder; never an absolute path.
    place: Georeference | None = None
    position: tuple[int, int] | None = None  # In a stack: (z, t), from 0.

    @classmethod
    def from_result(cls, result: Segmentation) -> "RegionSet":
        runs = Runs.from_labels(np.ascontiguousarray(result.regions, np.int32))
        image, path = result.image, PurePath(result.image.name)
        name = path.name if path.anchor or ".." in path.parts else path.as_posix()
        return cls(runs, result.region_classes, result.legend, name, image.place, image.position)
