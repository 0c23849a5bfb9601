"""Tiled equals untiled, through lazy arrays and through files."""

import cv2
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
import zarr
from helpers import METHODS, label_images, load, rngs, save
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label
from test_merge import painted, wavy_shape

import somseg
from somseg.core.progress import Listener
from somseg.core.scene import sample_image
from somseg.core.tiles import split_into_tiles
from somseg.io import scenes
from somseg.io.readers import tiff_windows
from somseg.io.scenes import FileScene
from somseg.io.writers.csv_text import csv_rows
from somseg.regions.absorb import regions_and_classes
from somseg.tiled import labellers, sampling
from somseg.tiled.executor import TileExecutor
from somseg.tiled.joining import JoinedRegions, tile_regions


@pytest.fixture(scope="module")
def large(photo):
    return cv2.resize(photo, (1101, 707), interpolation=cv2.INTER_CUBIC)


@given(label_images(longest=40), st.integers(1, 25), st.integers(0, 30))
def test_joined_pieces_are_the_untiled_regions(classes, side, min_area):
    tiles, width = split_into_tiles(classes.shape, side), classes.shape[1]
    runs, summaries = zip(*(tile_regions(classes[t.core], t.core, width, min_area) for t in tiles), strict=True)
    joined, found = (
        JoinedRegions.from_summaries(list(summaries), -(-width // side), min_area),
        np.zeros_like(classes),
    )
    for index, tile in enumerate(tiles):
        found[tile.core] = joined.of_tile(index)[runs[index].paint()]
    regions, region_classes = regions_and_classes(classes, min_area)
    assert np.array_equal(found, regions) and np.array_equal(joined.region_classes, region_classes)


@settings(max_examples=12)
@given(rngs, st.booleans(), st.sampled_from([0, 40]))
def test_lazy_classes_equal_untiled_over_sizes_tiles_and_masks(taught, large, rng, masked, min_area):
    image = large[: rng.integers(1, 600), : rng.integers(1, 700)]
    mask = ndimage.gaussian_filter(rng.normal(size=image.shape[:2]), 25) > 0 if masked else None
    if mask is not None:
        mask[0, 0] = True
    whole = taught.classify(image, mask=mask, min_area=min_area)
    lazy = taught.classify(da.from_array(image, 200), mask=mask, min_area=min_area, tile=int(rng.integers(90, 400)))
    found = da.compute(lazy.classes, lazy.regions, lazy.confidence, num_workers=int(rng.integers(1, 4)))
    assert all(map(np.array_equal, found, (whole.classes, whole.regions, whole.confidence)))
    for ours, expected in (lazy.table(), whole.table()), (lazy.class_table(), whole.class_table()):
        pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(expected), check_dtype=False)


def test_only_the_tiles_asked_for_are_read(taught, large):
    read = []
    array = da.from_array(large, (128, 128, 3)).map_blocks(lambda b: read.append(1) or b, meta=large[:0, :0, :0])
    classes = taught.classify(array, tile=128).classes
    read.clear()  # Looking for a frame reads along the edges.
    assert np.array_equal(classes[:50, :50], taught.classify(large).classes[:50, :50]) and len(read) <= 9


@pytest.mark.parametrize("method", METHODS)
def test_tiles_leave_no_trace_in_any_method(large, method):
    mask = np.hypot(*(np.indices(large.shape[:2]) - 300)) > 170
    whole, lazy = (
        somseg.segment(large, method, mask=mask),
        somseg.segment(zarr.array(large), method, mask=mask, tile=250),
    )
    same = np.asarray(lazy.classes) == whole.classes
    assert same.mean() > 0.999 if method == "som-ks" else same.all()


@pytest.mark.parametrize("method", METHODS)
def test_methods_on_a_sample_or_an_overview(monkeypatch, method):
    monkeypatch.setattr(sample_image, "__defaults__", (12,))
    monkeypatch.setattr(labellers, "OVERVIEW_PIXELS", 200_000)
    truth = wavy_shape(1300, 1501)
    options = {"n_classes": 2, "window": 3} if method == "local-histogram" else {}
    regions = np.asarray(somseg.segment(da.from_array(painted(truth)), method, tile=333, **options).regions)
    assert np.array_equal(regions, label(regions, connectivity=1))
    allowed = 15_000 if method == "som-ks" else 2000  # Saliency puts a band along the edge into one class.
    assert regions.max() == 2 and np.count_nonzero((regions == 2) != truth) < allowed


@pytest.mark.parametrize(
    ("masked", "options"), [(False, {}), (True, {}), (True, {"window": 21, "training": "sequential", "n_classes": 7})]
)
def test_local_histogram_trains_on_the_same_pixels_when_tiled(monkeypatch, large, masked, options):
    monkeypatch.setattr(sample_image, "__defaults__", (4,))
    monkeypatch.setattr(sampling, "_SIDE", 200)
    mask = np.hypot(*(np.indices(large.shape[:2]) - 300)) > 170 if masked else None  # It hides a whole tile.
    lazy = somseg.segment(da.from_array(large), "local-histogram", mask=mask, tile=333, **options)
    assert np.array_equal(lazy.classes, somseg.segment(large, "local-histogram", mask=mask, **options).classes)


def test_jseg_sees_the_whole_image_or_refuses(monkeypatch, large):
    monkeypatch.setattr(sample_image, "__defaults__", (4,))
    monkeypatch.setattr(labellers, "OVERVIEW_PIXELS", 200_000)
    for image in large * np.float32(11.3), large // 3:
        lazy = somseg.segment(da.from_array(image), "jseg")
        assert np.array_equal(lazy.regions, somseg.segment(image, "jseg").regions)
    with pytest.raises(somseg.SomsegError, match=r"400 megapixels.*jseg.*at most 150.*merge"):
        somseg.segment(da.zeros((20_000, 20_000, 3), dtype=np.uint8, chunks=(500, 500, 3)), "jseg")


def test_fit_samples_a_lazy_array(large):
    read = []
    huge = da.tile(da.from_array(large[:512, :512]), (60, 60, 1)).map_blocks(
        lambda b: read.append(1) or b, meta=large[:0, :0, :0]
    )
    assert somseg.fit([huge], 3).n_classes == 3
    assert len(read) < 0.25 * 60 * 60


TIFFS = {
    "tiled": {"tile": (64, 96), "compression": "zlib", "predictor": True, "bigtiff": True},
    "strips": {"rowsperstrip": 7, "compression": "lzw"},
    "one raw strip": {"byteorder": ">"},
    "planar": {"planarconfig": "separate", "tile": (32, 32), "photometric": "rgb"},
    "ome pages": {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}},
    "slide": {"tile": (64, 64), "compression": "jpeg", "description": "Aperio x|MPP = 0.5", "metadata": None},
}


