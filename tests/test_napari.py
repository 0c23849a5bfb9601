"""The parts of the plugin that need neither napari nor a display."""

import dask.array as da
import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import somseg
from somseg.cli.view import view
from somseg.core.progress import Listener
from somseg.napari import tiles
from somseg.napari.cuts import STEPS, TreeCuts
from somseg.napari.edits import ClassEdits, apply_joins
from somseg.napari.layers import FILE
from somseg.napari.opening import layer_data
from somseg.napari.plane import LayerPlane
from somseg.napari.teaching import TeachingSession


def test_the_slider_spans_the_tree(photo):
    cuts = TreeCuts.from_plane(LayerPlane("photo", [photo]))
    assert (cuts.count_at(0), cuts.count_at(STEPS)) == cuts.result.region_range
    assert cuts.cut(cuts.count_at(cuts.step_of(7))).max() == 7
    assert cuts.region_at(-1, 0) is None


def test_tiles_give_the_whole_images_classes_and_reading_computes_nothing(photo, taught, monkeypatch):
    monkeypatch.setattr("somseg.napari.plane.HUGE_PIXELS", 1000)
    monkeypatch.setattr(tiles, "SIDE", 128)
    shown = TeachingSession().classify(taught, LayerPlane("photo", [da.from_array(photo, (64, 64, 3))]))
    assert not any(np.asarray(level).any() for level in shown.classes)
    for index in shown.tiles.within(np.array([-50, -50]), np.array([900, 900])):
        shown.tiles.compute(index)
    whole = taught.classify(photo).classes
    assert np.array_equal(shown.classes[0], whole)
    assert np.array_equal(shown.classes[1][10:90, 50:], whole[::2, ::2][10:90, 50:])
    assert shown.classes[0][200, 300] == whole[200, 300]
    assert np.array_equal(shown.tiles.areas(), np.bincount(whole.ravel()))


def test_many_bands_make_a_layer_huge_as_they_do_a_file(monkeypatch):
    pixels = np.random.default_rng(0).integers(0, 999, (40, 50, 60), np.uint16)
    plane = LayerPlane("cube", [pixels])
    assert not plane.huge
    monkeypatch.setattr("somseg.core.scene.HUGE_BYTES", pixels.nbytes - 1)
    assert plane.huge and np.array_equal(plane.image().window(slice(0, 9), slice(0, 9)).pixels, pixels[:9, :9])
    assert np.array_equal(plane.overview()[0].pixels, pixels[1::2, 1::2])


def test_joins_chain_and_names_stay_distinct(taught):
    edits = ClassEdits()
    edits.add(taught.names)
    edits.join([2, 3])
    edits.join([1, 2])
    edits.rename(1, "sky")
    assert edits.apply_style(apply_joins(taught, edits.joins)).names == {1: "sky", 4: "class 4", 5: "class 5"}
    assert edits.colours == taught.colours
    with pytest.raises(somseg.SomsegError, match="Another class"):
        edits.rename(4, "sky")


def test_huge_files_and_stacks_open_lazily(photo, tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "photo.tif", photo, tile=(64, 64))
    tifffile.imwrite(tmp_path / "stack.tif", np.zeros((5, 2, 40, 50), np.uint16), imagej=True)
    zarr.save_array(tmp_path / "photo.zarr", photo)
    assert isinstance(layer_data(tmp_path / "photo.tif")[0], np.ndarray)
    assert layer_data(tmp_path / "stack.tif")[0].shape == (2, 5, 40, 50)
    monkeypatch.setattr("somseg.napari.plane.HUGE_PIXELS", 1000)
    for name in "photo.tif", "photo.zarr":
        data, settings, _ = layer_data(tmp_path / name)
        assert isinstance(data, da.Array) and settings["rgb"] and np.array_equal(data.compute(), photo)


