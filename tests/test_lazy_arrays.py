"""The kinds of lazy array that users hold."""

import pickle

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from dask.callbacks import Callback
from PIL import Image

import somseg
from somseg.tiled.arrays import ArrayScene


class DataArray:
    """What somseg sees of xarray's, which the tests do not depend on."""

    __module__ = "xarray.core.dataarray"

    def __init__(self, data):
        self.data, self.chunks, self.shape, self.ndim = data, data.chunks, data.shape, data.ndim


@pytest.fixture
def lazy(photo):
    return da.from_array(photo, (64, 64, 3))


def test_a_dask_array_inside_xarray_stays_lazy(taught, photo, lazy):
    classes = taught.classify(DataArray(lazy), tile=128).classes
    assert isinstance(classes, da.Array) and np.array_equal(classes.compute(), taught.classify(photo).classes)


@pytest.mark.parametrize("kind", [da.from_array, zarr.array, Image.fromarray, np.atleast_3d])
def test_masks_are_taken_as_in_memory(taught, photo, lazy, kind):
    mask = photo[:, :, 0] > 60
    classes = taught.classify(lazy, mask=kind(mask), tile=128).classes.compute()
    assert np.array_equal(classes, taught.classify(photo, mask=mask).classes)


def test_a_masked_dask_array_keeps_its_mask(taught, lazy):
    masked = da.ma.masked_less(lazy, 20)
    assert np.array_equal(somseg.saliency(masked), somseg.saliency(masked.compute()))
    assert np.array_equal(taught.classify(masked).classes.compute(), taught.classify(masked.compute()).classes)


def test_what_cannot_be_tiled_is_named(taught, photo, lazy):
    for given, message in [
        (lazy[da.arange(len(photo)) > 5], "compute_chunk_sizes"),
        (dask.delayed(photo), "not a Delayed"),
        (zarr.group(), "not a Group"),
        (da.zeros((3, 90_000, 80_000)), r"shape \(3, 90000, 80000\)"),
    ]:
        with pytest.raises(somseg.SomsegError, match=message):
            taught.classify(given)


def test_results_pickle_and_share_no_keys(taught, photo, lazy):
    first, second = (taught.classify(each, tile=128) for each in (lazy, lazy[::-1]))
    found = dask.compute(first.regions, pickle.loads(pickle.dumps(first)).regions, second.regions)
    for regions, pixels in zip(found, (photo, photo, photo[::-1]), strict=True):
        assert np.array_equal(regions, taught.classify(pixels).regions)


def test_windows_leave_another_threads_callbacks_alone(lazy):
    started = []
    with Callback(start=started.append):  # As napari's cache is, while it draws.
        ArrayScene(lazy).window(slice(0, 9), slice(0, 9))
    assert not started
