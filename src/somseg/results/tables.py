"""Measurements as columns, which `pandas.DataFrame` accepts."""

import numpy as np

from somseg.core.image import Image
from somseg.regions.measure import Measures
from somseg.results.legend import Legend

Table = dict[str, np.ndarray]


def region_table(measures: Measures, region_classes: np.ndarray, ground: np.ndarray | None, image: Image) -> Table:
    """`ground` holds square metres, where the image is georeferenced."""
    numbers = {"region": np.arange(1, len(region_classes)), "class": region_classes[1:]}
    return numbers | _columns(measures, ground, image)


def class_table(
    measures: Measures, region_classes: np.ndarray, ground: np.ndarray | None, image: Image, legend: Legend
) -> Table:
    """From the regions' measures. A class that does not occur has area 0, and NaN for its centre and colour."""
    numbers = np.array(legend.numbers, np.int32)
    rows = np.searchsorted(numbers, region_classes[1:])
    names = np.array([legend.name(number) for number in legend.numbers], object)
    head = {"class": numbers, "class_name": names, "regions": np.bincount(rows, minlength=len(numbers))}
    ground = None if ground is None else np.bincount(rows, ground, len(numbers))
    return head | _columns(measures.grouped(rows, len(numbers)), ground, image)


def band_names(image: Image) -> list[str]:
    bands = image.pixels.shape[2]
    if image.band_names and len(set(image.band_names)) == bands:
        return list(image.band_names)
    return {1: ["grey"], 3: ["red", "green", "blue"]}.get(bands, [f"band_{n + 1}" for n in range(bands)])


def _columns(measures: Measures, ground: np.ndarray | None, image: Image) -> Table:
    table = {"area_pixels": measures.areas, "area_share": measures.areas / max(measures.areas.sum(), 1)}
    if ground is not None:
        table["area_m2"] = ground
    if image.pixel_size:
        table["area_um2"] = measures.areas * float(image.pixel_size[0] * image.pixel_size[1])
    table |= dict(zip(("centre_x", "centre_y"), measures.centres.T, strict=True))
    table |= dict(zip(("left", "top", "right", "bottom"), measures.boxes.T, strict=True))
    return table | {f"mean_{band}": means for band, means in zip(band_names(image), measures.means.T, strict=True)}
