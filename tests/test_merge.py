"""The default method and the foreground, as users call them."""

import cv2
import numpy as np
import pytest
from helpers import assert_well_formed, rngs
from hypothesis import given, settings
from scipy import ndimage
from skimage.measure import label

import somseg


def wavy_shape(height, width):
    y, x = np.indices((height, width), np.float32)
    y, x = (y - height / 2) / height, (x - width / 2) / height
    return np.hypot(x, y) < 0.3 + 0.02 * np.sin(14 * np.arctan2(y, x))


def painted(shape, noise=4):
    image = np.where(shape[..., None], np.int16([200, 60, 40]), np.int16([40, 110, 160]))
    return (image + np.random.default_rng(0).integers(-noise, noise + 1, image.shape, np.int16)).astype(np.uint8)


def assert_nested(fine, coarse):
    assert len(np.unique(fine.astype(np.int64) * (coarse.max() + 1) + coarse)) == len(np.unique(fine))


@pytest.mark.parametrize("size", [(320, 214), (481, 321), (1100, 730)])
def test_cuts_are_exact_connected_and_nested(photo, size):
    result = somseg.segment(cv2.resize(photo, size))
    assert result.classes is result.regions
    fewest, most = result.region_range
    assert fewest == 1 < result.n_regions < 60 < most
    finer = None
    for count in most, most - 1, 300, 20, 2, 1:
        level = result.cut(n_regions=count)
        assert level.n_regions == count
        assert_well_formed(level)
        if finer is not None:
            assert_nested(finer, level.regions)
        finer = level.regions
    assert np.array_equal(somseg.segment(result.image, n_regions=20).regions, result.cut(20).regions)


@settings(max_examples=25)
@given(rngs)
def test_a_masked_tree_goes_down_to_its_islands(photo, rng):
    mask = ndimage.gaussian_filter(rng.normal(size=photo.shape[:2]), rng.uniform(0.5, 12)) > 0
    result = somseg.segment(photo, mask=mask)
    fewest, most = result.region_range
    assert fewest == label(mask, connectivity=1).max()
    for count in fewest, rng.integers(fewest, most), most:
        assert result.cut(count).regions.max() == count
        assert_well_formed(result.cut(count), mask)


def test_cuts_out_of_range_say_why(photo):
    mask = np.ones(photo.shape[:2], bool)
    mask[:, 100] = False
    result = somseg.segment(photo, mask=mask)
    for count, cause in (1, "2 islands"), (10**6, "superpixels"), (0, "at least 1"), (2.5, "whole"):
        with pytest.raises(somseg.SomsegError, match=cause):
            result.cut(count)
    with pytest.raises(somseg.SomsegError, match="no tree"):
        somseg.segment(photo, "som-k").cut(3)


def test_boundary_strength_holds_every_cut(photo):
    result = somseg.segment(photo)
    strength = result.boundary_strength()
    regions = result.regions
    border = np.zeros(regions.shape, bool)
    border[:, :-1] |= regions[:, :-1] != regions[:, 1:]
    border[:-1] |= regions[:-1] != regions[1:]
    assert np.array_equal(strength >= 0.5, border)


@pytest.mark.parametrize("shape", [(48, 64), (150, 200), (321, 481), (600, 800), (2000, 3001)])
def test_borders_follow_full_size_edges(shape):
    truth = wavy_shape(*shape)
    result = somseg.segment(painted(truth))
    assert result.n_regions == 2
    outline = np.count_nonzero(truth ^ ndimage.binary_erosion(truth))
    assert np.count_nonzero((result.regions == 2) != truth) < 0.2 * outline


def test_a_large_photo_gives_the_regions_of_its_small_copy(flower):
    small = cv2.resize(flower, (481, 321), interpolation=cv2.INTER_CUBIC)
    large = somseg.segment(cv2.resize(small, None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC))
    assert_well_formed(large)
    assert somseg.metrics.region_scores([large.regions[2::5, 2::5]], [[somseg.segment(small).regions]]).covering > 0.85


def test_detail_finds_what_the_working_size_loses():
    y, x = np.indices((1500, 2000))
    dots = np.hypot(y % 50 - 25, x % 50 - 25) < 10
    result = somseg.segment(painted(dots), detail=4)
    assert result.n_regions == 30 * 40 + 1
    assert result.region_range[1] > 5000


def test_noise_on_a_plain_background_is_one_region():
    assert somseg.segment(painted(np.zeros((300, 400), bool), noise=8)).n_regions == 1


def test_textures_of_one_mean_colour_are_parted():
    y, x = np.indices((320, 480))
    regions = somseg.segment(np.where(x < 240, y // 3 % 2 * 120 + 70, 130).astype(np.uint8)).regions
    assert (regions[:, :225] == 1).all() and (regions[:, 255:] == 2).all()


def test_foreground_finds_the_object(flower):
    truth = wavy_shape(400, 600)
    assert (somseg.foreground(painted(truth)) != truth).mean() < 0.005
    found = somseg.foreground(flower)
    assert found.dtype == bool and found[105, 155] and not found[:, :60].any()


def test_foreground_of_odd_images(flower):
    assert not somseg.foreground(np.full((50, 60), 7, np.uint8)).any()
    assert somseg.foreground([[0]]).shape == (1, 1)
    mask = np.ones(flower.shape[:2], bool)
    mask[:, 150:155] = False
    found = somseg.foreground(flower, mask=mask)
    assert found.any() and not found[~mask].any()
    assert np.array_equal(found, somseg.foreground(flower * mask[..., None], mask=mask))


@settings(max_examples=30)
@given(rngs)
def test_foreground_of_any_small_image(rng):
    image = rng.random((*rng.integers(1, 40, 2), 3))
    mask = rng.random(image.shape[:2]) < rng.choice([0.3, 1])
    mask[0, 0] = True
    assert not somseg.foreground(image, mask=mask)[~mask].any()
