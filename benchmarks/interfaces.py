"""The same jobs from Python, from a Dask array and from the command."""

import os
import shutil
import sys

import cv2
import dask.array as da
import numpy as np
import PIL.Image

import somseg
from benchmarks.common import large_photo, race, run_process, show
from somseg.io.exports import EXPORTS
from somseg.methods.registry import METHODS

PYTHON, COMMAND = [sys.executable, "-c"], [sys.executable, "-m", "somseg"]
MEGAPIXELS = 64**2 / 1e6, 1, 24


def interfaces(images, scratch):
    rows = {}
    for megapixels in MEGAPIXELS:
        photo = large_photo(images, megapixels)
        lazy, path = da.from_array(photo, (2048, 2048, 3)), scratch / "photo.jpg"
        PIL.Image.fromarray(photo).save(path, quality=92)
        for name, (call, tiles, arguments) in jobs(photo, scratch).items():
            ways = {"Python": lambda _, f=call, p=path: f(p)} if call else {}
            ways |= {"Dask": lambda _, f=call, a=lazy: np.asarray(f(a))} if tiles else {}
            seconds = race(ways, [0], 1, warm=megapixels <= 1)
            if name != "evaluate" or megapixels <= 1:  # It would take many minutes.
                rounds = range(2 if megapixels < 1 else 1)  # The first may compile.
                seconds["command"] = min(command_seconds(arguments, path, scratch) for _ in rounds)
            rows.setdefault(name, []).extend(
                f"{seconds[way]:.2f}" if way in seconds else "" for way in ("Python", "Dask", "command")
            )
    header = [f"{size}, {way}" for size in ("4,096 pixels", "1 MP", "24 MP") for way in ("Python", "Dask", "command")]
    show("Seconds on all cores", ["", *header], [[name, *cells] for name, cells in rows.items()])


def jobs(photo, scratch):
    """Name to: the call, whether it takes a Dask array, and the command's arguments."""
    model, marks = somseg.fit(photo, 4), np.zeros(photo.shape[:2], np.uint8)
    marks[5:9, :200], marks[-9:-5, -200:] = 1, 2
    model.save(scratch / "model.npz")
    for folder, labels in ("strokes", marks), ("truth", model.classify(photo).classes.astype(np.uint8)):
        (scratch / folder).mkdir(exist_ok=True)
        cv2.imwrite(str(scratch / folder / "photo.png"), labels)

    def exported(image, kind):
        return somseg.export(somseg.segment(image), scratch / f"export-{kind}", kind)

    return {
        **{m: (lambda image, m=m: somseg.segment(image, m).classes, True, ["segment", "--method", m]) for m in METHODS},
        "foreground": (somseg.foreground, False, ["foreground"]),
        "fit": (somseg.fit, True, ["fit"]),
        "teach": (lambda image: somseg.fit(image, scribbles=marks), True, ["fit", "--scribbles", scratch / "strokes"]),
        "classify": (lambda image: model.classify(image).classes, True, ["classify", "--model", scratch / "model.npz"]),
        **{
            f"merge to {k}": (lambda image, k=k: exported(image, k), False, ["segment", "--export", k]) for k in EXPORTS
        },
        "evaluate": (None, False, ["evaluate", "--truth", scratch / "truth"]),
    }


def command_seconds(arguments, path, scratch):
    shutil.rmtree(scratch / "out", ignore_errors=True)
    return run_process(*COMMAND, *arguments, path, "-o", scratch / ("fitted.npz" if "fit" in arguments else "out"))[0]


def start_up(photo, scratch):
    PIL.Image.fromarray(photo).save(scratch / "small.jpg")
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(scratch / "kernels")}

    def ours(number):
        return run_process(*COMMAND, "segment", scratch / "small.jpg", "-o", scratch / f"start{number}", env=fresh)[0]

    floor = min(run_process(*PYTHON, "import numba, cv2; numba.njit(lambda: 0)()")[0] for _ in range(3))
    runs = {"import Numba and OpenCV, and compile nothing": floor, "first run": ours(0)}
    runs |= {"later runs": min(map(ours, (1, 2, 3))), "--help": run_process(*COMMAND, "--help")[0]}
    show(
        "Starting",
        ["", "seconds", "times the first row"],
        [[name, f"{s:.2f}", f"{s / floor:.1f}"] for name, s in runs.items()],
    )
