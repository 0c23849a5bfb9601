"""The kernels behind `merge`, each against a slow and obvious twin."""

import cv2
import numpy as np
import pytest
from helpers import label_images, rngs
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label

from somseg.core.picture import Picture
from somseg.features.histograms import cell_histograms, histogram_contrast, smooth_histograms, soft_counts
from somseg.features.texture import gradient_sizes, oriented_energy
from somseg.methods.merge import graph as sums
from somseg.methods.merge.convolution import add_upsampled, convolve, interior, new_feature_map
from somseg.methods.merge.cues import BorderScorer
from somseg.methods.merge.graph import Graph
from somseg.methods.merge.scaling import ScaledPicture
from somseg.methods.merge.stages import Superpixels
from somseg.methods.merge.watershed import basins
from somseg.methods.merge.weights import MergeWeights
from somseg.regions.enlarge import enlarge_labels, upsample_labels
from somseg.regions.tree import groups_after

sides = st.integers(1, 13)


def feature_map(array):
    features = new_feature_map(*array.shape)
    interior(features)[:] = array
    return features


def touching(labels):
    pairs = np.concatenate(
        [[labels[:, 1:].ravel(), labels[:, :-1].ravel()], [labels[1:].ravel(), labels[:-1].ravel()]], 1
    )
    return np.sort(pairs.T[pairs[0] != pairs[1]], axis=1)


@given(rngs, sides, sides, st.sampled_from([(1, 1), (3, 1), (3, 2)]))
def test_convolution_matches_scipy(rng, height, width, kind):
    (size, stride), inputs = kind, rng.choice([4, 16])
    image, weights = (
        rng.normal(size=(height, width, inputs)),
        rng.normal(size=(size, size, inputs, 32)).astype(np.float32),
    )
    bias = rng.normal(size=32).astype(np.float32)
    planes = [
        sum(ndimage.correlate(image[..., i], weights[..., i, o], mode="constant") for i in range(inputs))
        for o in range(32)
    ]
    expected = np.maximum(np.dstack(planes) + bias, 0)[::stride, ::stride]
    out = convolve(feature_map(image), weights.reshape(size, -1, 32), bias, stride, 0)
    assert np.allclose(out, feature_map(expected), atol=5e-4)
    half = expected[::2, ::2]
    summed = expected + half.repeat(2, 0).repeat(2, 1)[: expected.shape[0], : expected.shape[1]]
    assert np.allclose(add_upsampled(out, feature_map(half)), feature_map(summed), atol=5e-4)


@given(rngs, sides, sides)
def test_histogram_contrast_matches_numpy(rng, height, width):
    nodes, counts = rng.integers(0, 20, (height, width), np.int32), soft_counts(rng.random((20, 2)), 0.2)
    cells = cell_histograms(nodes, counts, 3)
    expected = [
        [counts[nodes[y : y + 3, x : x + 3]].mean((0, 1)) for x in range(0, width, 3)] for y in range(0, height, 3)
    ]
    assert np.allclose(cells, expected, atol=1e-6) and np.allclose(cells.sum(axis=2), 1)
    blurred = ndimage.correlate(cells, np.outer([1, 2, 1], [1, 2, 1])[..., None] / 16, mode="nearest")
    assert np.allclose(smooth_histograms(cells, 2), blurred[::2, ::2], atol=1e-6)
    steps = [ndimage.correlate1d(np.sqrt(cells), [-1, 0, 1], axis, mode="nearest") for axis in (0, 1)]
    assert np.allclose(histogram_contrast(cells), np.sqrt(np.square(steps).sum(axis=(0, 3))), atol=1e-5)


@given(rngs, sides, sides)
def test_texture_matches_scipy(rng, height, width):
    grey = rng.integers(0, 256, (2 * height, 2 * width), np.uint8)
    masks = np.zeros((5, 3, 3))
    for mask, (y, x) in zip(masks, [(1, 0), (0, 1), (0, 0), (0, 2)], strict=False):
        mask[y, x], mask[2 - y, 2 - x] = 1, -1
    masks[4] = [[0, -0.5, 0], [-0.5, 2, -0.5], [0, -0.5, 0]]
    responses = np.abs([ndimage.correlate(grey * 1.0, mask, mode="nearest") for mask in masks])
    assert np.allclose(oriented_energy(grey), responses.reshape(5, height, 2, width, 2).sum((2, 4)) / 10, atol=0.11)
    lab, out = rng.random((3, height, width), np.float32), np.empty((2, height, width), np.float32)
    gradient_sizes(lab, out)
    squares = sum(ndimage.correlate1d(lab, [-1, 0, 1], axis, mode="nearest") ** 2 for axis in (1, 2))
    assert np.allclose(out, np.sqrt([squares[0], squares[1:].sum(axis=0)]), atol=1e-5)


