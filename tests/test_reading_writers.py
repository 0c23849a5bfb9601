"""Files as GDAL, slide scanners and microscopes save them. A window must always be that part of the whole."""

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
import zarr
from rasterio.enums import ColorInterp

from somseg import SomsegError, read_image
from somseg.batch.reading import Reading
from somseg.batch.sources import Source
from somseg.files.scenes import FileScene

Y, X = np.mgrid[:150, :200]
RGB = np.dstack([X + 20, Y + 50, 240 - X]).astype(np.uint8)
VALID = (Y >= 130) | (X >= 140)  # A whole block is missing.
RGBA = np.dstack([RGB, VALID * np.uint8(255)])
TILED = {"tiled": True, "blockxsize": 64, "blockysize": 64}
COG = {"driver": "COG", "blocksize": 128}
COLOURS = ColorInterp.red, ColorInterp.green, ColorInterp.blue
# 16 x 16 red pixels as YCbCr 4:2:2, in a bare JPEG 2000 codestream.
SUBSAMPLED_RED = bytes.fromhex(
    "ff4fff51002f000000000010000000100000000000000000000000100000001000000000000000000003070101070201070201"
    "ff52000c00000001000004040001ff5c00044040ff90000a00000000004a0001ff93c7d432115054afdf47b2b70000000061212f"
    "dac4400000c2425fff7fc7d428115054af28e761400000018484bbaf580061212fcfb41814005cadd11fffd9"
)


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


def assert_reads_as(path, pixels, valid=True, error=0, **options):
    image, scene = read_image(path, **options), FileScene.open(path, **options)
    assert image.pixels.shape == pixels.shape
    assert (image.valid == valid).all()
    assert np.abs(image.pixels[image.valid].astype(float) - pixels[image.valid]).mean() <= error
    box = slice(1, len(pixels)), slice(7, pixels.shape[1] - 1)
    window = scene.window(*box)
    assert np.array_equal(window.pixels, image.pixels[box], equal_nan=True)
    assert np.array_equal(window.valid, image.valid[box])
    assert (scene.place, window.pixel_size, window.band_names) == (image.place, image.pixel_size, image.band_names)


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


def write_tile(path, data, side, compression, description="Aperio Image Library\n|MPP = 0.5"):
    layout = {"shape": (side, side, 3), "dtype": np.uint8, "tile": (side, side), "photometric": "rgb"}
    tifffile.imwrite(path, iter([data]), compression=compression, description=description, metadata=None, **layout)


@pytest.mark.parametrize("tagged", [False, True])
@pytest.mark.parametrize("subsampled", [False, True])
def test_jpeg_2000_in_ycbcr(path, subsampled, tagged):
    full = imagecodecs.jpeg2k_encode(np.full((16, 16, 3), (76, 85, 255), np.uint8), codecformat="j2k", mct=False)
    write_tile(path, SUBSAMPLED_RED if subsampled else full, 16, *((33004, "") if tagged else (33003,)))
    if tagged:
        with tifffile.TiffFile(path, mode="r+") as file:
            file.pages.first.tags["PhotometricInterpretation"].overwrite(6)
    assert_reads_as(path, np.full((16, 16, 3), (254, 0, 0)), error=1)


@pytest.mark.parametrize("kind", [(33005,), (33003, "Not from a scanner")])
def test_jpeg_2000_in_rgb(path, kind):
    write_tile(path, imagecodecs.jpeg2k_encode(RGB[:64, :64].copy(), codecformat="j2k"), 64, *kind)
    assert_reads_as(path, RGB[:64, :64])


def write_channel_files(folder, depth):
    """An OME-TIFF with a file for each channel."""
    planes = "".join(
        f'<TiffData FirstC="{c}" FirstZ="{z}" IFD="{z}"><UUID FileName="{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(3)
        for z in range(depth)
    )
    sizes = f'SizeX="200" SizeY="150" SizeZ="{depth}" SizeC="3" SizeT="1"'
    paths = [folder / f"{c}.ome.tif" for c in range(3)]
    for c, path in enumerate(paths):
        xml = (
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{c}"><Image ID="Image:0">'
            f'<Pixels DimensionOrder="XYZCT" Type="uint8" {sizes}>{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(path, np.stack([RGB[:, :, c] + z for z in range(depth)]), description=xml, metadata=None)
    return paths


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("depth", [1, 2])
def test_ome_tiff_in_several_files(tmp_path, depth):
    assert_reads_as(write_channel_files(tmp_path, depth)[1], RGB + (depth - 1), plane=depth)


def test_an_image_depends_on_its_other_files(tmp_path):
    paths = write_channel_files(tmp_path, 1)
    source = Source(paths[0], "0.ome.tif", "0")
    assert Reading().files_of(source) == paths
    FileScene.open(paths[0]).window(slice(0, 1), slice(0, 1))
    with tifffile.TiffFile(paths[2]) as file:
        xml = file.ome_metadata
    tifffile.imwrite(paths[2], RGB[:, :, 0], description=xml, metadata=None, compression="zlib")
    assert_reads_as(paths[0], RGB[:, :, [0, 1, 0]])
    paths[1].unlink()
    assert Reading().files_of(source) == paths[::2]
    paths[0].write_bytes(b"damaged")
    assert Reading().files_of(source) == paths[:1]


@pytest.mark.parametrize("name", ["mask.tif", "mask.png"])
def test_a_mask_has_nodata_but_no_profile(path, name):
    tifffile.imwrite(path, RGB)
    profile = imagecodecs.cms_profile("gray", whitepoint=[0.3127, 0.329, 1], gamma=3.0)
    values = np.where(Y < 9, 255, VALID).astype(np.uint8)
    PIL.Image.fromarray(values).save(mask := path.with_name(name), icc_profile=profile)
    auxiliary = path.with_name(f"{name}.aux.xml")
    auxiliary.write_text("<PAMDataset><PAMRasterBand><NoDataValue>255</NoDataValue></PAMRasterBand></PAMDataset>")
    assert_reads_as(path, RGB, values == 1, mask=mask)
    assert Reading(mask=mask).files_of(Source(path, "a.tif", "a")) == [path, mask, auxiliary]


def test_the_order_of_axes_is_guessed_only_for_plain_arrays(path):
    values = np.arange(4 * 50 * 20, dtype=np.uint16).reshape(4, 50, 20)
    tifffile.imwrite(path, values, photometric="minisblack", planarconfig="contig")
    assert_reads_as(path, values)
    zarr.create_array(store := path.with_suffix(".zarr"), data=values)
    for read in read_image, FileScene.open:
        with pytest.raises(SomsegError, match="bands last"):
            read(store)
