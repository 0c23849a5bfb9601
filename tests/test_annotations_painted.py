"""Strokes, masks and truth in image files, as paint programs and other tools save them."""

import tracemalloc

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile
from helpers import save

import somseg
from somseg import SomsegError
from somseg.batch.inputs import find_inputs
from somseg.batch.reading import ReadOptions
from somseg.batch.teaching import scribble_files
from somseg.io.annotations.areas import Grid
from somseg.io.annotations.strokes import match_classes, read_marks
from somseg.io.annotations.truth import read_label_maps
from somseg.io.scenes import FileScene
from somseg.io.writers.rasters import write_labels

THIRDS = np.repeat([[1, 2, 3]], 60, axis=1).repeat(120, axis=0).astype(np.uint8)
GROUNDS = np.array([(0, 0, 0), (60, 120, 50), (150, 110, 70), (90, 120, 200)])
PHOTO = (GROUNDS[THIRDS] + np.random.default_rng(0).normal(0, 8, (120, 180, 3))).clip(0, 255).astype(np.uint8)
GRID = Grid("a.png", THIRDS.shape, pixels=PHOTO)
COLOURS, GREYS = [(0, 0, 255), (0, 255, 0), (255, 0, 0)], [(70,) * 3, (130,) * 3, (190,) * 3]  # In order of code.
FORMATS = {"png": {}, "jpg": {"quality": 75}, "webp": {}, "tif": {}, "gif": {}}
DISC = cv2.circle(np.zeros(THIRDS.shape, np.uint8), (90, 60), 40, 255, -1)


def brush(third, kind, width=7):
    """How much of each pixel a stroke in one third covers."""
    canvas = np.zeros(THIRDS.shape, np.uint8)
    cv2.line(canvas, (60 * third + 18, 20), (60 * third + 42, 100), 255, width, 8 if kind == "hard" else cv2.LINE_AA)
    return (cv2.GaussianBlur(canvas, (0, 0), width / 3) if kind == "airbrush" else canvas)[:, :, None] / 255


def painted(ground, paints, kind, width=7):
    covers = [brush(third, kind, width) for third in range(len(paints))]
    if ground == "transparent":
        rgb = sum((cover > 0) * paint for cover, paint in zip(covers, paints, strict=True))
        return np.dstack([rgb, sum(covers) * 255]).round().astype(np.uint8)
    out = np.broadcast_to({"white": 255, "black": 0, "copy": PHOTO}[ground], PHOTO.shape)
    for cover, paint in zip(covers, paints, strict=True):
        out = out * (1 - cover) + cover * paint
    return out.round().astype(np.uint8)


def written(path, pixels, palette=None, **options):
    picture = PIL.Image.fromarray(pixels)
    if palette is not None:
        picture.putpalette(np.uint8(palette).tobytes())
    picture.save(path, **FORMATS.get(path.suffix[1:], {}) | options)
    return path


def thirds_of(*paths):
    """For each class number, the thirds of the image that its strokes lie in."""
    files, numbers = match_classes([read_marks(path, GRID) for path in paths])
    found = {}
    for marks in files:
        for key, at in marks.places.items():
            assert at.shape[1] > 40
            found.setdefault(numbers[key], set()).update(THIRDS[tuple(at)].tolist())
    return found


RIGHT = {1: {1}, 2: {2}, 3: {3}}
STROKES = sum(third * (brush(third - 1, "hard")[:, :, 0] > 0) for third in (1, 2, 3)).astype(np.uint8)


@pytest.mark.parametrize("kind", ["hard", "smooth", "airbrush"])
@pytest.mark.parametrize("paints", [COLOURS, GREYS], ids=["colours", "greys"])
@pytest.mark.parametrize(
    ("ground", "suffix"),
    [(ground, suffix) for ground in ("white", "black") for suffix in FORMATS]
    + [("transparent", suffix) for suffix in ("png", "webp", "tif")],
)
def test_each_paint_is_one_class(tmp_path, ground, suffix, paints, kind):
    found = thirds_of(written(tmp_path / f"a.{suffix}", painted(ground, paints, kind)))
    assert sorted(map(sorted, found.values())) == [[1], [2], [3]]


