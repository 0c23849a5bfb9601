from itertools import product

import numpy as np
import pytest
from helpers import rngs
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

import somseg
from somseg.som.distinct import distinct_samples
from somseg.som.kmeans import kmeans
from somseg.som.lattice import Lattice
from somseg.som.nearest import DISTANCES, Distance
from somseg.som.quality import u_matrix
from somseg.som.training import linear_start, train_batch, train_sequential


def naive_costs(name, samples, prototypes, everything):
    covariance = np.atleast_2d(np.cov(everything.T, bias=True))
    return {
        "euclidean": lambda: cdist(samples, prototypes),
        "inner-product": lambda: -samples @ prototypes.T,
        "min-max": lambda: -np.minimum(samples[:, None], prototypes).sum(axis=2),
        "mahalanobis": lambda: cdist(samples, prototypes, "mahalanobis", VI=np.linalg.inv(covariance)),
        "simplified-mahalanobis": lambda: cdist(samples, prototypes, "seuclidean", V=np.diag(covariance)),
    }[name]()


def planes_of(samples):
    return np.ascontiguousarray(samples.T, np.float32)


@given(rngs, st.sampled_from(DISTANCES), st.integers(1, 70), st.integers(1, 9), st.integers(1, 23))
def test_winners_match_the_formulas(rng, name, count, features, nodes):
    everything = rng.random((200, features)) * rng.uniform(1, 5, features)
    samples, prototypes = everything[:count], everything[-nodes:]
    winners = Distance.fit(name, planes_of(everything)).finder(prototypes)(planes_of(samples))
    costs = naive_costs(name, samples, prototypes, everything)
    assert np.allclose(costs[np.arange(count), winners], costs.min(axis=1), atol=1e-3)


def test_a_tie_goes_to_the_first_node():
    prototypes = np.array([[5.0], [1], [1], [1], [1], [1]])
    assert set(Distance().finder(prototypes)(np.ones((1, 20), np.float32))) == {1}


@pytest.mark.parametrize(("lattice", "most"), [(Lattice(4, 4), 6), (Lattice(4, 4, "rectangular"), 4), (Lattice(5), 2)])
def test_neighbour_counts(lattice, most):
    assert lattice.neighbours().sum(axis=1).max() == most


def test_linear_start_spans_one_deviation_of_the_main_axes():
    samples = np.array(list(product([7, 13], [-1, 1])))
    expected = [[x, y] for x in (7, 10, 13) for y in (-1, 1)]
    assert np.allclose(linear_start(planes_of(samples), Lattice(3, 2)), expected)


@given(rngs)
def test_a_batch_epoch_is_the_neighbourhood_weighted_mean(rng):
    samples, start, lattice = rng.random((90, 3)), rng.random((12, 3)), Lattice(3, 4)
    pull = np.exp(-cdist(lattice.positions(), lattice.positions(), "sqeuclidean") / (2 * 1.5**2))
    pull = pull[:, cdist(samples, start).argmin(axis=1)]
    expected = pull @ samples / pull.sum(axis=1, keepdims=True)
    assert np.allclose(train_batch(planes_of(samples), start, lattice, [1.5]), expected, atol=1e-5)


@pytest.mark.parametrize("name", DISTANCES)
def test_sequential_training_follows_kohonens_rule(name):
    rng, lattice = np.random.default_rng(1), Lattice(2, 3)
    samples, expected, order = rng.random((40, 3)), rng.random((6, 3)), rng.permutation(40)
    planes = planes_of(samples)
    trained = train_sequential(planes, expected, lattice, order, (2, 0.5), Distance.fit(name, planes))
    apart = cdist(lattice.positions(), lattice.positions(), "sqeuclidean")
    for progress, sample in zip(np.linspace(0, 1, 40), samples[order], strict=True):
        winner = naive_costs(name, sample[None], expected, samples).argmin()
        pull = 0.5 / (1 + 99 * progress) * np.exp(-apart[winner] / (2 * (2 - 1.5 * progress) ** 2))
        expected = expected + pull[:, None] * (sample - expected)
    assert np.allclose(trained, expected, atol=1e-5)


def test_u_matrix_of_a_string():
    assert u_matrix(np.array([[0.0], [1], [4]]), Lattice(3)).ravel().tolist() == [1, 1, 2, 3, 3]


@given(rngs, st.integers(2, 3))
def test_kmeans_finds_the_best_of_all_partitions(rng, k):
    points = rng.random((7, 2))

    def error(labels):
        return sum(points[labels == c].var(axis=0).sum() * (labels == c).sum() for c in set(labels))

    best = min(error(np.array((0, *labels))) for labels in product(range(k), repeat=6))
    assert error(kmeans(points, k, 30, rng)) == pytest.approx(best)


def test_kmeans_makes_no_more_clusters_than_distinct_points():
    assert set(kmeans(np.array([[0.0], [0], [1], [1]]), 4, 3, np.random.default_rng(0))) == {0, 1}


@given(rngs)
def test_distinct_samples_restore_the_originals(rng):
    planes = rng.integers(0, 4, (3, 300)).astype(np.float32)
    unique, repeats, restore = distinct_samples(planes)
    assert np.array_equal(unique[:, restore], planes)
    assert sorted(repeats) == sorted(np.unique(planes, axis=1, return_counts=True)[1])


@parametrize_with_checks([somseg.SOM((3, 3)), somseg.SOM(4, init="random", training="sequential")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_estimator_trains_on_every_sample_and_reports_its_errors():
    rng, lattice = np.random.default_rng(0), Lattice(4, 3)
    samples = rng.normal(1e6, [3, 2, 1], (300, 3)).repeat(rng.integers(1, 9, 300), axis=0)
    som = somseg.SOM((4, 3), epochs=3, radius=(2, 1)).fit(samples)
    planes = planes_of(samples - 1e6)
    expected = train_batch(planes, linear_start(planes, lattice), lattice, [2, 1.5, 1])
    assert np.allclose(som.prototypes_ - 1e6, expected, atol=1e-4)
    gaps = cdist(samples, som.prototypes_)
    first, second = gaps.argsort(axis=1).T[:2]
    assert np.array_equal(som.hits_, np.bincount(first, minlength=12))
    assert som.quantisation_error(samples) == pytest.approx(gaps.min(axis=1).mean())
    assert som.topographic_error(samples) == pytest.approx(1 - lattice.neighbours()[first, second].mean())
    assert som.u_matrix_.shape == (7, 5)


@pytest.mark.parametrize("bad", [{"shape": (0, 2)}, {"epochs": 0}, {"distance": "x"}, {"radius": 3}])
def test_estimator_names_a_bad_setting(bad):
    with pytest.raises(somseg.SomsegError, match=next(iter(bad))):
        somseg.SOM(**bad).fit(np.eye(3))
