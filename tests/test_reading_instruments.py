"""Files as slide scanners and microscopes save them."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from reading_helpers import RGB, X, Y, assert_reads_as, write_channel_files

from somseg import read_image
from somseg.batch.inputs import InputFile
from somseg.batch.reading import ReadOptions
from somseg.io.scenes import FileScene

# 16 x 16 red pixels as YCbCr 4:2:2, in a bare JPEG 2000 codestream.
SUBSAMPLED_RED = bytes.fromhex(
    "ff4fff51002f000000000010000000100000000000000000000000100000001000000000000000000003070101070201070201"
    "ff52000c00000001000004040001ff5c00044040ff90000a00000000004a0001ff93c7d432115054afdf47b2b70000000061212f"
    "dac4400000c2425fff7fc7d428115054af28e761400000018484bbaf580061212fcfb41814005cadd11fffd9"
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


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