@pytest.mark.parametrize("kind", ["hard", "smooth"])
@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
def test_strokes_on_a_copy_of_the_image(tmp_path, suffix, kind):
    found = thirds_of(written(tmp_path / f"a.{suffix}", painted("copy", COLOURS, kind)))
    assert sorted(map(sorted, found.values())) == [[1], [2], [3]]


def test_copies_that_cannot_be_read_are_refused(tmp_path):
    faint = (painted("copy", COLOURS, "hard") / 2 + PHOTO / 2).astype(np.uint8)
    with pytest.raises(SomsegError, match="shows through"):
        thirds_of(written(tmp_path / "a.png", faint))
    with pytest.raises(SomsegError, match="shows through"):
        thirds_of(written(tmp_path / "a.jpg", painted("copy", COLOURS, "airbrush", 15), quality=95))
    with pytest.raises(SomsegError, match="too thin"):
        thirds_of(written(tmp_path / "a.jpg", painted("white", COLOURS, "smooth", 1)))
    with pytest.raises(SomsegError, match="not like its image"):
        thirds_of(written(tmp_path / "a.png", 255 - painted("copy", COLOURS, "hard")))


def test_paints_that_differ_a_little_between_files_are_one(tmp_path):
    first = written(tmp_path / "a.png", painted("white", COLOURS, "hard"))
    second = written(tmp_path / "b.png", painted("transparent", [(9, 3, 240), (0, 250, 12)], "smooth"))
    third = written(tmp_path / "c.jpg", painted("black", COLOURS, "smooth", 3))
    indexed = written(tmp_path / "d.png", np.uint8([0, 3, 1, 2])[STROKES], [(0, 0, 0), *COLOURS[1:], COLOURS[0]])
    assert thirds_of(first, second, third, indexed) == thirds_of(indexed, third, second, first) == RIGHT


def test_palettes(tmp_path):
    plain = written(tmp_path / "a.png", STROKES, [(0, 0, 0), *COLOURS])
    turned = written(tmp_path / "b.png", np.uint8([0, 3, 1, 2])[STROKES], [(0, 0, 0), *COLOURS[1:], COLOURS[0]])
    only_last = written(tmp_path / "c.png", np.uint8(STROKES == 3), [(0, 0, 0), COLOURS[2]])
    assert thirds_of(plain, turned) == thirds_of(plain, only_last) == RIGHT
    assert thirds_of(turned) == {3: {1}, 1: {2}, 2: {3}}
    assert thirds_of(plain, written(tmp_path / "d.png", STROKES, [(0, 0, 0), *GREYS])) == RIGHT
    for name, colours in ("e", COLOURS[::-1]), ("f", [(0, 0, 0), *COLOURS[:2]]):
        write_labels(tmp_path / f"{name}.png", STROKES, np.uint8([(0, 0, 0), *colours]), description='{"somseg": 1}')
    assert thirds_of(plain, tmp_path / "e.png", tmp_path / "f.png") == RIGHT


@pytest.mark.parametrize(("dtype", "void"), [("i4", -1), ("u1", 255), ("u2", 65535)])
def test_ignore_values_and_spare_axes(tmp_path, dtype, void):
    labels = STROKES.astype(dtype)
    labels[:5] = void
    np.save(tmp_path / "a.npy", labels[None, :, :, None])
    tifffile.imwrite(tmp_path / "a.tif", labels[None, None, :, :, None])
    assert thirds_of(tmp_path / "a.npy", tmp_path / "a.tif") == RIGHT
    assert np.array_equal(read_label_maps(tmp_path / "a.tif")[0] == -1, labels == void)


def test_255_is_a_class_unless_it_is_plainly_void(tmp_path):
    assert thirds_of(written(tmp_path / "a.png", np.uint8([0, 85, 170, 255])[STROKES])).keys() == {85, 170, 255}
    assert thirds_of(written(tmp_path / "a.png", np.uint8([255, 1, 2, 0])[STROKES])) == RIGHT


