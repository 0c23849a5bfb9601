"""Frames are not content; plain ground is."""

import cv2
import dask.array as da
import numpy as np
import pytest
from helpers import METHODS, rngs, two_halves
from hypothesis import given, settings
from hypothesis import strategies as st

import somseg


def padded(image, top, bottom, left, right, value):
    return np.pad(image, ((top, bottom), (left, right), (0, 0)), constant_values=value)


def counted(image, **options):
    return somseg.segment(image, "kmeans", n_classes=2, restarts=1, **options).regions > 0


def as_jpeg(image, quality=90):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)


@pytest.fixture(scope="module")
def scan():
    """Two phases of equal area."""
    phases = (np.indices((200, 200)) // 25).sum(axis=0) % 2
    noise = np.random.default_rng(0).normal(0, 6, (200, 200, 3))
    return (np.array([[130, 80, 150], [190, 130, 180]])[phases] + noise).astype(np.uint8), phases


@settings(max_examples=30)
@given(st.tuples(*[st.sampled_from([0, 1, 3, 25])] * 4), st.sampled_from([0, 40, 255]), st.sampled_from([1, 16, 0.37]))
def test_padding_of_any_width_colour_and_type_is_masked(scan, widths, value, gain):
    image = padded(scan[0], *widths, value) * np.array(gain, {1: "u1", 16: "u2"}.get(gain, "f4"))
    assert np.array_equal(counted(image), padded(np.ones((200, 200, 1), bool), *widths, False)[..., 0])


@pytest.mark.parametrize("method", METHODS)
def test_every_method_sees_only_the_content(photo, method):
    framed, mask = padded(photo, 30, 30, 3, 3, 0), padded(photo[..., :1] >= 0, 30, 30, 3, 3, False)
    regions = somseg.segment(framed, method).regions
    assert np.array_equal(regions, somseg.segment(np.where(mask, framed, 99), method, mask=mask).regions)
    assert somseg.segment(framed, method, keep_frame=True).regions.all()


@pytest.mark.parametrize("width", [3, 10, 30])
def test_a_frame_survives_jpeg_and_leaves_the_foreground_alone(flower, width):
    found = somseg.foreground(as_jpeg(padded(flower, *[width] * 4, 255)))
    inner, expected = found[width:-width, width:-width], somseg.foreground(flower)
    assert found.sum() == inner.sum() and (inner & expected).sum() > 0.85 * (inner | expected).sum()


@pytest.mark.parametrize("inset", [0, 1])
def test_a_data_bar_with_text_is_masked(scan, inset):
    image = padded(scan[0], 0, 30, 0, 0, 255)
    cv2.putText(image, "20 um  EHT = 5 kV", (8, 220), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0))
    image[len(image) - inset :] = scan[0][:inset]
    assert np.array_equal(counted(image), np.indices((230, 200))[0] < 200)


def test_a_frame_inside_a_frame(scan):
    image = padded(padded(scan[0], 2, 2, 2, 2, 0), 20, 20, 20, 20, 255)
    assert counted(image).sum() == counted(image)[22:-22, 22:-22].sum() == 200 * 200


def test_a_frame_takes_no_class_in_memory_or_in_tiles(scan):
    framed = padded(scan[0], 10, 10, 10, 10, 0)
    model = somseg.fit([framed], 2)
    classes = model.classify(framed).classes
    assert (classes == np.pad(scan[1] + 1, 10)).mean() > 0.99
    assert np.array_equal(model.classify(da.from_array(framed, 64), tile=96).classes, classes)


def test_a_frame_along_a_very_long_edge(scan):
    long = padded(np.tile(scan[0][:60], (1, 45, 1)), 9, 0, 0, 0, 0)
    assert np.array_equal(counted(long), np.indices(long.shape[:2])[0] >= 9)


@pytest.mark.parametrize(("widths", "value"), [((0, 300, 0, 300), 0), ((0, 150, 0, 0), 114)])
def test_the_padding_of_an_edge_tile(scan, widths, value):
    assert counted(padded(scan[0], *widths, value)).sum() == 200 * 200


