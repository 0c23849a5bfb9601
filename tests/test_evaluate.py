import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers import label_images, load, rngs, save, somseg_command, two_halves
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist
from skimage.morphology import thin

import somseg
from somseg.metrics.boundaries import best_f, boundary_counts
from somseg.regions.thinning import thin_lines

HALVES = 1 + (two_halves()[..., 0] < 100).astype(np.uint8)


@given(label_images(), st.sampled_from("CF"))
def test_thinning_matches_scikit_image(labels, order):
    assert np.array_equal(thin_lines(np.asarray(labels > 0, order=order)), thin(labels > 0))


@given(rngs, st.sampled_from([400, 1500]))
def test_matching_pairs_as_many_as_scipy(rng, width):
    found, human = np.zeros((2, 30, width), bool)
    found[:, :30], human[:, :30] = rng.random((2, 30, 30)) < rng.uniform(0.02, 0.2, (2, 1, 1))
    near = cdist(np.argwhere(found), np.argwhere(human)) <= 0.0075 * np.hypot(30, width)
    most = (maximum_bipartite_matching(csr_array(near)) >= 0).sum()
    assert boundary_counts(found, [human]).tolist() == [most, found.sum(), most, human.sum()]


def test_boundary_scores_by_hand():
    columns = np.indices((300, 400))[1]
    scores = somseg.metrics.boundary_scores([columns // 100], [[columns > 202]])
    assert (scores.precision, scores.recall, scores.f) == pytest.approx((1 / 3, 1, 0.5))


def test_each_image_may_pick_its_own_setting():
    good, bad = [10, 10, 10, 10], [0, 10, 0, 10]
    assert best_f(np.array([[good, bad], [bad, good]])) == pytest.approx((0.5, 1))


@pytest.fixture
def folder(tmp_path):
    for name in "a", "b":
        save(tmp_path / f"images/{name}.png", two_halves())
        save(tmp_path / f"other/{name}.png", HALVES * 0)
    save(tmp_path / "truth/a.png", HALVES)
    humans = np.array([[{"Segmentation": HALVES}, {"Segmentation": HALVES * 0 + 1}]], object)
    savemat(tmp_path / "truth/b.mat", {"groundTruth": humans})
    return tmp_path


def test_methods_and_other_tools_against_truth(folder):
    flags = ["--method", "merge", "--method", "som-k:n_classes=2,features=rgb", "--labels", "other"]
    assert "F ODS" in somseg_command("evaluate", "images", "--truth", "truth", *flags, cwd=folder).stdout
    table = pd.read_csv(folder / "evaluation/summary.csv")
    assert table.covering.tolist() == pytest.approx([2.5 / 3, 2.5 / 3, 2 / 3])
    assert table.class_iou.tolist() == pytest.approx([0.875, 0.875, (0.25 + 0.625) / 2])
    assert table.boundary_f.tolist() == [1, 1, 0] and table.boundary_f_ois[0] == 1
    assert len(pd.read_csv(folder / "evaluation/scores.csv")) == 6
    assert load(folder / "evaluation/plots.png").std() > 0


def test_missing_and_missized_truth_is_named(folder):
    for name in "c", "d":
        save(folder / f"images/{name}.png", two_halves())
    save(folder / "truth/d.png", HALVES[:10])
    lines = somseg_command("evaluate", "images", "--truth", "truth", cwd=folder, status=1).stderr.splitlines()
    assert "no labels for c.png" in lines[0] and "d.png has shape (10, 80)" in lines[1]
    assert pd.read_csv(folder / "evaluation/summary.csv").images.tolist() == [2]


def test_without_truth_there_are_the_indices(folder):
    summary = somseg.evaluate(folder / "images", methods="kmeans").summary()
    assert summary["entropy"] == pytest.approx([0.8 * np.log(2)]) and "covering" not in summary


def test_zero_in_truth(folder):
    def covering(truth, **options):
        save(folder / "truth/a_1.png", truth)
        return somseg.evaluate(folder / "images/a.png", folder / "truth", **options).summary()["covering"][0]

    (folder / "truth/a.png").unlink()
    partly = HALVES * (np.arange(60) < 30)[:, None]
    assert covering(partly) == covering((HALVES - 1) * 255) == 1
    assert covering(partly, zero_is_label=True) < 0.5


def test_bands_plane_and_mask_choose_what_is_scored(tmp_path):
    halves = np.ones((40, 60), np.uint8)
    halves[:, 30:] = 2
    stack = np.random.default_rng(0).integers(0, 255, (2, 2, 40, 60), np.uint8)
    stack[1, 1, :30] = 100 * halves[:30]  # Only here does the image follow the truth.
    tifffile.imwrite(path := tmp_path / "a.ome.tif", stack, metadata={"axes": "ZCYX"})
    save(tmp_path / "truth/a.png", halves)
    save(mask := tmp_path / "mask.png", (np.indices(halves.shape)[0] < 30) * np.uint8(255))
    evaluation = somseg.evaluate(path, tmp_path / "truth", "kmeans:n_classes=2", bands=[2], plane=2, mask=mask)
    assert not evaluation.failures and evaluation.summary()["covering"].tolist() == [1]
    flags = "--method", "kmeans:n_classes=2", "--bands", 2, "--plane", 2, "--mask", mask
    somseg_command("evaluate", path, "--truth", tmp_path / "truth", "-o", tmp_path / "out", *flags)
    assert np.genfromtxt(tmp_path / "out/summary.csv", delimiter=",", skip_header=1)[2] == 1
