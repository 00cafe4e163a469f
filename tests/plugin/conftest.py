"""Most tests give a widget napari's model of a viewer, which needs no window and starts at once."""

import threading

import numpy as np
import pytest
from napari.components import ViewerModel
from scipy import ndimage

from napari_vangan import inference, pipeline
from napari_vangan.plugin.segment.widget import SegmentWidget
from napari_vangan.plugin.workers import THREAD_NAME
from napari_vangan.progress import Progress
from napari_vangan.settings import Acquisition


@pytest.fixture(autouse=True)
def no_thread_is_left(monkeypatch):
    monkeypatch.setattr("napari_vangan.plugin.warm_up._done", True)
    monkeypatch.setattr("napari_vangan.plugin.segment.widget.PAUSE_MS", 20)
    yield
    for thread in threading.enumerate():
        if thread.name == THREAD_NAME:
            thread.join(60)
            assert not thread.is_alive()


@pytest.fixture
def tubes():
    """A T, a fainter straight vessel and a speck, with soft edges. It serves as its own probabilities."""
    z, y, x = np.ogrid[:24, :48, :56]
    tee = ((z - 8) ** 2 + (y - 12) ** 2 <= 9) | ((z - 8) ** 2 + (x - 28) ** 2 <= 9) & (y > 12) & (y < 30)
    faint = ((z - 16) ** 2 + (y - 40) ** 2 <= 9) & (x >= 0)
    scan = ndimage.gaussian_filter(np.maximum(tee * 0.98, faint * 0.7), 0.8).astype(np.float32)
    scan += np.random.default_rng(0).uniform(0.009, 0.011, scan.shape)
    scan[19:21, 4:6, 4:6] = 0.9
    return scan


class Model:
    """Stands in for the network: it returns the image, and can be held between tiles or made to fail."""

    def __init__(self):
        self.go = threading.Event()
        self.go.set()
        self.calls, self.closed, self.error = [], 0, None
        self.skin = (None, None)  # the surface and the base of the epidermis
        self.real_identify = inference.identify

    def identify(self, scan, settings, device=None):
        if len(scan.shape) == 2:
            return self.real_identify(scan, settings)
        given = {name: value for name, value in settings.of("segment").items() if value not in (None, "auto")}
        given.pop("model", None)
        return Acquisition(**given)

    def __call__(self, scan, voxel_size=None, settings=None, *, region=None, **options):
        self.calls.append({"scan": scan, "settings": settings, "region": region, **options})
        grey = np.asarray(scan.image(), np.float32)
        grey = grey.mean(axis=-1) / 255 if "S" in scan.axes else grey
        out = np.zeros(grey.shape, np.float32)
        try:
            out[:4] = 0 if region else grey[:4]
            yield Progress("Segmenting", 0.2, inference.TileDone(out, (slice(0, 4),)))
            while not self.go.wait(0.01):
                yield Progress("Segmenting", 0.2)
            if self.error:
                raise self.error
            out[region or ...] = grey[region or ...]
            return inference.Segmentation(out, self.identify(scan, settings), *self.skin)
        finally:
            self.closed += 1


@pytest.fixture
def model(monkeypatch):
    model = Model()
    monkeypatch.setattr(inference, "segmenting", model)
    monkeypatch.setattr(inference, "identify", model.identify)
    monkeypatch.setattr("napari_vangan.pipeline.earlier.model_hash", lambda *_: "stand-in")
    return model


@pytest.fixture
def wait(qtbot):
    def wait(panel, until=lambda: True):
        qtbot.waitUntil(lambda: panel.runner.job is None and bool(until()), timeout=180_000)

    return wait


@pytest.fixture
def viewer():
    return ViewerModel()


@pytest.fixture
def make(qtbot, viewer):
    made = []

    def make(kind):
        made.append(kind(viewer))
        qtbot.addWidget(made[-1])
        return made[-1]

    yield make
    made.clear()


@pytest.fixture
def widget(make, model):
    return make(SegmentWidget)


@pytest.fixture
def segment(widget, wait):
    def segment():
        widget.segment.run_button.click()
        wait(widget)
        assert widget.status.text() == ""
        return widget.chosen.session.mask_layer

    return segment


@pytest.fixture
def measured(widget, wait):
    """Wait until the table has caught up, and return the result that it shows."""

    def measured():
        wait(widget, lambda: widget.chosen.jobs.up_to_date or widget.status.property("tone") == "error")
        assert widget.chosen.jobs.up_to_date, widget.status.text()
        return widget.chosen.jobs.measured.result

    return measured


@pytest.fixture
def scan(viewer, widget, tubes):
    return viewer.add_image(tubes, name="scan", scale=(20, 20, 20), units="um")


@pytest.fixture
def mask(scan, segment):
    return segment()


@pytest.fixture
def export(widget, wait, tmp_path, monkeypatch):
    """Press the button, and return the summary and the record that it wrote."""
    import json

    import pandas as pd

    saving = pipeline.saving  # the extras are slow, and tested from end to end in a real window
    monkeypatch.setattr(
        pipeline, "saving", lambda *args, **options: saving(*args, **options | {"extras": False})
    )

    def export():
        folder = tmp_path / f"résultats {len(list(tmp_path.iterdir()))}"
        monkeypatch.setattr("qtpy.QtWidgets.QFileDialog.getExistingDirectory", lambda *_: str(folder))
        assert widget.measure.export_button.isEnabled()
        widget.measure.export_button.click()
        wait(widget)
        assert widget.status.text().startswith("Saved"), widget.status.text()
        (summary,), (record,) = folder.glob("*_summary.csv"), folder.glob("*_settings.json")
        export.record = record
        return pd.read_csv(summary).iloc[0], json.loads(record.read_text("utf-8"))

    return export
