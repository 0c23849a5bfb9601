"""How small a region may be before a neighbour absorbs it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from somseg.core.errors import check_number

DEFAULT_CAP = 10_000  # Pixels. Chi's 0.1% of a slide would erase a megapixel.


@dataclass(frozen=True)
class SmallRegions:
    """Either option, or the larger of the two, replaces the method's default."""

    DEFAULT_SHARE: ClassVar[float] = 0
    min_region_share: float | None = None
    min_area: float | None = None

    def __post_init__(self) -> None:
        if self.min_region_share is not None:
            check_number("min_region_share", self.min_region_share, 0, 1)
        if self.min_area is not None:
            check_number("min_area", self.min_area, 0, np.inf)

    def least_area(self, valid_pixels: int) -> float:
        if self.min_region_share is None and self.min_area is None:
            return min(self.DEFAULT_SHARE * valid_pixels, DEFAULT_CAP)
        return max((self.min_region_share or 0) * valid_pixels, self.min_area or 0)
