import numpy as np
import pytest
from helpers import label_images, rngs
from hypothesis import given
from skimage.metrics import variation_of_information
from sklearn.metrics import davies_bouldin_score, rand_score

from somseg import SomsegError, metrics


def test_entropy_index_by_hand():
    image = np.array([[0, 0, 10, 20]], np.uint8)
    expected = 0.8 * np.log(2) + 0.2 * (0.5 * 0 + 0.5 * np.log(2))
    assert metrics.entropy_index(image, [[1, 1, 2, 2]]) == pytest.approx(expected)
    assert metrics.entropy_index(image, [[0, 0, 7000, 7000]]) == pytest.approx(0.2 * np.log(2))


def test_q_index_by_hand():
    image = np.array([[0, 10, 50, 7, 7]], np.uint8)
    # Three regions. Two have area 2, and the first of those errs by 5 in 3 channels at 2 pixels.
    terms = 150 / (1 + np.log(2)) + 1 + 1 + 1
    assert metrics.q_index(image, [[1, 1, 2, 1, 1]]) == pytest.approx(3**0.5 / 50_000 * terms)


@given(rngs)
def test_davies_bouldin_matches_scikit_learn(rng):
    points, labels = rng.random((30, 3)), np.arange(30) % 4
    assert metrics.davies_bouldin(points, labels) == pytest.approx(davies_bouldin_score(points, labels))


def test_cdbw_by_hand():
    # Each spread is sqrt(2). A representative shrunk by s lies 2 - s from the other member, so the
    # share within reach is 1/2 up to s = 0.5 and then 1. The clusters are 8 apart with nothing between.
    within = np.array([0.5] * 5 + [1] * 3) / 2**0.5
    expected = within.mean() ** 2 / (1 + 0.5 / 2**0.5 / 7) * 8
    assert metrics.cdbw([[0], [2], [10], [12]], [0, 0, 1, 1]) == pytest.approx(expected)


def test_cdbw_prefers_the_true_clusters():
    truth = np.arange(90) % 3
    points = np.random.default_rng(0).normal(size=(90, 2)) + 12 * np.eye(3)[truth, :2]
    assert metrics.cdbw(points, truth) > max(metrics.cdbw(points, truth > 0), metrics.cdbw(points, np.arange(90) % 6))


@given(label_images(), rngs)
def test_region_scores_match_other_libraries(labels, rng):
    human = rng.integers(1, 4, labels.shape)
    scores = metrics.region_scores([labels], [[human]])
    assert scores.rand_index == pytest.approx(rand_score(labels.ravel(), human.ravel()))
    assert scores.variation_of_information == pytest.approx(variation_of_information(labels, human).sum(), abs=1e-9)
    covered = 0
    for drawn in (human == value for value in np.unique(human)):
        covered += drawn.sum() * max((drawn & (labels == v)).sum() / (drawn | (labels == v)).sum() for v in range(4))
    assert scores.covering == pytest.approx(covered / labels.size)


def test_covering_is_pooled_over_humans_and_images():
    halves, whole = np.array([[1, 2]]), np.array([[1, 1]])
    assert metrics.region_scores([whole, whole], [[whole], [halves] * 3]).covering == pytest.approx(5 / 8)


@pytest.mark.parametrize(
    ("labels", "humans", "cause"),
    [
        ([np.ones((2, 2))], [[np.ones((2, 3))]], "shape"),
        ([np.ones((2, 2))], [], "no human"),
        ([], [], "nothing"),
    ],
)
def test_region_scores_name_a_mismatch(labels, humans, cause):
    with pytest.raises(SomsegError, match=cause):
        metrics.region_scores(labels, humans)
