"""The real command, in a process of its own."""

import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from helpers import command, load, save, somseg_command

import somseg


def test_demo(tmp_path):
    assert "CC BY" in somseg_command("demo", "-o", tmp_path).stdout
    for name in "labels/china.png", "overlays/flower.jpg", "explain/china.png", "boundaries/flower.png":
        assert load(tmp_path / name).std() > 0


def test_options_reach_the_method_and_a_pipe_stays_quiet(tmp_path, photo):
    path = save(tmp_path / "a.png", photo)
    flags = ["--method", "local-histogram", "--classes", "3", "--window", "9", "--no-normalise", "--bands", "3,2,1"]
    done = somseg_command("segment", path, "-o", tmp_path / "out", *flags, "--export", "svg,coco")
    assert done.stdout == done.stderr == ""
    expected = somseg.segment(photo[..., ::-1], "local-histogram", n_classes=3, window=9, normalise=False)
    assert np.array_equal(load(tmp_path / "out/labels/a.png"), expected.regions)
    assert (tmp_path / "out/svg/a.svg").exists() and (tmp_path / "out/coco/a.json").exists()


def test_foreground_writes_a_mask_and_a_cutout(tmp_path, flower):
    somseg_command("foreground", save(tmp_path / "a.png", flower), "-o", tmp_path / "out")
    found = somseg.foreground(flower)
    assert np.array_equal(load(tmp_path / "out/foreground/a.png"), found * 255)
    assert np.array_equal(load(tmp_path / "out/cutouts/a.png"), np.dstack([flower * found[..., None], found * 255]))


def test_bad_files_are_named_in_one_line_each(tmp_path, photo):
    good, bad = save(tmp_path / "good.png", photo), tmp_path / "bad\x1b[2J.jpg"
    bad.write_text("no picture")
    done = somseg_command("segment", good, bad, tmp_path / "gone.png", "-o", tmp_path / "out", status=1)
    assert [("gone.png" in line, "[2J" in line) for line in done.stderr.splitlines()] == [(True, False), (False, True)]
    assert "\x1b" not in done.stderr
    assert set(pd.read_csv(tmp_path / "out/regions.csv").image) == {"good.png"}


@pytest.mark.parametrize("flags", [["--method", "magic"], ["--window", "5"], ["--regions", "0"], ["--export", "x"]])
def test_wrong_usage(tmp_path, photo, flags):
    done = somseg_command("segment", save(tmp_path / "a.png", photo), "-o", tmp_path / "out", *flags, status=2)
    assert len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_carries_on(tmp_path, photo, stop):
    for number in range(120):
        save(tmp_path / f"in/{number}.jpg", np.roll(photo, number, axis=1))
    out = tmp_path / "out"
    arguments = "segment", tmp_path / "in", "-o", out, "--workers", "2"
    # Its pipe closes only once the workers have gone too.
    with subprocess.Popen(command(*arguments), stderr=subprocess.PIPE, text=True) as process:
        while not all((out / f"overlays/{number}.jpg").exists() for number in (0, 1, 10)) and process.poll() is None:
            time.sleep(0.01)
        time.sleep(0.02)  # Their other files follow.
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0 and not (out / "regions.csv").exists()
    first = (out / "labels/0.png").stat().st_mtime_ns
    somseg_command(*arguments)
    assert (out / "labels/0.png").stat().st_mtime_ns == first
    assert not list(out.rglob(".partial-*"))
    somseg.segment_files(tmp_path / "in", tmp_path / "unbroken")
    assert (out / "regions.csv").read_bytes() == (tmp_path / "unbroken/regions.csv").read_bytes()
