"""The experiments of Chi 2011 and Lo & Pei 1999. Figures go to build/claims."""

from pathlib import Path

import numpy as np
from skimage.feature import graycomatrix, graycoprops
from sklearn.cluster import KMeans

import somseg
from benchmarks.classes import confusion, mean_iou, problems, true_count
from benchmarks.common import berkeley, race, show, show_race
from benchmarks.merge import opencv_graph
from benchmarks.papers import agreement
from somseg.features.colour import FEATURE_SETS, colour_planes
from somseg.io.samples import sample_photos
from somseg.io.writers.rasters import write_raster
from somseg.methods.local_histogram.windows import WindowHistograms
from somseg.metrics import entropy_index, region_scores
from somseg.results.charts import chart, sheet
from somseg.som.nearest import DISTANCES

FIGURES = Path("build/claims")
CHI = {
    "JSEG (600, one scale)": {"method": "jseg", "quantisation_threshold": 600, "scales": 1},
    "k-means": {"method": "kmeans"},
    "SOM-K": {"method": "som-k"},
    "SOM-KS": {"method": "som-ks"},
}


def run(data):
    images, humans = berkeley(data, "val")
    chi_methods(images, humans)
    chi_times(images)
    chi_features(images, humans)
    chi_starts(images)
    lo_pei(problems(data))
    lo_pei_cost(images[0])


def scored(images, humans, **options):
    results = [somseg.segment(image, **options) for image in images]
    entropies = np.array([entropy_index(result.image, result.classes) for result in results])
    counts = np.array([result.n_regions for result in results])
    return entropies, counts, region_scores([result.regions for result in results], humans).covering


def chi_methods(images, humans):
    found = {name: scored(images, humans, **options) for name, options in (CHI | {"JSEG": {"method": "jseg"}}).items()}
    rows = [
        [name, f"{e.min():.2f}-{e.max():.2f}", float(e.mean()), f"{n.min()}-{n.max()}", f"{np.median(n):g}", covering]
        for name, (e, n, covering) in found.items()
    ]
    show("Chi: the methods on BSDS500 val", ["", "entropy index", "mean", "regions", "median", "covering"], rows)
    (plain, plain_counts, _), (salient, salient_counts, _) = found["SOM-K"], found["SOM-KS"]
    changes = [salient_counts < plain_counts, salient_counts > plain_counts, salient > plain]
    show("Chi: photos on which saliency gives", ["fewer regions", "more", "higher entropy"], [np.sum(changes, axis=1)])
    dots = {name: (range(1, len(images) + 1), found[name][0]) for name in CHI}
    write_raster(FIGURES / "chi-entropy.png", chart(dots, "photo", lines=False, size=(1000, 500)))
    panels = [
        (name, somseg.segment(path, **options).overlay()) for path in sample_photos() for name, options in CHI.items()
    ]
    write_raster(FIGURES / "chi-methods.png", sheet(panels))


def chi_times(images):
    def every_pixel(image):
        pixels = colour_planes(image, "iluv").T
        return [KMeans(k, n_init=10, random_state=0).fit(pixels / pixels.std(axis=0)) for k in range(2, 10)]

    methods = CHI | {"JSEG": {"method": "jseg"}}
    ours = {name: lambda image, o=options: somseg.segment(image, workers=1, **o) for name, options in methods.items()}
    seconds = race({"OpenCV graph segmentation": opencv_graph, **ours}, images, rounds=1)
    show_race("Chi: time", seconds | race({"k-means on every pixel (scikit-learn)": every_pixel}, images[:2], rounds=1))


def chi_features(images, humans):
    rows = []
    for features in FEATURE_SETS:
        found = [scored(images, humans, method=method, features=features) for method in ("som-k", "kmeans")]
        rows.append([features, *(value for entropies, _, covering in found for value in (entropies.mean(), covering))])
    show("Chi: feature sets", ["", "SOM-K entropy", "covering", "k-means entropy", "covering"], rows)


def chi_starts(images):
    rows = []
    for restarts in 1, 10:
        runs = (
            [somseg.segment(i, "som-ks", seed=seed, restarts=restarts).classes for seed in range(6)] for i in images
        )
        kept = np.array([min(agreement(first, other) for other in others) for first, *others in runs])
        rows.append([restarts, int((kept >= 0.99).sum()), float(kept.min())])
    show("Chi: SOM-KS over six seeds", ["restarts", "photos keeping 99% of their pixels", "worst photo"], rows)


def lo_pei(sets):
    variants = {"default": {}, "window 15": {"window": 15}, "32 colours": {"n_colours": 32}}
    variants |= {"4 classes": {"n_classes": 4}, "8 classes": {"n_classes": 8}}
    variants |= {
        f"{d}{'' if n else ', raw'}": {"distance": d, "normalise": n} for d in DISTANCES for n in (True, False)
    }
    rows = []
    for name, options in variants.items():
        row, counts = [name], []
        for mosaics in sets["outex"], sets["prague"]:
            overlaps = []
            for [image], truths in mosaics:
                result = somseg.segment(image, "local-histogram", **{"n_classes": true_count(truths)} | options)
                overlaps.append(mean_iou(confusion([result.classes], truths), pair_up=True))
                counts.append(result.n_regions)
            row.append(float(np.mean(overlaps)))
        rows.append([*row, round(np.mean(counts))])
    show(
        "Lo & Pei: mosaics, with the true number of classes unless stated",
        ["", "Outex IoU", "Prague IoU", "regions"],
        rows,
    )
    photo = somseg.read_image(sample_photos()[0])
    panels = [(name, somseg.segment(photo, "local-histogram", **o).overlay()) for name, o in variants.items()]
    write_raster(FIGURES / "lo-pei.png", sheet(panels, 5))


def lo_pei_cost(image):
    indices = image[:48, :48, 1] // 16

    def co_occurrence(_):
        for window in np.lib.stride_tricks.sliding_window_view(np.pad(indices, 3, "symmetric"), (7, 7)).reshape(
            -1, 7, 7
        ):
            matrix = graycomatrix(window, [1], [0], 16)
            for name in "energy", "contrast", "homogeneity", "correlation":
                graycoprops(matrix, name)

    def histograms(window):
        return lambda _: WindowHistograms(indices, 16, window, True).at(np.arange(indices.size))

    contestants = {"co-occurrence features (scikit-image)": co_occurrence, "local histograms": histograms(7)}
    show_race("Lo & Pei: features of 48 x 48 pixels, 7 x 7 window", race(contestants, [None]))
