"""How small a region may be before a neighbour absorbs it."""

from collections.abc import Mapping
from typing import Annotated, Any, TypedDict

from somseg.methods.entry import Option

DEFAULT_CAP = 10_000  # Pixels. Chi's 0.1% of a slide would erase a megapixel.


class SmallRegionOptions(TypedDict, total=False):
    min_region_share: Annotated[float | None, Option(None, "Absorb regions with a smaller share of the image", 0, 1)]
    min_area: Annotated[float | None, Option(None, "Absorb regions of fewer pixels")]


def minimum_area(options: Mapping[str, Any], valid_pixels: int, default_share: float = 0) -> float:
    """Return the smallest area kept, in pixels. Either option, or the larger of the two, replaces the default."""
    share, area = options.get("min_region_share"), options.get("min_area")
    if share is None and area is None:
        return min(default_share * valid_pixels, DEFAULT_CAP)
    return max((share or 0) * valid_pixels, area or 0)