@given(rngs, label_images())
def test_basins_match_walking_downhill(rng, labels):
    relief, mask = rng.random(labels.shape, np.float32), labels > 0
    walled = np.pad(np.where(mask, relief, np.inf), 1, constant_values=np.inf)
    pits = np.zeros(labels.shape, int)
    for start in np.argwhere(mask):
        y, x = start + 1
        while (lowest := min([(y, x), (y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)], key=walled.__getitem__)) != (
            y,
            x,
        ):
            y, x = lowest
        pits[tuple(start)] = y * 100 + x
    found, count = basins(relief, mask)
    assert np.array_equal(label(found, connectivity=1), label(pits, connectivity=1))
    assert count == len(np.unique(pits[mask])) == label(found, connectivity=1).max()


@given(rngs, label_images(), st.floats(1, 2.2), st.booleans())
def test_enlarging_keeps_labels_connected_and_neighbours_touching(rng, classes, scale, odd):
    labels = label(classes + 1, connectivity=1).astype(np.int32)
    twice = upsample_labels(labels, rng.integers(0, 256, (*(2 * np.array(labels.shape) - odd), 3), np.uint8))
    assert np.array_equal(twice[::2, ::2], labels)
    rgb = rng.integers(0, 256, (*(np.array(labels.shape) * scale).astype(int), 3), np.uint8)
    for larger in twice, enlarge_labels(labels, rgb, rng.integers(0, 256, (labels.max() + 1, 3), np.int32)):
        assert label(larger, connectivity=1).max() == len(np.unique(larger)) == labels.max()
        assert set(map(tuple, touching(labels))) <= set(map(tuple, touching(larger)))


@pytest.fixture
def superpixels(photo):
    return Superpixels.from_picture(ScaledPicture.from_picture(Picture(photo)), MergeWeights.load().contours)


def test_the_graph_sums_match_numpy(superpixels):
    graph, labels, edges = superpixels.graph, superpixels.labels, superpixels.edges
    pairs, lengths = np.unique(touching(labels), axis=0, return_counts=True)
    order = np.lexsort(graph.ends.T[::-1])
    assert np.array_equal(graph.ends[order] + 1, pairs)
    assert np.array_equal(graph.borders[order, sums.LENGTH], lengths)
    histogram = edges.colour.counts[edges.colour.nodes[labels == 7]].sum(axis=0)
    assert np.allclose(graph.regions[6, sums.COLOURS : sums.TEXTURES], histogram, atol=1e-4)
    assert np.allclose(
        graph.regions[:, sums.LIGHT], np.bincount(labels.ravel(), edges.planes[0].ravel())[1:], rtol=1e-4
    )


def test_a_merged_graph_is_the_graph_of_the_merged_regions(superpixels):
    graph, edges, weights = superpixels.graph, superpixels.edges, MergeWeights.load()
    scorer = BorderScorer(graph, weights.early, superpixels.scaled.unit_area, keep_cues=True)
    for _ in range(4):
        scores, cues = scorer(), scorer.cues[: len(graph.ends)]
        assert cues.min() >= 0 and np.allclose(scores, weights.early(cues), atol=1e-3)
        graph.merge_cheapest(scores, 150, 3.0)
    groups = np.unique(groups_after(graph.pairs[: graph.merges], len(graph.pairs)), return_inverse=True)[1]
    labels = groups.astype(np.int32)[superpixels.labels]
    afresh = Graph.from_superpixels(labels, int(labels.max()), edges, edges.add_contours(weights.contours))
    assert np.allclose(graph.regions, afresh.regions, rtol=1e-3, atol=1e-2)
    ours, theirs = (np.lexsort(each.ends.T) for each in (graph, afresh))
    assert np.allclose(graph.borders[ours], afresh.borders[theirs], rtol=1e-3, atol=1e-2)


def test_sample_photo_is_resized_to_the_size_of_the_training_photos(photo):
    assert ScaledPicture.from_picture(Picture(cv2.resize(photo, (2405, 1605)))).rgb.shape == (321, 481, 3)
