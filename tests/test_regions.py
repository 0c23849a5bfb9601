import numpy as np
from helpers import connected_regions, label_images, rngs
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label, regionprops

from somseg.regions.absorb import regions_and_classes
from somseg.regions.measure import measure


@given(label_images(longest=50), st.sampled_from([np.uint8, np.int32]))
def test_connected_regions_match_scikit_image(labels, dtype):
    assert np.array_equal(connected_regions(labels.astype(dtype)), label(labels, connectivity=1))


def test_regions_join_across_strips():
    labels = np.random.default_rng(0).choice(3, (1600, 700), p=[0.1, 0.6, 0.3]).astype(np.uint8)
    assert np.array_equal(connected_regions(labels), label(labels, connectivity=1))
    regions, classes = regions_and_classes(labels, 30)
    assert np.array_equal(regions, label(classes[regions], connectivity=1))


@given(label_images(longest=40), st.integers(0, 60))
def test_only_islands_stay_small_and_large_regions_keep_their_class(labels, min_area):
    regions, classes = regions_and_classes(labels, min_area)
    assert np.array_equal(regions, label(classes[regions], connectivity=1))
    assert np.array_equal(regions > 0, labels > 0)

    def areas(parts):
        return np.bincount(parts.ravel())[parts]

    small = (areas(regions) < min_area) & (regions > 0)
    assert np.array_equal(areas(regions)[small], areas(label(labels > 0, connectivity=1))[small])
    large = areas(label(labels, connectivity=1)) >= min_area
    assert np.array_equal(classes[regions][large], labels[large])


def test_a_small_region_joins_the_neighbour_with_the_longest_border():
    labels = np.array([[1, 1, 1, 1, 2, 2], [1, 1, 1, 1, 3, 2], [1, 1, 1, 1, 2, 2]], np.uint8)
    regions, classes = regions_and_classes(labels, 2)
    assert classes[regions][1, 4] == 2


@given(label_images(), rngs)
def test_measures_match_scikit_image(labels, rng):
    pixels = rng.random((*labels.shape, 2))
    measures = measure(labels, 3, pixels)
    for region in regionprops(labels, pixels):
        row = region.label - 1
        assert measures.areas[row] == region.area
        assert np.allclose(measures.centres[row] - 0.5, region.centroid[::-1])
        assert measures.boxes[row][[1, 0, 3, 2]].tolist() == list(region.bbox)
        assert np.allclose(measures.means[row], region.intensity_mean)
