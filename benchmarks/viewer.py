"""How quickly the napari plugin answers, through its own code but without drawing."""

import numpy as np

from benchmarks.common import large_photo, photos, race, show
from somseg.napari.cuts import STEPS, TreeCuts
from somseg.napari.plane import LayerPlane
from somseg.napari.teaching import TeachingSession


def run(data):
    measure(large_photo(photos(data / "bsds500/images/val")[:20], 2))


def measure(image):
    source = LayerPlane("photo", [image])
    cuts, classroom = TreeCuts.from_plane(source), TeachingSession()
    slide = race({"": lambda step: cuts.cut(cuts.count_at(step))}, range(0, STEPS + 1, 50))[""]

    def stroke(strokes):
        classroom.classify(classroom.teach([(source, strokes.copy())]), source)

    def first_stroke(strokes):
        fresh = TeachingSession()
        fresh.classify(fresh.teach([(source, strokes.copy())]), source)

    sheets = growing_strokes(cuts.cut(4))
    rows = [
        ["a slider step", f"{1e3 * slide:.1f}", 50],
        ["a stroke", f"{1e3 * race({'': stroke}, sheets)['']:.0f}", 500],
        ["the first stroke, which also learns the image", f"{1e3 * race({'': first_stroke}, sheets[:1])['']:.0f}", ""],
    ]
    show(f"The napari plugin, {image.shape[0] * image.shape[1] / 1e6:.1f} megapixels", ["", "ms", "target"], rows)


def growing_strokes(regions):
    """The strokes layer after each of a few strokes in every region, from the second on."""
    strokes, sheets = np.zeros(regions.shape, np.uint8), []
    for part in 0.25, 0.5, 0.75:
        for number in range(1, regions.max() + 1):
            pixels = np.flatnonzero(regions == number)
            y, x = divmod(pixels[int(part * len(pixels))], regions.shape[1])
            box = np.s_[y : y + 12, max(x - 100, 0) : x + 100]
            strokes[box][regions[box] == number] = number
            sheets.append(strokes.copy())
    return sheets[1:]
