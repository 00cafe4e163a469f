import gc
import subprocess
import sys
import threading
import weakref

import dask.array as da
import numpy as np
import pytest
from napari.layers import Labels
from qtpy.QtWidgets import QWidget

from napari_vangan import morphometry, pipeline
from napari_vangan.errors import InputError
from napari_vangan.progress import Progress


@pytest.fixture(params=["previewing", "segmenting", "measuring", "exporting"])
def held(request, widget, mask, model, wait, qtbot, monkeypatch, tmp_path, measured):
    """The widget in the middle of each stage. Setting the event lets work through again."""
    measured()
    model.go.clear()
    entered = threading.Event()

    def holding(work):
        def held(*args, **options):
            entered.set()
            while not model.go.wait(0.01):
                yield Progress("Held", 0.5)
            return (yield from work(*args, **options))

        return held

    monkeypatch.setattr(morphometry, "measuring", holding(morphometry.measuring))
    monkeypatch.setattr(pipeline, "saving", holding(pipeline.saving))
    {
        "previewing": widget.segment.preview,
        "segmenting": widget.segment.run,
        "measuring": lambda: widget.check.slider.setValue(30),
        "exporting": lambda: widget.measure.export(tmp_path / "held"),
    }[request.param]()
    qtbot.waitUntil(lambda: entered.is_set() or len(model.calls) == 2, timeout=60_000)
    yield model.go
    model.go.set()


def close_dock(widget):
    dock = QWidget()
    widget.setParent(dock)
    widget.setParent(None)


@pytest.mark.parametrize("interrupt", [lambda widget: widget.cancel_button.click(), close_dock])
def test_cancelling_or_closing_keeps_the_last_result(
    viewer, widget, held, tubes, segment, interrupt, tmp_path
):
    interrupt(widget)
    assert widget.runner.job is None
    assert np.array_equal(viewer.layers["scan probability"].data, tubes)
    assert "scan preview" not in viewer.layers
    held.set()
    assert segment().data.any()
    assert not (tmp_path / "held").exists()


@pytest.mark.parametrize("names", [["scan"], ["scan mask", "scan probability", "scan skeleton"]])
def test_deleting_layers(viewer, widget, held, tubes, segment, wait, names):
    for name in names:
        viewer.layers.remove(name)
    held.set()
    wait(widget)
    assert widget.status.property("tone") != "error"
    viewer.add_image(tubes[::-1])
    assert np.array_equal(segment().data, tubes[::-1] > widget.settings.threshold)


def test_renaming_layers(viewer, widget, held, wait, export):
    for number, layer in enumerate(viewer.layers):
        layer.name = f"souris é {number}"
    held.set()
    wait(widget)
    assert export()[0]["scan"] == "souris é 0"
    assert sum(isinstance(layer, Labels) for layer in viewer.layers) == 1


def test_tiles_show_as_they_finish_and_go_on_cancel(viewer, widget, scan, tubes, model, qtbot):
    model.go.clear()
    widget.segment.run()
    widget.segment.run()
    qtbot.waitUntil(lambda: "scan probability" in viewer.layers, timeout=180_000)
    assert np.array_equal(viewer.layers["scan probability"].data[:4], tubes[:4])
    assert not viewer.layers["scan probability"].data[4:].any()
    assert not widget.segment.run_button.isEnabled()
    widget.cancel_button.click()
    qtbot.waitUntil(lambda: model.closed == 1)
    assert (len(model.calls), list(viewer.layers)) == (1, [scan])


def test_a_change_during_a_run_makes_its_result_stale(widget, scan, model, wait):
    model.go.clear()
    widget.segment.run()
    scan.name = "renamed"
    widget.segment.fields["modality"].native.setCurrentText("PACT")
    model.go.set()
    wait(widget)
    assert widget.chosen.session.mask_layer.name == "renamed mask"
    assert not widget.measure.export_button.isEnabled()


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (RuntimeError("CUDA out of memory"), "Out of memory"),
        (MemoryError(), "Out of memory"),
        (InputError("It is all NaN."), "It is all NaN."),
        (type("WindowsError", (OSError,), {"winerror": 1114})(), "old Qt"),
        (RuntimeError("odd"), "RuntimeError: odd"),
    ],
)
def test_an_error_is_a_message(viewer, widget, scan, model, segment, wait, error, words):
    model.error = error
    widget.segment.run_button.click()
    wait(widget)
    assert words in widget.status.text()
    assert list(viewer.layers) == [scan]
    model.error = None
    assert segment().data.any()


def test_a_folder_that_cannot_be_written(widget, mask, export, wait, tmp_path):
    (tmp_path / "file").touch()
    widget.measure.export(tmp_path / "file" / "out")
    wait(widget)
    assert widget.status.text().startswith("Cannot write")
    assert export()[0]["components"] == 3


def test_a_scan_larger_than_memory_is_refused_at_once(viewer, widget, model):
    viewer.add_image(
        da.zeros((10**7, 512, 512), np.uint8, chunks=(10**3, 64, 64)), contrast_limits=(0, 1), visible=False
    )
    widget.segment.run_button.click()
    assert "vangan segment" in widget.status.text()
    assert not model.calls


def test_nothing_of_earlier_runs_is_kept(viewer, widget, tubes, model, segment, wait, measured):
    arrays = []
    for _ in range(2):
        scan = viewer.add_image(tubes.copy(), name="s", scale=(20, 20, 20))
        for _ in range(2):
            arrays.append(weakref.ref(segment().probability))
            measured()
            arrays.append(weakref.ref(measured().mask))
        arrays.append(weakref.ref(scan.data))
        viewer.layers.clear()
    del scan
    viewer.add_image(tubes, name="next")  # napari itself holds on to the layer that was last selected
    model.calls.clear()
    gc.collect()
    assert [array() is None for array in arrays] == [True] * len(arrays)


def test_opening_imports_no_torch_and_quitting_stops_work():
    script = """
import sys, time
from napari.components import ViewerModel
from qtpy.QtWidgets import QApplication
from napari_vangan.plugin import finetune, reader, study, synthetic, workers
from napari_vangan.plugin.segment.widget import SegmentWidget
from napari_vangan.progress import Progress

def endless():
    try:
        while True:
            time.sleep(0.01)
            yield Progress("Working", 0)
    finally:
        print("closed")

app, viewer = QApplication([]), ViewerModel()
kinds = SegmentWidget, finetune.FinetuneWidget, study.StudyWidget, synthetic.SyntheticWidget
widgets = [kind(viewer) for kind in kinds]
print("torch" in sys.modules)
widgets[0].runner.start(workers.Job(endless(), print))
time.sleep(0.2)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout.split()) == (0, ["False", "closed"]), done.stderr
