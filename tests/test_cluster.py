"""The command against a real scheduler and worker processes on loopback, and when it is killed."""

import json
import logging
import subprocess
import sys
import time

import cv2
import pytest
import tifffile
from helpers import command, save, somseg_command

import somseg
from somseg.core.progress import Listener
from somseg.tiled import executor
from somseg.tiled.store import TileStore

COMPARED = "labels/a.tif", "confidence/a.tif", "regions.csv", "classes.csv"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def cluster(tmp_path):
    def start(*arguments):
        flags = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", about
        return subprocess.Popen([sys.executable, "-m", "dask", *arguments, *flags], stderr=subprocess.DEVNULL, cwd="/")

    about = tmp_path / "scheduler.json"
    processes = [
        start("scheduler", "--port", "0"),
        *(start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)),
    ]
    try:
        wait_for(lambda: about.exists() and about.read_text().endswith("}"))
        yield json.loads(about.read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def job(tmp_path_factory, taught, photo):
    folder = tmp_path_factory.mktemp("job")
    tifffile.imwrite(folder / "a.tif", cv2.resize(photo, (2400, 1600)), tile=(256, 256))
    taught.save(folder / "model.npz")
    somseg.classify_files(folder / "a.tif", folder / "local", taught, tile=200)
    return ["classify", folder / "a.tif", "--model", folder / "model.npz", "--tile", "200", "-o"], folder / "local"


def tiles_in(out):
    return sorted(out.glob(".somseg/tiles/*/*/[0-9]*"))


def assert_same(out, local):
    assert all((out / name).read_bytes() == (local / name).read_bytes() for name in COMPARED)


def test_a_cluster_gives_the_local_output_though_a_worker_is_killed(cluster, job, tmp_path):
    (address, processes), (arguments, local), out = cluster, job, tmp_path / "out"
    with subprocess.Popen(command(*arguments, out, "--scheduler", address)) as running:
        wait_for(lambda: len(tiles_in(out)) > 10)
        processes[1].kill()
    assert running.returncode == 0
    assert_same(out, local)


def test_a_folder_spreads_over_a_cluster(cluster, tmp_path, photo):
    for number in range(5):
        save(tmp_path / f"in/{number}.png", photo[number:])
    (tmp_path / "in/bad.png").write_text("damaged")
    assert (
        "bad.png"
        in somseg_command("segment", "in", "-o", "out", "--scheduler", cluster[0], cwd=tmp_path, status=1).stderr
    )
    somseg.segment_files(tmp_path / "in", tmp_path / "local")
    assert (tmp_path / "out/regions.csv").read_bytes() == (tmp_path / "local/regions.csv").read_bytes()


def test_an_unreachable_scheduler_is_named(cluster, tmp_path, photo, monkeypatch):
    address, processes = cluster
    processes[0].kill()
    monkeypatch.setattr(executor, "CONNECT_SECONDS", 1)
    with pytest.raises(somseg.SomsegError, match=f"Cannot reach a Dask scheduler at {address}"):
        somseg.segment_files(save(tmp_path / "a.png", photo), tmp_path / "out", scheduler=address)


def test_a_failure_stops_the_other_tasks_and_a_lost_scheduler_is_named(cluster, tmp_path, monkeypatch, caplog):
    def fail(number):
        (tmp_path / f"{number}.begun").touch()
        time.sleep(0.1)
        raise ValueError("damaged")

    address, processes = cluster
    monkeypatch.setattr(executor, "CONNECT_SECONDS", 2)
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])
    with executor.open_executor(address, 1, Listener()) as running:
        with pytest.raises(ValueError, match="damaged") as held:
            running.map(fail, range(100), "Tiles")
        assert running.map(abs, [-1, -2], "Tiles") == [1, 2]
        assert held.value and len(list(tmp_path.glob("*.begun"))) < 50

        processes[0].kill()
        wait_for(lambda: running.client.status == "closed")
        with pytest.raises(executor.ClusterError, match="Lost the Dask scheduler"):
            running.map(abs, [-1], "Tiles")
    assert "Failed to reconnect" not in caplog.text


def test_a_killed_run_keeps_its_tiles_and_looks_unfinished(job, tmp_path, monkeypatch):
    (arguments, local), out = job, tmp_path / "out"
    with subprocess.Popen(command(*arguments, out)) as running:
        wait_for(lambda: len(tiles_in(out)) > 20)
        running.kill()
    assert not any((out / name).exists() for name in (*COMPARED, "report.html"))
    finished, done = {int(path.name) for path in tiles_in(out)}, []
    save = TileStore.save
    monkeypatch.setattr(TileStore, "save", lambda *given: done.append(given[1]) or save(*given))
    somseg.classify_files(arguments[1], out, somseg.load_model(arguments[3]), tile=200)
    assert sorted(done) == sorted(set(range(12 * 8)) - finished)
    assert_same(out, local)
