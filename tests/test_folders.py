"""Files and folders in, an output folder out."""

import errno
import json
import os
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import rasterio
import tifffile
from helpers import METHODS, load, save, somseg_command, two_halves
from reading_helpers import write_channel_files

import somseg
from somseg.batch import pool
from somseg.batch.pool import process_pool, run_jobs


@pytest.fixture
def folder(tmp_path, photo, flower):
    save(tmp_path / "in/a.png", photo)
    save(tmp_path / "in/sub/b.png", flower)
    return tmp_path / "in"


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("method", METHODS)
def test_files_hold_what_python_gives(folder, tmp_path, method):
    out = tmp_path / "out"
    assert somseg.segment_files(folder, out, method).done == 2
    result = somseg.segment(folder / "sub/b.png", method)
    assert np.array_equal(load(out / "labels/sub/b.png"), result.regions)
    assert np.array_equal(PIL.Image.open(out / "means/sub/b.png").convert("RGB"), result.mean_colours())
    assert np.abs(load(out / "overlays/sub/b.jpg") - result.overlay().astype(int)).mean() < 12
    for name, table in ("regions.csv", result.table()), ("classes.csv", result.class_table()):
        written = pd.read_csv(out / name).query("image == 'sub/b.png'").drop(columns="image").reset_index(drop=True)
        pd.testing.assert_frame_equal(written, pd.DataFrame(table), check_dtype=False)
    assert pd.read_csv(out / "classes.csv").class_name.is_unique
    for stored in (out / "settings.json").read_text(), *PIL.Image.open(out / "labels/a.png").text.values():
        assert json.loads(stored).items() >= {"somseg": somseg.__version__, "method": method}.items()


def test_class_table_matches_the_pixels(photo):
    result = somseg.segment(photo, "local-histogram")
    for row in pd.DataFrame(result.class_table()).to_dict("records"):
        y, x = np.nonzero(result.classes == row["class"])
        assert (row["area_pixels"], row["left"], row["bottom"]) == (len(x), x.min(), y.max() + 1)
        assert (row["centre_x"], row["mean_green"]) == pytest.approx((x.mean() + 0.5, photo[y, x, 1].mean()))


@pytest.mark.parametrize("method", METHODS)
def test_awkward_files_are_right_for_every_method(tmp_path, photo, method):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    save(tmp_path / "in/turned.png", np.rot90(photo).copy(), exif=exif)
    alpha = np.broadcast_to(np.arange(photo.shape[1]) > 40, photo.shape[:2])
    save(tmp_path / "in/clear.png", np.dstack([photo, alpha * np.uint8(255)]))
    tifffile.imwrite(tmp_path / "in/deep.tif", photo.astype(np.uint16) * 257)
    save(tmp_path / "in/dot.png", photo[:1, :1, 0])
    assert somseg.segment_files(tmp_path / "in", tmp_path / "out", method).failures == []
    labels, plain = tmp_path / "out/labels", somseg.segment(photo, method).regions
    assert np.array_equal(load(labels / "turned.png"), plain)
    assert np.array_equal(tifffile.imread(labels / "deep.tif"), plain)
    assert np.array_equal(load(labels / "clear.png") > 0, alpha)
    table = pd.read_csv(tmp_path / "out/regions.csv")
    assert np.allclose(table.groupby("image").area_share.sum(), 1)
    assert table.query("image == 'dot.png'").mean_grey.tolist() == [photo[0, 0, 0]]


def test_more_labels_than_a_png_holds(tmp_path):
    noise = save(tmp_path / "noise.png", np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8))
    somseg.segment_files(noise, tmp_path / "out", "local-histogram", window=1, n_classes=12)
    labels = tifffile.imread(tmp_path / "out/labels/noise.tif")
    assert labels.max() == len(pd.read_csv(tmp_path / "out/regions.csv")) > 65535


def test_litter_and_outputs_are_skipped_and_namesakes_kept_apart(folder, photo):
    for name in ".DS_Store", "._a.jpg", "Thumbs.db", "notes.txt", "z.pgw", "z.png.aux.xml", "__MACOSX/c.png":
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("litter")
    (folder / "loop").symlink_to(folder)
    somseg.segment_files(folder, folder / "out")
    save(folder / "a.JPG", photo)
    for out in folder / "out", folder, folder:
        outcome = somseg.segment_files(folder, out)
        assert (outcome.done, outcome.failures, list(dict(outcome.skipped))) == (3, [], ["notes.txt"])
        assert listing(out / "labels") == ["a.JPG.png", "a.png.png", "sub/b.png"]


def test_one_name_in_two_input_folders(tmp_path, photo):
    inputs = [save(tmp_path / day / day / "a.png", photo) for day in ("monday", "friday")]
    somseg.segment_files([*inputs, inputs[0]], tmp_path / "out")
    assert listing(tmp_path / "out/labels") == ["friday/a.png", "monday/a.png"]


