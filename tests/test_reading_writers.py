"""Masks, colour tables and codecs as writers use them. A window must always be that part of the whole."""

import struct

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageCms
import pytest
import rasterio
import rasterio.shutil
import skimage.data
import tifffile
import zarr
from rasterio.enums import ColorInterp
from reading_helpers import RGB, X, Y, assert_reads_as

from somseg import SomsegError, read_image
from somseg.batch.inputs import InputFile
from somseg.batch.reading import ReadOptions
from somseg.io.scenes import FileScene

VALID = (Y >= 130) | (X >= 140)  # A whole block is missing.
RGBA = np.dstack([RGB, VALID * np.uint8(255)])
TILED = {"tiled": True, "blockxsize": 64, "blockysize": 64}
COG = {"driver": "COG", "blocksize": 128}
COLOURS = ColorInterp.red, ColorInterp.green, ColorInterp.blue


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def write_map(path, array, driver="GTiff", mask=None, roles=None, **options):
    height, width, count = array.shape
    options |= {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6), "dtype": array.dtype}
    with rasterio.open(path, "w", driver, width, height, count, **options) as dataset:
        dataset.write(np.moveaxis(array, 2, 0))
        if mask is not None:
            dataset.write_mask(mask)
        if roles:
            dataset.colorinterp = roles


@pytest.mark.parametrize("codec", ["jpeg", "webp", "lerc", "lerc_zstd", "zstd"])
def test_cloud_optimised(path, codec):
    error = 3 if codec in ("jpeg", "webp") else 0
    write_map(path, RGB, mask=VALID, compress=codec, **COG)
    assert_reads_as(path, RGB, VALID, error)
    write_map(path, RGBA, roles=(*COLOURS, ColorInterp.alpha), compress=codec, **COG)
    assert_reads_as(path, RGB, VALID, error)


@pytest.mark.parametrize("layout", [TILED, {}, {"interleave": "band"}])
@pytest.mark.parametrize("bands", [[0], [1], [0, 1, 2]])
def test_lerc_keeps_nan(path, layout, bands):
    if bands == [1] and not rasterio.env.GDALVersion.runtime().at_least("3.10"):
        pytest.skip("This GDAL cannot write NaN to only one band.")
    values = RGB[:, :, : max(bands) + 1].astype(np.float32)
    for band in bands:
        values[~VALID, band] = np.nan
    write_map(path, values, compress="lerc", **layout)
    assert_reads_as(path, values, VALID)


@pytest.mark.parametrize("options", [{"interleave": "band"}, {"photometric": "minisblack"}, {}])
@pytest.mark.parametrize("layout", [TILED, {}])
def test_jpeg_with_no_colour_transform(path, options, layout):
    write_map(path, RGB, compress="jpeg", **options, **layout)
    assert_reads_as(path, RGB, error=1)


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("f4", float(np.finfo("f4").min)), ("f4", np.nan), ("f4", -9999), ("u2", 65535)]
)
def test_sparse_blocks_are_nodata(path, dtype, nodata):
    write_map(path, np.where(VALID[:, :, None], RGB.astype(float), nodata).astype(dtype), nodata=nodata, sparse_ok=True)
    assert_reads_as(path, RGB, VALID)
    write_map(path, read_image(path).pixels, nodata=nodata, sparse_ok=True, **TILED)
    assert_reads_as(path, RGB, VALID)


def test_gdal_says_which_band_is_alpha(path):
    write_map(path, RGBA, roles=(*COLOURS[::-1], ColorInterp.undefined))
    assert_reads_as(path, RGBA)
    write_map(path, RGBA.astype(np.uint16), roles=(*COLOURS, ColorInterp.alpha))
    assert_reads_as(path, RGB, VALID)


@pytest.mark.parametrize("name", ["mask.tif", "mask.png"])
def test_a_mask_has_nodata_but_no_profile(path, name):
    tifffile.imwrite(path, RGB)
    profile = imagecodecs.cms_profile("gray", whitepoint=[0.3127, 0.329, 1], gamma=3.0)
    values = np.where(Y < 9, 255, VALID).astype(np.uint8)
    PIL.Image.fromarray(values).save(mask := path.with_name(name), icc_profile=profile)
    auxiliary = path.with_name(f"{name}.aux.xml")
    auxiliary.write_text("<PAMDataset><PAMRasterBand><NoDataValue>255</NoDataValue></PAMRasterBand></PAMDataset>")
    assert_reads_as(path, RGB, values == 1, mask=mask)
    assert ReadOptions(mask=mask).files_of(InputFile(path, "a.tif", "a")) == [path, mask, auxiliary]


