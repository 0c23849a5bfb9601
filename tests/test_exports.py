import json
import re
import subprocess
import sys
from dataclasses import replace
from typing import get_args
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import shapely
import tifffile
from helpers import label_images, load, two_halves
from hypothesis import given
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from rasterio.crs import CRS
from rasterio.features import rasterize
from rasterio.warp import transform_geom

import somseg
from somseg.core.image import Georeference
from somseg.io.exports import EXPORTS, ExportName
from somseg.io.exports.region_set import RegionSet, TiledWriting
from somseg.io.exports.writing import export, write_export
from somseg.io.writers import pyramids
from somseg.regions.connect import Runs
from somseg.results.colours import hex_code, label_colours
from somseg.results.legend import Legend

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

SVG = "{http://www.w3.org/2000/svg}"
NOISE = np.random.default_rng(0).integers(0, 4, (12, 15), np.int32).repeat(3, 0).repeat(3, 1)


def place(epsg, *transform):
    return Georeference(CRS.from_epsg(epsg).to_wkt(), transform)


UTM = place(32633, 30, 0, 400_000, 0, -30, 5_000_000)


def region_set(classes, place=None):
    """The set, and the image of its regions."""
    runs = Runs.from_labels(classes)
    numbers, region_classes, _ = runs.connected()
    legend = Legend.for_one_image(classes.max(), "a.png")
    return RegionSet(lambda: replace(runs, values=numbers), region_classes, legend, "in/a.png", place), runs.paint(
        numbers
    )


def written(*arguments):
    return list(write_export(*arguments))