def test_changes_are_never_answered_with_stale_output(folder, tmp_path):
    out = tmp_path / "out"
    somseg.segment_files(folder, out, exports=["geojson", "masks"])
    assert somseg.segment_files(folder, out, exports=["geojson", "masks"]).reused == 2
    assert somseg.segment_files(folder, out, n_regions=3).reused == 0
    assert load(out / "labels/a.png").max() == 3
    assert listing(out / "geojson") == listing(out / "masks") == []

    (out / "overlays/a.jpg").unlink()
    assert somseg.segment_files(folder, out, n_regions=3).reused == 1
    (folder / "sub/b.png").unlink()
    somseg.segment_files(folder, out, n_regions=3)
    assert set(pd.read_csv(out / "regions.csv").image) == {"a.png"}


def test_other_images_outputs_are_kept_and_counted_if_outdated(folder, tmp_path):
    somseg.segment_files(folder, tmp_path / "out")
    assert somseg.segment_files(folder / "a.png", tmp_path / "out").outdated == 0
    assert somseg.segment_files(folder / "a.png", tmp_path / "out", n_regions=2).outdated == 1
    assert (tmp_path / "out/labels/sub/b.png").exists()


def test_a_mistyped_input_leaves_earlier_results_alone(folder, tmp_path):
    somseg.segment_files(folder, tmp_path / "out")
    assert "typo does not exist" in somseg.segment_files(tmp_path / "typo", tmp_path / "out").failures[0][1]
    assert pd.read_csv(tmp_path / "out/regions.csv").image.nunique() == 2


def test_an_edit_that_keeps_size_and_date_is_noticed(tmp_path):
    path = save(tmp_path / "a.bmp", two_halves())
    before = path.stat()
    somseg.segment_files(path, tmp_path / "out")
    save(path, two_halves() * 0)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    somseg.segment_files(path, tmp_path / "out")
    assert load(tmp_path / "out/labels/a.png").max() == 1


def test_the_users_files_are_never_overwritten(folder, tmp_path, photo):
    truth = save(tmp_path / "labels/a.png", photo)
    for inputs, cause in (folder, "did not make it"), (truth, "lies where results"):
        with pytest.raises(somseg.SomsegError, match=cause):
            somseg.segment_files(inputs, tmp_path)
    assert np.array_equal(load(truth), photo)
    somseg.segment_files(folder, tmp_path / "out")
    with pytest.raises(somseg.SomsegError, match="lies where results"):
        somseg.segment_files(tmp_path / "out/overlays", tmp_path / "out")


def test_a_full_disk_stops_the_run_and_the_next_completes_it(folder, tmp_path, monkeypatch):
    def fill_up(path, content):
        with path.open("wb") as file:
            file.write(content[:10] if "sub" in path.parts else content)
        if "sub" in path.parts:
            raise OSError(errno.ENOSPC, "No space left on device")

    out = tmp_path / "out"
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "write_bytes", fill_up)
        somseg.segment_files(folder, out, workers=1)
    assert not (out / "regions.csv").exists()
    assert all(load(path).size for path in out.rglob("*.jpg"))
    assert somseg.segment_files(folder, out).reused == 1
    assert set(pd.read_csv(out / "regions.csv").image) == {"a.png", "sub/b.png"}


def test_names_stay_text_in_tables(tmp_path):
    for name in "=1+1.png", 'a,"b";100%.png', os.fsdecode(b"caf\xe9.png"):
        save(tmp_path / "in" / name, two_halves())
    assert somseg.segment_files(tmp_path / "in", tmp_path / "out", exports=["svg", "geojson"]).failures == []
    table = pd.read_csv(tmp_path / "out/classes.csv")
    assert set(table.image) == {"'=1+1.png", 'a,"b";100%.png', "caf\\udce9.png"}
    assert not table.class_name.str.startswith("=").any()


