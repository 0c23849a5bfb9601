"""Both widgets in a real viewer. `make test-napari` runs these on a virtual screen."""

import os
import subprocess
import sys
import threading
import time
from importlib.util import find_spec
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
import tifffile
from conftest import needs
from PIL import Image

import somseg
from somseg.napari import tiles
from somseg.napari.opening import layer_data


@pytest.fixture(scope="module")
def window(tmp_path_factory):
    needs(find_spec("napari") and (os.environ.get("DISPLAY") or sys.platform != "linux"), "napari and a display")
    os.environ["NAPARI_CONFIG"] = str(tmp_path_factory.mktemp("napari") / "settings.yaml")
    import napari

    viewer = napari.Viewer()
    yield viewer
    viewer.close()


@pytest.fixture
def app(window, monkeypatch):
    from napari.utils.notifications import notification_manager
    from qtpy.QtCore import QEvent
    from qtpy.QtWidgets import QApplication

    notes, crashes = [], []
    monkeypatch.setattr(notification_manager, "dispatch", lambda note: notes.append(str(note.message)))
    monkeypatch.setattr(sys, "excepthook", lambda *error: crashes.append(error[1]))
    segment, classes = (window.window.add_plugin_dock_widget("somseg", name)[1] for name in ("Segment", "Classes"))

    def settle():
        runners = segment.runner, classes.runner, classes.follower, classes.files.runner
        deadline = time.monotonic() + 600
        QApplication.processEvents()
        while any(runner.busy for runner in runners):
            assert time.monotonic() < deadline
            QApplication.processEvents()
            time.sleep(0.005)

    def press(widget, title, wait=True):
        from qtpy.QtWidgets import QPushButton

        next(each for each in widget.findChildren(QPushButton) if each.text() == title).click()
        if wait:
            settle()

    def layer(role):
        return next((each for each in window.layers if each.name.startswith(role)), None)

    yield SimpleNamespace(
        viewer=window, segment=segment, classes=classes, notes=notes, settle=settle, press=press, layer=layer
    )
    settle()
    window.layers.clear()
    for widget in segment, classes:
        window.window.remove_dock_widget(widget)
        widget.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not crashes


def click(layer, position):
    from napari.utils.interactions import mouse_press_callbacks, mouse_release_callbacks

    class Event(SimpleNamespace):
        """Stands in for the proxy that napari points at each new event."""

    event = Event(type="mouse_press", pos=np.zeros(2), position=position, button=1)
    event.__wrapped__ = event
    mouse_press_callbacks(layer, event)
    event.type = "mouse_release"
    mouse_release_callbacks(layer, event)


def teach(app):
    app.press(app.classes, "Paint strokes")
    strokes = app.viewer.layers.selection.active
    height, width = strokes.data.shape
    strokes.brush_size = 12
    strokes.paint((0.1 * height, 0.8 * width), 1)
    strokes.paint((0.9 * height, 0.3 * width), 2)
    app.settle()
    return strokes


def test_the_manifest_is_valid(app):
    command = [sys.executable, "-c", "from npe2.cli import main; main()", "validate", "somseg", "--imports"]
    assert "valid!" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert app.viewer.open_sample("somseg", "china")[0].rgb


def test_slide_and_pick(app, photo):
    image = app.viewer.add_image(photo, scale=(2, 3), translate=(10, -20), rotate=15)
    app.press(app.segment, "Segment")
    regions, expected = app.layer("regions"), somseg.segment(photo)
    assert np.array_equal(regions.data, expected.regions)
    assert np.allclose(regions.data_to_world((7, 9)), image.data_to_world((7, 9)))
    app.segment.slider.setValue(500)
    assert np.array_equal(regions.data, expected.cut(app.segment.count.value()).regions)

    app.press(app.segment, "Pick regions")
    mask, picked = app.layer("mask"), regions.data == regions.data[30, 250]
    click(mask, image.data_to_world((30, 250)))
    app.segment.count.setValue(500)
    assert np.array_equal(mask.data, picked)
    click(mask, image.data_to_world((30, 250)))
    assert np.array_equal(mask.data, picked & (regions.data != regions.data[30, 250]))

    app.press(app.segment, "Saliency")
    app.press(app.segment, "Foreground")
    assert np.array_equal(app.layer("saliency").data, somseg.saliency(photo))
    assert np.array_equal(app.layer("foreground").data, somseg.foreground(photo))
    image.translate = (0, 0)
    assert not mask.translate.any()
    assert app.segment.chooser.image.count() == 1 and not app.notes


