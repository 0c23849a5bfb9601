"""Every public name is documented, its examples run, and the reference page shows it."""

import doctest
import inspect
import re
from dataclasses import is_dataclass
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace
from typing import NoReturn

import numpy as np
import pytest
from numpydoc.docscrape import NumpyDocString

import somseg

builder = SimpleNamespace(**run_path(str(Path(__file__).parent.parent / "docs" / "build_reference.py")))
PUBLIC = builder.public_names()


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_run(name, photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "somseg": somseg, "photo": photo.copy()}
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]) or "", names, name, None, None)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(examples, out=report.append).failed, "".join(report)


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_is_complete(name):
    value = PUBLIC[name]
    doc = NumpyDocString(inspect.cleandoc(value.__doc__ or ""))
    assert "".join(doc["Summary"]), "no summary"
    if builder.is_property(value):
        return
    assert any(line.startswith(">>>") for line in doc["Examples"]), "no example"
    if is_dataclass(value):
        public = {field for field in inspect.get_annotations(value) if not field.startswith("_")}
        assert public <= set(names_in(doc["Attributes"] + doc["Parameters"]))
    elif not inspect.isclass(value):
        check_parameters(value, doc)
        returns = inspect.signature(value).return_annotation not in (None, "None", NoReturn, "NoReturn")
        assert bool(doc["Returns"]) == returns, "Returns does not match the annotation"
    elif inspect.isfunction(value.__init__):
        check_parameters(value.__init__, doc)


def names_in(entries):
    assert [entry.name for entry in entries if not entry.desc] == [], "no description"
    return [name.strip(" *\\") for entry in entries for name in entry.name.split(",")]


def check_parameters(function, doc):
    """Each parameter is described. The keywords that `**options` stands for may be described in its place."""
    parameters = builder.parameters_of(function)
    named = {parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD}
    described = set(names_in(doc["Parameters"] + doc["Other Parameters"]))
    assert described == named if len(named) == len(parameters) else described > named


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if not builder.is_property(value)])
def test_signature_has_no_any(name):
    value = PUBLIC[name].__init__ if inspect.isclass(PUBLIC[name]) else PUBLIC[name]
    if inspect.isfunction(value) or inspect.ismethod(value):
        hints = {key: hint for key, hint in inspect.get_annotations(value).items() if not key.startswith("_")}
        # NumPy's own aliases, such as ArrayLike, hold an Any for the dtype.
        texts = {key: re.sub(r"(dtype|tuple)\[(typing\.)?Any\b", "", str(hint)) for key, hint in hints.items()}
        assert [key for key, text in texts.items() if re.search(r"\bAny\b", text)] == []


def test_reference_page_is_current():
    assert builder.PAGE.read_text(encoding="utf-8") == builder.reference(), "run: python docs/build_reference.py"
