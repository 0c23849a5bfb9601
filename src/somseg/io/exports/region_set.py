"""Define what the exports are made from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

import numpy as np

from somseg.core.image import Georeference
from somseg.core.memo import cached_property
from somseg.io.writers.pyramids import Mapper, Pyramid
from somseg.regions.connect import Runs
from somseg.results.legend import Legend
from somseg.results.segmentation import Segmentation


@dataclass(frozen=True)
class TiledWriting:
    """Holds what an export needs to write a raster block by block, as a `Pyramid`."""

    classes: Pyramid  # It reads windows of the classes without holding the runs.
    mapper: Mapper
    scratch: Path  # A folder that the mapper's workers can write to.


@dataclass(frozen=True, eq=False)
class RegionSet:
    """Holds one image's regions as runs, so that an image too large for memory can supply them too."""

    load_runs: Callable[[], Runs]
    region_classes: np.ndarray  # Indexed by region.
    legend: Legend
    name: str = "image"  # With any folders below the input folder; never an absolute path.
    place: Georeference | None = None
    position: tuple[int, int] | None = None  # In a stack: (z, t), from 0.
    tiled: TiledWriting | None = None  # Set if a raster of the whole image must not be held in memory.

    @cached_property
    def runs(self) -> Runs:
        """The runs, whose values are the numbers of 4-connected regions; 0 is masked."""
        return self.load_runs()

    @classmethod
    def from_result(cls, result: Segmentation) -> "RegionSet":
        runs = partial(Runs.from_labels, np.ascontiguousarray(result.regions, np.int32))
        image, path = result.image, PurePath(result.image.name)
        name = path.name if path.anchor or ".." in path.parts else path.as_posix()
        return cls(runs, result.region_classes, result.legend, name, image.place, image.position)
