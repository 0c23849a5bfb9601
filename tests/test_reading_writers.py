"""Files as GDAL, slide scanners and microscopes save them. A window must always be that part of the whole."""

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

from somseg import SomsegError, read_image
from somseg.batch.inputs import InputFile
from somseg.batch.reading import ReadOptions
from somseg.io.scenes import FileScene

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
    source = InputFile(paths[0], "0.ome.tif", "0")
    assert ReadOptions().files_of(source) == paths
    FileScene.open(paths[0]).window(slice(0, 1), slice(0, 1))
    with tifffile.TiffFile(paths[2]) as file:
        xml = file.ome_metadata
    tifffile.imwrite(paths[2], RGB[:, :, 0], description=xml, metadata=None, compression="zlib")
    assert_reads_as(paths[0], RGB[:, :, [0, 1, 0]])
    paths[1].unlink()
    assert ReadOptions().files_of(source) == paths[::2]
    paths[0].write_bytes(b"damaged")
    assert ReadOptions().files_of(source) == paths[:1]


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


def text_tag(code, text):
    return {"extratags": [(code, "B", len(data := text.encode()), data, True)]}


PHILIPS = (
    '<?xml version="1.0"?><DataObject><DataObject ObjectType="PixelDataRepresentation"><Attribute '
    'Name="DICOM_PIXEL_SPACING">"0.0005" "0.00025"</Attribute></DataObject></DataObject>'
)
FEI = "[Scan]\nPixelWidth=2.5e-007\nPixelHeight=5e-007\n[PrivateFei]\nDatabarHeight=20\n[Image]\nResolutionY="
PHENOM = '<FeiImage><pixelWidth unit="nm">250</pixelWidth><databarHeight>20</databarHeight></FeiImage>'


@pytest.mark.parametrize(
    ("options", "size", "rows"),
    [
        (text_tag(34682, FEI + "130"), (0.25, 0.5), 130),
        (text_tag(34682, FEI + "150"), (0.25, 0.5), 150),
        (text_tag(50431, "PixelSizeX=250e-9\nPixelSizeY=500e-9\nImageStripSize=20"), (0.25, 0.5), 130),
        (text_tag(34683, PHENOM), (0.25, 0.25), 130),
        (text_tag(34118, "0\nAP_IMAGE_PIXEL_SIZE\nImage Pixel Size = 2.5 \u00b5m"), (2.5, 2.5), 150),
        (text_tag(34118, "0\nAP_PIXEL_SIZE\nPixel Size = 100 nm"), (0.512, 0.512), 150),
        (text_tag(700, '<iScan Magnification="40" ScanRes="0.25"/>'), (0.25, 0.25), 150),
        ({"software": "Philips DP v1.0", "description": PHILIPS}, (0.25, 0.5), 150),
        ({"software": "PerkinElmer-QPI", "resolution": (2000, 2000), "resolutionunit": 3}, (5, 5), 150),
        ({"resolution": (40000, 20000), "resolutionunit": 3}, (0.25, 0.5), 150),
        ({"resolution": (2000, 2000), "resolutionunit": 3}, None, 150),
        ({"resolution": (300, 300), "description": "ImageJ=1.53t\nunit=inch"}, None, 150),
    ],
)
def test_what_instruments_state(path, options, size, rows):
    tifffile.imwrite(path, RGB[:, :, 0], metadata=None, **options)
    assert read_image(path).pixel_size == size
    assert_reads_as(path, RGB[:, :, :1], rows > Y)


@pytest.mark.parametrize(
    ("unit", "size"),
    [
        *((unit, 0.5) for unit in ("\\u03BCm", "\\u00B5m", "um", "Microns", "micrometres")),
        *((unit, 5e-5) for unit in ("\\u212B", "\\u00C5", "Angstroms")),
        ("nanometer", 5e-4),
        ("1/nm", None),
        ("pixel", None),
    ],
)
def test_spellings_of_a_unit(path, unit, size):
    tifffile.imwrite(path, RGB, resolution=(2, 2), description=f"ImageJ=1.53t\nunit={unit}", metadata=None)
    assert read_image(path).pixel_size == (size and (size, size))


def test_zeiss_data_bar(path):
    values = RGB[:, :, 0].copy()
    values[125:149], values[126:148, 1:-1], values[130:140, 20:90:3] = 0, 255, 0
    tifffile.imwrite(path, values, metadata=None, **text_tag(34118, "0"))
    assert_reads_as(path, values[:, :, None], Y < 125)


def test_olympus_saves_two_versions_of_one_image(path):
    with tifffile.TiffWriter(path) as file:
        file.write(RGB, metadata=None)
        file.write(X.astype(np.uint16), metadata=None, **text_tag(33560, "SIS0" + "\0" * 56))
    assert_reads_as(path, RGB)
    assert_reads_as(path, X[:, :, None], plane=2)


def test_akoya_names_its_channels(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.qptiff") as file:
        for band, name in enumerate(["DAPI", "FITC"]):
            text = f"<PerkinElmer-QPI-ImageDescription><Name>{name}</Name></PerkinElmer-QPI-ImageDescription>"
            file.write(RGB[:, :, band], software="PerkinElmer-QPI", description=text, metadata=None)
        file.write(RGB[::9, ::9], software="PerkinElmer-QPI", metadata=None)
    assert_reads_as(path, RGB[:, :, 1:2], bands=["fitc"])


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
