"""Generated inputs and independent checks that several test files use."""

import subprocess
import sys

import numpy as np
import PIL.Image
from hypothesis import strategies as st
from skimage.measure import label

from somseg.methods import registry
from somseg.regions.connect import Runs

METHODS = list(registry.METHODS)

rngs = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@st.composite
def label_images(draw, longest=24, labels=4):
    """int32 images with 0 in them, from pure noise to blocks."""
    rng, block = draw(rngs), draw(st.integers(1, 4))
    height, width = draw(st.integers(1, longest)), draw(st.integers(1, longest))
    coarse = rng.integers(0, labels, (height, width), np.int32)
    return np.ascontiguousarray(coarse.repeat(block, 0).repeat(block, 1)[:height, :width])


def two_halves(height=60, width=80):
    image = np.empty((height, width, 3), np.uint8)
    image[:, : width // 2], image[:, width // 2 :] = (200, 40, 30), (20, 90, 220)
    return image


def strokes_on(truth):
    marks = np.zeros_like(truth)
    marks[5::12] = truth[5::12]
    return marks


def assert_well_formed(result, mask=None):
    """Regions are 4-connected, in raster order, of one class each, and 0 exactly where masked."""
    regions, classes = result.regions, result.classes
    assert np.array_equal(regions > 0, np.ones(regions.shape, bool) if mask is None else mask)
    assert np.array_equal(regions, label(regions, connectivity=1))
    assert np.array_equal(regions, label(classes, connectivity=1))
    assert result.n_regions == regions.max()
    assert np.array_equal(np.unique(classes[classes > 0]), np.arange(1, result.n_classes + 1))


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(path, **options)
    return path


def load(path):
    with PIL.Image.open(path) as opened:
        return np.array(opened)


def command(*arguments):
    return [sys.executable, "-m", "somseg", *map(str, arguments)]


def somseg_command(*arguments, status=0, **options):
    """Run the real command in a process of its own."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, **options)
    done.stderr = "".join(line for line in done.stderr.splitlines(True) if "compiling for this machine" not in line)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def connected_regions(labels):
    runs = Runs.from_labels(labels)
    return runs.paint(runs.connected()[0])
