"""Strokes, masks and truth as GeoJSON and labelme's JSON."""

import base64
import json
from itertools import permutations

import imagecodecs
import numpy as np
import pytest
from helpers import rngs, save
from hypothesis import given
from skimage.measure import points_in_poly

import somseg
from somseg import SomsegError
from somseg.core.image import Georeference
from somseg.io.annotations.areas import Grid
from somseg.io.annotations.masks import open_mask
from somseg.io.annotations.shapes import Drawing, Shape
from somseg.io.annotations.strokes import read_marks
from somseg.io.annotations.truth import read_label_maps

GRID, WHOLE = Grid("a.tif", (100, 200)), np.s_[0:100, 0:200]
UTM = Georeference("EPSG:32631", (2, 0, 500_000, 0, -2, 5_000_000))


def box(left, top, side, name, plane=None, convert=lambda x, y: (x, y), **properties):
    ring = [convert(left + side * x, top + side * y) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))]
    geometry = {"type": "Polygon", "coordinates": [ring]} | ({"plane": plane} if plane else {})
    if name:
        label = {"name": name} if isinstance(name, str) else name
        properties = {"objectType": "annotation", "classification": label} | properties
    return {"type": "Feature", "geometry": geometry, "properties": properties}


@pytest.fixture
def file(tmp_path):
    def write(features=None, **members):
        content = members if features is None else {"type": "FeatureCollection", "features": features, **members}
        (path := tmp_path / "a.json").write_text(json.dumps(content))
        return path

    return write


def areas(path, grid=GRID):
    return {key: at.shape[1] for key, at in read_marks(path, grid).places.items()}


@given(rngs)
def test_a_polygon_covers_the_pixels_whose_centres_it_holds(rng):
    ring = rng.uniform(-10, 50, (rng.integers(3, 9), 2))
    inside = points_in_poly(np.argwhere(np.ones((30, 40)))[:, ::-1] + 0.5, ring).reshape(30, 40)
    assert np.array_equal(Drawing([Shape([ring], True)]).window(slice(5, 30), slice(7, 40)), inside[5:, 7:])


def test_the_inner_polygon_wins_in_any_order(file):
    for features in permutations([box(0, 0, 50, "b"), box(10, 10, 20, "a"), box(15, 15, 5, "c")]):
        assert areas(file(features)) == {"b": 2100, "a": 375, "c": 25}
        assert np.bincount(read_label_maps(file(features), GRID)[0].ravel()).tolist() == [17500, 375, 2100, 25]


def test_qupaths_objects(file):
    child = box(10, 10, 10, {"parentClass": {"name": "Tumor"}, "name": "Positive", "colorRGB": -1})
    path = file(
        [
            box(0, 0, 90, "Region*", childObjects=[child, box(30, 30, 5, "Cell", objectType="cell")]),
            box(100, 0, 20, {"names": ["Stroma", "Positive"]}),
            box(130, 0, 10, "Ignore*"),
            box(150, 0, 30, "Old", isLocked=True),
            box(150, 50, 30, None, objectType="annotation"),
            box(0, 0, 8, "Deep", {"c": -1, "z": 1, "t": 0}),
        ]
    )
    assert areas(path) == {"Tumor: Positive": 100, "Stroma: Positive": 400, "Ignore*": 100}
    assert areas(path, Grid("a.tif", GRID.shape, position=(1, 0))) == {"Deep": 64}
    assert np.unique(read_label_maps(path, GRID)[0], return_counts=True)[1].tolist() == [100, 18500, 900, 400, 100]
    assert open_mask(path, GRID)(*WHOLE).sum() == 8100 + 400 + 900 + 900
    with pytest.raises(SomsegError, match="z=0, t=2"):
        areas(path, Grid("a.tif", GRID.shape, position=(0, 2)))


def test_annotations_that_are_all_locked(file):
    assert areas(file([box(0, 0, 5, "a", isLocked=True), box(9, 9, 5, "b", isLocked=True)])) == {"a": 25, "b": 25}
    with pytest.raises(SomsegError, match="locked"):
        areas(file([box(0, 0, 5, "Tissue", isLocked=True)]))


