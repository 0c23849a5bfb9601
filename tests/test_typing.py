"""A type checker accepts a user's right calls, knows what they return, and refuses each misspelling."""

import re
import subprocess
import sys

import pytest

PREAMBLE = """\
from typing import assert_type

import numpy as np

import somseg

pixels = np.zeros((9, 9, 3), np.uint8)
labels = np.ones((9, 9), np.int32)
result = somseg.segment("photo.jpg")
model = somseg.load_model("model.npz")
"""
RIGHT = [
    'assert_type(somseg.segment("photo.jpg", n_regions=3), somseg.Segmentation)',
    'assert_type(somseg.segment(pixels, "som-k", n_classes=3, mask=labels), somseg.Segmentation)',
    "assert_type(result.cut(3).regions, np.ndarray)",
    "assert_type(result.table(), dict[str, np.ndarray])",
    "assert_type(result.legend.name(1), str)",
    "assert_type(somseg.fit([pixels], n_classes=3), somseg.Model)",
    "assert_type(somseg.fit([pixels], scribbles=[labels]), somseg.Model)",
    "assert_type(model.classify(pixels, workers=1), somseg.Classification)",
    'assert_type(somseg.read_image("photo.jpg", pixel_size=0.5), somseg.Image)',
    'assert_type(somseg.segment_files(["photos"], "out", n_regions=3), somseg.Outcome)',
    'assert_type(somseg.SOM((3, 3), topology="rectangular").fit(labels), somseg.SOM)',
    "assert_type(somseg.SOM().set_params(epochs=2).fit_transform(labels), np.ndarray)",
    "assert_type(somseg.metrics.region_scores([labels], [[labels]]).covering, float)",
    "assert_type(somseg.metrics.q_index(result.image, result.regions), float)",
    "assert_type(somseg.__version__, str)",
]
WRONG = [
    "somseg.segmnet",
    "somseg.segment(pixels, n_regoins=3)",
    'somseg.segment(pixels, "mrege")',
    'somseg.segment(pixels, n_regions="3")',
    'somseg.segment(pixels, "som-k", n_regions=3)',
    "result.nonsense",
    "result.cut(3).ovrelay()",
    "result.steps.mpas",
    "somseg.fit([pixels], n_clases=3)",
    "somseg.fit([pixels]).clasify(pixels)",
    "model.classify(pixels, wrokers=1)",
    "model.classify(pixels).confidense",
    'somseg.read_image("photo.jpg", bnads=[1])',
    'somseg.read_image("photo.jpg").pixles',
    'somseg.segment_files(["photos"], "out", n_regoins=3)',
    'somseg.segment_files(["photos"], "out", method="mrege")',
    'somseg.segment_files(["photos"], "out").nonsense',
    "somseg.SOM(epcohs=3)",
    'somseg.SOM(topology="hexagnoal")',
    "somseg.SOM().fit(labels).prototpyes_",
    "somseg.metrics.region_score",
    "somseg.metrics.region_scores([labels], [[labels]]).coverage",
]


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """Map each line of the program that mypy refuses to its message."""
    folder, lines = tmp_path_factory.mktemp("typing"), [*PREAMBLE.splitlines(), *RIGHT, *WRONG]
    (folder / "program.py").write_text("\n".join(lines))
    done = subprocess.run([sys.executable, "-m", "mypy", "program.py"], cwd=folder, capture_output=True, text=True)
    assert "checked 1 source file" in done.stdout, done.stdout + done.stderr
    found = re.findall(r"^program\.py:(\d+): error: (.*)", done.stdout, re.MULTILINE)
    return {lines[int(number) - 1]: message for number, message in found}


def test_right_calls_pass_with_the_right_types(errors):
    assert {line: message for line, message in errors.items() if line not in WRONG} == {}


@pytest.mark.parametrize("line", WRONG)
def test_mistake_is_refused(line, errors):
    assert line in errors