def test_the_order_of_axes_is_guessed_only_for_plain_arrays(path):
    values = np.arange(4 * 50 * 20, dtype=np.uint16).reshape(4, 50, 20)
    tifffile.imwrite(path, values, photometric="minisblack", planarconfig="contig")
    assert_reads_as(path, values)
    zarr.create_array(store := path.with_suffix(".zarr"), data=values)
    for read in read_image, FileScene.open:
        with pytest.raises(SomsegError, match="bands last"):
            read(store)


@pytest.mark.parametrize("compression", [None, "zlib", "jpeg"])
def test_tiles_that_were_never_stored(path, compression):
    corners = [(y, x) for y in range(0, 150, 64) for x in range(0, 200, 64)]
    tiles = (None if (y, x) in ((0, 64), (128, 64)) else RGB[y : y + 64, x : x + 64] for y, x in corners)
    tifffile.imwrite(path, tiles, shape=RGB.shape, dtype="u1", tile=(64, 64), compression=compression)
    assert_reads_as(path, RGB, (Y // 64 == 1) | (X // 64 != 1), error=2)


def test_a_sparse_map_with_one_band_at_zero(path):
    values = RGB * (X >= 64)[:, :, None]
    values[:64, :, 1] = 0
    write_map(path, values, sparse_ok=True, interleave="band", **TILED)
    assert_reads_as(path, values, X >= 64)


@pytest.mark.parametrize(("name", "driver"), [("a.tif", "GTiff"), ("a.png", "PNG")])
def test_mask_beside_the_image(tmp_path, name, driver):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        write_map(source := tmp_path / "source.tif", RGB, mask=VALID)
        rasterio.shutil.copy(source, path := tmp_path / name, driver=driver)
    assert_reads_as(path, RGB, VALID)
    mask = tmp_path / f"{name}.msk"
    assert mask in ReadOptions().files_of(InputFile(path, name, "a"))
    tifffile.imwrite(mask, np.ones((9, 9), np.uint8))
    with pytest.raises(SomsegError, match=r"\.msk is of another size"):
        read_image(path)
    mask.write_bytes(b"damaged")
    with pytest.raises(SomsegError, match=r"\.msk is damaged"):
        read_image(path)


def test_mask_appended_to_a_jpeg(path):
    write_map(path, RGB, mask=VALID)
    rasterio.shutil.copy(path, path.with_suffix(".jpg"), driver="JPEG")
    assert not path.with_suffix(".jpg.msk").exists()
    assert_reads_as(path.with_suffix(".jpg"), RGB, VALID, error=2)


@pytest.mark.parametrize("options", [{}, {"profile": "geotiff"}])  # The second puts it in an .aux.xml file.
def test_nodata_given_as_a_colour(path, options):
    write_map(path, RGB, **options)
    with rasterio.open(path, "r+") as dataset:
        dataset.update_tags(NODATA_VALUES="25 53 235")
    assert_reads_as(path, RGB, (X != 5) | (Y != 3))


@pytest.mark.parametrize(
    ("dtype", "nodata", "masked"), [("i2", -9999, 1), ("u2", 0, 1), ("f4", -1, 1), ("u1", 0, 0), ("u1", 255, 0)]
)
def test_nodata_in_one_band(path, dtype, nodata, masked):
    values = RGB.astype(dtype)
    values[:9] = values[9:20, :, 1] = nodata
    write_map(path, values, nodata=nodata)
    assert_reads_as(path, values, (20 if masked else 9) <= Y)
    assert_reads_as(path, values[:, :, [0, 2]], Y >= 9, bands=[1, 3])


def test_infrared_that_gdal_tagged_as_alpha(path):
    write_map(path, values := np.dstack([RGB, (X * VALID).astype(np.uint8)]))
    assert_reads_as(path, values)
    for alpha in np.minimum(X * 9, 255), VALID * 128:  # A feathered edge, and a see-through overlay.
        write_map(path, values := np.dstack([RGB, alpha.astype(np.uint8)]))
        assert_reads_as(path, RGB, alpha > 0)
        assert_reads_as(path, values[:, :, [3, 0]], bands=[4, 1])


def test_bands_are_numbered_as_stored(path):
    values = np.dstack([RGBA, RGB[:, :, 0] // 2])
    write_map(path, values, roles=(*COLOURS, ColorInterp.alpha, ColorInterp.undefined))
    assert_reads_as(path, values[:, :, [4, 0]], VALID, bands=[5, 1])


RAMP = np.arange(256, dtype=np.uint16) * 257
GREEN = np.stack([RAMP * 0, RAMP, RAMP * 0])


@pytest.mark.parametrize("table", [GREEN, np.random.default_rng(0).integers(0, 65536, (3, 256), np.uint16)])
@pytest.mark.parametrize("writer", [{"imagej": True}, {"ome": True}, {"extratags": [(34118, "s", 0, "0", True)]}])
def test_a_lookup_table_is_for_display(path, writer, table):
    tifffile.imwrite(path, RGB[:, :, 0], colormap=table, photometric="palette", **writer)
    assert_reads_as(path, RGB[:, :, :1])


def test_an_inverting_table_is_for_display(path):
    tifffile.imwrite(path, RGB[:, :, 0], photometric="miniswhite", description="ImageJ=1.53t", metadata=None)
    assert_reads_as(path, RGB[:, :, :1])


@pytest.mark.parametrize("description", ["", "ImageJ=1.53t"])
def test_a_palette_picture_keeps_its_colours(path, description):
    picture = PIL.Image.fromarray(skimage.data.astronaut()).quantize()
    picture.save(path, description=description)
    assert_reads_as(path, np.array(picture.convert("RGB")))


@pytest.mark.parametrize("count", [4, 256])
def test_a_map_keeps_the_colours_of_classes_but_not_of_a_ramp(path, count):
    write_map(path, values := (X[:, :, None] % count).astype(np.uint8))
    with rasterio.open(path, "r+") as dataset:
        dataset.write_colormap(1, {i: (0, i * (255 // (count - 1)), 9) for i in range(count)})
    assert_reads_as(path, values if count == 256 else values * [0, 85, 0] + [0, 0, 9])


def write_by_hand(path, data, tags):
    tags = {256: 4, 257: 2, 258: 8, 259: 1, 273: 8, 277: 3, 278: 2, 279: len(data)} | tags
    entries = b"".join(struct.pack("<HHII", code, 3, 1, value) for code, value in sorted(tags.items()))
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(data)) + data + bytes([len(tags), 0]) + entries + bytes(4))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_subsampled_ycbcr(path, orientation):
    write_by_hand(path, bytes([10, 20, 50, 60, 128, 128, 30, 40, 70, 80, 128, 128]), {262: 6, 274: orientation})
    plain = path.with_name("plain.tif")
    write_by_hand(plain, bytes(np.arange(10, 90, 10, np.uint8).repeat(3)), {262: 2, 274: orientation})
    assert np.array_equal(read_image(path).pixels, read_image(plain).pixels)


def test_a_plain_strip_of_the_wrong_length(path):
    for length in 0, 9999:
        write_by_hand(path, RGB[:2, :4].tobytes(), {262: 2, 279: length})
        assert np.array_equal(read_image(path).pixels, RGB[:2, :4])


@pytest.mark.parametrize("compression", [6, 8, 32809, 12345])
def test_what_libtiff_cannot_decode_is_refused(path, capfd, compression):
    write_by_hand(path, bytes(24), {259: compression, 262: 6})
    with pytest.raises(SomsegError, match="unsupported"):
        read_image(path)
    assert capfd.readouterr().err == ""


def test_lab(path):
    profiles = map(PIL.ImageCms.createProfile, ("sRGB", "LAB"))
    PIL.ImageCms.buildTransform(*profiles, "RGB", "LAB").apply(PIL.Image.fromarray(RGB)).save(path)
    assert_reads_as(path, RGB, error=1)
