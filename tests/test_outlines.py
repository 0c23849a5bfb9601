from itertools import pairwise

import numpy as np
import shapely
from helpers import connected_regions, label_images
from hypothesis import given
from hypothesis import strategies as st

from somseg.regions import outlines as module
from somseg.regions.connect import Runs
from somseg.regions.outlines import outlines


def traced(runs, spacing=None):
    """The rings of each region."""
    found = {}
    for batch in outlines(runs, spacing):
        rings = np.split(batch.points, batch.first_point[1:-1])
        for region, (first, last) in zip(batch.regions, pairwise(batch.first_ring), strict=True):
            assert region not in found
            found[region] = [ring.tolist() for ring in rings[first:last]]
    return found


@given(st.integers(2, 4).flatmap(lambda n: label_images(labels=n)), st.sampled_from([None, 1, 3]))
def test_outlines_are_the_unions_of_their_pixels(labels, spacing):
    regions = connected_regions(labels)
    found = traced(Runs.from_labels(regions), spacing)
    assert list(found) == list(range(1, regions.max() + 1))
    polygons = [shapely.Polygon(rings[0], rings[1:]) for rings in found.values()]
    for (region, rings), polygon in zip(found.items(), polygons, strict=True):
        y, x = np.nonzero(regions == region)
        assert polygon.is_valid
        assert polygon.equals(shapely.union_all(shapely.box(x, y, x + 1, y + 1)))
        assert polygon.exterior.is_ccw and not any(hole.is_ccw for hole in polygon.interiors)
        for ring in rings:
            lengths = np.abs(np.diff(ring, axis=0)).sum(axis=1)
            assert ring[0] == ring[-1] and lengths.min() > 0 and lengths.max() <= (spacing or 24)
    assert not polygons or shapely.coverage_is_valid(polygons)  # Neighbours have the same vertices.


def test_a_region_that_touches_itself_has_a_hole():
    regions = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 0]], np.int32)
    shell = [[0, 0], [3, 0], [3, 2], [2, 2], [2, 3], [0, 3], [0, 0]]
    assert traced(Runs.from_labels(regions)) == {1: [shell, [[1, 2], [2, 2], [2, 1], [1, 1], [1, 2]]]}


@given(label_images())
def test_runs_cut_at_seams_give_the_same_outlines(labels):
    regions = connected_regions(labels)
    height, width = regions.shape
    ends = np.tile(np.arange(1, width + 1, dtype=np.int32), height)
    assert traced(Runs(regions.shape, np.arange(height + 1) * width, ends, regions.ravel())) == traced(
        Runs.from_labels(regions)
    )


def test_batches_change_nothing(monkeypatch):
    runs = Runs.from_labels(connected_regions(np.random.default_rng(0).integers(0, 3, (30, 30), np.int32)))
    whole = traced(runs)
    monkeypatch.setattr(module, "BATCH_POINTS", 12)
    assert len(list(outlines(runs))) > 10 and traced(runs) == whole
