"""Whatever the scale of the values, the answer is right or the cause is named."""

import cv2
import dask.array as da
import numpy as np
import pytest
from helpers import METHODS
from sklearn.metrics import adjusted_rand_score
from test_classes import DATA, field

import somseg

IMAGES, TRUTHS = zip(*map(field, range(5)), strict=True)
RNG = np.random.default_rng(0)


def measured(image, top, dtype="u2"):
    """With noise in the low bits, so that it is no 8-bit picture in disguise."""
    return ((image + np.random.default_rng(0).random(image.shape)) * top / 256).astype(dtype)


def spots(shape=(1024, 1024), levels=(3000, 3000, 3000), seed=0):
    truth = np.zeros(shape)
    for number, level in enumerate(levels):
        cv2.circle(truth, (shape[1] // 4 * (number + 1), shape[0] // 4 * (number + 1) + 9), 5, level, -1)
    return (np.random.default_rng(seed).normal(300, 8, shape) + truth).astype(np.uint16), truth > 0


def agreement(first, second):
    return adjusted_rand_score(first.ravel()[::7], second.ravel()[::7])


@pytest.mark.parametrize("top", [1, 255, 1023, 4095, 65535])
@pytest.mark.parametrize("other", [1, 255, 1023, 4095, 65535])
@pytest.mark.parametrize("types", ["u2 u2", "f4 f4", "u2 f4"])
def test_another_scale_is_matched_or_refused(top, other, types):
    own, given = (kind if size > 1 else "f4" for kind, size in zip(types.split(), (top, other), strict=True))
    model = somseg.fit([measured(IMAGES[0], top, own)], 3, scale=1.5, texture=0)
    try:
        classes = model.classify(measured(IMAGES[1], other, given)).classes
    except somseg.SomsegError as error:
        assert "scales cannot be matched" in str(error) and top != other
    else:
        assert (classes == TRUTHS[1]).mean() > 0.99


def test_a_lazy_array_and_a_saved_model_are_checked_too(tmp_path):
    somseg.fit([measured(IMAGES[0], 65535)], 3).save(tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz") as file:  # As 0.2.0 wrote it.
        np.savez(tmp_path / "old.npz", **dict(file) | {"about": str(file["about"]).replace('"levels"', '"other"')})
    for model in map(somseg.load_model, (tmp_path / "m.npz", tmp_path / "old.npz")):
        assert (model.classify(measured(IMAGES[1], 65535)).classes == TRUTHS[1]).mean() > 0.99
        with pytest.raises(somseg.SomsegError, match="cannot be matched"):
            model.classify(da.from_array(measured(IMAGES[1], 4095)))
    assert somseg.load_model(DATA / "model-format-1.npz").classify(np.zeros((40, 40), np.uint8)).classes.all()


def test_an_offset_is_another_scale():
    model = somseg.fit([IMAGES[0] * 0.1 + 273.15], 3)
    with pytest.raises(somseg.SomsegError, match="cannot be matched"):
        model.classify(IMAGES[1] * 0.1 + 400)


@pytest.mark.parametrize("odd", [IMAGES[4], measured(IMAGES[4], 65535), IMAGES[4] / 255])
def test_one_odd_image_is_matched_and_changes_no_other(odd):
    model = somseg.fit([*(measured(each, 4095) for each in IMAGES[:4]), odd], 3)
    assert (model.classify(measured(IMAGES[0], 4095)).classes == TRUTHS[0]).mean() > 0.99
    assert (model.classify(odd).classes == TRUTHS[4]).mean() > 0.99


def test_one_odd_image_that_cannot_be_matched_is_named():
    odd = somseg.Image(measured(IMAGES[4], 4095), name="odd.tif")
    with pytest.warns(UserWarning, match=r"odd\.tif holds uint16"):
        model = somseg.fit([*IMAGES[:4], odd], 3)
    assert (model.classify(IMAGES[0]).classes == TRUTHS[0]).mean() > 0.99


def test_saturation_in_one_image_flattens_no_other():
    images = [measured(each, 4095) for each in IMAGES]
    images[4][40:90, 40:90] = 65535
    assert (somseg.fit(images, 3).classify(images[0]).classes == TRUTHS[0]).mean() > 0.95


def test_a_bright_speck_in_one_image_flattens_no_other():
    images = [measured(each, 4095) for each in IMAGES]
    images[4] += (60_000 * np.exp(-np.square(np.indices((150, 190)) - 60).sum(axis=0) / 60)).astype("u2")[..., None]
    assert (somseg.fit(images, 3).classify(images[0]).classes == TRUTHS[0]).mean() > 0.95


@pytest.mark.parametrize("form", [IMAGES[1] / 2.55, np.log(IMAGES[1] + 2.0), IMAGES[1] * 16.0 / 65535])
def test_an_eight_bit_model_refuses_floats_on_another_scale(form):
    with pytest.raises(somseg.SomsegError, match="cannot be matched"):
        somseg.fit(IMAGES[0], 3, scale=1.5, texture=0).classify(form)


def test_a_few_spots_in_a_large_image_are_a_class():
    image, truth = spots((2048, 2048))
    assert (somseg.fit([image], 2).classify(image).classes != 1 + truth).sum() < truth.sum() / 3


def test_a_lamp_or_coloured_haze_hides_no_regions(photo):
    plain = somseg.segment(photo).regions
    for form in cv2.circle(photo // 8, (30, 30), 4, (255,) * 3, -1), photo // 5 + np.uint8([60, 120, 190]):
        assert agreement(somseg.segment(form).regions, plain) > 0.8


def test_empty_and_crowded_images_are_on_one_scale():
    empty, (few, truth) = spots((200, 200), ())[0], spots((200, 200))
    crowded = np.where(np.indices(few.shape)[0] % 50 < 45, empty + 3000, empty)
    model = somseg.fit([empty, few, crowded], 2)
    assert (model.classify(empty).classes == 1).all() and (model.classify(crowded).classes == 2).mean() > 0.85
    assert (model.classify(few).classes == 1 + truth).mean() > 0.998


@pytest.mark.parametrize("hot", [False, True])
def test_sparse_bright_objects_are_signal(hot):
    image, truth = spots()
    if hot:
        image[7, 7] = 65535
    for result in somseg.segment(image), somseg.fit([image], 2).classify(image):
        found = result.regions != result.regions[0, 0]
        assert result.n_regions <= 5 and (found & truth).sum() > 0.7 * (found | truth).sum()


@pytest.mark.parametrize("value", [-9999, -99, -3.4e38, 9999, 65535, 1e20, 9.96921e36])
def test_conventional_fill_values_are_masked(photo, value):
    clean = (photo[..., 1] * 0.137 + 5.3).astype(np.float32)
    image, mask = clean.copy(), np.ones(clean.shape, bool)
    image[50:80, 60:90], mask[50:80, 60:90] = value, False
    expected = somseg.segment(clean, "kmeans", mask=mask)
    assert np.array_equal(somseg.segment(image, "kmeans").regions, expected.regions)
    assert np.array_equal(somseg.segment(da.from_array(image, 99), "kmeans", tile=128).regions, expected.regions)


@pytest.mark.parametrize("values", [(5000, 5000), (-500, 777)])
def test_other_fill_values_flatten_nothing(photo, values):
    clean = (photo[..., 1] * 0.137 + 5.3).astype(np.float32)
    image = clean.copy()
    image[50:80, 60:90], image[80:90, 60:90] = values
    shown, expected = (somseg.segment(each).picture()[100:].astype(int) for each in (image, clean))
    assert np.abs(shown - expected).max() <= 2


def test_a_measurement_that_passes_through_a_fill_value_counts():
    ramp = np.add.outer(np.arange(-150.0, 150), RNG.integers(0, 9, 200))
    assert (ramp == -99).any() and somseg.segment(ramp).regions.all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("floor", [0, 150])
def test_a_dim_or_hazy_photo_segments_as_its_stretched_copy(photo, method, floor):
    dim = photo // 8 + np.uint8(floor)
    stretched = ((dim - dim.min(axis=(0, 1))) * (255 / np.ptp(dim))).round().astype(np.uint8)
    result = somseg.segment(dim, method)
    assert np.array_equal(result.regions, somseg.segment(stretched, method).regions)
    assert np.array_equal(result.picture(), dim)
    assert agreement(np.asarray(somseg.segment(da.from_array(dim), method, tile=128).regions), result.regions) > 0.95


def test_blank_noise_is_not_stretched_into_regions():
    assert somseg.segment(RNG.normal(128, 2, (200, 300, 3)).astype(np.uint8), "jseg").n_regions == 1


@pytest.mark.parametrize("planes", [1, 2, 5, 10, 300])
def test_a_first_axis_is_never_taken_for_rows(photo, planes):
    stack = np.broadcast_to(photo[..., 0], (planes, *photo.shape[:2]))
    for call in somseg.segment, somseg.foreground, somseg.fit, lambda array: somseg.segment(da.from_array(array)):
        with pytest.raises(somseg.SomsegError, match="channel_axis=0"):
            call(stack)


def test_channel_axis_wherever_an_array_goes_in(photo, taught):
    first, marks = np.moveaxis(photo, 2, 0), 1 + (np.indices(photo.shape[:2])[0] > 100)
    assert np.array_equal(somseg.segment(first, channel_axis=0).regions, somseg.segment(photo).regions)
    for function in somseg.saliency, somseg.foreground:
        assert np.array_equal(function(first, channel_axis=0), function(photo))
    for form in first, da.from_array(first, 64):
        assert np.array_equal(taught.classify(form, channel_axis=0).classes, taught.classify(photo).classes)
    expected = somseg.fit(photo, scribbles=marks).classify(photo).classes
    for model in somseg.fit(first, scribbles=marks, channel_axis=0), somseg.Lesson(first, channel_axis=0).teach(marks):
        assert np.array_equal(model.classify(photo).classes, expected)
    assert somseg.segment(RNG.random((20, 30, 40)), channel_axis=-1).regions.shape == (20, 30)
    with pytest.raises(somseg.SomsegError, match="three axes"):
        somseg.segment(photo[..., 0], channel_axis=0)