def test_real_units_and_georeference_reach_the_outputs(tmp_path):
    transform = rasterio.Affine(10, 0, 0, 0, -10, 8_400_000)  # Web Mercator at 60 degrees north doubles lengths.
    with rasterio.open(tmp_path / "map.tif", "w", "GTiff", 80, 60, 3, "EPSG:3857", transform, "uint8") as file:
        file.write(two_halves().transpose(2, 0, 1))
    somseg.segment_files(tmp_path / "map.tif", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/classes.csv").area_m2.tolist() == pytest.approx([2400 * 25] * 2, rel=0.01)
    with rasterio.open(tmp_path / "out/labels/map.tif") as file:
        assert (file.crs.to_epsg(), file.transform, file.nodata) == (3857, transform, 0)
    somseg.segment_files(save(tmp_path / "slide.png", two_halves()), tmp_path / "out", pixel_size=0.5)
    assert pd.read_csv(tmp_path / "out/regions.csv").area_um2.tolist() == [600, 600]


def test_a_folder_of_masks(folder, tmp_path, photo):
    mask = np.zeros(photo.shape[:2], np.uint8)
    mask[50:] = 255
    save(folder / "masks/a.png", mask)
    outcome = somseg.segment_files(folder, tmp_path / "out", mask=folder / "masks")
    assert np.array_equal(load(tmp_path / "out/labels/a.png") > 0, mask > 0)
    assert len(outcome.failures) == 1 and "no mask for sub/b.png" in outcome.failures[0][1]


def test_an_awkward_name_or_link_costs_only_its_own_file(folder, tmp_path):
    (folder / "loop.png").symlink_to("loop.png")
    (folder / "gone.png").symlink_to("nowhere")
    (folder / "disk").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.tif")
    long = save(folder / f"{'x' * 251}.png", two_halves()).name  # Too long once it ends in .geojson.
    save(folder / "c.jpg", two_halves())
    save(folder / "c.png/d.png", two_halves())  # Both want labels/c.png.
    for _ in range(2):
        outcome = somseg.segment_files([folder, "y" * 300], tmp_path / "out", exports=["geojson"], workers=1)
        assert set(dict(outcome.failures)) == {"loop.png", "gone.png", "pipe.tif", long, "y" * 300, "c.png/d.png"}
        assert set(pd.read_csv(tmp_path / "out/classes.csv").image) == {"a.png", "sub/b.png", "c.jpg", long}
        assert (outcome.skipped, outcome.kept) == ([("disk", "a broken link")], [])


def test_unread_files_are_named_on_the_terminal_and_in_the_report(folder, tmp_path):
    names = [f"slide{number:02}.czi" for number in range(30)]
    for name in names:
        (folder / name).touch()
    errors = somseg_command("segment", folder, "-o", tmp_path / "out").stderr
    assert names[9] in errors and names[10] not in errors and "20 more" in errors
    assert all(name in (tmp_path / "out/report.html").read_text() for name in names)


def test_an_image_counts_once(folder, tmp_path):
    (folder / "0.png").symlink_to("a.png")
    (folder / "alias").symlink_to("sub")
    (tmp_path / "again").symlink_to(folder)
    write_channel_files(folder, 1)
    outcome = somseg.segment_files([tmp_path / "again", folder, folder / "a.png"], tmp_path / "out")
    images = set(pd.read_csv(tmp_path / "out/classes.csv").image)
    assert (outcome.done, outcome.failures) == (3, []) and images > {"a.png", "sub/b.png"}


def test_no_output_says_where_the_files_lie(tmp_path, photo):
    top, weights = tmp_path / "Jo Private", Path(somseg.__file__).parent / "methods/merge/merge.npz"
    for name in "a.png", "small.png", "unmasked.png":
        save(top / "in" / name, two_halves() if name == "small.png" else photo)
    for name in "a.png", "small.png", "bad.png":
        save(top / "masks" / name, np.full(photo.shape[:2], 255, np.uint8))
    (top / "in/bad.png").write_text("damaged")
    (top / "in/gone.png").symlink_to(top / "nowhere")
    (top / "empty").mkdir()
    (top / "w.npz").write_bytes(weights.read_bytes())
    inputs, how = [top / "in", top / "empty", top / "typo"], {"exports": ["coco", "geojson", "svg", "masks"]}
    for out, tile in ("whole", None), ("tiled", 128):
        outcome = somseg.segment_files(
            inputs, top / "out" / out, mask=top / "masks", weights=top / "w.npz", tile=tile, **how
        )
        assert (outcome.done, len(outcome.failures)) == (1, 6)
    fitting = "--classes", 2, "--scale", 2, "--texture", 0
    somseg_command("classify", *inputs, "-o", top / "out/classes", "--mask", top / "masks", *fitting, status=1)
    somseg_command("evaluate", top / "in/a.png", "-o", top / "out/scores", "--mask", top / "masks")
    with zipfile.ZipFile(top / "out/classes/model.npz") as model:
        texts = {name: model.read(name).replace(b"\0", b"") for name in model.namelist()}
    texts |= {name: name.encode() + (top / "out" / name).read_bytes() for name in listing(top / "out")}
    assert [name for name, text in texts.items() if b"Private" in text or tmp_path.name.encode() in text] == []
    assert b"no mask for unmasked.png in masks" in texts["whole/report.html"]


def test_windows_gets_no_more_processes_than_it_can_wait_on(monkeypatch):
    monkeypatch.setattr(pool, "ProcessPoolExecutor", lambda workers, *_: workers)
    monkeypatch.setattr(sys, "platform", "win32")
    assert (process_pool(128), process_pool(8)) == (61, 8)


def crash_on_three(number):
    return os._exit(1) if number == 3 else -number


def test_a_crash_costs_only_its_own_job():
    results = dict(run_jobs(crash_on_three, range(8), lambda: process_pool(2), 4))
    assert isinstance(results.pop(3), Exception)
    assert results == {n: -n for n in range(8) if n != 3}
