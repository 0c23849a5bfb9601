"""The papers' methods and the SOM engine."""

from unittest.mock import patch

import cv2
import faiss
import numpy as np
from minisom import MiniSom
from scipy.optimize import linear_sum_assignment

import somseg
from benchmarks.common import berkeley, large_photo, race, show, show_race
from somseg.methods.local_histogram import method as local_histogram
from somseg.methods.som_k import method as som_k

METHODS = ["som-k", "som-ks", "local-histogram", "kmeans"]


def run(data):
    images, humans = berkeley(data, "val")
    speed(images)
    engine(images)
    two_cores(large_photo(images, 12))
    quality(images, humans)


def opencv_kmeans(image):
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2Luv).reshape(-1, 3).astype(np.float32)
    return cv2.kmeans(pixels, 4, None, (cv2.TERM_CRITERIA_MAX_ITER, 10, 0), 1, cv2.KMEANS_RANDOM_CENTERS)[1]


def speed(images):
    ours = {method: lambda image, m=method: somseg.segment(image, m, workers=1).regions for method in METHODS}
    show_race("One core, a BSDS photo", race({"Luv and cv2.kmeans, k = 4": opencv_kmeans, **ours}, images))


def engine(images):
    samples = [cv2.cvtColor(image, cv2.COLOR_RGB2Luv).reshape(-1, 3).astype(np.float32) for image in images[:10]]
    contestants = {
        "faiss k-means": lambda x: faiss.Kmeans(3, 81, niter=10, max_points_per_centroid=10**7).train(x),
        "somseg.SOM": lambda x: somseg.SOM((9, 9), epochs=10, workers=1).fit(x),
    }
    minisom = {"MiniSom, one pass": lambda x: MiniSom(9, 9, 3, random_seed=0).train(x, len(x))}
    show_race("Ten passes over every pixel, 81 nodes", race(contestants, samples) | race(minisom, samples[:1], 1))
    jittered = [each + np.random.default_rng(0).random(each.shape, np.float32) for each in samples]
    show_race("The same with noise added, so that no sample repeats", race(contestants, jittered))


def two_cores(photo):
    rows = []
    for method in METHODS:
        runs = {n: lambda image, n=n, m=method: somseg.segment(image, m, workers=n).regions for n in (1, 2)}
        seconds = race(runs, [photo], rounds=5)
        rows.append([method, seconds[1], seconds[2], f"{seconds[1] / seconds[2]:.2f}x"])
    show("A 12-megapixel photo", ["", "one core, s", "two cores, s", "gain"], rows)


def agreement(a, b):
    """Share of pixels that keep their class, once classes are paired up."""
    table = np.bincount((a * (b.max() + 1) + b).ravel(), minlength=(a.max() + 1) * (b.max() + 1))
    table = table.reshape(a.max() + 1, -1)
    return table[linear_sum_assignment(-table)].sum() / a.size


def quality(images, humans):
    def row(name, method, reseed):
        results = [somseg.segment(image, method) for image in images]
        index = [somseg.metrics.entropy_index(result.image, result.classes) for result in results]
        covering = somseg.metrics.region_scores([result.regions for result in results], humans).covering
        steady = reseed and sum(
            all(agreement(r.classes, somseg.segment(r.image, method, seed=s).classes) >= 0.99 for s in range(1, 6))
            for r in results
        )
        twos = sum(result.n_classes <= 2 for result in results)
        return [
            name,
            f"{min(index):.2f}-{max(index):.2f}",
            float(np.mean(index)),
            twos,
            covering,
            steady or "",
        ]

    rows = [row(method, method, True) for method in METHODS]
    with patch.object(som_k, "SAMPLE_SIZE", 10**9), patch.object(local_histogram, "SAMPLE_SIZE", 10**9):
        rows += [row(f"{method}, trained on every pixel", method, False) for method in METHODS[:3]]
    header = ["", "entropy index", "mean", "photos with k = 2", "covering", "photos steady over 5 more seeds"]
    show("BSDS500 val", header, rows)
