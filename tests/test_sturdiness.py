"""Threads, processes, read-only installs, simultaneous first runs and memory caps."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from helpers import METHODS, command, load, save, somseg_command

import somseg
from somseg.core.errors import is_out_of_memory

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="forks or limits a process")


def checksums(job):
    image, model = job
    results = [*(somseg.segment(image, method, workers=2) for method in METHODS), model.classify(image, workers=2)]
    return [zlib.crc32(result.regions) for result in results]


@pytest.fixture(scope="module")
def job(photo, taught):
    return cv2.resize(photo, (900, 600)), taught


def test_many_threads_at_once(job):
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(checksums, [job] * 6)) == [checksums(job)] * 6


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("start", [pytest.param("fork", marks=linux_only), "spawn"])
def test_other_processes(job, start):
    expected = checksums(job)
    with multiprocessing.get_context(start).Pool(2) as pool:
        assert pool.map_async(checksums, [job] * 2).get(timeout=200) == [expected] * 2


def test_simultaneous_first_runs_say_so_and_leave_a_sound_cache(tmp_path, photo):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    inputs = [save(tmp_path / "a.png", photo), tmp_path / "b.tif"]  # Two types, so two signatures of some kernels.
    tifffile.imwrite(inputs[1], photo.astype(np.uint16) * 257)

    def arguments(number, out):
        return "segment", inputs[number], "--method", "som-k", "-o", tmp_path / f"{out}{number}"

    runs = [subprocess.Popen(command(*arguments(n, "first")), env=environment, stderr=subprocess.PIPE) for n in (0, 1)]
    assert b"compiling" in b"".join(run.communicate()[1] for run in runs)
    for path in (tmp_path / "kernels").rglob("absorb*.nbc"):
        path.write_bytes(b"cut short")
    for number in 0, 1:
        done = subprocess.run(command(*arguments(number, "later")), env=environment, capture_output=True, check=True)
        assert done.stderr.count(b"compiling") == len(done.stderr.splitlines()) == 1 - number
        first, later = (tmp_path / f"{out}{number}/regions.csv" for out in ("first", "later"))
        assert first.read_bytes() == later.read_bytes()


def test_fitting_says_nothing_of_compiling_once_that_is_done(tmp_path, photo):
    arguments = command("fit", save(tmp_path / "a.png", photo), "--classes", 2, "-o", tmp_path / "m.npz")
    assert [subprocess.run(arguments, capture_output=True, check=True).stderr for _ in range(2)][1] == b""


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_an_install_that_cannot_be_written(tmp_path, photo, home_is_writable):
    copy = tmp_path / "site/somseg"
    shutil.copytree(Path(somseg.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for package in copy.rglob("__init__.py"):
        package.with_name("__pycache__").touch()  # A file in the way stops even root.
    home = tmp_path / "home"
    home.mkdir() if home_is_writable else home.touch()
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(copy.parent), "HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    program = "import somseg, sys, zlib; print(somseg.__file__, zlib.crc32(somseg.saliency(sys.argv[1])))"
    arguments = [sys.executable, "-c", program, save(tmp_path / "a.png", photo)]
    done = subprocess.run(arguments, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.split() == [str(copy / "__init__.py"), str(zlib.crc32(somseg.saliency(photo)))]
    assert any(tmp_path.rglob("*.nbc")) == home_is_writable


@linux_only
def test_limits_hold_under_a_memory_cap(tmp_path, photo):
    import resource

    save(tmp_path / "in/good.png", photo)
    for name, side in ("too large for the cap", 22_000), ("past the limit", 100_000):
        with (tmp_path / f"in/{name}.ppm").open("wb") as file:
            file.write(b"P6 %d %d 255\n" % (side, side))
            file.truncate(file.tell() + 3 * 22_000**2)  # Sparse, so it takes no room.

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))

    errors = somseg_command(
        "segment", "in", "-o", "out", "--workers", "1", cwd=tmp_path, preexec_fn=cap, status=1
    ).stderr
    assert "over the limit" in errors and "not enough memory" in errors
    assert np.array_equal(load(tmp_path / "out/labels/good.png"), somseg.segment(photo).regions)


def test_opencv_running_out_of_memory_is_recognised():
    for side, expected in (2**30, True), (0, False):
        with pytest.raises(cv2.error) as caught:
            cv2.resize(np.zeros((2, 2), np.uint8), (side, side))
        assert is_out_of_memory(caught.value) == expected