def test_every_method_and_choice(app, photo):
    from somseg.methods.registry import METHODS

    app.viewer.add_image(photo[:80, :80])
    for method in METHODS:
        app.segment.options.method.setCurrentText(method)
        app.press(app.segment, "Segment")
        assert np.array_equal(app.layer("regions").data, somseg.segment(photo[:80, :80], method).classes)
        assert set(app.segment.options.inputs) == set(METHODS[method].options) - {"n_regions"}


def test_errors_are_notifications(app, photo):
    app.press(app.segment, "Segment")
    app.press(app.classes, "Save model…")
    app.viewer.add_image(photo)
    for typed in "much", "99":
        app.segment.options.inputs["detail"].setText(typed)
        app.press(app.segment, "Segment")
    for note, expected in zip(app.notes, ["Open an image", "no model", "a number", "1 to 16"], strict=True):
        assert expected in note


def test_late_and_cancelled_results_are_dropped(app):
    runner, gate, results = app.segment.runner, threading.Event(), []
    for name in "old", "skipped", "new":
        runner.start(name, lambda _, name=name: gate.wait() and name, results.append)
    gate.set()
    app.settle()
    runner.start("cancelled", lambda _: "cancelled", results.append)
    app.press(app.segment, "Cancel")
    assert results == ["new"]


def test_teach_edit_save_and_run_a_folder(app, photo, tmp_path, monkeypatch):
    from qtpy.QtWidgets import QFileDialog

    app.viewer.add_image(photo, scale=(2, 2))
    strokes, table = teach(app), app.classes.table
    classes = app.layer("classes")
    assert app.viewer.layers.selection.active is strokes is app.viewer.layers[-1] and strokes.mode == "paint"
    assert np.array_equal(classes.data, somseg.fit(photo, scribbles=strokes.data).classify(photo).classes)
    table.item(0, 1).setText("<b>sky</b>")
    table.recoloured.emit(1, "#123456")
    app.press(app.classes, "Add class")
    strokes.paint((90, 90), strokes.selected_label)
    app.settle()
    assert classes.data.max() == 3 and table.item(2, 2).text() == f"{(classes.data == 3).mean():.1%}"
    for step, most in (strokes.undo, 2), (strokes.redo, 3):
        step()
        app.settle()
        assert classes.data.max() == most

    painted = strokes.data.copy()
    table.clearSelection()
    for row in 1, 2:
        table.item(row, 1).setSelected(True)
    app.press(app.classes, "Join")
    app.classes.unsure.setChecked(True)
    assert classes.data.max() == 2 and app.layer("doubt").data.any()

    (tmp_path / "in").mkdir()
    Image.fromarray(photo).save(tmp_path / "in/photo.png")
    folders = iter([str(tmp_path / "in"), str(tmp_path / "out")])
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: next(folders))
    for name in "getSaveFileName", "getOpenFileName":
        monkeypatch.setattr(QFileDialog, name, lambda *_: (str(tmp_path / "model.npz"), ""))
    app.press(app.classes, "Save model…")
    saved = somseg.load_model(tmp_path / "model.npz")
    assert saved.names == {1: "<b>sky</b>", 2: "class 2"} and saved.colours[1] == "#123456"
    assert np.array_equal(saved.classify(photo).classes, classes.data)
    app.press(app.classes, "Apply to a folder…")
    assert (tmp_path / "out/report.html").exists() and app.notes.pop().startswith("1 done, 0 failed")

    app.classes.n_classes.setValue(4)
    app.press(app.classes, "Find unaided")
    assert table.rowCount() == 4 and classes.data.max() == 4
    app.press(app.classes, "Load model…")
    assert app.classes.model().names == saved.names
    app.viewer.layers.remove(strokes)
    app.press(app.classes, "Paint strokes")
    assert np.array_equal(app.layer("strokes").data, painted) and app.classes.model().names == saved.names
    assert not app.notes


