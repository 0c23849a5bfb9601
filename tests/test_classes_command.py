"""somseg fit, classify and edit."""

import json

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from helpers import load, save, somseg_command, strokes_on
from test_classes import field
from test_reading_labels import read_marks

import somseg

PAINTS = np.uint8([(0, 0, 0, 0), (0, 0, 0, 255), (0, 255, 0, 255), (255, 0, 0, 255)])


@pytest.fixture
def folder(tmp_path):
    for seed in range(3):
        save(tmp_path / f"in/{seed}.png", field(seed)[0])
    return tmp_path / "in"


def annotation(name, kind, coordinates):
    properties = {"objectType": "annotation", "classification": {"name": name, "color": [1, 2, 3]}}
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}


def test_classify_alone_fits_applies_and_keeps_edits(folder, tmp_path, browser):
    out = tmp_path / "out"
    save(folder / "grey.png", field(0)[0][..., 0])
    assert "grey.png has 1 band" in somseg_command("classify", folder, "-o", out, status=1).stderr
    assert (load(out / "labels/2.png") == field(2)[1]).mean() > 0.99
    assert load(out / "confidence/2.png").mean() > 240

    shown = somseg_command(
        "edit", out / "model.npz", "--name", "1==soil<b>", "--colour", "2=teal", "--join", "2,3"
    ).stdout
    assert "2 classes" in shown and "#008080" in shown
    somseg_command("classify", folder, "-o", out, status=1)
    table = pd.read_csv(out / "classes.csv").query("image == '2.png'")
    assert table.class_name.tolist() == ["'=soil<b>", "class 2"]
    assert table.area_share.iloc[0] == pytest.approx((field(2)[1] == 1).mean(), abs=0.005)
    browser.get((out / "report.html").as_uri())
    assert "1: =soil<b>" in browser.find_element("id", "classes").text
    assert len(browser.find_elements("class name", "patch")) >= 12

    assert "was edited" in somseg_command("classify", folder, "-o", out, "--classes", "2", status=2).stderr
    assert somseg.load_model(out / "model.npz").names[1] == "=soil<b>"


@pytest.mark.parametrize("kind", ["labels", "layers", "geojson"])
def test_each_kind_of_scribbles_teaches(folder, tmp_path, kind):
    marks = strokes_on(field(1)[1])
    if kind == "geojson":
        points = [
            annotation("abc"[n - 1], "MultiPoint", (np.argwhere(marks == n)[::3, ::-1] + 0.5).tolist())
            for n in (3, 1, 2)
        ]
        (tmp_path / "strokes").mkdir()
        (tmp_path / "strokes/1.geojson").write_text(json.dumps({"features": points}), encoding="utf-8-sig")
    else:
        save(tmp_path / "strokes/1.png", PAINTS[marks] if kind == "layers" else marks.astype(np.uint8))
    done = somseg_command("fit", folder, "-o", tmp_path / "m.npz", "--scribbles", tmp_path / "strokes")
    assert "right on strokes left out" in done.stdout
    model = somseg.load_model(tmp_path / "m.npz")
    somseg.classify_files(folder, tmp_path / "out", model)
    assert (load(tmp_path / "out/labels/2.png") == field(2)[1]).mean() > 0.97
    assert model.colours[3] == {"labels": "#009e73", "layers": "#ff0000", "geojson": "#010203"}[kind]


def test_strokes_named_after_no_image_are_an_error(folder, tmp_path):
    save(tmp_path / "strokes/typo.png", strokes_on(field(1)[1]).astype(np.uint8))
    done = somseg_command("fit", folder, "-o", tmp_path / "m.npz", "--scribbles", tmp_path / "strokes", status=1)
    assert "typo.png" in done.stderr


def test_soft_brush_edges_are_no_classes(tmp_path):
    layer = np.zeros((20, 20, 4), np.uint8)
    layer[2:6], layer[6], layer[7], layer[12:15] = (255, 0, 0, 255), (250, 3, 0, 200), (90, 9, 9, 30), (0, 0, 255, 255)
    places = read_marks(save(tmp_path / "a.png", layer), (20, 20)).places
    assert {key: at.shape[1] for key, at in places.items()} == {"#ff0000": 100, "#0000ff": 60}


@pytest.mark.parametrize(
    "form", ["palette layer", "grey on white", "one faint paint", "labels as RGB", "palette labels"]
)
def test_strokes_as_programs_save_them(tmp_path, form):
    marks = np.zeros((20, 20), np.uint8)
    marks[2], marks[5:7], marks[10:13] = 1, 2, 3
    pixels = {
        "palette layer": (marks + 3) % 4,
        "grey on white": np.uint8([255, 0, 80, 160])[marks],
        "one faint paint": (PAINTS // np.uint8([[1] * 4] * 3 + [[1, 1, 1, 3]]))[marks],
        "labels as RGB": np.dstack([marks] * 3),
    }.get(form, marks)
    picture = PIL.Image.fromarray(pixels)
    if "palette" in form:
        picture.putpalette([255, 0, 0, 0, 255, 0, 0, 0, 255, 9, 9, 9])
    picture.save(tmp_path / "a.png", **({"transparency": 3} if form == "palette layer" else {}))
    assert sorted(at.shape[1] for at in read_marks(tmp_path / "a.png", (20, 20)).places.values()) == [20, 40, 60]


def test_polygons_mark_only_their_inside(tmp_path):
    square, hole = (
        np.array([[2, 2], [18, 2], [18, 18], [2, 18], [2, 2]]),
        np.array([[8, 8], [12, 8], [12, 12], [8, 12]]),
    )
    (tmp_path / "a.geojson").write_text(json.dumps([annotation("x", "Polygon", [square.tolist(), hole.tolist()])]))
    marked, inside = np.zeros((2, 20, 20), bool)
    marked[tuple(read_marks(tmp_path / "a.geojson", (20, 20)).places["x"])] = True
    inside[2:18, 2:18], inside[8:12, 8:12] = True, False
    assert not (marked & ~inside).any() and marked.sum() > 0.6 * inside.sum()
