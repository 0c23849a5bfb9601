"""Photos, arrays and the options of `read_image`."""

import struct
import subprocess
import sys
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile

from somseg import SomsegError, read_image
from somseg.io.decoding import IMAGE_SUFFIXES, from_pillow

DEEP = np.random.default_rng(0).integers(1, 65536, (36, 40, 4), np.uint16)
DEEP[:5, :, 3] = 0
RGBA = np.where(DEEP, DEEP >> 8 | 1, 0).astype(np.uint8)
RGB, OPAQUE = RGBA[:, :, :3].copy(), DEEP[:, :, 3] > 0
PHOTO = PIL.Image.fromarray(RGB)


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png(width, height, bits, kind, rows, extra=b"", interlaced=False):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, kind, 0, 0, interlaced))
    return b"\x89PNG\r\n\x1a\n" + header + extra + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def jp2(array, box):
    """With a box added to the header, before the encoder's own colour box so that it wins."""
    data = imagecodecs.jpeg2k_encode(array, codecformat="jp2")
    header, colour = data.index(b"jp2h") - 4, data.index(b"colr") - 4
    body = data[header + 4 : colour] + struct.pack(">I", len(box) + 4) + box + data[colour : colour + 15]
    end = header + int.from_bytes(data[header : header + 4])
    return data[:header] + struct.pack(">I", len(body) + 4) + body + data[end:]


def read_bytes(path, data, **options):
    path.write_bytes(data)
    return read_image(path, **options)


def srgb(linear):
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def linear_profile(space):
    primaries = {"primaries": [0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1]} if space == "rgb" else {}
    return imagecodecs.cms_profile(space, whitepoint=[0.3127, 0.329, 1], gamma=1.0, **primaries)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif"])
