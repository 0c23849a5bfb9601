"""JSEG's steps against slow, obvious twins, and the method on pictures with a known answer."""

import heapq
from itertools import count, product

import numpy as np
import pytest
from helpers import assert_well_formed, label_images, rngs
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label

import somseg
from somseg.features.colour import colour_planes
from somseg.methods.jseg.growing import FLOOD_LEVELS, SEED_LEVELS, find_valleys, flood
from somseg.methods.jseg.j_image import HALF_WIDTHS, j_image, uneven_regions
from somseg.methods.jseg.merging import merge_by_histogram
from somseg.methods.jseg.peer_groups import peer_groups
from somseg.methods.jseg.quantisation import split_and_join


def connected(labels):
    return label(labels, connectivity=1).astype(np.int32)


def scatter(points):
    return np.square(points - points.mean(axis=0)).sum()


def slow_j(points, classes):
    within = sum(scatter(points[classes == each]) for each in np.unique(classes))
    return (scatter(points) - within) / max(within, 1e-9)


@given(rngs, st.integers(1, 7), st.integers(1, 7), st.sampled_from([1, 40, 256]))
def test_peer_groups(rng, height, width, contrast):
    rgb = rng.integers(0, contrast, (height, width, 3), np.uint8)
    luv = np.pad(colour_planes(rgb, "luv").T.reshape(rgb.shape), ((2, 2), (2, 2), (0, 0)), "edge")
    colours, roughness = peer_groups(rgb, np.arange(height * width))
    for i, (y, x) in enumerate(np.ndindex(height, width)):
        window = luv[y : y + 5, x : x + 5].reshape(25, 3)
        distances = np.linalg.norm(window - window[12], axis=1)
        ordered = np.sort(distances).astype(float)
        gaps = np.flatnonzero(np.diff(ordered) > 12) + 1
        kept = ordered[max(gaps[gaps <= 3], default=0) : min(gaps[gaps >= 22], default=25)]
        cuts = [(kept[:k], kept[k:]) for k in range(1, len(kept) - 1)]
        scores = [(scatter(a) + scatter(b)) / ((a.mean() - b.mean()) ** 2 + 1e-12) for a, b in cuts]
        near = cuts[np.argmin(scores)][0]
        assert roughness[i] == pytest.approx(np.ptp(near), abs=1e-3)
        peers = (near[0] <= distances) & (distances <= near[-1])
        assert colours[:, i] == pytest.approx(window[peers].mean(axis=0), abs=1e-3)


@pytest.mark.parametrize(("threshold", "expected"), [(50, 4), (None, 3), (600, 2)])
def test_the_palette_joins_colours_within_the_threshold(threshold, expected):
    colours = np.float32([[0, 8, 27, 90]] + [[0] * 4] * 2).repeat(50, axis=1)
    assert len(split_and_join(colours, np.zeros(200), threshold).prototypes) == expected


@given(label_images(longest=12, labels=3), rngs, st.sampled_from([1, 2, 4]), st.sampled_from([1, 3, 20]))
def test_j_image(regions, rng, step, n_classes):
    height, width = np.array(regions.shape) * step - rng.integers(0, step, 2)
    cells = np.indices((height, width)).reshape(2, -1).T // step
    owners = regions[tuple(cells.T)]
    classes = (rng.integers(1, n_classes + 1, len(cells)) * (owners > 0)).astype(np.uint8)
    wanted = (regions > 0) & (rng.random(regions.shape) < 0.8)
    expected = np.zeros(regions.shape)
    for y, x in np.argwhere(wanted):
        dy, dx = np.abs(cells - (y, x)).T
        inside = (dy <= 4) & (dx <= np.take(HALF_WIDTHS, 4 + dy, mode="clip")) & (owners == regions[y, x])
        expected[y, x] = min(slow_j(cells[inside], classes[inside]), 2)
    found = j_image(classes.reshape(height, width), n_classes, step, regions, wanted)
    assert found == pytest.approx(expected, abs=1e-3)


def test_j_image_has_no_seams_between_strips():
    classes = np.random.default_rng(0).integers(1, 4, (100, 600), np.uint8)
    wide, narrow = (
        j_image(np.ascontiguousarray(classes[:, :n]), 3, 1, np.ones((100, n), np.int32), np.ones((100, n), bool))
        for n in (600, 30)
    )
    assert np.array_equal(wide[:, :26], narrow[:, :26])


@given(label_images(), rngs)
def test_uneven_regions(labels, rng):
    classes, regions = (labels + 1).astype(np.uint8), connected(rng.random(labels.shape) < 0.7)
    found = uneven_regions(classes, 4, regions, 3)
    for region in range(1, regions.max() + 1):
        points, kinds = np.argwhere(regions == region), classes[regions == region]
        spreads = [points[kinds == k].var(axis=0).sum() for k in range(1, 5) if (kinds == k).sum() > 3]
        margin = max(slow_j(points, kinds) - 1, points.var(axis=0).sum() / 4 - min(spreads, default=np.inf))
        assert abs(margin) < 1e-9 or found[region] == (margin > 0)


