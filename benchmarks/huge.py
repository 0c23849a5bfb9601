"""A gigapixel TIFF through the command: memory, speed, and a cluster on loopback."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
import tifffile

import somseg
from benchmarks.classes import problems, random_pixels
from benchmarks.common import race, run_process, show

TILE = 512


def run(data):
    images, truths = problems(data)["aerial-1"][0]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        model = somseg.fit(images, scribbles=random_pixels(truths))
        model.save(scratch / "model.npz")
        for megapixels in 25, 60, 100, 1000:
            write_scene(scratch / f"{megapixels}.tif", images, megapixels)
        write_in_strips(scratch / "strips.tif", scratch / "1000.tif")
        sizes(scratch, model)
        cluster(scratch)
        against_memory(scratch / "100.tif")


def write_scene(path, images, megapixels):
    side, rng = round((megapixels * 1e6) ** 0.5), np.random.default_rng(0)
    tiles = (
        np.rot90(images[rng.integers(len(images))][:TILE, :TILE], rng.integers(4))
        for _ in range((-(-side // TILE)) ** 2)
    )
    tifffile.imwrite(
        path, tiles, shape=(side, side, 3), dtype=np.uint8, tile=(TILE, TILE), compression="jpeg", photometric="rgb"
    )


def write_in_strips(path, source):
    tifffile.imwrite(path, tifffile.imread(source), rowsperstrip=16, compression="jpeg", photometric="rgb")


def classify(scratch, name, *flags, also=()):
    shutil.rmtree(scratch / "out", ignore_errors=True)
    arguments = "classify", scratch / f"{name}.tif", "--model", scratch / "model.npz", "-o", scratch / "out"
    return run_process(sys.executable, "-m", "somseg", *arguments, *flags, also=also)


def sizes(scratch, model):
    classify(scratch, 25, "--tile", 2048)
    classify(scratch, 25)
    pixels = tifffile.imread(scratch / "60.tif")
    bare = race({"": lambda image: model.classify(image, workers=2).classes}, [pixels], rounds=2)[""]
    runs = [("in memory, `classify` alone", 60, bare, np.nan), ("in memory", 60, *classify(scratch, 60))]
    runs += [("tiled", size, *classify(scratch, size, "--workers", 2)) for size in (100, 1000)]
    runs += [("tiled, one worker", 1000, *classify(scratch, 1000, "--workers", 1))]
    runs += [("tiled, from a TIFF in strips", 1000, *classify(scratch, "strips"))]
    rows = [[how, size, f"{s:.1f}", f"{size / s:.1f}", f"{peak / 1e6:.0f}"] for how, size, s, peak in runs]
    show("A taught model on two cores", ["", "megapixels", "seconds", "megapixels a second", "peak MB"], rows)
    with (scratch / "out/regions.csv").open() as table:
        print(f"\nRegions at a gigapixel: {sum(1 for _ in table) - 1:,}")


def cluster(scratch):
    from distributed import Client

    def start(*arguments):
        flags = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", about
        return psutil.Popen([sys.executable, "-m", "dask", *arguments, *flags], stderr=subprocess.DEVNULL)

    about, rows = scratch / "scheduler.json", []
    processes = [start("scheduler", "--port", "0")]
    try:
        for count in 1, 2:
            processes.append(start("worker", "--nthreads", "1", "--no-nanny"))
            with Client(scheduler_file=about) as client:
                client.wait_for_workers(count)
                flags = "--scheduler", client.scheduler.address
                classify(scratch, 25, "--tile", 2048, *flags)
                tasks, moved = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks), loopback_bytes()
                seconds, peak = classify(scratch, 1000, *flags, also=processes)
                tasks = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) - tasks
            rows.append(
                [count, f"{seconds:.1f}", f"{peak / 1e6:.0f}", tasks, f"{(loopback_bytes() - moved) / 1e6:.0f}"]
            )
    finally:
        for process in processes:
            process.kill()
    show(
        "A gigapixel on a cluster",
        ["workers", "seconds", "peak MB, all processes", "tasks", "MB over the network"],
        rows,
    )


def loopback_bytes():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def against_memory(path):
    import dask.array as da

    pixels, rows = tifffile.imread(path)[:5000, :6000], []
    for method in "merge", "som-k", "som-ks", "local-histogram", "kmeans", "jseg":
        whole, tiled = somseg.segment(pixels, method), somseg.segment(da.from_array(pixels, (2048, 2048, 3)), method)
        rows.append([method, somseg.metrics.region_scores([np.asarray(tiled.classes)], [[whole.classes]]).covering])
    show("Tiled `segment` against the result in memory, at 30 megapixels", ["", "covering of its classes"], rows)
