"""Shared classes, unaided and taught, beside k-means and scikit-image's features with a forest."""

from functools import partial

import cv2
import numpy as np
import PIL.Image
from scipy.optimize import linear_sum_assignment
from skimage.feature import multiscale_basic_features
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier

import somseg
from benchmarks.common import race, show, show_race, truths_in


def run(data):
    sets = problems(data)
    unaided(sets)
    taught(sets)
    speed(data)


def problems(data):
    """For each set, a list of (images, truths): one in all, or one for each mosaic."""
    sets = {}
    for folder in [*sorted((data / "classes").iterdir()), *sorted((data / "mosaics").iterdir())]:
        images = [np.array(PIL.Image.open(path).convert("RGB")) for path in sorted((folder / "images").iterdir())]
        truths = truths_in(folder)
        single = [([image], [truth]) for image, truth in zip(images, truths, strict=True)]
        sets[folder.name] = single if folder.parent.name == "mosaics" else [(images, truths)]
    return sets


def confusion(found, truths):
    """Pixels by true class (those that occur) and found class."""
    pairs = zip(found, truths, strict=True)
    table = sum(np.bincount((t.astype(int) * 256 + f).ravel(), minlength=1 << 16) for f, t in pairs).reshape(256, 256)
    table[0] = 0
    return table


def mean_iou(table, pair_up=False):
    overlap = table / np.maximum(table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table, 1)
    return (overlap[linear_sum_assignment(-overlap)].sum() if pair_up else overlap.trace()) / table.any(axis=1).sum()


def true_count(truths):
    return np.count_nonzero(np.unique(np.concatenate([np.unique(truth) for truth in truths])))


def show_sets(title, sets, scorers):
    rows = []
    for name, scorer in scorers.items():
        scores = np.array([np.mean([scorer(*problem) for problem in each], axis=0) for each in sets.values()])
        for label, row in zip(name.split(" | "), np.atleast_2d(scores.T), strict=True):
            rows.append(
                [label, *(f"{value:.2f}" for value in row[:-2]), row[:-2].mean(), *(f"{v:.2f}" for v in row[-2:])]
            )
    show(title, ["", *list(sets)[:-2], "mean", *list(sets)[-2:]], rows)


def ours(images, *arguments, on=None, **options):
    model = somseg.fit(images, *arguments, **options)
    return [model.classify(image).classes for image in on or images], model


def given(images, truths):
    """Unaided, with the true number of classes."""
    return mean_iou(confusion(ours(images, true_count(truths))[0], truths), pair_up=True)


def chosen(images, truths):
    """Unaided: the true number of classes, the number chosen, and the IoU with each named after its commonest truth."""
    found, model = ours(images)
    table = confusion(found, truths)
    return true_count(truths), model.n_classes, mean_iou(table @ np.eye(256)[table.argmax(axis=0)])


def unaided(sets):
    def kmeans(images, truths):
        labs = [cv2.cvtColor(image / np.float32(255), cv2.COLOR_RGB2Lab).reshape(-1, 3) for image in images]
        sample = np.concatenate([lab[:: len(lab) * len(labs) // 50_000 + 1] for lab in labs])
        fitted = KMeans(true_count(truths), n_init=10, random_state=0).fit(sample)
        found = [fitted.predict(lab).reshape(truth.shape) for lab, truth in zip(labs, truths, strict=True)]
        return mean_iou(confusion(found, truths), pair_up=True)

    free = "true number of classes | number that somseg chooses | its IoU, each named after its commonest truth"
    show_sets(
        "Unaided: mean IoU", sets, {"k-means on Lab, number given": kmeans, "somseg, number given": given, free: chosen}
    )


def random_pixels(truths):
    everything, rng = np.concatenate([truth.ravel() for truth in truths]), np.random.default_rng(0)
    marks = np.zeros_like(everything)
    for number in np.unique(everything[everything > 0]):
        marks[rng.choice(np.flatnonzero(everything == number), 100)] = number
    parts = np.split(marks, np.cumsum([truth.size for truth in truths])[:-1])
    return [part.reshape(truth.shape) for part, truth in zip(parts, truths, strict=True)]


def simulated_strokes(truth, rng):
    """For each class, three lines up to 60 pixels long and 3 wide, where they lie on that class."""
    marks = np.zeros_like(truth)
    for number in np.unique(truth[truth > 0]):
        for y, x in rng.choice(np.argwhere(truth == number), 3):
            step = 30 * np.exp(2j * np.pi * rng.random())
            ends = [(round(x + s * step.real), round(y + s * step.imag)) for s in (1, -1)]
            marks[(cv2.line(np.zeros(truth.shape, np.uint8), *ends, 1, 2) > 0) & (truth == number)] = number
    return marks


def basic_features(image):
    return multiscale_basic_features(image, sigma_min=1, sigma_max=16, channel_axis=-1, workers=1)


def forest_of(images, marks):
    marked = [(image, m) for image, m in zip(images, marks, strict=True) if m is not None and m.any()]
    rows = np.concatenate([basic_features(image)[m > 0] for image, m in marked])
    return RandomForestClassifier(50, max_depth=10, random_state=0).fit(
        rows, np.concatenate([m[m > 0] for _, m in marked])
    )


def forest_classes(forest, image):
    return forest.predict(basic_features(image).reshape(-1, forest.n_features_in_)).reshape(image.shape[:2])


def by_forest(images, marks, on):
    forest = forest_of(images, marks)
    return [forest_classes(forest, image) for image in on]


def by_somseg(images, marks, on):
    return ours(images, scribbles=marks, on=on)[0]


def from_pixels(images, truths, teacher=by_somseg):
    return mean_iou(confusion(teacher(images, random_pixels(truths), images), truths))


def from_strokes(images, truths, teacher=by_somseg):
    if len(images) == 1:
        return np.nan
    pair = sorted(range(len(images)), key=lambda i: -true_count(truths[i : i + 1]))[:2]
    rng, rest = np.random.default_rng(0), [i for i in range(len(images)) if i not in pair]
    marks = [simulated_strokes(truth, rng) if i in pair else None for i, truth in enumerate(truths)]
    return mean_iou(confusion(teacher(images, marks, [images[i] for i in rest]), [truths[i] for i in rest]))


def taught(sets):
    for title, scorer in (
        ("Taught with 100 random pixels a class: mean IoU", from_pixels),
        ("Strokes on two images, scored on the others", from_strokes),
    ):
        show_sets(title, sets, {"scikit-image and a forest": partial(scorer, teacher=by_forest), "somseg": scorer})


def speed(data):
    folder = data / "classes/nuclei"
    image = somseg.read_image(min((folder / "images").iterdir())).pixels
    marks = simulated_strokes(truths_in(folder)[0], np.random.default_rng(0))
    forest, lesson, model = forest_of([image], [marks]), somseg.Lesson([image], workers=1), somseg.fit([image], 2)
    learned = lesson.teach([marks])
    contestants = {
        "scikit-image features and a forest": lambda image: forest_classes(forest, image),
        "classify, taught model": lambda image: learned.classify(image, workers=1).classes,
        "classify, unaided colour model": lambda image: model.classify(image, workers=1).classes,
        "teach again and show the classes": lambda _: lesson.classify(lesson.teach([marks])).classes,
    }
    show_race("One core, one megapixel", race(contestants, [image]))
