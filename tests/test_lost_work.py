"""somseg replaces only what it can make again, and only once the new result is whole."""

import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers import load, save, somseg_command, two_halves

import somseg
from somseg.core.progress import Listener


@pytest.fixture
def project(tmp_path, photo, flower):
    save(tmp_path / "project/in/a.png", photo)
    save(tmp_path / "project/in/b.png", flower)
    return tmp_path / "project"


def run(project, **options):
    return somseg.segment_files(project / "in", project / "out", **options)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".somseg" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def kept(folder):
    return {name.split("/", 1)[1]: content for name, content in contents(folder).items() if name.startswith("kept-")}


def edit_keeping_size_and_date(path):
    before, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    return bytes(content)


def test_a_plain_rerun_leaves_a_correction_in_place_and_says_so(project):
    run(project)
    mine = save(project / "out/labels/a.png", two_halves()[..., 0]).read_bytes()
    outcome = run(project)
    assert (outcome.reused, outcome.kept) == (2, []) and "labels/a.png was edited" in outcome.notes[0]
    assert (project / "out/labels/a.png").read_bytes() == mine


@pytest.mark.parametrize("name", ["labels/a.png", "geojson/b.geojson", "classes.csv", "report.html"])
def test_only_the_edited_file_is_kept_when_settings_change(project, name):
    run(project, exports=["geojson"])
    mine = edit_keeping_size_and_date(project / "out" / name)
    assert run(project, n_regions=2).kept == [project / "out/kept-1" / name]
    assert kept(project / "out") == {name: mine} and load(project / "out/labels/a.png").max() == 2
    assert run(project, n_regions=3).kept == []


def test_the_users_files_among_the_outputs(project):
    run(project, exports=["masks"], n_regions=2)
    for name in "labels/a.tif", "labels/c.png", "masks/a/7.png":
        save(project / "out" / name, two_halves())
    before = contents(project / "out")
    shutil.copy(project / "in/a.png", project / "in/c.png")
    run(project, exports=["masks"], n_regions=3)
    assert kept(project / "out") == {"labels/c.png": before["labels/c.png"]}
    assert all(contents(project / "out")[name] == before[name] for name in ("labels/a.tif", "masks/a/7.png"))


@pytest.mark.parametrize("other", ["folder", "plane"])
def test_another_images_results_under_the_same_name_are_kept(tmp_path, photo, flower, other):
    for day, planes in ("monday", [photo, flower]), ("friday", [flower, photo]):
        (tmp_path / day).mkdir()
        tifffile.imwrite(tmp_path / day / "a.tif", np.stack(planes), photometric="rgb")
    somseg.segment_files(tmp_path / "monday", tmp_path / "out", plane=1)
    before = contents(tmp_path / "out")
    day, plane = ("friday", 1) if other == "folder" else ("monday", 2)
    somseg.segment_files(tmp_path / day, tmp_path / "out", plane=plane)
    assert kept(tmp_path / "out") == before
    assert np.array_equal(tifffile.imread(tmp_path / "out/labels/a.tif"), somseg.segment(flower).regions)


def test_a_moved_or_copied_project_carries_on(project, tmp_path):
    run(project)
    moved = project.rename(tmp_path / "moved")
    assert run(moved).reused == 2
    outcome = run(shutil.copytree(moved, tmp_path / "copy"), n_regions=2)
    assert (outcome.done, outcome.kept) == (2, [])


def test_a_run_in_which_every_image_fails_changes_nothing(project):
    run(project)
    before = contents(project / "out")
    outcome = run(project, bands=[7])
    assert len(outcome.failures) == 2 and "earlier run's results" in outcome.notes[0]
    assert contents(project / "out") == before and run(project).reused == 2


def test_an_image_that_now_fails_leaves_the_tables_but_loses_nothing(project):
    run(project)
    before = contents(project / "out")
    (project / "in/a.png").write_text("damaged")
    assert "a.png are from an earlier run" in run(project).notes[0]
    assert set(pd.read_csv(project / "out/classes.csv").image) == {"b.png"}
    assert contents(project / "out")["labels/a.png"] == before["labels/a.png"]
    assert kept(project / "out")["classes.csv"] == before["classes.csv"]
    assert run(project).kept == []