@pytest.mark.parametrize("kind", TIFFS)
def test_windows_of_a_tiff_are_parts_of_the_whole(tmp_path, photo, kind):
    pixels = photo if kind == "slide" else photo.astype(np.uint16) * 200
    tifffile.imwrite(
        tmp_path / "a.tif", np.moveaxis(pixels, 2, 0) if kind in ("planar", "ome pages") else pixels, **TIFFS[kind]
    )
    whole, scene = somseg.read_image(tmp_path / "a.tif"), FileScene.open(tmp_path / "a.tif")
    for box in np.s_[0:214, 0:320], np.s_[63:66, 95:300], np.s_[213:214, 319:320]:
        assert np.array_equal(scene.window(*box).pixels, whole.pixels[box])
    assert scene.window(*box).pixel_size == whole.pixel_size


@pytest.mark.parametrize("min_area", [0, 30])
def test_tiled_files_equal_untiled_ones(tmp_path, taught, large, monkeypatch, min_area):
    pixels, transform = large.clip(1), rasterio.Affine(10, 0, 500_000, 0, -10, 4_650_000)
    pixels[:310, :620] = 0
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 1101, 707, 3, "EPSG:32633", transform, "uint8", 0) as file:
        file.write(pixels.transpose(2, 0, 1))
    options = {"exports": ["geojson", "masks"], "min_real_area": 100 * min_area + 50}
    somseg.classify_files(tmp_path / "a.tif", tmp_path / "whole", taught, **options)
    assert somseg.classify_files(tmp_path / "a.tif", tmp_path / "tiled", taught, tile=300, **options).failures == []
    for name in "labels/a.tif", "confidence/a.tif", "masks/a/2.tif":
        with rasterio.open(tmp_path / "whole" / name) as whole, rasterio.open(tmp_path / "tiled" / name) as tiled:
            assert np.array_equal(tiled.read(), whole.read())
            assert (tiled.crs, tiled.transform, tiled.nodata) == (whole.crs, whole.transform, whole.nodata)
            assert tiled.overviews(1) == [2, 4] and tiled.block_shapes == [(512, 512)]
    with tifffile.TiffFile(tmp_path / "tiled/labels/a.tif") as file:
        assert np.array_equal(file.pages[2].asarray(), file.pages[0].asarray()[::4, ::4])
    for name in "regions.csv", "classes.csv":
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "tiled" / name), pd.read_csv(tmp_path / "whole" / name))
    assert (tmp_path / "tiled/geojson/a.geojson").read_text() == (tmp_path / "whole/geojson/a.geojson").read_text()
    assert load(tmp_path / "tiled/overlays/a.jpg").shape == large.shape
    assert not list((tmp_path / "tiled/.somseg/tiles").iterdir())


