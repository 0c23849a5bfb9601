"""Shared classes from Python."""

import io
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import rngs, strokes_on, two_halves
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score

import somseg
from somseg.classes import patches as sample
from somseg.classes.feature_sample import PixelFeatures
from somseg.classes.image_features import ImageFeatures
from somseg.classes.levels import SIGMAS
from somseg.classes.maps import ImagePlanes
from somseg.classes.pyramid import build_levels
from somseg.classes.taught import _logistic_regression

COLOURS = np.array([(0, 0, 0), (70, 40, 20), (40, 150, 50), (240, 220, 90)])  # Dark to light.
DATA = Path(__file__).parent / "data"


def field(seed, shape=(150, 190)):
    """Soil, leaves, and flowers that hold 1% of the pixels."""
    rng = np.random.default_rng(seed)
    truth = 1 + (ndimage.gaussian_filter(rng.normal(size=shape), 9) > 0.01)
    top, left = rng.integers(0, 100, 2)
    truth[top : top + 17, left : left + 17] = 3
    return (COLOURS[truth] + rng.normal(0, 5, (*shape, 3))).clip(0, 255).astype(np.uint8), truth


def weave(seed):
    """Three textures with the same grey levels."""
    y, x = np.indices((260, 390))
    truth = 1 + x // 130
    waves = np.choose(truth - 1, [np.sin(x), np.sin(y), np.sin((x + y) / 3)])
    return (128 + 70 * waves + np.random.default_rng(seed).normal(0, 8, x.shape)).astype(np.uint8), truth


@pytest.fixture(scope="module")
def fields():
    return tuple(zip(*map(field, range(4)), strict=True))


@pytest.fixture(scope="module")
def unaided(fields):
    return somseg.fit(fields[0])


def test_unaided_finds_a_small_class_and_numbers_from_dark_to_light(unaided):
    image, truth = field(99)
    assert unaided.settings.items() >= {"n_classes": 3, "scale": 1.5, "texture": 0}.items()
    result = unaided.classify(image)
    assert (result.classes == truth).mean() > 0.995
    assert not result.unusual and result.confidence.mean() > 0.95


@pytest.mark.parametrize("n_classes", [3, None])
def test_unaided_turns_to_texture_when_colour_fails(n_classes):
    model = somseg.fit([weave(0)[0]], n_classes)
    image, truth = weave(1)
    assert model.settings["texture"] > 0
    assert adjusted_rand_score(truth.ravel(), model.classify(image).classes.ravel()) > 0.8


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("noise", "shading", "n_classes"), [(9, 0, None), (28, 0, 3), (3, 0.3, 3)])
def test_a_small_class_survives_noise_and_shading(seed, noise, shading, n_classes):
    truths, rng = [field(4 * seed + n)[1] for n in range(4)], np.random.default_rng(seed)
    colours, light = (
        np.array([(0, 0, 0), (120, 85, 50), (60, 140, 60), (230, 30, 30)]),
        1 + shading * np.linspace(-1, 1, 190),
    )
    images = [
        (colours[t] * light[:, None] + rng.normal(0, noise, (*t.shape, 3))).clip(0, 255).astype(np.uint8)
        for t in truths
    ]
    classes = somseg.fit(images, n_classes).classify(images[0]).classes
    found = classes == np.bincount(classes[truths[0] == 3]).argmax()
    assert (found & (truths[0] == 3)).sum() > 0.8 * (found | (truths[0] == 3)).sum()


def test_grey_saved_as_colour_and_opaque_rgba(unaided, fields):
    image = fields[0][0]
    assert np.array_equal(
        unaided.classify(cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)).classes, unaided.classify(image).classes
    )
    model = somseg.fit(image[..., 1], 3)
    assert np.array_equal(model.classify(image[..., [1, 1, 1]]).classes, model.classify(image[..., 1]).classes)


def test_scale_and_texture_can_be_set(fields):
    model = somseg.fit(fields[0], 2, scale=7, texture=0.25)
    assert (model.settings["scale"], model.settings["texture"]) == (7, 0.25)


