"""The whole job in a real napari window, with the bundled model."""

import npe2
import numpy as np
import pandas as pd
import pytest
from qtpy.QtWidgets import QPushButton, QScrollArea, QSlider
from scipy import ndimage

import napari_vangan as vg
from napari_vangan import io, synth
from napari_vangan.pipeline.scores import f1
from napari_vangan.plugin import demo
from napari_vangan.plugin.history import History
from napari_vangan.plugin.mask_layer import MaskLayer
from napari_vangan.settings import Settings

LAPTOP = (1366, 738)


def press(widget, text):
    (button,) = (each for each in widget.findChildren(QPushButton) if each.text() == text)
    assert button.isEnabled()
    button.click()


@pytest.fixture
def window(make_napari_viewer, monkeypatch):
    sample = synth.sample
    monkeypatch.setattr(synth, "sample", lambda modality: sample(modality, (48, 80, 80), diameter=(4, 10)))
    viewer = make_napari_viewer()
    npe2.PluginManager.instance().discover()
    return viewer


def test_sample_to_export(window, wait, tmp_path, monkeypatch):
    monkeypatch.setattr("napari.Viewer", lambda **_: window)
    monkeypatch.setattr("qtpy.QtWidgets.QFileDialog.getExistingDirectory", lambda *_: str(tmp_path))
    demo.open_viewer()
    _, widget = window.window.add_plugin_dock_widget("napari-vangan", "Segment vessels")
    wait(widget, lambda: "Tumour sample skeleton" in window.layers)
    scan, mask = window.layers["Tumour sample"].data, window.layers["Tumour sample mask"]
    assert f1(mask.data > 0, window.layers["Tumour sample truth"].data > 0) > 0.75

    window.dims.ndisplay = 2
    widget.findChild(QSlider, "threshold").setValue(70)
    press(widget, "Export vascular metrics")
    wait(widget)
    expected = vg.segment(scan, 20) > 0.7
    assert np.array_equal(mask.data, expected)
    assert np.array_equal(io.read_mask(tmp_path / "Tumour sample_mask.tif").data, expected)
    exported = pd.read_csv(tmp_path / "Tumour sample_summary.csv").iloc[0]
    for key, value in vg.analyze(scan, 20, threshold=0.7).summary.items():
        assert exported[key] == pytest.approx(value, nan_ok=True)
    assert {".graphml", ".png", ".json"} <= {path.suffix for path in tmp_path.iterdir()}
    assert widget.findChild(QScrollArea).widget().minimumSizeHint().height() < LAPTOP[1] - 130

    press(widget, "Segment")
    window.window.remove_dock_widget(widget)
    assert widget.runner.job is None
    window.open_sample("napari-vangan", "pact")
    for name in ("Fine-tune", "Study", "Synthetic vessels", "Segment vessels"):
        _, widget = window.window.add_plugin_dock_widget("napari-vangan", name)
        assert widget.minimumSizeHint().width() < LAPTOP[0] / 3
        assert widget.minimumSizeHint().height() < LAPTOP[1] / 2
    assert widget.scan.layer.name == "PACT sample"
    press(widget, "Segment")  # and quit while it runs


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0)])
def test_a_slider_step_reaches_the_screen(make_napari_viewer, tubes, order):
    viewer = make_napari_viewer(show=True)
    mask = viewer.add_layer(MaskLayer(tubes, Settings(), History(tubes.shape)))
    viewer.dims.order = order
    viewer.dims.set_point(order[0], 10)
    before = viewer.screenshot(flash=False)
    mask.show(Settings(threshold=0.1))
    stepped = viewer.screenshot(flash=False)
    mask.refresh()
    assert not np.array_equal(stepped, before)
    assert np.array_equal(stepped, viewer.screenshot(flash=False))


@pytest.mark.parametrize(("part", "reader"), [("settings.json", "napari-vangan"), ("mask.tif", "napari")])
def test_a_dropped_result_brings_up_the_widget(window, model, tubes, qtbot, tmp_path, part, reader):
    io.write_tiff(tmp_path / "m1.tif", tubes, (20, 20, 20))
    result = vg.analyze(tmp_path / "m1.tif", threshold=0.3).delete((16, 40, 20))
    result.save(tmp_path / "results")
    if reader == "napari":  # which knows nothing of results, so the widget has to be open
        window.window.add_plugin_dock_widget("napari-vangan", "Segment vessels")
    window.open(tmp_path / "results" / f"m1_{part}", plugin=reader)
    qtbot.waitUntil(lambda: "m1 skeleton" in window.layers, timeout=180_000)
    (widget,) = window.window.dock_widgets.values()
    assert (widget.scan.layer.name, widget.check.slider.value()) == ("m1", 30)
    assert np.array_equal(window.layers["m1 mask"].data, result.mask)
    assert np.array_equal(widget.chosen.session.result.corrections, result.corrections)


def test_a_real_scan(window, wait, data, tmp_path):
    _, widget = window.window.add_plugin_dock_widget("napari-vangan", "Segment vessels")
    window.open(data / "pact" / "human_vessel.tif", plugin="napari-vangan")
    widget.choose(modality="pact")
    press(widget, "Segment")
    wait(widget, lambda: "human_vessel skeleton" in window.layers)
    assert not widget.measure.export_button.isEnabled()  # the file gives no voxel size
    widget.scan.voxel_size.presets.actions()[-1].trigger()
    widget.measure.export(tmp_path)
    wait(widget)
    mask = io.read_mask(tmp_path / "human_vessel_mask.tif").data
    direct = vg.segment(window.layers["human_vessel"].data, modality="pact")
    np.testing.assert_array_equal(widget.chosen.session.result.probability, direct)
    np.testing.assert_array_equal(mask, direct > 0.5)
    sizes = np.bincount(ndimage.label(mask, np.ones((3, 3, 3)))[0].ravel())
    assert sizes[1:].max() > 0.5 * sizes[1:].sum()
