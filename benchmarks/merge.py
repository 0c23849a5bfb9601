"""The default method and the foreground."""

import tracemalloc

import cv2
import numpy as np
from scipy.io import loadmat
from skimage.segmentation import felzenszwalb

import somseg
from benchmarks.common import berkeley, large_photo, photos, race, show, show_race
from somseg.core.picture import Picture
from somseg.fitting import read_examples
from somseg.io.annotations.truth import read_label_maps, read_stored_boundaries
from somseg.methods.foreground.method import find_salient_object
from somseg.methods.foreground.training import build_cases, fit_foreground_weights
from somseg.metrics import region_scores
from somseg.metrics.boundaries import BoundaryScores, best_f, boundary_counts, boundary_map

FOLDS = 5


def run(data):
    images, humans = berkeley(data, "val")
    scorer(data / "bsds500/scorer-check")
    regions(images, humans)
    foreground(data / "foreground/ecssd")


def opencv_graph(image):
    segmenter = cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 300, 1500)
    return segmenter.processImage(cv2.cvtColor(image, cv2.COLOR_RGB2Lab))


def merge(image):
    return somseg.segment(image, workers=1).regions


def five_times_larger(image):
    return merge(cv2.resize(image, None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC))[2::5, 2::5]


def nudged_scores(images, humans, mirror, cut):
    """Greedy merging is touchy, so one set of 100 photos gives a lucky or an unlucky figure."""

    def nudged(array):
        return np.ascontiguousarray(array[cut:, cut:][:, ::mirror])

    scores = region_scores((merge(nudged(image)) for image in images), (list(map(nudged, own)) for own in humans))
    return scores.covering, scores.rand_index, scores.variation_of_information


def scorer(folder):
    paths = sorted((folder / "segs").glob("*.mat"))
    found = [loadmat(path)["segs"][0] for path in paths]
    humans = [read_label_maps(folder / "groundTruth" / path.name) for path in paths]
    expected = [np.loadtxt(folder / "test_4" / name)[:, 1:] for name in ("eval_cover_th.txt", "eval_RI_VOI_thr.txt")]
    scores = [region_scores(maps, humans) for maps in zip(*found, strict=True)]
    ours = [[each.covering, each.rand_index, each.variation_of_information] for each in scores]
    gaps = np.abs(ours - np.hstack(expected)).max(axis=0)
    drawn = [read_stored_boundaries(folder / "groundTruth" / path.name) for path in paths]
    counts = np.array(
        [[boundary_counts(boundary_map(m), own) for m in maps] for maps, own in zip(found, drawn, strict=True)]
    )
    ours = [*(BoundaryScores.from_counts(each).f for each in counts.sum(axis=0)), *best_f(counts)]
    theirs = [
        *np.loadtxt(folder / "test_4/eval_bdry_thr.txt")[:, 3],
        *np.loadtxt(folder / "test_4/eval_bdry.txt")[[3, 6]],
    ]
    gaps = [*gaps, np.abs(np.subtract(ours, theirs)).max()]
    show("Greatest gap to Berkeley's scorer", ["covering", "PRI", "VI", "boundary F"], [[f"{gap:.1e}" for gap in gaps]])


def regions(images, humans):
    contestants = {
        "OpenCV graph segmentation": opencv_graph,
        "scikit-image felzenszwalb": lambda image: felzenszwalb(image, 600, 0.8, 1500),
        "merge": merge,
    }
    rows = []
    for name, function in (contestants | {"merge, photos enlarged 5x": five_times_larger}).items():
        scores = region_scores(map(function, images), humans)
        rows.append([name, scores.covering, scores.rand_index, scores.variation_of_information])
    scores = [nudged_scores(images, humans, mirror, cut) for mirror in (1, -1) for cut in range(5)]
    rows.append(["merge, mean over ten mirrored and shifted copies", *map(float, np.mean(scores, axis=0))])
    rows.append(["their standard deviation", *map(float, np.std(scores, axis=0, ddof=1))])
    show("BSDS500 val", ["", "covering", "PRI", "VI"], rows)
    large = large_photo(images, 12)
    seconds = race(contestants, images, rounds=2) | race({"merge, 12 megapixels": merge}, [large])
    show_race("One core, a BSDS photo", seconds)
    tracemalloc.start()
    merge(large)
    print(f"\nPeak at 12 megapixels: {tracemalloc.get_traced_memory()[1] / 12e6:.0f} bytes a pixel")
    tracemalloc.stop()


def grabcut(image):
    height, width = image.shape[:2]
    box, mask = (width // 20, height // 20, width * 9 // 10, height * 9 // 10), np.zeros((height, width), np.uint8)
    cv2.grabCut(image, mask, box, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_RECT)
    return mask % 2 == 1


def cross_validated_foreground(folder, images):
    rng = np.random.default_rng(0)
    cases = [build_cases(example, rng) for example in read_examples(folder / "images", folder / "truth")]
    folds = [
        fit_foreground_weights([c for i, c in enumerate(cases) if i % FOLDS != fold], rng) for fold in range(FOLDS)
    ]
    return [find_salient_object(Picture(image), folds[i % FOLDS]) for i, image in enumerate(images)]


def foreground(folder):
    images = [Picture.from_image(somseg.Image(pixels)).rgb for pixels in photos(folder / "images")]
    truth = [read_label_maps(path)[0] == 2 for path in sorted((folder / "truth").iterdir())]

    def overlap(masks):
        return float(np.mean([(a & b).sum() / (a | b).sum() for a, b in zip(masks, truth, strict=True)]))

    rows = [["GrabCut", overlap(map(grabcut, images))]]
    rows += [[f"foreground, {FOLDS}-fold cross-validated", overlap(cross_validated_foreground(folder, images))]]
    show("ECSSD", ["", "mean IoU"], rows)
    seconds = race({"GrabCut": grabcut, "foreground": lambda i: somseg.foreground(i, workers=1)}, images[:20], rounds=1)
    show_race("One core, an ECSSD photo", seconds)