@pytest.mark.parametrize("huge", [False, True])
def test_a_tiff_of_many_bands_opens_as_the_command_reads_it(tmp_path, monkeypatch, huge):
    pixels = np.random.default_rng(0).integers(0, 999, (40, 50, 6), np.uint16)
    tifffile.imwrite(tmp_path / "bands.tif", pixels)  # With a page for each row.
    if huge:
        monkeypatch.setattr("somseg.napari.plane.HUGE_PIXELS", 1000)
    assert np.array_equal(np.asarray(layer_data(tmp_path / "bands.tif")[0]), np.moveaxis(pixels, -1, 0))


def awkward_file(kind, path, photo):
    """Write a TIFF whose stored values are not what counts. Returns the plane to look at, as an index and a number."""
    hole = np.ones(photo.shape[:2], bool)
    hole[:70, 100:] = False
    if kind == "alpha":
        tifffile.imwrite(path, np.dstack([photo, hole * np.uint8(255)]), tile=(64, 64), extrasamples=["unassalpha"])
    elif kind == "nodata":
        values = np.where(hole, photo[:, :, 0].astype(np.uint16), 7777)
        tifffile.imwrite(path, values, extratags=[(42113, "s", 0, "7777")])
    elif kind == "profile":
        tifffile.imwrite(path, photo, iccprofile=imagecodecs.cms_profile("adobergb"), tile=(64, 64))
    elif kind == "turned":
        tifffile.imwrite(path, photo, extratags=[(274, "H", 1, 6)])
    else:
        stack = np.random.default_rng(0).integers(0, 99, (2, 3, 2, *photo.shape[:2]), np.uint16)
        stack[1, 1] += np.moveaxis(photo[:, :, :2], 2, 0) * np.uint16(9)
        about = {"axes": "TZCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "Channel": {"Name": ["DAPI", "GFP"]}}
        turned = [(274, "H", 1, 7, False)] * (kind == "turned stack")
        tifffile.imwrite(path, stack, ome=True, metadata=about, extratags=turned)
        return (slice(None), 1, 1), 5
    return (), 1


@pytest.mark.parametrize("huge", [False, True])
@pytest.mark.parametrize("kind", ["alpha", "nodata", "profile", "turned", "stack", "turned stack"])
def test_a_layer_is_what_the_command_reads(photo, tmp_path, monkeypatch, kind, huge):
    index, plane = awkward_file(kind, path := tmp_path / "a.tif", photo)
    monkeypatch.setattr("somseg.napari.plane.HUGE_PIXELS", 20_000 if huge else 10**9)
    expected, (data, settings, _) = somseg.read_image(path, plane=plane), layer_data(path)
    shown = np.moveaxis(data[index], 0, -1) if index else data
    assert np.array_equal(np.atleast_3d(np.asarray(shown)), expected.pixels)
    assert settings.get("scale", (1, 1))[-2:] == (expected.pixel_size or (1, 1))[::-1]

    chosen = LayerPlane("a", [shown], read=settings["metadata"][FILE].reader(index))
    found = chosen.image().window(*map(slice, (0, 0), expected.shape))
    assert np.array_equal(found.pixels, expected.pixels) and np.array_equal(found.valid, expected.valid)
    assert (found.pixel_size, found.band_names) == (expected.pixel_size, expected.band_names)
    assert np.array_equal(chosen.overview()[0].valid, expected.valid[1::2, 1::2] if huge else expected.valid)


def test_a_listener_cancels_a_folder_and_the_next_run_carries_on(photo, taught, tmp_path):
    class Impatient(Listener):
        def advanced(self):
            raise InterruptedError

    (tmp_path / "in").mkdir()
    for n in range(6):
        Image.fromarray(photo[n:]).save(tmp_path / f"in/{n}.png")
    with pytest.raises(InterruptedError):
        somseg.classify_files(tmp_path / "in", tmp_path / "out", taught, workers=1, listener=Impatient())
    outcome = somseg.classify_files(tmp_path / "in", tmp_path / "out", taught)
    assert outcome.done == 6 and 0 < outcome.reused < 6


def test_view_names_the_extra(monkeypatch):
    monkeypatch.setattr("somseg.core.errors.find_spec", lambda module: None)
    with pytest.raises(somseg.SomsegError, match="napari extra"):
        view()
