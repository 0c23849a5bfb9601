import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
from scipy.special import expit

import somseg
from somseg.methods.merge.contours import INPUTS
from somseg.methods.merge.convolution import interior, new_feature_map
from somseg.methods.merge.training.contours import gradients
from somseg.methods.merge.training.network import train_network
from somseg.methods.merge.weights import MergeWeights


def test_back_propagation_matches_finite_differences():
    rng, network = np.random.default_rng(0), MergeWeights.load().contours
    network = type(network)([each.copy() for each in network.weights], network.biases)
    features, targets = new_feature_map(37, 26, INPUTS), rng.random((19, 13, 16), np.float32)
    interior(features)[:] = rng.normal(size=(37, 26, INPUTS))

    def loss():
        odds = interior(network(features)).astype(float)
        return (np.logaddexp(0, odds) - targets * odds).sum(axis=2).mean()

    for weights, gradient in zip(network.weights, gradients(network, features, targets), strict=False):
        step, losses = 1e-3 * gradient / np.linalg.norm(gradient), []
        for move in 1, -2, 1:
            weights += move * step
            losses.append(loss())
        assert (losses[0] - losses[1]) / 2e-3 == pytest.approx(np.linalg.norm(gradient), rel=0.03)


def test_a_network_learns_a_known_rule():
    rng = np.random.default_rng(0)
    cues = rng.uniform(1, 100, (3000, 3)).astype(np.float32)
    chances = expit(2 * np.log(cues[:, 0] / cues[:, 1]))
    assert np.abs(expit(train_network(cues, chances, 16, 800, rng)(cues)) - chances).mean() < 0.05


def fit(what, folder, name):
    command = [sys.executable, "-m", "somseg.fitting", what, folder / "images", folder / "truth", "-o", folder / name]
    return subprocess.run([*command, "--effort", "0.004"], capture_output=True, text=True)


def test_fitting_on_own_photos_is_repeatable(tmp_path, flower):
    for name, pixels in ("images", flower), ("truth", (flower[..., 0] > 120).astype(np.uint8)):
        (tmp_path / name).mkdir()
        PIL.Image.fromarray(pixels).save(tmp_path / name / "flower.png")
    assert [fit("merge", tmp_path, name).returncode for name in ("a.npz", "b.npz")] == [0, 0]
    a, b, shipped = (somseg.segment(flower, weights=w) for w in (tmp_path / "a.npz", tmp_path / "b.npz", None))
    assert np.array_equal(a.boundary_strength(), b.boundary_strength())
    assert not np.array_equal(a.boundary_strength(), shipped.boundary_strength())

    assert fit("foreground", tmp_path, "c.npz").returncode == 0
    with pytest.raises(somseg.SomsegError, match="does not hold the weights"):
        somseg.segment(flower, weights=tmp_path / "c.npz")
    PIL.Image.fromarray(flower).save(tmp_path / "images" / "unlabelled.png")
    assert "no labels for unlabelled" in fit("merge", tmp_path, "d.npz").stderr
