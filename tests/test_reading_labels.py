"""Truth and strokes keep their numbers, and lie on the image as it is read."""

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile

from somseg import SomsegError
from somseg.io.annotations import strokes
from somseg.io.annotations.areas import Grid
from somseg.io.annotations.truth import read_label_maps

LABELS = np.random.default_rng(0).integers(0, 4, (20, 30), np.uint8)


def read_marks(path, shape):
    return strokes.read_marks(path, Grid("a.png", shape))


@pytest.mark.parametrize(("dtype", "nodata"), [("u1", 255), ("i2", -9999), ("f4", np.nan)])
def test_nodata_is_unlabelled(tmp_path, dtype, nodata):
    values = np.where(LABELS, LABELS.astype(float), nodata).astype(dtype)
    tifffile.imwrite(path := tmp_path / "a.tif", values, extratags=[(42113, "s", 0, str(nodata))])
    assert np.array_equal(read_label_maps(path)[0], np.where(LABELS, LABELS.astype(int), -1))
    assert list(read_marks(path, LABELS.shape).places) == [1, 2, 3]


def test_grey_with_a_transparent_zero_is_no_painted_layer(tmp_path):
    PIL.Image.fromarray(LABELS).save(path := tmp_path / "a.png", transparency=0)
    assert list(read_marks(path, LABELS.shape).places) == [1, 2, 3]


def test_tiff_layouts(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", LABELS, extratags=[(274, "H", 1, 3)])
    assert np.array_equal(read_label_maps(path)[0], LABELS[::-1, ::-1])
    tifffile.imwrite(path, np.stack([LABELS] * 3), photometric="rgb", planarconfig="separate")
    assert np.array_equal(read_label_maps(path)[0], LABELS)
    tifffile.imwrite(path, LABELS > 1)
    assert np.array_equal(read_label_maps(path)[0], LABELS > 1)
    tifffile.imwrite(path, np.stack([LABELS] * 5))
    with pytest.raises(SomsegError, match=r"a stack of 5 planes\.$"):
        read_label_maps(path)


@pytest.mark.parametrize(("top", "dtype"), [(3, "u1"), (1000, ">u2")])
def test_pgm_is_not_scaled(tmp_path, top, dtype):
    (path := tmp_path / "a.pgm").write_bytes(b"P5 30 20 %d\n" % top + LABELS.astype(dtype).tobytes())
    assert np.array_equal(read_label_maps(path)[0], LABELS)


def test_deep_colours_stay_apart(tmp_path):
    (path := tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.uint16([[[0, 1, 0], [0, 0, 256], [0, 0, 1]]])))
    assert read_label_maps(path)[0].tolist() == [[65536, 256, 1]]


def test_pillows_own_limit_does_not_apply(tmp_path, monkeypatch):
    PIL.Image.fromarray(LABELS).save(path := tmp_path / "a.png")
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 10)
    assert list(read_marks(path, LABELS.shape).places) == [1, 2, 3]


def test_a_painted_layer_is_turned_upright(tmp_path):
    layer, exif = np.zeros((20, 30, 4), np.uint8), PIL.Image.Exif()
    layer[0, 0], exif[0x0112] = (255, 0, 0, 255), 6
    PIL.Image.fromarray(layer).save(path := tmp_path / "a.png", exif=exif)
    assert read_marks(path, (30, 20)).places["#ff0000"].tolist() == [[0], [19]]