@pytest.mark.parametrize("budget", [10**9, 250_000])
def test_order_and_workers_change_nothing(fields, monkeypatch, budget):
    monkeypatch.setattr(sample, "BUDGET_VALUES", budget)
    images, marks = fields[0], [strokes_on(truth) for truth in fields[1]]
    for one, other in (None, None), (marks, marks[::-1]):
        a, b = somseg.fit(images, scribbles=one, workers=1), somseg.fit(iter(images[::-1]), scribbles=other, workers=3)
        assert np.array_equal(a.classify(images[0]).confidence, b.classify(images[0]).confidence)


def test_the_sample_is_bounded_and_spread(monkeypatch):
    monkeypatch.setattr(sample, "BUDGET_VALUES", 40 * 160 * 160 * 3)
    rng = np.random.default_rng(0)
    patches, _ = sample.sample_patches(somseg.Image(rng.integers(0, 256, (640, 640, 3), np.uint8)) for _ in range(20))
    assert len(patches) == 40 and len({patch.owner for patch in patches}) == 20
    assert all(patch.image.pixels.base is None for patch in patches)


def test_few_colours_and_tiny_images():
    model = somseg.fit([two_halves()], 5)
    assert np.array_equal(model.classify(two_halves()).classes, 1 + (two_halves()[..., 0] > 100))
    for image in np.full((40, 40), 7, np.uint8), np.zeros((1, 1, 2)), np.ones((1, 9, 3)):
        assert (somseg.fit(image).classify(image).classes == 1).all()


@pytest.mark.parametrize("bands", [2, 6, 20])
def test_any_number_of_bands(bands):
    truth = field(0)[1].clip(1, 2)
    image = np.random.default_rng(0).normal(1000, 10, (*truth.shape, bands))
    image[..., -1] += 300 * truth
    for model in somseg.fit([image], 2), somseg.fit([image], scribbles=[strokes_on(truth)]):
        assert (model.classify(image).classes == truth).mean() > 0.98


def test_taught_classes_keep_their_numbers_and_carry_to_new_images(fields):
    numbers = np.array([0, 7, 2, 300])
    model = somseg.fit(fields[0], scribbles=[numbers[strokes_on(fields[1][0])], None, None, np.zeros((150, 190), int)])
    image, truth = field(99)
    assert (model.classify(image).classes == numbers[truth]).mean() > 0.98
    assert model.accuracy[7] > 0.9 and model.accuracy[2] > 0.9


def test_accuracy_exposes_classes_that_cannot_be_told_apart():
    noise, marks = np.random.default_rng(0).integers(0, 256, (400, 400), np.uint8), np.zeros((400, 400), int)
    for number, (y, x) in enumerate(np.random.default_rng(1).integers(0, 380, (40, 2))):
        marks[y, x : x + 15] = 1 + number % 2
    assert np.mean(list(somseg.fit(noise, scribbles=marks).accuracy.values())) < 0.7


def test_a_lesson_gives_what_fit_gives(fields):
    images, marks = fields[0][:2], [strokes_on(fields[1][0]), None]
    lesson = somseg.Lesson(images)
    lesson.teach([None, strokes_on(fields[1][1])])
    expected = somseg.fit(images, scribbles=marks).classify(images[1])
    assert np.array_equal(lesson.classify(lesson.teach(marks), 1).confidence, expected.confidence)


@settings(max_examples=25)
@given(rngs, st.booleans(), st.booleans())
def test_a_padded_crop_gives_exactly_the_classes_of_the_whole(taught, unaided, photo, rng, textured, masked):
    model, image = taught if textured else unaided, cv2.resize(photo, (701, 533))
    mask = ndimage.gaussian_filter(rng.normal(size=image.shape[:2]), 5) > (-0.02 if masked else -9)
    whole = model.classify(image, mask=mask, workers=int(rng.integers(1, 3)))
    (top, left), (height, width) = rng.integers(0, 480, 2), rng.integers(20, 50, 2)
    y, x = max(top - model.radius, 0), max(left - model.radius, 0)
    box = np.s_[y : top + height + model.radius, x : left + width + model.radius]
    part = model.classify(image[box] * mask[box][..., None], mask=mask[box], origin=(y, x))
    inner, core = (
        np.s_[top - y : top - y + height, left - x : left - x + width],
        np.s_[top : top + height, left : left + width],
    )
    assert np.array_equal(part.classes[inner], whole.classes[core])
    assert np.array_equal(part.confidence[inner], whole.confidence[core])
    assert np.array_equal(whole.classes > 0, mask)


