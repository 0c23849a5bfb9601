import cv2
import numpy as np
import pytest
from helpers import label_images, rngs
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.color import rgb2lab, rgb2luv

import somseg
from somseg.core.picture import fill_masked
from somseg.features.colour import colour_planes, grey_levels
from somseg.methods.local_histogram.windows import WindowHistograms
from somseg.som.nearest import Distance


@pytest.mark.parametrize(("name", "convert"), [("lab", rgb2lab), ("luv", rgb2luv), ("rgb", lambda x: x * 1.0)])
def test_colour_planes_match_scikit_image_up_to_an_offset(photo, name, convert):
    planes = colour_planes(photo, "i" + name)
    assert np.allclose(planes[0], photo.mean(axis=2).ravel(), atol=1e-4)
    assert (planes[1:].T - convert(photo).reshape(-1, 3)).std(axis=0).max() < 0.7


def test_grey_levels_are_the_rounded_mean(photo):
    assert np.array_equal(grey_levels(photo), photo.mean(axis=2).round())


@given(label_images(longest=80, labels=20), st.sampled_from([1, 3, 7, 15]), st.booleans(), rngs)
def test_window_counts_match_counting(indices, window, normalise, rng):
    framed = np.pad(indices, window // 2, mode="symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(framed, (window, window))
    expected = np.array([(windows == index).sum(axis=(2, 3)).ravel() for index in range(20)], float)
    expected /= np.linalg.norm(expected, axis=0) if normalise else 1
    counts = WindowHistograms(indices.astype(np.uint8), 20, window, normalise)
    positions = np.unique(rng.integers(0, indices.size, 30))
    assert np.allclose(counts.at(positions), expected[:, positions], atol=1e-6)
    top = len(indices) // 2
    commonest = counts.winners(slice(top, len(indices)), Distance("inner-product").finder(np.eye(20)))
    assert np.array_equal(commonest, expected.argmax(axis=0)[top * indices.shape[1] :])


@given(label_images())
def test_masked_pixels_take_a_nearest_valid_one(labels):
    mask = labels == labels[0, 0]
    places = np.dstack(np.indices(mask.shape)).astype(np.uint8)
    sources = fill_masked(places, mask).astype(int)
    assert mask[sources[..., 0], sources[..., 1]].all()
    assert np.array_equal(np.abs(sources - places).sum(axis=2), ndimage.distance_transform_cdt(~mask, "taxicab"))


def naive_saliency(image):
    light = image.mean(axis=2)
    r, g, b = np.moveaxis(image * (light >= 0.1 * light.max())[..., None].astype(float), 2, 0)
    hues = [
        r - (g + b) / 2,
        g - (r + b) / 2,
        b - (r + g) / 2,
        np.maximum((r + g) / 2 - abs(r - g) / 2 - b, 0),
    ]
    across, diagonal = np.array([[-1] * 3, [2] * 3, [-1] * 3]), 3 * np.eye(3) - 1

    def contrast(plane):
        return ndimage.generic_filter(plane, lambda v: np.abs(v - v[4]).sum(), 3, mode="nearest")

    def lines(plane):
        masks = across, across.T, diagonal, diagonal[::-1]
        return sum(contrast(ndimage.correlate(plane, mask, mode="nearest")) for mask in masks)

    total = 0
    for plane, measure in [(light, lines), *((plane, contrast) for plane in [light, *hues])]:
        summed = 0
        for level in range(1, 6):
            plane = cv2.pyrDown(plane)
            rows, columns = np.indices(light.shape) / 2**level
            summed += ndimage.map_coordinates(measure(plane), [rows, columns], order=1, mode="nearest")
        total += (summed - summed.min()) / np.ptp(summed)
    return (total / 6) ** 2


def test_saliency_is_the_papers_map(flower):
    found, expected = somseg.saliency(flower), naive_saliency(flower)
    assert found.min() >= 0 and found.max() <= 1
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.98
    assert np.abs(found - expected).mean() < 0.03


def test_a_flat_image_has_no_saliency():
    assert not somseg.saliency(np.full((40, 50, 3), (10, 200, 77), np.uint8)).any()