def test_a_black_bar_under_a_dark_image():
    image = padded(np.random.default_rng(0).integers(2, 9, (200, 200, 1), np.uint8), 0, 30, 0, 0, 0)
    cv2.putText(image, "15 kV  x5,000", (8, 220), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255)
    assert np.array_equal(counted(image), np.indices((230, 200))[0] < 200)


def test_a_stark_small_object_on_shaded_ground():
    image = cv2.circle(np.tile(np.linspace(180, 240, 1600).astype(np.uint8), (1200, 1)), (900, 500), 8, 20, -1)
    regions = somseg.segment(image).regions
    assert np.array_equal(regions == regions[500, 900], image == 20)


def test_very_deep_padding(scan):
    deep = padded(np.tile(scan[0][:, :60], (10, 1, 1)), 0, 2500, 0, 0, 0)
    assert np.array_equal(counted(deep), np.indices(deep.shape[:2])[0] < 2000)


def plain_grounds(scan):
    y, x = np.indices((200, 200))
    shapes = [np.hypot(y - 100, x - 100) < 90, (abs(y - 100) < 40) & (abs(x - 100) < 40)]
    shapes += [(y < 190) & (abs(x - 100) < (y - 10) / 2), (abs(y - 100) < 80) & (abs(abs(x - 100) - 60) < 25)]
    yield from (np.where(shape[..., None], scan, np.uint8(value)) for shape in shapes for value in (0, 255))
    stripes = np.uint8([0, 90, 255, 30, 0])[x // 40]
    yield np.where(x < 100, y // 3 % 2 * 120 + 70, 130).astype(np.uint8)
    yield ((y % 65 > 14) & (x % 65 > 14) & (np.maximum(y, x) < 185)) * np.uint8(200)
    yield np.where(((abs(y - 100) < 85) & (abs(x - 100) < 85) & (x % 60 > 8))[..., None], scan, np.uint8(255))
    yield as_jpeg(
        np.where(((abs(y - 100) < 70) & (abs(x - 100) < 70))[..., None], np.uint8([200, 0, 0]), np.uint8(255))
    )
    yield from (two_halves(), stripes, x.astype(np.uint8), stripes + np.random.default_rng(0).normal(0, 2, x.shape))
    yield cv2.circle(
        np.where(y[..., None] < 60, np.uint8([90, 150, 250]), np.uint8([40, 160, 60])), (99, 130), 30, 0, -1
    )


def test_plain_ground_and_drawings_are_content(scan):
    assert [number for number, image in enumerate(plain_grounds(scan[0])) if not counted(image).all()] == []


@settings(max_examples=12)
@given(rngs, st.sampled_from([3, 12]), st.sampled_from([0, 5]), st.integers(1, 5))
def test_stark_small_objects_on_a_plain_ground_are_found(rng, radius, noise, count):
    discs = np.zeros((900, 1200), np.uint8)
    for number in range(count):
        cv2.circle(discs, (100 + 220 * number, int(rng.integers(50, 850))), radius, number + 1, -1)
    image = np.where(discs[..., None], [90, 60, 30], [235, 235, 230]) + rng.normal(0, noise, (*discs.shape, 3))
    result = somseg.segment(image.clip(0, 255).astype(np.uint8))
    assert result.n_regions == count + 1
    for number in range(1, count + 1):
        found = result.regions == np.bincount(result.regions[discs == number]).argmax()
        assert (found & (discs == number)).sum() > 0.7 * (found | (discs == number)).sum()
    assert result.cut(1).regions.max() == 1


def test_the_foreground_of_a_stark_small_object():
    disc = cv2.circle(np.zeros((900, 1200), np.uint8), (500, 400), 6, 1, -1) > 0
    found = somseg.foreground(np.where(disc, 40, 230).astype(np.uint8))
    assert (found & disc).sum() > 0.7 * (found | disc).sum()
