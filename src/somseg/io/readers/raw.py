"""Define what every reader returns."""

from dataclasses import dataclass, field

import numpy as np

from somseg.core.image import Georeference
from somseg.io.readers.encoding import PixelEncoding


@dataclass(frozen=True, eq=False)
class RawImage:
    """Holds samples as the file stores them, and what it says about them. Nothing is turned upright yet."""

    samples: np.ndarray  # (H, W, samples), alpha included.
    meaning: PixelEncoding = field(default_factory=PixelEncoding)
    valid: np.ndarray | None = None  # A mask kept apart from the samples.
    orientation: int = 1  # As in EXIF.
    pixel_size: tuple[float, float] | None = None
    band_names: tuple[str, ...] | None = None
    geo_driver: str | None = None  # GDAL's driver for the file, if it holds a georeference.
    place: Georeference | None = None
    position: tuple[int, int] | None = None  # In a stack: (z, t), from 0.
