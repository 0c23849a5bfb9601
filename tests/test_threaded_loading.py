"""NumPy parses headers with `ast`, which Python 3.11 cannot do in two threads at once."""

import ast
import gc
import inspect
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import somseg
from somseg.io.annotations.rasters import read_raster
from somseg.regions.connect import Runs
from somseg.tiled.store import TileStore

LABELS = np.ones((20, 30), np.int32)


@pytest.mark.parametrize("kind", ["tile", "image", "annotation"])
def test_threads_load_arrays_together(tmp_path, kind):
    store = TileStore(tmp_path, LABELS.shape, 32)
    store.save(0, Runs.from_labels(LABELS), None, {"labels": LABELS})
    np.save(path := tmp_path / "a.npy", LABELS)
    load = {
        "tile": lambda: store.facts(0, "labels")[0],
        "image": lambda: somseg.read_image(path).pixels[:, :, 0],
        "annotation": lambda: read_raster(path).values[:, :, 0],
    }[kind]

    def nested(depth):  # The fault shows between threads whose stacks differ in depth.
        return nested(depth - 1) if depth else load()

    def switch(*_):  # As a finaliser may, let other threads run in the middle of parsing.
        if inspect.currentframe().f_back.f_code is ast.parse.__code__:
            time.sleep(1e-4)

    load()
    thresholds = gc.get_threshold()
    gc.callbacks.append(switch)
    gc.set_threshold(1, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            loaded = list(pool.map(nested, range(100)))
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(switch)
    assert all(np.array_equal(each, LABELS) for each in loaded)
