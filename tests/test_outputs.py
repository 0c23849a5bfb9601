"""What the commands write for one image, in memory and tiled, read back with other libraries."""

import json
import shutil
import sys

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from helpers import save, two_halves

import somseg
from somseg.batch.inputs import InputFile
from somseg.batch.outputs import Outputs
from somseg.core.image import Georeference
from somseg.methods.merge.weights import MergeWeights

TRANSFORM = (0.01, 0, 10, 0, -0.01, 20)
ROTATED_POLE = "+proj=ob_tran +o_proj=longlat +o_lon_p=0 +o_lat_p=39.25 +lon_0=18 +datum=WGS84"
EQUAL_EARTH = "+proj=eqearth +lon_0=10 +datum=WGS84"
MARS = "+proj=eqc +R=3396190"
tiled_or_not = pytest.mark.parametrize("tile", [None, 64])


@pytest.fixture(scope="module")
def model():
    return somseg.fit([two_halves()], 2)


def speckled(height, width):
    """Blocks of the two colours, so that labels from the wrong place differ."""
    blocks = np.random.default_rng(0).integers(0, 2, (height // 9 + 1, width // 9 + 1))
    return two_halves()[0, [0, -1]][blocks.repeat(9, 0).repeat(9, 1)[:height, :width]]


def geotiff(path, crs):
    about = {"crs": crs, "transform": rasterio.Affine(*TRANSFORM)}
    with rasterio.open(path, "w", "GTiff", 80, 60, 3, dtype="uint8", **about) as raster:
        raster.write(np.moveaxis(two_halves(), 2, 0))
    return path


@tiled_or_not
@pytest.mark.parametrize(("crs", "name"), [(ROTATED_POLE, "a.tif"), (EQUAL_EARTH, "a.ome.tif"), ("EPSG:4326", "a.tif")])
def test_every_raster_keeps_any_crs(tmp_path, model, crs, name, tile):
    source, out = geotiff(tmp_path / name, crs), tmp_path / "out"
    assert not somseg.classify_files(source, out, model, exports=["masks", "geojson"], tile=tile).failures
    rasters = list(out.glob("[a-z]*/**/*.tif"))
    assert len(rasters) == (4 if tile else 5) and bool(list(out.rglob("*.aux.xml"))) == (crs != "EPSG:4326")
    for path in rasters:
        with rasterio.open(path) as raster, rasterio.open(source) as given, tifffile.TiffFile(path) as tiff:
            assert raster.crs == given.crs and raster.transform == given.transform
            assert tiff.is_ome == path.name.endswith(".ome.tif")


def test_sidecars_are_listed_and_a_failed_export_costs_only_itself(tmp_path):
    source, out = geotiff(tmp_path / "a.tif", "+proj=eqearth +R=3396190"), tmp_path / "out"
    outputs = Outputs(out, InputFile(source, "in/a.tif", "a"))
    outputs.add_result(somseg.segment(source, "kmeans"), {}, ["geojson", "svg", "masks"])
    assert sorted(outputs.files) == sorted(path for path in out.rglob("*") if path.is_file())
    assert {out / "labels/a.tif.aux.xml", out / "svg/a.svg"} < set(outputs.files)
    (problem,) = outputs.problems
    assert "in/a.tif is not on Earth" in problem and len(problem) < 200


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_a_replaced_file_does_not_keep_the_old_crs(tmp_path, name):
    for crs in map(rasterio.CRS.from_user_input, (ROTATED_POLE, MARS, EQUAL_EARTH, "EPSG:32633")):
        files = somseg.write_labels(tmp_path / name, np.ones((3, 4), int), place=Georeference(crs.to_wkt(), TRANSFORM))
        with rasterio.open(tmp_path / name) as raster:
            assert raster.crs == crs and raster.transform[:6] == TRANSFORM
        assert sorted(files) == sorted(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "greatest"), [("a.ome.tif", 3), ("a.OME.TIFF", 70_000)])
def test_a_file_named_ome_is_ome(tmp_path, name, greatest):
    labels = np.array([[0, 1, greatest]] * 2)
    somseg.write_labels(tmp_path / name, labels, pixel_size=(0.25, 0.5), description='{"a": "<&é>"}')
    with tifffile.TiffFile(tmp_path / name) as tiff:
        image = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        assert np.array_equal(tiff.asarray(), labels) and json.loads(image["Description"]) == {"a": "<&é>"}
    assert [image["Pixels"][key] for key in ("PhysicalSizeX", "PhysicalSizeY", "SizeX", "SizeY")] == [0.25, 0.5, 3, 2]


@tiled_or_not
def test_exports_keep_planes_and_folders(tmp_path, model, tile):
    (tmp_path / "in/day").mkdir(parents=True)
    stack = np.broadcast_to(two_halves(), (2, 3, 60, 80, 3))
    tifffile.imwrite(tmp_path / "in/day/a.tif", stack, imagej=True, metadata={"axes": "TZYXS"})
    somseg.classify_files(tmp_path / "in", tmp_path / "out", model, plane=6, exports=["geojson", "coco"], tile=tile)
    features = json.loads((tmp_path / "out/geojson/day/a.geojson").read_text())["features"]
    assert [each["geometry"]["plane"] for each in features] == [{"c": -1, "z": 2, "t": 1}] * 2
    assert json.loads((tmp_path / "out/coco/day/a.json").read_text())["images"][0]["file_name"] == "day/a.tif"


@tiled_or_not
def test_a_frame_is_masked(tmp_path, photo, taught, tile):
    tifffile.imwrite(tmp_path / "a.tif", np.pad(photo, ((20, 20), (0, 0), (0, 0))))
    somseg.classify_files(tmp_path / "a.tif", tmp_path / "classes", taught, tile=tile)
    somseg.segment_files(tmp_path / "a.tif", tmp_path / "regions", "kmeans", tile=tile)
    for folder in "classes", "regions":
        labels = tifffile.imread(tmp_path / folder / "labels/a.tif")
        assert np.array_equal(labels > 0, np.pad(np.ones(photo.shape[:2], bool), ((20, 20), (0, 0))))


def test_no_absolute_path_is_written(tmp_path):
    source, out = save(tmp_path / "a.png", two_halves()), tmp_path / "out"
    MergeWeights.load(None).save(weights := tmp_path / "own.npz")
    somseg.segment_files(source, out, weights=weights)
    assert b'"own.npz"' in (out / "labels/a.png").read_bytes()
    for name in "a.json", "a.geojson", "a.svg":
        assert tmp_path.name not in somseg.export(somseg.segment(source), tmp_path / name)[0].read_text()


def ome_zarr(path, form, levels, scales, unit="micrometer"):
    """Of (t, c, z, y, x) arrays. Returns its multiscale."""
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": unit} for name in "zyx"]
    moved = {"type": "translation", "translation": [0, 0, 1, 50, 70]}
    steps = [[{"type": "scale", "scale": [1, 1, *scale]}, moved] for scale in scales]
    multiscale = {
        "axes": axes,
        "datasets": [{"path": str(n), "coordinateTransformations": each} for n, each in enumerate(steps)],
        "coordinateTransformations": [{"type": "scale", "scale": [0.1, 1, 1, 1, 1]}],
    } | ({"version": "0.4"} if form == 2 else {})
    about = {"multiscales": [multiscale]}
    group = zarr.create_group(
        path, zarr_format=form, attributes=about if form == 2 else {"ome": about | {"version": "0.5"}}
    )
    for n, level in enumerate(levels):
        group.create_array(str(n), data=level, dimension_names=list("tczyx") if form == 3 else None)
    return multiscale


@pytest.mark.parametrize("form", [2, 3])
def test_zarr_labels_fit_their_image(tmp_path, model, form):
    picture, stack = speckled(601, 151), np.zeros((2, 3, 4, 601, 151), np.uint8)
    stack[1, :, 2] = np.moveaxis(picture, 2, 0)
    # Rounded up; rounded down, and shrunk in depth too; shrunk more across than down.
    levels = [stack, stack[..., ::2, ::2], stack[..., ::2, :600:3, :150:3], stack[..., ::2, :600:3, ::6]]
    scales = [[2, 0.5, 0.5], [2, 1, 1], [4, 1.5, 1.5], [4, 1.5, 3]]
    multiscale = ome_zarr(tmp_path / "a.zarr", form, levels, scales)
    assert not somseg.classify_files(tmp_path / "a.zarr", tmp_path / "out", model, plane=7, tile=128).failures
    shutil.copytree(tmp_path / "out/labels/a.zarr/labels", tmp_path / "a.zarr/labels")

    labels = zarr.open_group(tmp_path / "a.zarr", mode="r")["labels/classes"]
    about = labels.attrs if form == 2 else labels.attrs["ome"]
    assert (
        about["multiscales"] == [multiscale | {"name": "classes"}] and about.get("version") == [None, "0.5"][form - 2]
    )
    whole = np.zeros((2, 1, 4, 601, 151), np.uint8)
    whole[1, 0, 2] = model.classify(picture).classes
    for n, level in enumerate(
        [whole, whole[..., ::2, ::2], whole[..., ::2, :600:3, :150:3], whole[..., ::2, :600:3, ::6]]
    ):
        assert np.array_equal(labels[str(n)], level)


def test_a_plain_zarr_array_gets_a_pyramid(tmp_path, model):
    zarr.create_array(tmp_path / "a.zarr", data=(picture := speckled(601, 151)))
    somseg.classify_files(tmp_path / "a.zarr", tmp_path / "out", model, pixel_size=0.25)
    labels = zarr.open_group(tmp_path / "out/labels/a.zarr/labels/classes", mode="r")
    assert np.array_equal(labels["1"], model.classify(picture).classes[::2, ::2])
    assert labels.attrs["multiscales"][0]["datasets"][1]["coordinateTransformations"][0]["scale"] == [0.5, 0.5]


@pytest.mark.parametrize(
    ("unit", "micrometres"),
    [
        ("picometer", 1e-6),
        ("micrometer", 1),
        ("meter", 1e6),
        ("kilometer", 1e9),
        ("yottameter", 1e30),
        ("foot", 304_800),
        ("hectometer", 1e8),
        ("µm", 1),
    ],
)
def test_zarr_units(tmp_path, unit, micrometres):
    ome_zarr(tmp_path / "a.zarr", 3, [np.ones((1, 1, 1, 2, 2), np.uint8)], [[1, 2, 3]], unit)
    assert somseg.read_image(tmp_path / "a.zarr").pixel_size == pytest.approx((3 * micrometres, 2 * micrometres))


def test_tiles_are_written_without_isal(tmp_path, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "isal.isal_zlib", None)
    somseg.classify_files(save(tmp_path / "a.png", two_halves()), tmp_path / "out", model, tile=64, workers=1)
    assert np.array_equal(tifffile.imread(tmp_path / "out/labels/a.tif"), model.classify(two_halves()).classes)