@pytest.mark.parametrize("method", ["merge", "som-k"])
def test_a_huge_file_is_tiled_unasked(tmp_path, large, monkeypatch, method):
    monkeypatch.setattr("somseg.core.scene.HUGE_PIXELS", 10_000)
    tifffile.imwrite(tmp_path / "a.tif", large)
    assert somseg.segment_files(tmp_path / "a.tif", tmp_path / "out", method, pixel_size=0.5).failures == []
    with tifffile.TiffFile(tmp_path / "out/labels/a.tif") as file:
        assert file.pages[0].is_tiled and np.array_equal(file.pages[0].asarray(), somseg.segment(large, method).regions)
        assert [level.shape for level in file.series[0].levels] == [(707, 1101), (354, 551), (177, 276)]
    assert somseg.read_image(tmp_path / "out/labels/a.tif").pixel_size == (0.5, 0.5)


def test_any_format_and_a_mask_file_can_be_tiled(tmp_path, taught, photo):
    mask = save(tmp_path / "mask.png", (photo[..., 0] < 200).astype(np.uint8))
    somseg.classify_files(save(tmp_path / "a.png", photo), tmp_path / "out", taught, tile=100, mask=mask)
    assert np.array_equal(
        tifffile.imread(tmp_path / "out/labels/a.tif"), taught.classify(photo, mask=load(mask)).classes
    )


@given(st.lists(st.floats(-1e300, 1e300) | st.integers(-(10**14), 10**14) | st.just(np.nan), min_size=1))
def test_numbers_are_printed_to_nine_digits(numbers):
    cells = b"".join(csv_rows({"a": np.array(numbers, float)})).split(b"\r\n")[:-1]
    assert [float(cell or "nan") for cell in cells] == pytest.approx(numbers, rel=1e-8, abs=1e-290, nan_ok=True)


def test_grey_saved_as_colour_is_tiled_too(tmp_path, large):
    model, saved = somseg.fit(large[..., 1], 3), large[..., [1, 1, 1]]
    whole, lazy = model.classify(large[..., 1]), model.classify(da.from_array(saved, 300), tile=400)
    assert np.array_equal(lazy.classes, whole.classes)
    assert lazy.class_table()["mean_grey"] == pytest.approx(whole.class_table()["mean_grey"])
    assert not somseg.classify_files(save(tmp_path / "a.png", saved), tmp_path / "out", model, tile=400).failures
    assert np.array_equal(tifffile.imread(tmp_path / "out/labels/a.tif"), whole.classes)
    saved[0, 0] = 255, 0, 0  # No sample meets it.
    with pytest.raises(somseg.SomsegError, match="3 bands"):
        model.classify(da.from_array(saved, 300)).classes.compute()


def test_each_strip_of_a_wide_tiff_is_decoded_once(tmp_path, taught, photo, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", cv2.resize(photo, (3300, 2400)), rowsperstrip=8, compression="zlib")
    monkeypatch.setattr(tiff_windows, "_KEPT_BYTES", 1000)
    side = taught.classify(FileScene.open(tmp_path / "a.tif")).plan.side
    scenes.release()
    scene, decoded, decode = FileScene.open(tmp_path / "a.tif"), [], tiff_windows.TiffWindows._decoded
    monkeypatch.setattr(tiff_windows.TiffWindows, "_decoded", lambda *given: decoded.append(given[2]) or decode(*given))
    for tile in split_into_tiles(scene.shape, side, taught.radius, taught.grid):
        scene.window(*tile.outer)
    assert len(decoded) == len(set(decoded)) == 299  # Opening read the first.


def test_class_numbers_over_a_byte(tmp_path, large):
    marks = np.zeros(large.shape[:2], int)
    marks[20, :200], marks[400, 300:700] = 7, 40_000
    model = somseg.fit(large, scribbles=marks)
    assert not somseg.classify_files(save(tmp_path / "a.png", large), tmp_path / "out", model, tile=333).failures
    classes = tifffile.imread(tmp_path / "out/labels/a.tif")
    assert np.array_equal(classes, model.classify(large).classes) and set(np.unique(classes)) == {7, 40_000}


def test_a_lazy_crop_takes_its_origin(taught, large):
    lazy = taught.classify(da.from_array(large[3:, 5:]), origin=(3, 5), tile=300)
    assert np.array_equal(lazy.classes[200:, 200:], taught.classify(large).classes[203:, 205:])


def test_tasks_start_in_order():
    started = []
    assert TileExecutor(1, Listener()).map(lambda n: started.append(n) or -n, range(30), "") == [-n for n in range(30)]
    assert started == list(range(30))
