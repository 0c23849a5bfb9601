"""Measurements as columns, which `pandas.DataFrame` and `csv` accept."""

import numpy as np

from somseg.core.image import Image
from somseg.regions.measure import Measures

Table = dict[str, np.ndarray]


def columns(measures: Measures, image: Image) -> Table:
    table = {"area_pixels": measures.areas, "area_share": measures.areas / max(measures.areas.sum(), 1)}
    table |= dict(zip(("centre_x", "centre_y"), measures.centres.T, strict=True))
    table |= dict(zip(("left", "top", "right", "bottom"), measures.boxes.T, strict=True))
    return table | {f"mean_{band}": means for band, means in zip(band_names(image), measures.means.T, strict=True)}


def band_names(image: Image) -> list[str]:
    bands = image.pixels.shape[2]
    return {1: ["grey"], 3: ["red", "green", "blue"]}.get(bands, [f"band_{n + 1}" for n in range(bands)])
