import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication

from napari_vangan import io, synth
from napari_vangan.models import catalog
from napari_vangan.plugin.finetune import FinetuneWidget
from napari_vangan.plugin.segment.widget import SegmentWidget
from napari_vangan.plugin.study import StudyWidget
from napari_vangan.plugin.synthetic import SyntheticWidget


def test_synthetic_vessels(viewer, make, wait, tmp_path, monkeypatch):
    widget = make(SyntheticWidget)
    for side, size in zip(widget.sides, (24, 40, 48), strict=True):
        side.setValue(size)
    widget.thinnest.setValue(30)
    widget.generate_button.click()
    wait(widget)
    assert widget.status.property("tone") == "error"
    widget.thinnest.setValue(3)
    widget.scanner.choose("pact")
    widget.seed.setValue(4)
    widget.generate_button.click()
    wait(widget)
    expected = synth.sample("pact", (24, 40, 48), 4)
    assert np.array_equal(viewer.layers["pact_tree_4"].data, expected.scan)
    assert np.array_equal(viewer.layers["pact_tree_4 truth"].data, expected.mask)
    monkeypatch.setattr("qtpy.QtWidgets.QFileDialog.getExistingDirectory", lambda *_: str(tmp_path))
    widget.save_button.click()
    wait(widget)
    assert np.array_equal(io.read(tmp_path / "pact_tree_4.tif").data, expected.scan)


def test_a_study_names_its_bad_scan_and_goes_on(make, model, wait, tubes, tmp_path):
    widget = make(StudyWidget)
    widget.run_button.click()
    assert "Choose the folder of scans" in widget.status.text()
    io.write_tiff(tmp_path / "scans" / "good.tif", tubes, None)
    (tmp_path / "scans" / "bad.tif").write_bytes(b"II*\0")
    widget.scans.edit.setText(f' "{tmp_path / "scans"}"')
    widget.size_field.boxes[0].setValue(5)
    widget.run_button.click()
    assert "incomplete" in widget.status.text()
    widget.size_field.presets.setCurrentIndex(1)
    widget.threshold.setValue(0.8)
    widget.run_button.click()
    wait(widget)
    assert widget.status.text().startswith("1 of 2 scans measured")
    assert widget.log.lines[0].startswith("bad failed")
    summary = pd.read_csv(tmp_path / "scans results" / "summary.csv")
    assert summary["vessel_volume_mm3"].tolist() == pytest.approx([(tubes > 0.8).sum() * 0.02**3])
    assert widget.report_button.isEnabled()


def test_a_folder_can_be_dropped_on_its_field(make, tmp_path):
    widget, dragged = make(StudyWidget), QMimeData()
    dragged.setUrls([QUrl.fromLocalFile(str(tmp_path / "souris é #1"))])
    how = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction, dragged, Qt.LeftButton, Qt.NoModifier
    for event in (QDragEnterEvent(QPoint(), *how), QDropEvent(QPointF(), *how)):
        QApplication.sendEvent(widget.scans, event)
    assert (widget.scans.path(), widget.out.path().name) == (tmp_path / "souris é #1", "souris é #1 results")
    assert event.dropAction() == Qt.DropAction.CopyAction


def test_stopped_finetuning_keeps_its_model_for_segmenting(make, wait, qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_vangan.training.adapting.MAX_TRIES", 5)
    for seed in range(2):
        sample = synth.sample("rsom", (40, 64, 64), seed)
        io.write_tiff(tmp_path / "lab" / f"{seed}.tif", sample.scan, sample.voxel_size)
    (tmp_path / "lab" / "notes.txt").write_text("not a scan")
    widget = make(FinetuneWidget)
    widget.scans.edit.setText(str(tmp_path / "lab"))
    widget.start_button.click()
    qtbot.waitUntil(lambda: bool(widget.pictures.images) or not widget.runner.busy, timeout=300_000)
    widget.cancel_button.click()
    wait(widget)
    assert widget.result, widget.status.text()
    assert any("notes.txt" in line for line in widget.log.lines)
    assert "Renderer" in widget.curves.series
    assert list(widget.comparison.images) == ["scan", "before", "after"]
    assert not widget.grab().isNull()
    models = make(SegmentWidget).segment.model
    models.setCurrentText("lab model")
    assert catalog.resolve(models.value(), 3).samefile(widget.result)