def test_upright(tmp_path, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PHOTO.save(path := tmp_path / f"a{suffix}", exif=exif)
    with PIL.Image.open(path) as opened:
        assert np.array_equal(from_pillow(opened).pixels, read_image(path).pixels)
        assert np.array_equal(PIL.ImageOps.exif_transpose(opened), read_image(path).pixels)


@pytest.mark.parametrize("source", [RGBA, DEEP, RGBA[:, :, 2:], DEEP[:, :, 2:]])
@pytest.mark.parametrize("suffix", [".png", ".JPG", ".jp2"])
def test_depth_and_alpha(tmp_path, suffix, source):
    source = np.ascontiguousarray(source)
    data = imagecodecs.png_encode(source)
    if suffix == ".jp2":
        last = source.shape[2] - 1
        channels = b"".join(struct.pack(">3H", i, i == last, 0 if i == last else i + 1) for i in range(last + 1))
        data = jp2(source, b"cdef" + struct.pack(">H", last + 1) + channels)
    image = read_bytes(tmp_path / f"a{suffix}", data)
    assert image.pixels.dtype == source.dtype
    assert np.array_equal(image.pixels, source[:, :, :-1])
    assert np.array_equal(image.valid, OPAQUE)


def test_ten_bit_avif(tmp_path):
    image = read_bytes(tmp_path / "a.avif", imagecodecs.avif_encode(DEEP >> 6, 100, bitspersample=10, speed=10))
    assert np.abs(image.pixels.astype(int) - DEEP[:, :, :3])[OPAQUE].max() < 128


@pytest.mark.parametrize(
    ("bits", "row", "key"), [(1, b"\x80", 1), (4, b"\x70", 7), (8, b"\7\0", 7), (16, b"\1\0\0\0", 256)]
)
def test_transparent_grey_value(tmp_path, bits, row, key):
    data = png(2, 1, bits, 0, b"\0" + row, chunk(b"tRNS", struct.pack(">H", key)))
    assert read_bytes(tmp_path / "a.png", data).valid.tolist() == [[False, True]]


@pytest.mark.parametrize("source", [RGB, RGB[:, :, 0], DEEP[:, :, :3], DEEP[:, :, 0]])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_profiles(tmp_path, suffix, source):
    path, profile = tmp_path / f"a{suffix}", linear_profile("rgb" if source.ndim == 3 else "gray")
    if suffix == ".tif":
        tifffile.imwrite(path, source, iccprofile=profile)
    else:
        data = imagecodecs.png_encode(np.ascontiguousarray(source))
        path.write_bytes(data[:33] + chunk(b"iCCP", b"p\0\0" + zlib.compress(profile)) + data[33:])
    top = np.iinfo(source.dtype).max
    assert np.abs(read_image(path).pixels / top - srgb(np.atleast_3d(source) / top)).mean() < 0.004


@pytest.mark.parametrize("source", [RGB, RGB[:, :, 0], DEEP[:, :, :3], DEEP[:, :, 0]])
def test_jpeg2000_profile_is_applied_once(tmp_path, source):
    data = jp2(source.copy(), b"colr\2\0\0" + linear_profile("rgb" if source.ndim == 3 else "gray"))
    pixels, top = read_bytes(tmp_path / "a.jp2", data).pixels, np.iinfo(source.dtype).max
    assert pixels.shape == np.atleast_3d(source).shape
    assert np.abs(pixels / top - srgb(np.atleast_3d(source) / top)).mean() < 0.004


def test_interlaced_png_keeps_its_depth(tmp_path):
    """The first pixel is in the first of the seven passes, and the second in the sixth."""
    rows = b"".join(b"\0" + pixel.astype(">u2").tobytes() for pixel in DEEP[0, :2, :3])
    image = read_bytes(tmp_path / "a.png", png(2, 1, 16, 2, rows, interlaced=True))
    assert np.array_equal(image.pixels, DEEP[:1, :2, :3])


def test_ten_bit_heic():
    """Lossless red, teal and white columns, in a file that asks for a quarter turn."""
    pytest.importorskip("pi_heif")
    pixels = read_image(Path(__file__).parent / "data" / "ten-bit.heic").pixels
    assert (pixels.shape, pixels.dtype) == ((24, 16, 3), np.uint16)
    assert pixels[::8, 0].tolist() == [[65535, 0, 0], [0, 32800, 16400], [65535, 65535, 65535]]


@pytest.mark.parametrize("bits", [8, 10])
def test_gamut_given_by_number(tmp_path, bits):
    red_in_p3 = np.tile(np.uint8([234, 51, 35]) if bits == 8 else np.uint16([939, 205, 142]), (8, 8, 1))
    data = imagecodecs.avif_encode(red_in_p3, 100, bitspersample=bits, primaries=12, transfer=13)
    red = read_bytes(tmp_path / "a.avif", data).pixels[0, 0]
    assert red / np.iinfo(red.dtype).max == pytest.approx([1, 0, 0], abs=0.03)


def test_damaged_profile_and_exif_are_ignored(tmp_path):
    PHOTO.save(tmp_path / "a.png", "JPEG", icc_profile=b"x" * 16 + b"RGB " * 40, exif=b"Exif\0\0II*\0\x08\0\0\0\x09\0")
    code = "import sys, somseg; somseg.read_image(sys.argv[1]); "
    code += "assert not {'tifffile', 'imagecodecs', 'rasterio', 'pi_heif'} & set(sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "a.png"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"P1\n# c\n3 1\n101", [0, 255, 0]),
        (b"P4 3 1\n\xa0", [0, 255, 0]),
        (b"P2 2 1 15\n3 15\n", [51, 255]),
        (b"P5 2 1 255\n\n ", [10, 32]),
        (b"P3 1 1 1000 1 500 1000", [1, 500, 1000]),
        (b"P6 1 1 4095\n\0\1\1\0\x0f\xff", [1, 256, 4095]),
    ],
)
def test_pnm(tmp_path, data, expected):
    assert read_bytes(tmp_path / "a.pnm", data).pixels.ravel().tolist() == expected


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".png", ".tif", ".npy", ".ppm", ".apng"])
def test_stacks_need_a_plane(tmp_path, suffix):
    frames, path = [np.full((8, 9, 3), (v, 0, 9), np.uint8) for v in (10, 90, 200)], tmp_path / f"a{suffix}"
    if suffix == ".npy":
        np.save(path, frames)
    elif suffix == ".ppm":
        path.write_bytes(b"".join(b"P6 9 8 255\n" + frame.tobytes() for frame in frames))
    elif suffix == ".apng":
        frames = [frame * np.uint16(250) for frame in frames]
        path.write_bytes(imagecodecs.apng_encode(np.array(frames)))
    else:
        first, *rest = map(PIL.Image.fromarray, frames)
        first.save(path, save_all=True, append_images=rest, lossless=True)
    for plane in None, 4:
        with pytest.raises(SomsegError, match=r"3 planes.*--plane|--plane.*3 planes"):
            read_image(path, plane=plane)
    assert np.array_equal(read_image(path, plane=2).pixels, frames[1])


def test_phone_previews_are_not_a_stack(tmp_path):
    PHOTO.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[PHOTO.reduce(2)], dpi=(300, 300))
    image = read_image(tmp_path / "a.jpg")
    assert (image.shape, image.pixel_size) == (RGB.shape[:2], None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".gif", ".bmp", ".avif"])
def test_pillows_own_limit_does_not_apply(tmp_path, monkeypatch, suffix):
    PHOTO.save(path := tmp_path / f"a{suffix}")
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 10)
    assert read_image(path, plane=1).shape == RGB.shape[:2]
    assert PIL.Image.MAX_IMAGE_PIXELS == 10