def test_the_kernels_give_the_linear_score_of_the_features(taught, photo):
    classifier = taught.classifier
    scorer, planes = (
        classifier.scorer,
        ImagePlanes.from_image(somseg.Image(photo[:201, :299]), classifier.calibration.scale),
    )
    y, x = np.indices(planes.shape)[:, ::7, ::5].reshape(2, -1)
    points = PixelFeatures.at(planes, build_levels(planes, classifier.codebooks, len(SIGMAS)), y, x)
    scores = np.sort(points.rows() @ np.vstack([scorer.of_pixel, *scorer.of_levels]) + scorer.bias)
    expected = np.tanh((scores[:, -1] - scores[:, -2]) / 2)
    assert np.allclose(taught.classify(photo[:201, :299]).confidence[y, x], expected, atol=2e-3)
    histograms = np.square(points.cells[:, :, points.layout.colour_histogram]).sum(axis=2)
    assert np.allclose(histograms, 1, atol=0.15) and histograms.max() < 1.0001  # Interpolating roots loses a little.
    blurred = ndimage.gaussian_filter(planes.colour_of(slice(None))[0], SIGMAS[2], mode="nearest")[y, x]
    assert np.abs(points.cells[:, 2, 1] - blurred).mean() < 1


def test_logistic_regression_matches_scikit_learn():
    targets = np.arange(150) % 3
    rows = (np.random.default_rng(0).normal(size=(150, 4)) + np.eye(3, 4)[targets]).astype(np.float32)
    assert np.allclose(
        _logistic_regression(rows, targets, 3)[0].T, LogisticRegression().fit(rows, targets).coef_, atol=0.03
    )


def test_the_model_holds_the_value_scale(fields, unaided):
    image, truth = field(99)
    expected = unaided.classify(image).classes
    for form in image.astype(np.uint16) * 257, image / 255, image * 1.0:
        assert np.array_equal(unaided.classify(form).classes, expected)
    mixed = somseg.fit([fields[0][0], fields[0][1] / 255, fields[0][2].astype(np.uint16) * 257])
    assert (mixed.classify(image).classes == truth).mean() > 0.99
    physical = somseg.fit([each * 0.37 + 200 for each in fields[0]], 3)
    assert (physical.classify(np.full((30, 30, 3), COLOURS[1] * 0.37 + 200)).classes == 1).all()
    with pytest.raises(somseg.SomsegError, match="cannot be matched"):
        physical.classify(image)


def test_brightness_can_be_evened_out():
    truth = field(0)[1].clip(1, 2)
    images = [(np.array([0, 100, 130])[truth] * gain).astype(np.uint8) for gain in (0.6, 1, 1.7)]
    model = somseg.fit(images, 2, even_brightness=True)
    assert all((model.classify(image).classes == truth).mean() > 0.99 for image in images)


def test_unlike_images_are_pointed_out_or_refused(fields, unaided, photo):
    assert unaided.classify(photo).unusual
    with pytest.raises(somseg.SomsegError, match="1 band, but the model was fitted on 3"):
        unaided.classify(photo[..., 0])
    known = somseg.Image(fields[0][0], pixel_size=(0.5, 0.5), band_names=("a", "b", "c"))
    model = somseg.fit([known], 3)
    for change, cause in ({"pixel_size": (1, 1)}, "1 x 1 µm"), ({"band_names": ("b", "a", "c")}, "bands b, a, c"):
        with pytest.raises(somseg.SomsegError, match=cause):
            model.classify(replace(known, **change))


