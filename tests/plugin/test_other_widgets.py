import numpy as np
from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication

from napari_vangan import io, synth
from napari_vangan.models import catalog
from napari_vangan.plugin.finetune import FinetuneWidget
from napari_vangan.plugin.segment.widget import SegmentWidget
from napari_vangan.plugin.synthetic import SyntheticWidget


def test_synthetic_vessels(viewer, make, wait, tmp_path, monkeypatch):
    widget = make(SyntheticWidget)
    widget.scan.shape.value = (24, 40, 48)
    widget.vessels.diameter.value = (30, 18)
    widget.generate_button.click()
    wait(widget)
    assert widget.status.property("tone") == "error"
    widget.vessels.diameter.value = (3, 18)
    widget.scan.modality.value = "pact"
    widget.scan.seed.value = 4
    widget.generate_button.click()
    wait(widget)
    expected = synth.sample("pact", (24, 40, 48), 4)
    assert np.array_equal(viewer.layers["pact_4"].data, expected.scan)
    assert np.array_equal(viewer.layers["pact_4 truth"].data, expected.mask)
    monkeypatch.setattr("qtpy.QtWidgets.QFileDialog.getExistingDirectory", lambda *_: str(tmp_path))
    widget.save_button.click()
    wait(widget)
    assert np.array_equal(io.read(tmp_path / "pact_4.tif").data, expected.scan)


def test_a_folder_can_be_dropped_on_its_field(make, tmp_path):
    widget, dragged = make(FinetuneWidget), QMimeData()
    dragged.setUrls([QUrl.fromLocalFile(str(tmp_path / "souris é #1"))])
    how = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction, dragged, Qt.LeftButton, Qt.NoModifier
    for event in (QDragEnterEvent(QPoint(), *how), QDropEvent(QPointF(), *how)):
        QApplication.sendEvent(widget.form.images.line_edit.native, event)
    assert (widget.form.images.value, widget.form.out.value.name) == (
        tmp_path / "souris é #1",
        "souris é #1 model",
    )
    assert event.dropAction() == Qt.DropAction.CopyAction


def test_stopped_finetuning_keeps_its_model_for_segmenting(make, wait, qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_vangan.training.fitted_simulator.LOOKS", 1)
    monkeypatch.setattr("napari_vangan.training.validation.objection_to_training", lambda old: None)
    for seed in range(2):
        sample = synth.sample("rsom", (40, 64, 64), seed)
        io.write_tiff(tmp_path / "lab" / f"{seed}.tif", sample.scan, sample.voxel_size)
    (tmp_path / "lab" / "notes.txt").write_text("not a scan")
    widget = make(FinetuneWidget)
    widget.form.images.line_edit.value = f' "{tmp_path / "lab"}"'
    widget.start_button.click()
    qtbot.waitUntil(lambda: bool(widget.pictures.images) or not widget.runner.busy, timeout=300_000)
    widget.cancel_button.click()
    wait(widget)
    assert widget.result, widget.status.text()
    assert any("notes.txt" in line for line in widget.log.lines)
    assert "Error" in widget.curves.series
    assert list(widget.comparison.images) == ["scan", "before", "after"]
    assert not widget.grab().isNull()
    models = make(SegmentWidget).segment.fields["model"]
    models.native.setCurrentText("lab model")
    assert catalog.resolve(models.value, 3).samefile(widget.result)