@given(label_images(), rngs, st.integers(1, 4))
def test_valleys(regions, rng, least_area):
    relief = rng.random(regions.shape, np.float32)
    expected = np.zeros(regions.shape, int)
    for region in set(regions.ravel()) - {0}:
        heights, trials = relief[regions == region].astype(float), []
        for level in SEED_LEVELS:
            parts = connected((regions == region) & (relief <= heights.mean() + level * heights.std()))
            trials.append(parts * (np.bincount(parts.ravel()) >= least_area)[parts])
        best = max(trials, key=lambda parts: len(set(parts.ravel()) - {0}))
        expected += (best + expected.max()) * (best > 0)
    seeds = find_valleys(relief, regions, least_area)
    assert np.array_equal(connected(seeds), connected(expected))
    assert seeds.max() == connected(seeds).max()


@given(label_images(labels=3), rngs)
def test_flooded(regions, rng):
    relief = rng.integers(0, 6, regions.shape).astype(np.float32)
    seeds = (rng.integers(1, 9, regions.shape) * (rng.random(regions.shape) < 0.1) * (regions > 0)).astype(np.int32)
    expected, turn = seeds.copy(), count()
    queue = [(0, next(turn), y, x) for y, x in np.argwhere(seeds)]
    while queue:
        level, _, y, x = heapq.heappop(queue)
        for q in (y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x):
            inside = 0 <= q[0] < len(seeds) and 0 <= q[1] < seeds.shape[1]
            if inside and not expected[q] and regions[q] == regions[y, x]:
                expected[q] = expected[y, x]
                heapq.heappush(queue, (max(level, relief[q]), next(turn), *q))
    assert np.array_equal(flood(relief, FLOOD_LEVELS - 1, seeds, regions), expected)


@given(label_images(longest=5), rngs, st.floats(0, 0.3))
def test_merged_by_histogram(labels, rng, threshold):
    regions = connected(labels).repeat(12, 0).repeat(12, 1)
    classes = (rng.integers(1, 30, regions.shape) * (regions > 0)).astype(np.uint8)
    expected = regions.copy()
    while True:
        shares = {
            r: np.bincount(classes[expected == r], minlength=30) / (expected == r).sum() for r in np.unique(expected)
        }
        grid = expected[::12, ::12]
        pairs = {p for g in (grid, grid.T) for p in zip(g[1:].ravel(), g[:-1].ravel(), strict=True)}
        gaps = sorted((np.linalg.norm(shares[a] - shares[b]), a, b) for a, b in pairs if a != b and a and b)
        if not gaps or gaps[0][0] >= threshold:
            break
        gap, a, b = gaps[0]
        if any(other - gap < 1e-12 and {c, d} != {a, b} for other, c, d in gaps):
            return  # Either order of a tie is right.
        expected[expected == b] = a
    assert np.array_equal(merge_by_histogram(regions, classes, 29, threshold), connected(expected))


@pytest.mark.parametrize("scales", [None, 1, 2, 4])
def test_two_textures_of_one_mean_colour_part_at_their_border(scales):
    coin = np.random.default_rng(0).integers(0, 2, (270, 300))
    right = np.arange(300) >= 141
    image = np.uint8([[200, 40, 40], [40, 200, 200], [40, 40, 200], [200, 200, 40]])[coin + 2 * right]
    regions = somseg.segment(image, "jseg", scales=scales).regions
    assert regions.max() == 2
    assert (regions == 1 + right).mean() > 0.995


def test_each_option_coarsens(photo):
    usual = somseg.segment(photo, "jseg")
    for options in {"scales": 1}, {"merge_threshold": 0.8}:
        assert somseg.segment(photo, "jseg", **options).n_regions < usual.n_regions
    fewer = somseg.segment(photo, "jseg", quantisation_threshold=600)
    assert len(fewer.steps.maps[0].prototypes) < len(usual.steps.maps[0].prototypes)


def test_extreme_options_under_a_ragged_mask(photo):
    mask = np.random.default_rng(0).random(photo.shape[:2]) < 0.7
    for threshold, scales, merge in product([0, 600], [1, 4], [0, 1]):
        options = {"quantisation_threshold": threshold, "scales": scales, "merge_threshold": merge}
        assert_well_formed(somseg.segment(photo, "jseg", mask=mask, **options), mask)


@pytest.mark.parametrize(("name", "value"), [("quantisation_threshold", 601), ("scales", 0), ("merge_threshold", -1)])
def test_bad_options_are_named(name, value):
    with pytest.raises(somseg.SomsegError, match=name):
        somseg.segment(np.ones((4, 4)), "jseg", **{name: value})
