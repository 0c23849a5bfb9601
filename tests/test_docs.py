"""Every example in the manual runs, in a folder with the files that the examples name."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import load, save, somseg_command, strokes_on

from somseg.io.samples import sample_photos

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NOT_RUN = "make ", "pip ", "somseg view "  # These set up, or open a window.


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    china, flower = sample_photos()
    for name, source in {
        "photo.jpg": china,
        "leaf.jpg": flower,
        "samples/a.jpg": china,
        "samples/b.jpg": flower,
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(source, name)
        truth = (1 + (load(source)[..., 0] > 128)).astype(np.uint8)
        if name.startswith("samples"):
            save(Path("truth") / f"{Path(name).stem}.png", truth)
            save(Path("strokes") / f"{Path(name).stem}.png", strokes_on(truth))
    tifffile.imwrite("scene.tif", np.tile(load(china), (2, 2, 1)), tile=(256, 256))
    tifffile.imwrite(
        "cells.ome.tif",
        np.ones((3, 2, 40, 40), np.uint16),
        metadata={"axes": "ZCYX", "Channel": {"Name": ["DAPI", "GFP"]}},
    )


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples_run(page, example_files):
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            if not line.startswith(NOT_RUN):
                program, *arguments = shlex.split(line, comments=True)
                assert program == "somseg"
                somseg_command(*arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
