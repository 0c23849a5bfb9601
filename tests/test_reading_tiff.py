"""TIFF's kinds, and georeferences."""

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
from rasterio.crs import CRS

from somseg import SomsegError, read_image
from somseg.io.readers.encoding import decode_samples
from somseg.io.readers.georeferences import sidecars
from somseg.io.readers.tiff_description import describe

STACK = np.random.default_rng(0).integers(1, 4096, (2, 3, 5, 32, 48), np.uint16)  # TZCYX
BANDS = np.moveaxis(STACK[0, 0], 0, 2)
RGB = (BANDS[:, :, :3] >> 4).astype(np.uint8)
NAMES = ["DAPI", "GFP", "c", "d", "e"]
TRANSFORM = 10, 2, 500000, 2, -10, 4650000


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def write_map(path, array, driver="GTiff", names=None, **options):
    height, width, count = array.shape
    options |= {"crs": "EPSG:32633", "transform": rasterio.Affine(*TRANSFORM), "dtype": array.dtype}
    with rasterio.open(path, "w", driver, width, height, count, **options) as dataset:
        dataset.write(np.moveaxis(array, 2, 0))
        if names:
            dataset.descriptions = names


@pytest.mark.parametrize("kind", ["ome", "imagej", "truncated"])
def test_microscope_stack(path, kind):
    if kind == "ome":
        metadata = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5, "Channel": {"Name": NAMES}}
        options = {"ome": True}
    else:
        metadata = {"unit": "um", "Labels": NAMES * 6}
        options = {"imagej": True, "resolution": (4, 2), "truncate": kind == "truncated"}
    tifffile.imwrite(path, STACK, metadata={"axes": "TZCYX", **metadata}, **options)
    with pytest.raises(SomsegError, match=r"6 planes.*--plane"):
        read_image(path)
    image = read_image(path, plane=5, bands=["gfp", 1])
    assert np.array_equal(image.pixels, np.dstack([STACK[1, 1, 1], STACK[1, 1, 0]]))
    assert (image.pixel_size, image.band_names) == ((0.25, 0.5), ("GFP", "DAPI"))


def test_channels_outside_depth(path):
    tifffile.imwrite(path, STACK[:, 0], ome=True, metadata={"axes": "CZYX"})
    assert np.array_equal(read_image(path, plane=4).pixels, np.dstack(STACK[:, 0, 3]))


def test_pages_written_one_by_one_and_volumes(path):
    with tifffile.TiffWriter(path) as file:
        for page in STACK[0, 0]:
            file.write(page)
    assert np.array_equal(read_image(path, plane=5).pixels[:, :, 0], STACK[0, 0, 4])
    tifffile.imwrite(path, STACK[0, 0], volumetric=True, tile=(16, 16))
    assert np.array_equal(read_image(path, plane=5).pixels[:, :, 0], STACK[0, 0, 4])


@pytest.mark.parametrize("array", [BANDS, BANDS[:, :, :1], BANDS[:, :, :2], BANDS[:1, :1, :1], RGB[:1]])
def test_arrays_saved_with_no_options(path, array):
    tifffile.imwrite(path, array, resolution=(300, 300))
    image = read_image(path)
    assert np.array_equal(image.pixels, array)
    assert image.pixel_size is None


@pytest.mark.parametrize("flag", [0, 1])
def test_thumbnail_is_not_a_plane(path, flag):
    with tifffile.TiffWriter(path) as file:
        file.write(RGB, metadata=None)
        file.write(RGB[::5, ::5], metadata=None, subfiletype=flag)
    assert np.array_equal(read_image(path).pixels, RGB)


def test_slide(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.svs") as file:
        file.write(RGB, tile=(16, 16), description="Aperio Image Library\n48x32|MPP = 0.499", metadata=None)
        file.write(RGB[::4, ::4], description="Aperio Image Library\n", metadata=None)
        file.write(RGB[:9, :9], description="Aperio Image Library\nlabel 9x9", metadata=None, subfiletype=1)
    image = read_image(tmp_path / "a.svs")
    assert (image.shape, image.pixel_size) == ((32, 48), (0.499, 0.499))


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        ([100, 50, 0, 128], {"photometric": "rgb", "extrasamples": [1]}, [199, 100, 0]),
        ([100, 50, 0, 0], {"photometric": "rgb", "extrasamples": [0]}, [100, 50, 0, 0]),
        ([255, 0, 0, 55], {"photometric": "separated"}, [0, 200, 200]),
        ([76, 85, 255], {"photometric": "ycbcr", "subsampling": (1, 1)}, [254, 0, 0]),
        ([55], {"photometric": "miniswhite"}, [200]),
        ([3], {"bitspersample": 4}, [51]),
    ],
)
def test_colour_models(path, stored, options, expected):
    tifffile.imwrite(path, np.full((2, 2, len(stored)), stored, np.uint8).squeeze(), **options)
    image = read_image(path)
    assert (image.pixels[0, 0].tolist(), image.mask) == (expected, None)