def test_labelme(file):
    bitmap = base64.b64encode(imagecodecs.png_encode(np.tril(np.full((6, 6), 255, np.uint8)))).decode()
    entries = {
        "rectangle": [[30, 30], [0, 0]],
        "polygon": [[40, 0], [60, 0], [60, 10], [40, 10]],
        "circle": [[100, 50], [112, 66]],
        "linestrip": [[0, 90], [20, 90], [20, 70]],
        "point": [[150.5, 50.5]],
        "mask": [[180, 10], [185, 15]],
    }
    shapes = [{"label": kind, "shape_type": kind, "points": at, "mask": bitmap} for kind, at in entries.items()]
    for label, left in ("__ignore__", 5), ("_background_", 15):
        shapes.append({"label": label, "shape_type": "rectangle", "points": [[left, 5], [left + 5, 10]]})
    found = areas(path := file(shapes=shapes, imageHeight=100, imageWidth=200))
    assert found.pop("circle") == pytest.approx(np.pi * 400, rel=0.01)
    assert 40 < found.pop("linestrip") < 160 and 0 < found.pop("point") < 10
    assert found == {"rectangle": 850, "polygon": 200, "mask": 21, "_background_": 25}
    truth = read_label_maps(path, GRID)[0]
    assert truth[7, 7] == -1 and truth[7, 17] == truth[99, 199] > 0 and truth[15, 180] != truth[10, 185]
    with pytest.raises(SomsegError, match=r"has shape \(50, 100\)"):
        areas(file(shapes=shapes, imageHeight=50, imageWidth=100))


def in_metres(x, y):
    return 500_000 + 2 * x, 5_000_000 - 2 * y


def in_degrees(x, y):
    warp = pytest.importorskip("rasterio.warp")
    return np.ravel(warp.transform(UTM.crs, "EPSG:4326", *np.array(in_metres(x, y))[:, None])).tolist()


@pytest.mark.parametrize(
    ("convert", "crs"),
    [(in_degrees, None), (in_degrees, "EPSG:4326"), (in_metres, "urn:ogc:def:crs:EPSG::32631"), (in_metres, None)],
)
def test_map_coordinates_are_transformed_or_refused(file, convert, crs):
    pytest.importorskip("rasterio")
    members = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    path = file([box(20, 10, 30, None, convert=convert, Class="wood")], **members)
    at = read_marks(path, Grid("a.tif", GRID.shape, UTM)).places["wood"]
    assert np.array_equal(at, np.mgrid[10:40, 20:50].reshape(2, -1))
    for place in None, Georeference(UTM.crs, (2, 0, 600_000, 0, -2, 5_000_000)):
        with pytest.raises(SomsegError, match=r"map|longitude|outside"):
            areas(path, Grid("a.tif", GRID.shape, place))


def test_large_shapes_in_degrees_are_no_pixels(file):
    with pytest.raises(SomsegError, match="longitude and latitude"):
        areas(file([box(10.2, 40.7, 8, None, label="a"), box(30.2, 40.7, 8, None, label="b")]))


def test_qupaths_pixels_on_a_map_stay_pixels(file):
    pytest.importorskip("rasterio")
    assert areas(file([box(2, 40, 10, "a")]), Grid("a.tif", GRID.shape, UTM)) == {"a": 100}
    world = Grid("a.tif", GRID.shape, Georeference("EPSG:4326", (1.8, 0, -180, 0, -1.8, 90)))
    with pytest.raises(SomsegError, match="pixels or on the map"):
        areas(file([box(2.1, 40.3, 10, "a")]), world)


def test_an_export_reads_back_as_truth(tmp_path):
    rng = np.random.default_rng(0)
    image = save(tmp_path / "a.png", np.uint8([0, 120, 250])[rng.integers(0, 3, (6, 8))].repeat(9, 0).repeat(9, 1))
    result = somseg.segment(image, "kmeans", n_classes=3)
    somseg.export(result, tmp_path / "a.geojson")
    assert np.array_equal(read_label_maps(tmp_path / "a.geojson", Grid("a.png", (54, 72)))[0], result.classes)