def test_undoing_down_to_one_class_withdraws_the_result(app, photo):
    app.viewer.add_image(photo)
    strokes = teach(app)
    for step, visible in (strokes.undo, False), (strokes.redo, True):
        step()
        app.settle()
        assert app.layer("classes").visible == visible


def test_strokes_from_a_layer_of_ones_own(app, photo):
    app.viewer.add_image(photo)
    marks = np.zeros(photo.shape[:2], np.int32)
    marks[10:20, 250:], marks[190:200, :80] = 4, 300
    app.viewer.add_labels(marks)
    app.press(app.classes, "Use selected layer")
    assert set(np.unique(app.layer("classes").data)) == {4, 300}
    assert [app.classes.table.item(row, 0).text() for row in range(app.classes.table.rowCount())] == ["4", "300"]


@pytest.mark.parametrize("kind", ["grey", "rgba", "axis", "layers", "multiscale", "stack"])
def test_kinds_of_layer(app, photo, kind):
    viewer, bands, expected = app.viewer, np.moveaxis(photo, -1, 0), photo
    if kind == "grey":
        viewer.add_image(expected := photo[:, :, 1])
    elif kind == "rgba":
        viewer.add_image(np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)]))
    elif kind == "multiscale":
        viewer.add_image([da.from_array(photo), da.from_array(photo[::2, ::2])])
    elif kind == "stack":
        viewer.add_image(np.stack([photo[::-1], photo[::-1], photo]), scale=(5, 1, 1))
        viewer.dims.set_current_step(0, 2)
    else:
        viewer.add_image(bands, channel_axis=0 if kind == "layers" else None)
        for widget in app.segment, app.classes:
            widget.chooser.channels.setCurrentIndex(1)
    app.press(app.segment, "Segment")
    assert np.array_equal(app.layer("regions").data, somseg.segment(expected).regions)
    strokes = teach(app)
    model = somseg.fit(expected, scribbles=strokes.data)
    assert np.array_equal(app.layer("classes").data, model.classify(expected).classes)
    if kind == "stack":
        viewer.dims.set_current_step(0, 0)
        app.settle()
        assert not strokes.visible and not app.layer("regions").visible and app.layer("classes").visible
        assert np.array_equal(app.layer("classes").data, model.classify(photo[::-1]).classes)
    assert not app.notes


def test_the_plane_and_the_click_allow_for_units(app, photo):
    app.viewer.add_image(np.zeros((3, 9, 9), np.uint8), units=("nm",) * 3, scale=(1000,) * 3)
    app.viewer.add_image(np.moveaxis(photo[:60, :60], -1, 0), units=("um",) * 3, rgb=False)
    app.segment.chooser.image.setCurrentIndex(1)
    app.viewer.dims.set_point(0, 1000)
    assert app.segment.chooser.plane().index == (1,)
    app.press(app.segment, "Segment")
    app.press(app.segment, "Pick regions")
    click(app.layer("mask"), (1000, 20_000, 30_000))
    assert app.layer("mask").data[20, 30]


def test_a_duplicate_of_a_result_is_the_users_own(app, photo):
    from napari.layers import Layer

    app.viewer.add_image(photo[:60, :60])
    app.press(app.segment, "Segment")
    regions = app.layer("regions")
    data, state, kind = regions.as_layer_data_tuple()  # As Duplicate Layer does.
    copy, kept = app.viewer.add_layer(Layer.create(data.copy(), state | {"name": "kept"}, kind)), data.copy()
    app.viewer.layers.remove(regions)
    app.segment.count.setValue(app.segment.count.value() + 3)
    assert np.array_equal(copy.data, kept) and app.layer("regions").data.max() == kept.max() + 3


def test_a_deleted_image_gets_no_result(app, photo):
    image = app.viewer.add_image(photo[:60, :60])
    app.press(app.segment, "Segment", wait=False)
    app.viewer.layers.remove(image)
    app.settle()
    assert not app.viewer.layers and not app.notes


def test_the_slider_works_only_while_its_plane_is_in_view(app, photo):
    app.viewer.add_image(np.moveaxis(photo[:60, :60], -1, 0), rgb=False)
    app.press(app.segment, "Segment")
    for order, enabled in ((1, 0, 2), False), ((0, 1, 2), True):
        app.viewer.dims.order = order
        assert app.segment.slider.isEnabled() == enabled


