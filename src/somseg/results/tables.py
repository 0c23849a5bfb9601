"""Measurements as columns, which `pandas.DataFrame` accepts."""

import numpy as np

from somseg.core.image import Image
from somseg.regions.measure import Measures
from somseg.results.legend import Legend

Table = dict[str, np.ndarray]


def region_table(
    measures: Measures, region_classes: np.ndarray, ground_areas: np.ndarray | None, image: Image
) -> Table:
    """Return one row a region. `ground_areas` holds each one's square metres, if the image is georeferenced."""
    numbers = {"region": np.arange(1, len(region_classes)), "class": region_classes[1:]}
    return numbers | _columns(measures, ground_areas, image)


def class_table(
    measures: Measures, region_classes: np.ndarray, ground_areas: np.ndarray | None, image: Image, legend: Legend
) -> Table:
    """Sum the regions' measures into one row a class. One that does not occur has area 0, and NaN for its means."""
    numbers = np.array(legend.numbers, np.int32)
    rows = np.searchsorted(numbers, region_classes[1:])
    names = np.array([legend.name(number) for number in legend.numbers], object)
    head = {"class": numbers, "class_name": names, "regions": np.bincount(rows, minlength=len(numbers))}
    ground_areas = None if ground_areas is None else np.bincount(rows, ground_areas, len(numbers))
    return head | _columns(measures.grouped(rows, len(numbers)), ground_areas, image)


def band_names(image: Image) -> list[str]:
    """Name the bands for column headings: as the file does, if its names are distinct."""
    bands = image.pixels.shape[2]
    if image.band_names and len(set(image.band_names)) == bands:
        return list(image.band_names)
    return {1: ["grey"], 3: ["red", "green", "blue"]}.get(bands, [f"band_{n + 1}" for n in range(bands)])


def _columns(measures: Measures, ground_areas: np.ndarray | None, image: Image) -> Table:
    table = {"area_pixels": measures.areas, "area_share": measures.areas / max(measures.areas.sum(), 1)}
    if ground_areas is not None:
        table["area_m2"] = ground_areas
    if image.pixel_size:
        table["area_um2"] = measures.areas * float(image.pixel_size[0] * image.pixel_size[1])
    table |= dict(zip(("centre_x", "centre_y"), measures.centres.T, strict=True))
    table |= dict(zip(("left", "top", "right", "bottom"), measures.boxes.T, strict=True))
    return table | {f"mean_{band}": means for band, means in zip(band_names(image), measures.means.T, strict=True)}
