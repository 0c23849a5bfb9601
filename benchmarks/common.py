"""Data, timing and printing for the benchmarks."""

import contextlib
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait

import cv2
import numpy as np
import PIL.Image
import psutil
from scipy.io import loadmat

import somseg


def photos(folder):
    return [somseg.read_image(path).pixels for path in sorted(folder.iterdir())]


def truths_in(folder):
    """The label images of a set, read without somseg."""
    return [np.array(PIL.Image.open(path)) for path in sorted((folder / "truth").iterdir())]


def berkeley(data, split):
    """The photos of a BSDS500 split, and a list of human maps for each."""
    humans = [
        [entry["Segmentation"][0, 0] for entry in loadmat(path)["groundTruth"][0]]
        for path in sorted((data / "bsds500/groundTruth" / split).glob("*.mat"))
    ]
    return photos(data / "bsds500/images" / split), humans


def large_photo(images, megapixels):
    """A 4:3 collage of photos at three times their size, with sensor-like noise, so it has fine detail."""
    height = round((megapixels * 0.75e6) ** 0.5)
    width = height * 4 // 3
    wide = [cv2.resize(i, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC) for i in images if i.shape[0] < i.shape[1]]
    across, down = -(-width // wide[0].shape[1]), -(-height // wide[0].shape[0])
    rows = [np.hstack([wide[(y * across + x) % len(wide)] for x in range(across)]) for y in range(down)]
    noise = np.random.default_rng(0).integers(0, 5, (height, width, 3), np.uint8)
    return cv2.add(np.vstack(rows)[:height, :width], noise)


def race(contestants, inputs, rounds=3, warm=True):
    """Seconds an input for each named function. They take turns, and each input's best round counts."""
    best = {name: np.full(len(inputs), np.inf) for name in contestants}
    for function in contestants.values() if warm else ():
        function(inputs[0])
    for _ in range(rounds):
        for name, function in contestants.items():
            for i, each in enumerate(inputs):
                start = time.perf_counter()
                function(each)
                best[name][i] = min(best[name][i], time.perf_counter() - start)
    return {name: float(times.mean()) for name, times in best.items()}


def show(title, header, rows):
    """Print a Markdown table."""
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print(
            "|",
            " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row),
            "|",
            flush=True,
        )


def show_race(title, seconds):
    """The first contestant is the one that the rest are compared with."""
    peer = next(iter(seconds.values()))
    rows = [[name, f"{1e3 * each:.1f}", f"{peer / each:.3g}x"] for name, each in seconds.items()]
    show(title, ["", "ms", "speed"], rows)


def run_process(*arguments, also=(), **options):
    """Seconds, and the peak memory in bytes of the process, its children and the processes in `also`."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([str(each) for each in arguments], stdout=subprocess.DEVNULL, **options)
    # Looking takes processor time from what is measured, so it is done seldom and the end is waited for apart.
    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(lambda: (os.waitpid(process.pid, 0)[1], time.perf_counter()))
        while not wait([ended], 0.2).done:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True), *also]))
    status, end = ended.result()
    if status:
        raise subprocess.CalledProcessError(status, arguments)
    return end - start, peak