def test_a_stopped_rerun_has_its_old_tables_under_another_name(project, taught):
    class Impatient(Listener):
        def advanced(self):
            raise KeyboardInterrupt

    run(project)
    before = contents(project / "out")
    with pytest.raises(KeyboardInterrupt):
        somseg.classify_files(project / "in", project / "out", taught, workers=1, listener=Impatient())
    now = contents(project / "out")
    assert "classes.csv" not in now and now["outdated-classes.csv"] == before["classes.csv"]
    assert now["labels/b.png"] == before["labels/b.png"]
    assert somseg.classify_files(project / "in", project / "out", taught).reused == 1
    assert not any(name.startswith(("outdated", "kept")) for name in contents(project / "out"))


def test_the_folder_is_locked_until_its_run_is_killed(project):
    program = """if True:
        import sys, pathlib, somseg.batch.folder
        with somseg.batch.folder.OutputFolder(pathlib.Path("out")) as folder:
            folder.claim([], [])
            print(flush=True)
            sys.stdin.read()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], cwd=project, **pipes) as other:
        other.stdout.readline()
        with pytest.raises(somseg.SomsegError, match="Another run"):
            run(project)
        other.kill()
    assert run(project).done == 2


def test_a_folder_from_version_0_2_0(project):
    """Its records held the image's path and each output's size, and there was none of the tables."""
    run(project, n_regions=2)
    (project / "out/.somseg/results.json").unlink()
    for path in (project / "out/.somseg/results").iterdir():
        content = path.read_bytes()
        start = int.from_bytes(content[-8:])
        new = json.loads(content[start:-8])
        sizes = {name: (project / "out" / name).stat().st_size for name in new["files"]}
        source = project / "in" / ("a.png" if "labels/a.png" in sizes else "b.png")
        old = {"source": str(source), "key": "0", "files": sizes, "tables": new["tables"], "summary": new["summary"]}
        path.write_bytes(content[:start] + json.dumps(old).encode() + content[-8:])
    time.sleep(0.05)  # The file system's clock moves in steps.
    mine = edit_keeping_size_and_date(project / "out/labels/a.png")
    assert run(project, n_regions=3).done == 2
    assert {name: content for name, content in kept(project / "out").items() if "/" in name} == {"labels/a.png": mine}


def test_fit_and_edit_keep_another_model_and_refuse_other_files(project, taught):
    fit = "fit", "in", "--classes", "2", "--scale", "2", "--texture", "0", "-o"
    np.savez(project / "data.npz", mine=np.arange(5))
    assert "not a model" in somseg_command(*fit, "data.npz", cwd=project, status=2).stderr
    taught.save(project / "m.npz")
    before = contents(project)
    assert "m.kept-1.npz" in somseg_command(*fit, "m.npz", cwd=project).stderr
    somseg_command(*fit, "m.npz", cwd=project)
    fitted = (project / "m.npz").read_bytes()
    somseg_command("edit", "m.npz", "--join", "1,2", cwd=project)
    after = contents(project)
    assert (after.pop("m.kept-1.npz"), after.pop("m.kept-2.npz")) == (before["m.npz"], fitted)
    assert after.keys() == before.keys() and after["data.npz"] == before["data.npz"]


def test_classify_keeps_a_taught_model_and_replaces_its_own_only_on_success(project):
    marks = np.zeros(load(project / "in/a.png").shape[:2], np.uint8)
    marks[5:9, 200:300], marks[200:204, 200:300] = 1, 2
    save(project / "strokes/a.png", marks)
    classify, unaided = ("classify", "in", "-o", "out"), ("--scale", "2", "--texture", "0", "--classes")
    somseg_command(*classify, "--scribbles", "strokes", cwd=project)
    taught = (project / "out/model.npz").read_bytes()
    assert "kept-1" in somseg_command(*classify, *unaided, 2, cwd=project).stderr
    before = contents(project / "out")
    somseg_command(*classify, *unaided, 3, "--min-real-area", 5, cwd=project, status=1)
    assert contents(project / "out") == before
    somseg_command(*classify, *unaided, 3, cwd=project)
    assert somseg.load_model(project / "out/model.npz").n_classes == 3
    assert kept(project / "out") == {"model.npz": taught}


def test_evaluate_keeps_scores_of_other_images(project):
    for name in "a.png", "a.png", "b.png":
        before = contents(project / "evaluation")
        assert not kept(project / "evaluation")
        somseg_command("evaluate", f"in/{name}", cwd=project)
    somseg_command("evaluate", "in", "--bands", 7, cwd=project, status=1)
    assert kept(project / "evaluation") == before
    assert pd.read_csv(project / "evaluation/scores.csv").image.tolist() == ["b.png"]