def test_255_beside_one_other_class_is_a_class(tmp_path):
    assert thirds_of(written(tmp_path / "a.png", np.uint8([0, 1, 255, 0])[STROKES])) == {1: {1}, 255: {2}}


def test_a_ground_may_be_off_white_and_partly_transparent(tmp_path):
    layer = np.uint8([(250, 248, 245, 255), *(np.append(paint, 255) for paint in COLOURS)])[STROKES]
    layer[:9, :9] = 0
    assert thirds_of(written(tmp_path / "a.png", layer)) == RIGHT


def test_a_feathered_mask_as_truth_has_one_label(tmp_path):
    matte = cv2.GaussianBlur(DISC, (0, 0), 2)
    matte[50:70, 130:150] = np.maximum(matte[50:70, 130:150], PHOTO[50:70, 130:150, 0])
    assert np.unique(read_label_maps(written(tmp_path / "a.png", matte))[0]).tolist() == [0, 1]


def test_numbers_in_a_jpeg_are_refused(tmp_path):
    with pytest.raises(SomsegError, match="lossy"):
        thirds_of(written(tmp_path / "a.jpg", STROKES))
    assert thirds_of(written(tmp_path / "a.webp", STROKES, lossless=True)) == RIGHT


@pytest.mark.parametrize("paints", [COLOURS, GREYS], ids=["colours", "greys"])
@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
def test_soft_or_lossy_truth_has_one_label_a_paint(tmp_path, suffix, paints):
    truth = np.where(DISC, 0, THIRDS)
    picture = cv2.GaussianBlur(np.uint8([(0, 0, 0), *paints])[truth], (0, 0), 0.7)
    found = read_label_maps(written(tmp_path / f"a.{suffix}", picture))[0]
    table = np.array([np.bincount(found[truth == label]).argmax() for label in range(4)])
    assert table[0] == 0 and sorted(table) == np.unique(found).tolist()
    assert (table[truth] == found).mean() > 0.99


def test_hairlines_that_a_jpeg_smears_are_not_lost_in_silence(tmp_path):
    picture = np.full(PHOTO.shape, (255, 0, 0), np.uint8)
    picture[:, 10::20] = 0, 200, 0
    with pytest.raises(SomsegError, match="thin"):
        read_label_maps(written(tmp_path / "a.jpg", picture))


