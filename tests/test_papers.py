"""What is particular to the methods of Chi 2011 and Lo & Pei 1999."""

import numpy as np
import pytest
from helpers import assert_well_formed
from sklearn.metrics import adjusted_rand_score

import somseg
from somseg.features.colour import FEATURE_SETS
from somseg.som.nearest import DISTANCES

CHI = ["som-k", "som-ks", "kmeans"]


def noisy_bands(colours):
    truth = np.arange(len(colours)).repeat(30)[None].repeat(60, axis=0)
    noise = np.random.default_rng(0).integers(-6, 7, (*truth.shape, 3))
    return (np.array(colours)[truth] + noise).astype(np.uint8), truth


@pytest.mark.parametrize("method", CHI)
def test_the_entropy_index_chooses_two_classes_and_small_regions_go(photo, method):
    result = somseg.segment(photo, method)
    choice = result.steps.choice
    assert list(choice.scores) == list(range(2, 10))
    assert choice.chosen == result.n_classes == 2
    assert result.table()["area_share"].min() >= 0.001
    unabsorbed = somseg.segment(photo, method, min_region_share=0)
    assert choice.scores[2] == pytest.approx(somseg.metrics.entropy_index(photo, unabsorbed.classes))


@pytest.mark.parametrize("method", CHI)
def test_the_seed_does_not_matter(photo, method):
    first, *others = (somseg.segment(photo, method, seed=seed).classes for seed in range(4))
    assert all((other == first).mean() >= 0.99 for other in others)


@pytest.mark.parametrize("features", FEATURE_SETS)
@pytest.mark.parametrize("method", ["som-k", "kmeans"])
def test_a_fixed_number_of_classes_with_each_feature_set(method, features):
    image, truth = noisy_bands([(220, 30, 30), (30, 200, 30), (30, 30, 220)])
    result = somseg.segment(image, method, n_classes=3, features=features)
    assert adjusted_rand_score(truth.ravel(), result.classes.ravel()) > 0.99


@pytest.mark.parametrize("criterion", ["q", "davies-bouldin", "cdbw"])
@pytest.mark.parametrize("method", ["som-k", "kmeans"])
def test_other_criteria_separate_what_entropy_joins(method, criterion):
    image, truth = noisy_bands([(220, 30, 30), (30, 200, 30), (30, 30, 220), (240, 240, 240)])
    result = somseg.segment(image, method, criterion=criterion)
    assert adjusted_rand_score(truth.ravel(), result.regions.ravel()) > 0.9


@pytest.mark.parametrize("normalise", [True, False])
@pytest.mark.parametrize(("distance", "training"), [*((d, "batch") for d in DISTANCES), ("euclidean", "sequential")])
def test_local_histograms_tell_apart_textures_of_one_mean_colour(distance, normalise, training):
    pattern = np.random.default_rng(0).integers(0, 2, (64, 128))
    truth = np.broadcast_to(np.arange(128) >= 64, pattern.shape)
    image = np.array([[0, 250], [100, 150]], np.uint8)[truth.astype(int), pattern]
    options = {"distance": distance, "normalise": normalise, "training": training}
    result = somseg.segment(image, "local-histogram", n_classes=2, **options)
    assert adjusted_rand_score(truth.ravel(), result.classes.ravel()) > 0.9


def test_two_colours_can_make_three_textures():
    image = np.zeros((60, 180), np.uint8)
    image[:, 60:120], image[:, 120:] = np.indices((60, 60)).sum(axis=0) % 2 * 255, 255
    assert somseg.segment(image, "local-histogram").classes[30, [30, 90, 150]].tolist() == [1, 2, 3]


@pytest.mark.parametrize(("n_classes", "window", "n_colours"), [(4, 7, 16), (8, 15, 32)])
def test_local_histogram_gives_the_classes_asked_for(photo, n_classes, window, n_colours):
    result = somseg.segment(photo, "local-histogram", n_classes=n_classes, window=window, n_colours=n_colours)
    assert result.n_classes == n_classes
    assert_well_formed(result)
