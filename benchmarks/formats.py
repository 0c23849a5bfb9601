"""How many files of the formats collection are read right, or refused where they should be."""

import csv

import numpy as np

import somseg
from benchmarks.common import show


def faults_in(folder):
    """The files of the collection, and what went wrong with any of them."""
    with (folder / "index.csv").open(encoding="utf-8", newline="") as file:
        cases = list(csv.DictReader(file))
    return cases, [[case["file"], fault] for case in cases if (fault := fault_of(folder, case))]


def run(data):
    cases, faults = faults_in(data / "formats")
    show("Image files", ["files", "right"], [[len(cases), len(cases) - len(faults)]])
    if faults:
        show("Files that went wrong", ["file", "fault"], faults)


def fault_of(folder, case):
    try:
        image = somseg.read_image(folder / case["file"])
    except somseg.SomsegError as error:
        return None if case["outcome"] == "refuse" else str(error)
    if case["outcome"] == "refuse":
        return "not refused"
    with np.load(folder / case["expected"]) as expected:
        pixels, valid = expected["pixels"], expected["valid"]
    if (image.pixels.shape, image.pixels.dtype) != (pixels.shape, pixels.dtype):
        return f"{image.pixels.shape} {image.pixels.dtype}, not {pixels.shape} {pixels.dtype}"
    if not np.array_equal(image.valid, valid):
        return "wrong mask"
    right = pixels[valid].astype(float)
    span = np.ptp(right) if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    difference = np.abs(image.pixels[valid] - right).mean() / (span or 1)
    return None if difference <= float(case["tolerance"]) else f"differs by {difference:.4f}"