def test_many_close_labels_are_not_taken_for_soft_edges(tmp_path):
    y, x = np.indices(THIRDS.shape)
    labels = (y // 10 * 18 + x // 10).astype(np.uint8)
    assert np.array_equal(read_label_maps(written(tmp_path / "a.png", labels))[0], labels)
    assert np.array_equal(counted(tmp_path, tmp_path / "a.png"), labels > 0)


def test_void_in_truth_is_left_out(tmp_path):
    save(tmp_path / "in/a.png", np.uint8(GROUNDS[THIRDS.clip(1, 2)]))
    save(tmp_path / "truth/a.png", np.where(DISC, np.uint8(255), THIRDS.clip(1, 2) - 1))
    summary = somseg.evaluate(tmp_path / "in", tmp_path / "truth", "kmeans:n_classes=2").summary()
    assert summary["covering"][0] == 1 and summary["unlabelled_share"][0] == pytest.approx((DISC > 0).mean())


def counted(folder, mask):
    """The pixels that count, which must be the same whole and in windows."""
    tifffile.imwrite(folder / "image.tif", PHOTO, tile=(32, 32))
    whole, scene = somseg.read_image(folder / "image.tif", mask=mask), FileScene.open(folder / "image.tif", mask=mask)
    halves = [scene.window(slice(0, 120), slice(left, left + 90)).valid for left in (0, 90)]
    assert np.array_equal(np.hstack(halves), whole.valid)
    return whole.valid


INVERTING = np.repeat(np.arange(256)[::-1], 3).reshape(256, 3)
SOFT_DISC = cv2.GaussianBlur(DISC, (0, 0), 1.5)
MASKS = {
    "inverting.png": lambda path: written(path, DISC, INVERTING),
    "inverting.tif": lambda path: tifffile.imwrite(path, DISC, colormap=np.uint16(INVERTING.T * 257)),
    "min-is-white.tif": lambda path: tifffile.imwrite(path, DISC, photometric="miniswhite"),
    "white-first.png": lambda path: written(path, np.uint8(DISC == 0), [(255,) * 3, (0,) * 3]),
    "coloured-zero.png": lambda path: written(path, DISC // 255, [(255,) * 3, (200, 0, 0)]),
    "lossy.jpg": lambda path: written(path, DISC),
    "lossy.webp": lambda path: written(path, np.dstack([DISC, 0 * DISC, 0 * DISC])),
    "lossy.tif": lambda path: tifffile.imwrite(path, DISC, compression="jpeg", tile=(32, 32)),
    "two-greys.jpg": lambda path: written(path, np.where(THIRDS == 2, DISC, DISC // 3)),
    "soft.png": lambda path: written(path, SOFT_DISC),
    "soft.gif": lambda path: PIL.Image.fromarray(SOFT_DISC).convert("RGB").save(path),
    "black-layer.png": lambda path: written(path, np.dstack([0 * DISC] * 3 + [SOFT_DISC])),
    "labels.png": lambda path: written(path, np.uint8([0, 1, 255, 2])[THIRDS] * (DISC > 0)),
    "axes.npy": lambda path: np.save(path, DISC[None, :, :, None] > 0),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks(tmp_path, name):
    MASKS[name](tmp_path / name)
    wrong = counted(tmp_path, tmp_path / name) != (DISC > 0)
    assert wrong.sum() <= (0 if "invert" in name else 60)
    assert not wrong[cv2.morphologyEx(DISC, cv2.MORPH_GRADIENT, np.ones((5, 5))) == 0].any()


def test_a_stack_of_masks_follows_the_plane(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([THIRDS] * 2), imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(mask := tmp_path / "m.tif", np.stack([~DISC, DISC]), imagej=True, metadata={"axes": "ZYX"})
    assert np.array_equal(somseg.read_image(tmp_path / "a.tif", plane=2, mask=mask).valid, DISC > 0)
    scene = FileScene.open(tmp_path / "a.tif", plane=2, mask=mask)
    assert np.array_equal(scene.window(slice(0, 120), slice(0, 180)).valid, DISC > 0)


def test_a_huge_mask_is_not_read_whole(tmp_path):
    tile, side = np.tril(np.full((512, 512), 255, np.uint8)), 8192
    tiles = (tile for _ in range(256))
    tifffile.imwrite(
        path := tmp_path / "a.tif", tiles, shape=(side, side), dtype="u1", tile=tile.shape, compression="zlib"
    )
    FileScene.open(path)
    tracemalloc.start()
    window = FileScene.open(path, mask=path).window(slice(512, 1024), slice(0, 512))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(window.valid, tile > 0) and peak < side**2 / 2


def test_files_are_matched_one_way_and_the_rest_are_named(tmp_path, caplog):
    for name in "slide.ome.tif", "sub/b.jpg":
        save(tmp_path / "in" / name, PHOTO)
    folder, sources = tmp_path / "marks", find_inputs([tmp_path / "in"]).sources
    files = [save(folder / name, THIRDS) for name in ("slide.png", "sub/b.jpg.png")]
    for name in "slide.xcf", "Thumbs.db", "slide.pgw":
        (folder / name).touch()
    assert list(scribble_files(folder, sources).values()) == [[path] for path in files]
    assert "slide.xcf" in caplog.text and "Thumbs" not in caplog.text and "pgw" not in caplog.text
    assert [ReadOptions(mask=folder).mask_for(source) for source in sources] == files

    (folder / "slide.pgw").unlink()
    save(folder / "typo.png", THIRDS)
    assert not somseg.evaluate(tmp_path / "in", folder, "kmeans").failures and "typo.png" in caplog.text
    save(folder / "slide.tif", THIRDS)
    with pytest.raises(SomsegError, match=r"Both .* could be the mask"):
        ReadOptions(mask=folder).mask_for(sources[0])
    for name in "slide.png", "slide.tif", "typo.png":
        (folder / name).unlink()
    with pytest.raises(SomsegError, match=r"Cannot read .*slide\.xcf"):
        scribble_files(folder, sources)