def test_naming_recolouring_and_joining_survive_saving(unaided, tmp_path):
    image = field(99)[0]
    unaided.rename({1: "soil", 2: "plant"}).recolour({"soil": "brown"}).join("plant", 3).save(tmp_path / "m.npz")
    model = somseg.load_model(tmp_path / "m.npz")
    assert (model.names, model.colours[1]) == ({1: "soil", 2: "plant"}, "#a52a2a")
    result = model.classify(image)
    assert np.array_equal(result.classes, unaided.classify(image).classes.clip(1, 2))
    assert result.class_table()["class_name"].tolist() == ["soil", "plant"]
    assert unaided.n_classes == 3


def test_saving_never_replaces_other_arrays(unaided, tmp_path):
    np.savez(tmp_path / "data.npz", mine=[1, 2])
    with pytest.raises(somseg.SomsegError, match="not a somseg model"):
        unaided.save(tmp_path / "data.npz")
    assert np.load(tmp_path / "data.npz")["mine"].tolist() == [1, 2]


def test_small_regions_stay_unless_asked(taught, photo):
    assert (
        taught.classify(photo).table()["area_pixels"].min()
        < 50
        <= taught.classify(photo, min_area=50).table()["area_pixels"].min()
    )


def test_format_1_keeps_opening():
    model = somseg.load_model(DATA / "model-format-1.npz")
    assert model.names == {1: "across", 2: "down", 3: "slanted"} and model.accuracy.keys() == model.names.keys()
    with np.load(DATA / "model-format-1-result.npz") as stored:
        result = model.classify(stored["image"])
        assert np.abs(result.confidence - stored["confidence"]).max() < 0.02
        assert (result.classes == stored["classes"]).mean() > 0.999


def test_damaged_and_newer_files_are_named(tmp_path):
    good, path = (DATA / "model-format-1.npz").read_bytes(), tmp_path / "bad.npz"
    arrays = dict(np.load(io.BytesIO(good)))
    for content in b"", b"text", good[: len(good) // 2], good[:2000] + b"x" * 50 + good[2050:]:
        path.write_bytes(content)
        with pytest.raises(somseg.SomsegError, match=r"bad\.npz is damaged"):
            somseg.load_model(path)
    for change, cause in (
        ({"format": 2}, "newer"),
        ({"bias": np.zeros(9)}, "damaged"),
        ({"low": np.array([{}])}, "damaged"),
    ):
        np.savez(path, **arrays | change)
        with pytest.raises(somseg.SomsegError, match=cause):
            somseg.load_model(path)


@pytest.mark.parametrize(
    ("images", "arguments", "cause"),
    [
        ([], {}, "no images"),
        ([np.ones((9, 9)), np.ones((9, 9, 3))], {}, "3 bands"),
        ([np.ones((9, 9))], {"n_classes": 0}, "n_classes"),
        ([np.ones((9, 9))], {"scribbles": [np.ones((9, 8), int)]}, "shape"),
        ([np.ones((9, 9))], {"scribbles": [np.ones((9, 9), int)]}, "have 1"),
        ([np.ones((9, 9))], {"scribbles": [-2 * np.eye(9, dtype=int)]}, "whole numbers"),
        ([np.ones((9, 9))], {"scribbles": []}, "as many"),
    ],
)
def test_bad_input_names_its_cause(images, arguments, cause):
    with pytest.raises(somseg.SomsegError, match=cause):
        somseg.fit(images, **arguments)


def test_teaching_again_looks_only_under_new_strokes(photo, monkeypatch):
    monkeypatch.setattr(sys.modules["somseg.api.fit"], "_CACHED_PIXELS", 0)
    image, seen, features = cv2.resize(photo, (2400, 400)), [], ImageFeatures._features
    marks, lesson = np.zeros(image.shape[:2], int), somseg.Lesson([image])
    marks[20:30, 50:250], marks[300:310, 100:300] = 1, 2
    lesson.teach([marks])
    monkeypatch.setattr(ImageFeatures, "_features", lambda own, part: seen.append(part.shape) or features(own, part))
    marks[50:60, 2200:2300] = 1
    again = lesson.teach([marks])
    assert len(seen) == 1 and seen[0][1] < 500
    assert np.array_equal(
        again.classifier.scorer.of_levels, somseg.fit(image, scribbles=marks).classifier.scorer.of_levels
    )
