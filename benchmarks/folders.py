"""The command over a folder, beside a script that a user would write with OpenCV."""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.common import run_process, show

PEER = """
import sys, pathlib, cv2, numpy
segmenter = cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 300, 1500)
for path in pathlib.Path(sys.argv[1]).iterdir():
    labels = segmenter.processImage(cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2Lab))
    cv2.imwrite(f"{sys.argv[2]}/{path.stem}.png", labels.astype(numpy.uint16))
"""


def run(data):
    photos = sorted((data / "bsds500/images").rglob("*.jpg"))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for count in 1, 300, 3000:
            (scratch / str(count)).mkdir()
            for number in range(count):
                shutil.copy(photos[number % len(photos)], scratch / f"{count}/{number}.jpg")

        def ours(count):
            return run_process(
                sys.executable, "-m", "somseg", "segment", scratch / count, "-o", scratch / f"out{count}"
            )

        ours("1")
        peer = run_process(sys.executable, "-c", PEER, scratch / "300", scratch)
        runs = [("OpenCV script", 300, peer), *(("somseg segment", n, ours(str(n))) for n in (300, 3000))]
    rows = [[who, n, f"{s:.1f}", f"{peer[0] / 300 / (s / n):.1f}x", f"{peak / 1e6:.0f}"] for who, n, (s, peak) in runs]
    show("A folder of BSDS photos", ["", "photos", "seconds", "speed", "peak MB, all processes"], rows)