def test_huge_header(tmp_path):
    with pytest.raises(SomsegError, match=r"100000 x 100000.*limit.*tile by tile"):
        read_bytes(tmp_path / "a.png", png(100000, 100000, 8, 2, b""))


@pytest.mark.parametrize("suffix", [*sorted(IMAGE_SUFFIXES), ".txt"])
@pytest.mark.parametrize("data", [None, b"", b"not an image\n" * 9])
def test_not_an_image(tmp_path, capfd, suffix, data):
    path = tmp_path / f"bad{suffix}"
    with pytest.raises(SomsegError, match=r"\ACannot read .*bad\..*\Z"):
        read_image(path) if data is None else read_bytes(path, data)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".gif", ".bmp", ".ppm", ".jp2", ".avif"])
def test_cut_short(tmp_path, capfd, suffix):
    PHOTO.save(path := tmp_path / f"a{suffix}")
    with pytest.raises(SomsegError, match="Cannot read"):
        read_bytes(path, path.read_bytes()[:-200])
    assert capfd.readouterr().err == ""


def test_bands_pixel_size_and_mask(tmp_path):
    values = RGBA.astype(np.float32)
    values[9, 0, 1] = values[9, 1, 0] = np.nan
    np.save(path := tmp_path / "a.npy", values)
    drawn = RGBA.copy()
    drawn[-1, :, :3] = 0
    PIL.Image.fromarray(drawn).save(tmp_path / "mask.png")
    image = read_image(path, bands=[3, 1], pixel_size=2, mask=tmp_path / "mask.png")
    expected = OPAQUE.copy()
    expected[-1] = expected[9, 1] = False
    assert np.array_equal(image.pixels, values[:, :, [2, 0]], equal_nan=True)
    assert np.array_equal(image.valid, expected)
    assert (image.pixel_size, image.name) == ((2, 2), str(path))


@pytest.mark.parametrize(
    "options",
    [
        *({"bands": bands} for bands in ([], [0], [4], ["red"], "1", 1)),
        *({"pixel_size": size} for size in (0, (1, 2, 3), "1", np.nan)),
        {"plane": 0},
        {"mask": "missing.png"},
        {"mask": np.ones((2, 2))},
    ],
)
def test_bad_options(tmp_path, options):
    PHOTO.save(tmp_path / "a.png")
    with pytest.raises(SomsegError):
        read_image(tmp_path / "a.png", **options)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGBX", "RGBa", "CMYK", "YCbCr", "HSV", "I", "F"])
def test_pillow_modes(mode):
    given = PIL.Image.new("RGBA" if mode == "RGBa" else "RGB", (3, 2), "white").convert(mode)
    before = given.tobytes(), given.mode, dict(given.info)
    assert (from_pillow(given).pixels == 255).all()
    assert (given.tobytes(), given.mode, given.info) == before


@pytest.mark.parametrize("source", [RGB, RGB[:, :, 0]])
def test_jpeg_whose_data_ends_early(tmp_path, source):
    source = np.tile(source, (4, 4, 1)[: source.ndim])
    source[-32:] = 128  # The shade that the decoder fills with.
    PIL.Image.fromarray(source).save(path := tmp_path / "a.jpg", comment=b"\xff\xd9")
    assert (read_image(path).pixels[-1] == 128).all()
    data = path.read_bytes()
    for damaged in data[:-3000] + b"\xff\xd9", data[:2000] + data[5000:]:
        with pytest.raises(SomsegError, match="damaged"):
            read_bytes(path, damaged)


def test_bands_reach_alpha(tmp_path):
    PIL.Image.fromarray(RGBA).save(path := tmp_path / "a.png")
    image = read_image(path, bands=[4, 1])
    assert np.array_equal(image.pixels, RGBA[:, :, [3, 0]])
    assert image.mask is None
    assert np.array_equal(read_image(path, bands=[3, 1]).valid, OPAQUE)


@pytest.mark.parametrize("count", [1, 2, 3, 5, 10])
def test_the_first_axis_of_an_array_is_not_rows(tmp_path, count):
    stack = np.random.default_rng(0).random((count, 36, 40))
    for array in stack, stack[:, None]:
        np.save(path := tmp_path / "a.npy", array)
        assert np.array_equal(read_image(path, plane=count if count > 1 else None).pixels[:, :, 0], stack[-1])
        if count > 1:
            with pytest.raises(SomsegError, match=rf"{count} planes.*--plane"):
                read_image(path)
    np.save(path, np.stack([stack, stack], axis=1))
    with pytest.raises(SomsegError, match="planes, height, width, bands"):
        read_image(path, plane=1)


def test_an_array_with_more_bands_than_rows(tmp_path):
    np.save(path := tmp_path / "a.npy", np.ones((1, 20, 30, 50)))
    assert read_image(path).pixels.shape == (20, 30, 50)