def features(regions, folder):
    return json.loads(written("geojson", regions, folder, "a")[0].read_bytes())["features"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("exports")


@given(label_images())
def test_geojson_tiles_the_image(folder, classes):
    regions, numbers = region_set(classes)
    found = features(regions, folder)
    assert len(found) == numbers.max()
    for region, feature in enumerate(found, 1):
        polygon, (y, x) = shapely.geometry.shape(feature["geometry"]), np.nonzero(numbers == region)
        assert polygon.is_valid and polygon.area == len(x) and shapely.contains_xy(polygon, x + 0.5, y + 0.5).all()
        number = classes[y[0], x[0]]
        named = {"name": f"a.png #{number}", "color": regions.legend.colours[number].tolist()}
        expected = {"objectType": "annotation", "classification": named, "region": region, "class": number}
        assert feature["properties"] == expected | {"measurements": {"region": region}}


@pytest.mark.parametrize(
    "where",
    [
        UTM,
        place(32718, 0.01, 0, 400_000, 0, 0.01, 5_000_000),
        place(32633, 800, 600, 200_000, 600, -800, 8_000_000),
        place(32660, 1000, 0, 690_000, 0, -1000, 5_000_000),
        place(3413, 25_000, 0, 100_000, 0, -25_000, -100_000),
        place(4326, 8, 0, -180, 0, -5, 90),
        place(4326, 0.001, 0, -0.02, 0, -0.001, 0.02),
    ],
    ids=["utm", "south up", "rotated", "antimeridian", "near the pole", "the world", "around zero"],
)
def test_geojson_in_degrees(tmp_path, where):
    regions, numbers = region_set(NOISE, where)
    geometries = [feature["geometry"] for feature in features(regions, tmp_path)]
    polygons = [shapely.geometry.shape(each) for each in geometries]
    assert shapely.is_valid(polygons).all() and shapely.coverage_is_valid(polygons)
    assert all(each.exterior.is_ccw and not any(hole.is_ccw for hole in each.interiors) for each in polygons)
    back = zip(transform_geom("EPSG:4326", where.crs, geometries), range(1, len(polygons) + 1), strict=True)
    assert np.array_equal(rasterize(back, numbers.shape, transform=rasterio.Affine(*where.transform)), numbers)


def test_a_long_edge_follows_the_projection(tmp_path):
    classes = np.ones((3, 8000), np.int32)
    classes[1, 1:-1:50] = 2  # One straight chord would pass on the wrong side of these holes.
    polygon = shapely.geometry.shape(features(region_set(classes, UTM)[0], tmp_path)[0]["geometry"])
    assert polygon.is_valid and len(polygon.interiors) == 160


@pytest.mark.parametrize("crs", ["", 'LOCAL_CS["site",UNIT["metre",1]]'])
def test_a_place_that_is_not_on_earth_keeps_pixels(tmp_path, crs):
    regions = region_set(NOISE)[0]
    assert features(replace(regions, place=replace(UTM, crs=crs)), tmp_path) == features(regions, tmp_path)


@pytest.mark.parametrize(
    ("where", "message"),
    [(place(3413, 1000, 0, -20_000, 0, -1000, 20_000), "pole"), (place(32633, 1e7, 0, 0, 0, -1, 0), "no longitude")],
)
def test_what_degrees_cannot_hold_is_refused(tmp_path, where, message):
    with pytest.raises(somseg.SomsegError, match=message):
        features(region_set(NOISE, where)[0], tmp_path)
    assert not list((tmp_path / "geojson").iterdir())


@given(label_images())
def test_coco_reads_back(folder, classes):
    regions, numbers = region_set(classes)
    coco = COCO(written("coco", regions, folder, "a")[0])
    assert coco.imgs[1]["file_name"] == "in/a.png" and len(coco.anns) == numbers.max()
    for region, annotation in coco.anns.items():
        mask = numbers == region
        expected = coco_masks.encode(np.asfortranarray(mask, np.uint8))
        assert np.array_equal(coco.annToMask(annotation), mask)
        assert annotation["segmentation"]["counts"] == expected["counts"].decode()
        assert annotation["area"] == mask.sum() and annotation["bbox"] == coco_masks.toBbox(expected).tolist()
        assert coco.cats[annotation["category_id"]]["name"] == f"a.png #{classes[mask][0]}"


@given(label_images())
def test_svg_draws_each_region(folder, classes):
    regions, numbers = region_set(classes)
    paths = ElementTree.parse(written("svg", regions, folder, "a")[0]).findall(f"{SVG}path")
    assert len(paths) == numbers.max()
    for region, path in enumerate(paths, 1):
        rings = [[point.split(",") for point in ring.split()] for ring in re.findall("M(.*?)Z", path.get("d"))]
        shell, *holes = (np.array(ring, int) for ring in rings)
        polygon, (y, x) = shapely.Polygon(shell, holes), np.nonzero(numbers == region)
        assert polygon.area == len(x) and shapely.contains_xy(polygon, x + 0.5, y + 0.5).all()
        assert path.get("fill") == hex_code(regions.legend.colours[classes[y[0], x[0]]])


@given(label_images())
def test_masks(folder, classes):
    paths = written("masks", region_set(classes)[0], folder, "a")
    assert paths == [folder / "masks" / "a" / f"{number}.png" for number in range(1, classes.max() + 1)]
    for number, path in enumerate(paths, 1):
        assert np.array_equal(load(path), (classes == number) * 255)


def test_masks_keep_their_place(tmp_path):
    with rasterio.open(written("masks", region_set(NOISE, UTM)[0], tmp_path, "a")[1]) as raster:
        assert raster.crs.to_epsg() == 32633 and raster.transform[:6] == UTM.transform
        assert np.array_equal(raster.read(1), (NOISE == 2) * 255)


def test_no_label_wraps_around(tmp_path):
    regions, _ = region_set(np.arange(1, 66_001, dtype=np.int32).reshape(220, 300))
    found = features(regions, tmp_path)
    assert [feature["properties"]["class"] for feature in found] == list(range(1, 66_001))
    assert shapely.geometry.shape(found[-1]["geometry"]).bounds == (299, 219, 300, 220)
    coco = COCO(written("coco", regions, tmp_path, "a")[0])
    assert len(coco.anns) == len(coco.cats) == 66_000
    assert np.flatnonzero(coco.annToMask(coco.anns[65_999])).tolist() == [65_998]
    assert ElementTree.parse(written("svg", regions, tmp_path, "a")[0]).getroot()[-1].get("id") == "region-66000"


def test_names_stay_text(tmp_path):
    name = '</title><b a="1">&amp; \\ é 葉 🌿\r\n'
    legend = Legend(label_colours(1), {1: name + "\x01\udce9"})
    regions = replace(region_set(np.ones((2, 2), np.int32))[0], legend=legend, name="caf\udce9.png")
    assert features(regions, tmp_path)[0]["properties"]["classification"]["name"] == name + "\x01\ufffd"
    coco = COCO(written("coco", regions, tmp_path, "a")[0])
    assert coco.cats[1]["name"] == name + "\x01\ufffd" and coco.imgs[1]["file_name"] == "caf\ufffd.png"
    svg = ElementTree.parse(written("svg", regions, tmp_path, "a")[0])
    assert [title.text for title in svg.iter(f"{SVG}title")] == [name + "\ufffd\ufffd"]


def test_stems_keep_their_folders_and_dots(tmp_path):
    regions = region_set(np.ones((1, 1), np.int32))[0]
    paths = [path for kind in EXPORTS for path in written(kind, regions, tmp_path, "x/a.b")]
    expected = ["geojson/x/a.b.geojson", "coco/x/a.b.json", "svg/x/a.b.svg", "masks/x/a.b/1.png"]
    assert paths == [tmp_path / name for name in expected] and all(path.is_file() for path in paths)


def test_the_type_names_every_export():
    assert get_args(ExportName) == tuple(EXPORTS)


def test_listing_the_exports_loads_no_numpy():
    subprocess.run(
        [sys.executable, "-c", "import sys, somseg.io.exports; assert 'numpy' not in sys.modules"], check=True
    )


def test_tiled_masks_are_painted_block_by_block(tmp_path, monkeypatch):
    monkeypatch.setattr("somseg.io.writers.pyramids.BLOCKS_PER_TASK", 1)
    classes = NOISE.repeat(17, 0).repeat(25, 1)
    pyramid = pyramids.Pyramid(lambda _, *box: classes[box], classes.shape, classes.dtype, None, (0.5, 0.5))
    tiled = TiledWriting(pyramid, lambda function, jobs, _: list(map(function, jobs)), tmp_path)
    paths = written("masks", replace(region_set(classes)[0], tiled=tiled), tmp_path, "a")
    assert [path.name for path in paths] == ["1.tif", "2.tif", "3.tif"]
    with tifffile.TiffFile(paths[1]) as file:
        for step, level in zip((1, 2, 4), file.series[0].levels, strict=True):
            assert np.array_equal(level.asarray(), 255 * (classes[::step, ::step] == 2))
    assert somseg.read_image(paths[1]).pixel_size == (0.5, 0.5)


def test_export_from_python(tmp_path):
    result = somseg.segment(two_halves(), method="kmeans")
    assert len(json.loads(export(result, str(tmp_path / "a.GeoJSON"))[0].read_bytes())["features"]) == 2
    assert len(COCO(export(result, tmp_path / "a.json")[0]).anns) == 2
    assert "features" in json.loads(export(result, tmp_path / "a.json", "geojson")[0].read_bytes())
    assert export(result, tmp_path / "m", "masks") == [tmp_path / "m" / "1.png", tmp_path / "m" / "2.png"]
    for arguments in [(result, tmp_path / "a.shp"), (result, tmp_path, "shp"), (result.regions, tmp_path / "a.svg")]:
        with pytest.raises(somseg.SomsegError):
            export(*arguments)
