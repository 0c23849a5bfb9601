"""The headline quality scores, each held to a floor. It needs only the dev extra, and times nothing."""

import sys

import numpy as np

import somseg
from benchmarks.classes import chosen, confusion, from_pixels, from_strokes, given, mean_iou, problems, true_count
from benchmarks.common import berkeley, photos, show, truths_in
from benchmarks.formats import faults_in

# Each is under its score by .005 to .008, which is about the noise. Raise it when the score rises.
FLOORS = {
    "merge, covering": 0.64,
    "merge, PRI": 0.828,
    "merge, VI": 1.447,
    "som-k, covering": 0.448,
    "som-ks, covering": 0.446,
    "kmeans, covering": 0.451,
    "local-histogram, covering": 0.394,
    "jseg, covering": 0.499,
    "foreground, ecssd": 0.796,
    "foreground, duts": 0.745,
    "unaided, number given, tuned sets": 0.532,
    "unaided, number given, other sets": 0.358,
    "unaided, number given, outex": 0.827,
    "unaided, number given, prague": 0.681,
    "unaided, number chosen, tuned sets": 0.585,
    "unaided, number chosen, other sets": 0.463,
    "unaided, number chosen, outex": 0.907,
    "unaided, number chosen, prague": 0.592,
    "taught by pixels, tuned sets": 0.742,
    "taught by pixels, other sets": 0.678,
    "taught by pixels, outex": 0.957,
    "taught by pixels, prague": 0.933,
    "taught by strokes, tuned sets": 0.593,
    "taught by strokes, other sets": 0.511,
    "local-histogram, outex": 0.232,
    "local-histogram, prague": 0.169,
    "files read right": 123,
}
LOWER_IS_BETTER = {"merge, VI"}
TUNED = "aerial-1", "aerial-3", "alloy", "blood", "nuclei", "plants"  # The defaults were chosen on these sets.
OTHERS = "coating", "coffee-leaves", "cracks", "glands", "roads"


def run(data):
    scores = dict([*regions(data), *foreground(data), *classes(data), *files(data)])
    rows = []
    for name, floor in FLOORS.items():
        holds = scores[name] <= floor if name in LOWER_IS_BETTER else scores[name] >= floor
        rows.append([name, scores[name], floor, "" if holds else "FAILS"])
    show("Quality", ["", "score", "floor (for VI, ceiling)", ""], rows)
    if fallen := [name for name, *_, verdict in rows if verdict]:
        sys.exit(f"Worse than the floor: {'; '.join(fallen)}.")


def regions(data):
    images, humans = berkeley(data, "val")
    for method in "merge", "som-k", "som-ks", "kmeans", "local-histogram", "jseg":
        scores = somseg.metrics.region_scores((somseg.segment(image, method).regions for image in images), humans)
        yield f"{method}, covering", scores.covering
        if method == "merge":
            yield "merge, PRI", scores.rand_index
            yield "merge, VI", scores.variation_of_information


def foreground(data):
    """The shipped weights were fitted on ECSSD, and have never seen DUTS."""
    for name in "ecssd", "duts":
        folder = data / "foreground" / name
        pairs = zip(map(somseg.foreground, photos(folder / "images")), truths_in(folder), strict=True)
        yield f"foreground, {name}", np.mean([(a & (b == 2)).sum() / (a | (b == 2)).sum() for a, b in pairs])


def classes(data):
    def local_histogram(images, truths):
        found = somseg.segment(images[0], "local-histogram", n_classes=true_count(truths))
        return mean_iou(confusion([found.classes], truths), pair_up=True)

    sets = problems(data)
    collections, mosaics = {"tuned sets": TUNED, "other sets": OTHERS}, {"outex": ["outex"], "prague": ["prague"]}
    for title, scorer, groups in (
        ("unaided, number given", given, collections | mosaics),
        ("unaided, number chosen", lambda *problem: chosen(*problem)[-1], collections | mosaics),
        ("taught by pixels", from_pixels, collections | mosaics),
        ("taught by strokes", from_strokes, collections),
        ("local-histogram", local_histogram, mosaics),
    ):
        for group, names in groups.items():
            yield f"{title}, {group}", np.mean([scorer(*problem) for name in names for problem in sets[name]])


def files(data):
    cases, faults = faults_in(data / "formats")
    for name, fault in faults:
        print(f"{name}: {fault}")
    yield "files read right", len(cases) - len(faults)