def test_a_huge_layer_is_classified_only_where_it_is_viewed(app, photo, monkeypatch):
    monkeypatch.setattr("somseg.napari.plane.HUGE_PIXELS", 100_000)
    monkeypatch.setattr("somseg.napari.plane._STROKES_SIDE", 400)
    monkeypatch.setattr(tiles, "SIDE", 128)
    pixels = np.tile(photo, (3, 3, 1))
    image = app.viewer.add_image([da.from_array(pixels[::n, ::n], (256, 256, 3)) for n in (1, 2, 4)], scale=(2, 2))
    strokes = teach(app)
    assert np.allclose(strokes.data_to_world((-0.5, -0.5)), image.data_to_world((-0.5, -0.5)))
    classes = app.layer("classes").data[0]
    assert 0 < np.count_nonzero(classes) <= tiles.MAX_TILES_IN_VIEW * 128**2 and not classes[5, 5]
    app.classes.unsure.setChecked(True)
    app.viewer.scene.camera.center, app.viewer.scene.camera.zoom = (0, 50, 50), 4
    app.settle()
    assert np.array_equal(classes[:100, :100], app.classes.model().classify(pixels).classes[:100, :100])
    assert app.layer("classes").get_value((10, 10), world=True) is not None
    app.press(app.segment, "Segment")
    assert app.layer("regions").data.shape == image.data[2].shape[:2] and not app.notes


@pytest.mark.parametrize("huge", [False, True])
def test_a_file_gets_the_commands_model_and_classes(app, photo, tmp_path, monkeypatch, huge):
    monkeypatch.setattr("somseg.napari.plane.HUGE_PIXELS", 20_000 if huge else 10**9)
    bands = np.moveaxis(photo[:, :, :2], 2, 0) * np.uint16(9)
    bands[:, 80:120, 50:200] = 7777
    about = {"axes": "ZCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "Channel": {"Name": ["DAPI", "GFP"]}}
    path, nodata = tmp_path / "a.ome.tif", [(42113, "s", 0, "7777")]
    tifffile.imwrite(path, np.stack([bands[:, ::-1], bands, bands[:, ::-1]]), metadata=about, extratags=nodata)
    data, settings, _ = layer_data(path)
    layer = app.viewer.add_image(data, **settings)
    app.viewer.dims.set_current_step(1, 1)
    strokes, image = teach(app), somseg.read_image(path, plane=2)
    expected = somseg.fit(image, scribbles=strokes.data)
    assert not image.valid.all() and not app.notes
    classes = app.layer("classes").data
    assert np.array_equal(classes[0] if huge else classes, expected.classify(image).classes)
    values = app.classes.model().classifier.calibration
    assert values.band_names == ("DAPI", "GFP") and values.pixel_size == expected.classifier.calibration.pixel_size

    app.classes.chooser.channels.setCurrentIndex(0)
    app.viewer.dims.set_current_step(0, 1)
    assert app.classes.chooser.plane().image().window(slice(0, 1), slice(0, 1)).band_names == ("GFP",)
    layer.data = layer.data * 0  # It no longer shows the file.
    assert not app.classes.chooser.plane().image().window(slice(0, 9), slice(0, 9)).pixels.any()


def test_a_layers_scale_is_its_pixel_size(app, photo):
    layer = app.viewer.add_image(photo, scale=(250, 500))
    assert app.classes.chooser.plane().image().pixel_size is None
    layer.units = "nm", "nm"
    assert app.classes.chooser.plane().image().pixel_size == pytest.approx((0.5, 0.25))


def test_a_huge_layers_transparent_pixels_are_masked(app, photo, taught, monkeypatch):
    monkeypatch.setattr("somseg.napari.plane.HUGE_PIXELS", 20_000)
    app.viewer.add_image(np.dstack([photo, (opaque := photo[:, :, 0] < 200) * np.uint8(255)]))
    app.classes.use(taught)
    app.settle()
    assert np.array_equal(app.layer("classes").data[0], taught.classify(photo, mask=opaque).classes)