def test_a_window_reads_as_that_part_of_the_whole(path):
    tifffile.imwrite(path, BANDS[:, :, :4], photometric="rgb", extrasamples=[1])
    with tifffile.TiffFile(path) as file:
        pixels, _ = decode_samples(BANDS[3:9, 5:7, :4], describe(file, None).header.encoding)
    assert np.array_equal(pixels, read_image(path).pixels[3:9, 5:7])


def test_geotiff_with_nodata_and_names(path):
    values = BANDS.astype(np.float32)
    values[0] = values[1, :, 0] = nodata = np.finfo(np.float32).min
    write_map(path, values, names=NAMES, nodata=nodata)
    image = read_image(path)
    assert (image.band_names, (~image.valid).sum()) == (tuple(NAMES), 96)
    assert (~read_image(path, bands=["GFP"]).valid).sum() == 48


def test_mask_page_and_overviews(path):
    write_map(path, RGB)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "r+") as dataset:
        dataset.write_mask(RGB[:, :, 0] > 99)
        dataset.build_overviews([2, 4])
    assert np.array_equal(read_image(path).valid, RGB[:, :, 0] > 99)


@pytest.mark.parametrize(
    ("suffix", "driver", "array", "options"),
    [
        (".tif", "GTiff", BANDS, {}),
        (".tif", "GTiff", RGB, {"profile": "baseline"}),
        (".png", "PNG", RGB, {}),
        (".jp2", "JP2OpenJPEG", BANDS, {"reversible": True, "quality": 100}),
        (".jp2", "JP2OpenJPEG", BANDS[:, :, :4], {"reversible": True, "quality": 100, "geojp2": False}),
    ],
)
def test_georeference(tmp_path, suffix, driver, array, options):
    write_map(path := tmp_path / f"a{suffix}", array, driver, **options)
    if suffix == ".jp2":
        for each in sidecars(path):
            each.unlink()
    image = read_image(path)
    assert np.array_equal(image.pixels, array)
    assert image.place.transform == pytest.approx(TRANSFORM)
    assert CRS.from_wkt(image.place.crs).to_epsg() == 32633


@pytest.mark.parametrize(("name", "world"), [("a.png", "a.pgw"), ("a.JPG", "a.JGW"), ("a.tif", "a.tfw")])
def test_world_file(tmp_path, name, world):
    PIL.Image.fromarray(RGB).save(path := tmp_path / name)
    assert (read_image(path).place, sidecars(path)) == (None, [])
    (tmp_path / world).write_text("10\n2\n2\n-10\n500006\n4649996\n")
    assert (read_image(path).place.crs, read_image(path).place.transform) == ("", TRANSFORM)
    (tmp_path / "a.prj").write_text(CRS.from_epsg(32633).to_wkt(version="WKT1_ESRI"))
    assert CRS.from_wkt(read_image(path).place.crs).to_epsg() == 32633
    assert len(sidecars(path)) == 2
    (tmp_path / world).write_text("10\n1\n2\n-10\n6\n-4.5\n")
    assert read_image(path).place.transform == (10, 2, 0, 1, -10, 0)
    (tmp_path / world).write_text("10\n")
    with pytest.raises(SomsegError, match="six numbers"):
        read_image(path)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_turning_keeps_each_pixel_in_its_place(path, orientation):
    stored = np.arange(12, dtype=np.uint8).reshape(3, 4)
    tifffile.imwrite(path, stored, extratags=[(274, "H", 1, orientation)])
    path.with_suffix(".tfw").write_text("2\n0\n0\n2\n1\n1\n")
    image = read_image(path)
    x, y = np.reshape(image.place.transform, (2, 3)) @ [1.5, 0.5, 1]
    assert image.pixels[0, 1, 0] == stored[int(y / 2), int(x / 2)]


def test_georeference_needs_the_extra(path, monkeypatch):
    write_map(path, RGB)
    monkeypatch.setattr("somseg.core.errors.find_spec", lambda module: None)
    with pytest.raises(SomsegError, match=r"a\.tif is georeferenced.*\[geo\]"):
        read_image(path)
