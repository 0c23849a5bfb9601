"""Every public name is documented, and its examples run."""

import doctest
import inspect
import runpy
from pathlib import Path

import numpy as np
import pytest

import somseg

DOCS = Path(__file__).parent.parent / "docs"
PUBLIC = runpy.run_path(str(DOCS / "public_names.py"))["public_names"]()


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_run(name, photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "somseg": somseg, "photo": photo.copy()}
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]) or "", names, name, None, None)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(examples, out=report.append).failed, "".join(report)
