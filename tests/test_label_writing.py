import errno
import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
from helpers import label_images, load
from hypothesis import given
from hypothesis import strategies as st

from somseg import SomsegError
from somseg.core.image import Georeference
from somseg.io.writers.rasters import label_suffix, write_labels, write_raster
from somseg.results.colours import label_colours

PLACE = Georeference(rasterio.CRS.from_epsg(32633).to_wkt(), (30, 2, 400_000, 2, -30, 5_000_000))
SETTINGS = {"method": "merge", "model": "é=葉\n🌿"}
DESCRIPTION = json.dumps(SETTINGS, indent=1, ensure_ascii=False)
SIZES = [(0, np.uint8), (255, np.uint8), (256, np.uint16), (65_535, np.uint16), (65_536, np.uint32)]


def ramp(greatest):
    return np.linspace(0, greatest, 600).astype(np.int32).reshape(20, 30)


@given(label_images(), st.sampled_from([1, 100, 20_000]), st.sampled_from([".png", ".tif"]), st.sampled_from("CF"))
def test_labels_read_back(tmp_path_factory, labels, factor, suffix, order):
    path = tmp_path_factory.mktemp("labels") / f"a{suffix}"
    write_labels(path, np.asarray(labels * factor, order=order))
    assert np.array_equal(load(path), labels * factor)


@pytest.mark.parametrize(("greatest", "dtype"), SIZES[:-1])
def test_png(tmp_path, greatest, dtype):
    write_labels(str(tmp_path / "a.png"), ramp(greatest), description=DESCRIPTION)
    with PIL.Image.open(tmp_path / "a.png") as opened:
        assert json.loads(opened.info["Description"]) == SETTINGS
        assert np.array(opened).dtype == dtype and np.array_equal(opened, ramp(greatest))
        if greatest < 256:
            shown = np.array(opened.convert("RGBA"))
            assert np.array_equal(shown[:, :, :3], label_colours(greatest)[ramp(greatest)])
            assert np.array_equal(shown[:, :, 3], (ramp(greatest) > 0) * 255)


@pytest.mark.parametrize(("greatest", "dtype"), SIZES)
def test_tiff(tmp_path, greatest, dtype):
    colours = label_colours(greatest)[::-1]
    write_labels(tmp_path / "a.tif", ramp(greatest), colours, None, (0.325, 0.5), DESCRIPTION)
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        page = tiff.pages.first
        assert page.dtype == dtype and page.compression != 1 and np.array_equal(tiff.asarray(), ramp(greatest))
        assert tiff.imagej_metadata["unit"] == "micron" and page.resolution == pytest.approx((1 / 0.325, 2))
        assert json.loads(page.software) == SETTINGS
        assert greatest > 255 or np.array_equal(page.colormap.T[: greatest + 1] >> 8, colours)
    write_labels(tmp_path / "a.tif", ramp(greatest), description=DESCRIPTION)
    assert json.loads(tifffile.tiffcomment(tmp_path / "a.tif")) == SETTINGS


@pytest.mark.parametrize(("greatest", "dtype"), SIZES)
def test_geotiff(tmp_path, greatest, dtype):
    write_labels(tmp_path / "a.tif", ramp(greatest), place=PLACE, description=DESCRIPTION)
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]
    with rasterio.open(tmp_path / "a.tif") as raster:
        assert raster.crs.to_epsg() == 32633 and raster.transform[:6] == PLACE.transform and raster.nodata == 0
        assert raster.read(1).dtype == dtype and np.array_equal(raster.read(1), ramp(greatest))
        assert json.loads(raster.tags()["TIFFTAG_IMAGEDESCRIPTION"]) == SETTINGS
        assert greatest > 65_535 or raster.colormap(1)[greatest][:3] == tuple(label_colours(greatest)[greatest])


@pytest.mark.parametrize("crs", [PLACE.crs, rasterio.CRS.from_epsg(4326).to_wkt(), ""])
@pytest.mark.parametrize("linear", [(0.5, 0, 0, -0.25), (0.5, 0, 0, 0.25), (-0.5, 0, 0, -0.25), (0.5, 0.1, 0.2, -0.25)])
def test_gdal_reads_back_any_transform(tmp_path, crs, linear):
    transform = (*linear[:2], 12.125, *linear[2:], 47.5)
    assert len(write_labels(tmp_path / "a.tif", ramp(3), place=Georeference(crs, transform))) == 1
    with rasterio.open(tmp_path / "a.tif") as raster:
        assert raster.transform[:6] == transform and raster.crs == (crs or None)


@pytest.mark.parametrize("shape", [(5, 3), (1, 1), (3, 7, 3), (4, 1, 4)])
@pytest.mark.parametrize(
    ("name", "place"),
    [("a.png", None), ("a.tif", None), ("a.tif", PLACE), ("a.tif", Georeference("", PLACE.transform))],
)
def test_rasters(tmp_path, shape, name, place):
    array = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    write_raster(tmp_path / name, array, place)
    assert np.array_equal(load(tmp_path / name), array)
    if place:
        with rasterio.open(tmp_path / name) as raster:
            assert raster.transform[:6] == place.transform and raster.nodata is None
            assert (raster.colorinterp[-1].name == "alpha") == (shape[2:] == (4,))


@pytest.mark.parametrize(
    ("name", "labels", "colours", "message"),
    [
        ("a.png", ramp(65_536), None, r"Write a \.tif"),
        ("a.jpg", ramp(3), None, "must end in"),
        ("a.png", -ramp(3), None, "down to -3"),
        ("a.png", ramp(3) / 2, None, "integers"),
        ("a.png", ramp(3)[0], None, "height, width"),
        ("a.png", ramp(3), label_colours(2), r"need \(4, 3\)"),
        ("a.png", ramp(3), label_colours(3) / 255, "0 to 255"),
    ],
)
def test_refusals(tmp_path, name, labels, colours, message):
    with pytest.raises(SomsegError, match=message):
        write_labels(tmp_path / name, labels, colours)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "place"), [("a.png", None), ("a.tif", None), ("a.tif", PLACE)])
def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch, name, place):
    def fill(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    write_labels(tmp_path / name, ramp(3), place=place)
    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(OSError, match="No space"):
        write_labels(tmp_path / name, ramp(9), place=place)
    assert [path.name for path in tmp_path.iterdir()] == [name] and np.array_equal(load(tmp_path / name), ramp(3))


def test_label_suffix():
    assert label_suffix(".jpg", 65_535, None) == ".png"
    assert label_suffix(".jpg", 65_536, None) == label_suffix(".TIFF", 1, None) == ".tif"
    assert label_suffix(".jp2", 1, PLACE) == ".tif"
