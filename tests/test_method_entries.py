"""A method is one entry, and the typed door knows them all."""

import inspect
import re
import subprocess
import sys
import typing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import load, save, two_halves

import somseg
from somseg.features.colour import FEATURE_SETS
from somseg.methods.registry import METHODS, MethodName, MethodOptions, parse_method
from somseg.som.nearest import DISTANCES

PROGRAM = "import somseg.methods as m; m.__path__.append('methods'); from somseg.cli.app import main; main()"
TRIAL_ENTRY = """
from typing import Annotated, TypedDict
from somseg.methods.entry import Method, Option

class Options(TypedDict, total=False):
    grey_level: Annotated[int, Option(128, "Pixels with more red are bright", 0, 255)]

METHODS = [Method("threshold", "dark and bright", f"{__name__}.method:threshold", Options, "sample")]
"""
TRIAL_METHOD = """
from dataclasses import dataclass
import numpy as np
from somseg.results.method_result import MethodResult
from somseg.results.steps import Steps

@dataclass
class Rule:
    level: int
    reach: int = 0

    def __call__(self, picture):
        return (picture.rgb[:, :, 0] > self.level) + np.uint8(1)

def threshold(picture, options, seed):
    rule = Rule(options["grey_level"])
    return MethodResult.from_classes(rule(picture), 0, Steps(), rule)
"""
USER_PROGRAM = """
from pathlib import Path
from typing import assert_type
import dask.array, numpy as np, PIL.Image, zarr
import somseg
from somseg.tiled.lazy import LazyResult

def lazy(array: dask.array.Array, stored: zarr.Array) -> None:
    assert_type(somseg.segment(array, tile=512, mask=stored), LazyResult)
    assert_type(somseg.segment(stored, "kmeans", n_classes=3), LazyResult)
    somseg.segment(array, n_regoins=3)  # wrong
"""
USER_FUNCTION = """
def use_{0}(image: {1}) -> None:
    assert_type(somseg.segment(image), somseg.Segmentation)
    assert_type(somseg.segment(image, "som-ks", n_classes=3, mask=np.ones((2, 2)), seed=1), somseg.Segmentation)
    somseg.foreground(image)
    somseg.segment(image, n_regoins=3)  # wrong
    somseg.segment(image, method="som_k")  # wrong
    somseg.segment(image, "jseg", n_regions=3)  # wrong
    somseg.segment(image, "som-k", criterion="best")  # wrong
    somseg.segment(image).nonsense  # wrong
    somseg.saliency(image, wokers=1)  # wrong
"""


def test_a_new_method_is_a_folder_and_no_other_edit(tmp_path):
    (tmp_path / "methods/trial").mkdir(parents=True)
    (tmp_path / "methods/trial/__init__.py").write_text(TRIAL_ENTRY)
    (tmp_path / "methods/trial/method.py").write_text(TRIAL_METHOD)
    save(tmp_path / "a.png", image := two_halves())

    def run(*arguments):
        return subprocess.run([sys.executable, "-c", PROGRAM, *arguments], cwd=tmp_path, capture_output=True, text=True)

    segment = "segment", "a.png", "--method", "threshold", "--workers", "1"
    assert "grey-level" in run("segment", "--help").stdout
    assert "from 0 to 255, not 300" in run(*segment, "-o", "wrong", "--grey-level", "300").stderr
    assert run(*segment, "-o", "whole", "--grey-level", "255").returncode == 0
    assert (load(tmp_path / "whole/labels/a.png") == 1).all()
    assert run(*segment, "-o", "tiled", "--tile", "16").returncode == 0
    assert np.array_equal(load(tmp_path / "tiled/labels/a.tif"), 1 + (image[..., 0] < 100))


def test_the_manuals_method_keeps_its_classes_in_tiles(tmp_path, photo):
    page = (Path(__file__).parent.parent / "docs/architecture.md").read_text()
    for name, code in re.findall(r"^# (methods/\S+)\n(.*?)(?=^# |^```)", page, re.DOTALL | re.MULTILINE):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(code)
    save(tmp_path / "a.png", photo)
    for arguments in ["-o", "whole"], ["-o", "tiled", "--tile", "64"]:
        subprocess.run(
            [sys.executable, "-c", PROGRAM, "segment", "a.png", "--method", "threshold", *arguments],
            cwd=tmp_path,
            check=True,
        )
    whole, tiled = (pd.read_csv(tmp_path / name / "classes.csv").area_pixels.tolist() for name in ("whole", "tiled"))
    assert len(whole) == 2 and whole == tiled


def test_the_types_and_the_docstring_cover_every_entry():
    assert set(typing.get_args(MethodName)) == set(METHODS)
    assert set(MethodOptions.__annotations__) == {name for method in METHODS.values() for name in method.options}
    common = set(inspect.signature(somseg.segment).parameters) - {"image", "method", "options"}
    overloads = [typing.get_type_hints(function) for function in typing.get_overloads(somseg.segment)]
    for method in METHODS.values():
        unpacked = [hints["options"] for hints in overloads if method.name in typing.get_args(hints["method"])]
        assert [set(typing.get_args(hint)[0].__annotations__) for hint in unpacked] == [common | {*method.options}] * 2
        assert f'"{method.name}"' in somseg.segment.__doc__
        for name, option in method.options.items():
            [line] = re.findall(rf"^ *(?:\w+, )?{name}(?:, \w+)? : .*", somseg.segment.__doc__, re.MULTILINE)
            assert all(f'"{choice}"' in line for choice in option.choices)
            assert "default" not in line or line.replace('"', "").endswith(f"default {option.default}")


def test_the_declared_choices_are_those_implemented():
    assert set(METHODS["som-k"].options["features"].choices) == set(FEATURE_SETS)
    assert set(METHODS["local-histogram"].options["distance"].choices) == set(DISTANCES)


def test_options_in_a_name_may_be_spelt_as_flags():
    name, options = parse_method("local-histogram:colours=8, min-area=2.5,normalise=False,distance=min-max")
    expected = {"n_colours": 8, "min_area": 2.5, "normalise": False, "distance": "min-max", "window": 7}
    assert name == "local-histogram" and expected.items() <= options.items()
    with pytest.raises(somseg.SomsegError, match="som-k:n_classes=3"):
        parse_method("jseg:scales")


def test_mistakes_are_type_errors_in_a_program(tmp_path):
    kinds = "str", "Path", "np.ndarray", "PIL.Image.Image", "somseg.Image"
    program = USER_PROGRAM + "".join(USER_FUNCTION.format(*pair) for pair in enumerate(kinds))
    (path := tmp_path / "program.py").write_text(program)
    found = subprocess.run([sys.executable, "-m", "mypy", path], capture_output=True, text=True).stdout
    wrong = {number for number, line in enumerate(program.splitlines(), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"program.py:(\d+): error", found))) == wrong, found
