"""What holds for any method, on any kind of array."""

import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import PIL.Image
import pytest
from helpers import METHODS, assert_well_formed, rngs, two_halves
from hypothesis import given, settings
from hypothesis import strategies as st

import somseg

every_method = pytest.mark.parametrize("method", METHODS)


@every_method
def test_type_and_memory_order_change_nothing(photo, method):
    expected = somseg.segment(photo, method)
    assert_well_formed(expected)
    frozen = photo.copy()
    frozen.flags.writeable = False
    wide = photo.astype(np.uint16)
    forms = [wide * 257, wide << 8, (wide * 257).astype(">u2"), photo.astype(int), photo / 255, photo * 1.0]
    forms += [photo.astype(np.float32) / 255, np.asfortranarray(photo), frozen, PIL.Image.fromarray(photo)]
    forms += [np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])]
    for form in forms:
        assert np.array_equal(somseg.segment(form, method).regions, expected.regions)


@every_method
def test_twelve_bits_and_physical_units_are_as_good_as_eight_bits(flower, method):
    def unexplained(form):
        regions = somseg.segment(form, method).regions
        return sum(flower[regions == r].var(axis=0).sum() * (regions == r).mean() for r in np.unique(regions))

    twelve = (flower * (4095 / 255)).round().astype(np.uint16)
    twelve[5, 5] = 65535  # A hot pixel.
    for form in twelve, flower * 0.137 + 273.15, flower * 3e-7:
        assert unexplained(form) < 1.25 * unexplained(flower)


def test_an_undeclared_fill_value_flattens_nothing(photo):
    marked = photo / 255
    marked[:40, :50] = -9999
    assert np.array_equal(somseg.segment(marked).regions, somseg.segment(photo, mask=marked[..., 0] >= 0).regions)


@every_method
def test_grey_in_any_shape(photo, method):
    grey = photo[:, :, 1]
    first, *others = (somseg.segment(form, method).regions for form in (grey, grey[..., None], np.dstack([grey] * 3)))
    assert first.max() > 1
    assert all(np.array_equal(first, other) for other in others)


@every_method
@pytest.mark.parametrize("bands", [2, 5, 8])
def test_an_object_that_shows_only_in_the_last_band(method, bands):
    image = np.random.default_rng(0).normal(1000, 10, (90, 120, bands))
    image[:, 60:, -1] += 400
    classes = somseg.segment(image, method).classes
    assert not set(classes[:, :54].ravel()) & set(classes[:, 66:].ravel())


@every_method
def test_what_lies_under_a_mask_changes_nothing(photo, method):
    mask = np.hypot(*(np.indices(photo.shape[:2]) - 90)) > 50
    mask[:, 250:260] = False
    expected = somseg.segment(photo, method, mask=mask)
    assert_well_formed(expected, mask)
    assert expected.table()["area_share"].sum() == pytest.approx(1)
    hidden = np.where(mask[..., None], photo, np.uint8([255, 0, 255]))
    transparent = PIL.Image.fromarray(np.dstack([hidden, mask * np.uint8(255)]))
    masked_array = np.ma.array(hidden, mask=np.dstack([~mask] * 3))
    assert np.array_equal(somseg.segment(hidden, method, mask=mask).regions, expected.regions)
    for form in np.where(mask[..., None], photo / 255, np.nan), transparent, masked_array:
        assert np.array_equal(somseg.segment(form, method).regions, expected.regions)


@every_method
@settings(max_examples=40)
@given(
    rngs,
    st.sampled_from([1, 2, 3, 9, 40]),
    st.sampled_from([1, 2, 5, 17, 70]),
    st.integers(1, 5),
    st.booleans(),
)
def test_any_small_image(method, rng, height, width, bands, masked):
    mask = rng.random((height, width)) < (0.6 if masked else 1)
    mask[0, 0] = True
    result = somseg.segment(rng.random((height, width, bands)), method, mask=mask)
    assert_well_formed(result, mask)
    assert result.overlay().shape == result.mean_colours().shape == (height, width, 3)


@every_method
def test_few_colours_give_as_many_classes(method):
    assert (somseg.segment(np.full((50, 70, 3), 99, np.uint8), method).regions == 1).all()
    assert (somseg.segment(np.zeros((50, 70)), method).regions == 1).all()
    assert np.array_equal(somseg.segment(two_halves(), method).classes, 1 + (two_halves()[..., 0] < 100))


@every_method
def test_workers_change_nothing(photo, method):
    large = cv2.resize(photo, (1300, 900))
    one, three = (somseg.segment(large, method, workers=workers) for workers in (1, 3))
    assert np.array_equal(one.regions, three.regions)
    assert_well_formed(three)


@every_method
@pytest.mark.parametrize("shape", [(60, 80), (1, 1)])
def test_results_show_themselves(photo, method, shape):
    result = somseg.segment(photo[: shape[0], : shape[1]], method)
    table = pd.DataFrame(result.table())
    assert table.area_pixels.tolist() == np.bincount(result.regions.ravel())[1:].tolist()
    assert result._repr_png_().startswith(b"\x89PNG")
    assert result.explain().std() > 0


@pytest.mark.parametrize(
    ("image", "arguments", "cause"),
    [
        (np.empty((0, 4, 3)), {}, "empty"),
        (np.ones(5), {}, r"shape \(5,\)"),
        (np.ones((2, 3, 4, 5)), {}, "shape"),
        (np.ones((3, 64, 64)), {}, "bands come first"),
        (None, {}, "NoneType"),
        (np.ones((4, 4), complex), {}, "complex"),
        (np.full((4, 4), np.nan), {}, "no valid pixel"),
        (np.ones((4, 4)), {"mask": np.ones((4, 5))}, r"mask has shape \(4, 5\)"),
        (np.ones((4, 4)), {"method": "magic"}, "magic.*som-k"),
        (np.ones((4, 4)), {"method": "som-k", "window": 3}, "window.*n_classes"),
        (np.ones((4, 4)), {"method": "som-k", "n_classes": 0}, "n_classes"),
        (np.ones((4, 4)), {"method": "local-histogram", "window": 4}, "odd"),
        (np.ones((4, 4)), {"workers": 0}, "workers"),
        (np.ones((4, 4)), {"seed": -1}, "seed"),
        ("missing.png", {}, "missing.png"),
    ],
)
def test_bad_input_names_its_cause(image, arguments, cause):
    with pytest.raises(somseg.SomsegError, match=cause):
        somseg.segment(image, **arguments)


@pytest.mark.parametrize(
    ("program", "unloaded"),
    [("import somseg.cli.app", "numpy"), ("import somseg; somseg.segment([[1, 2], [3, 4]])", "sklearn")],
)
def test_imports_are_lazy(program, unloaded):
    subprocess.run([sys.executable, "-c", f"{program}; import sys; assert {unloaded!r} not in sys.modules"], check=True)
