"""The Teach button, with the real model."""

import numpy as np
import pytest
from scipy import ndimage

from napari_vangan.models import catalog
from napari_vangan.pipeline.scores import f1
from napari_vangan.plugin.segment.widget import SegmentWidget


@pytest.fixture
def wide(tubes):
    return ndimage.binary_dilation(tubes > 0.35, iterations=2)


@pytest.fixture
def panel(make, viewer, wait, tubes, wide, monkeypatch):
    """Two segmented scans. The chosen one has two slices corrected to a wider label."""
    monkeypatch.setattr("napari_vangan.plugin.segment.teacher.SECONDS", 0.1)
    panel = make(SegmentWidget)
    for name, scan in (("other", tubes[:, ::-1].copy()), ("corrected", tubes)):
        panel.scan.choose(viewer.add_image(scan, name=name))
        panel.choose(modality="microscopy", depth="+z", vessels="bright", scale=1, threshold=0.6)
        panel.segment.run()
        wait(panel)
    assert not panel.correct.teaching.native.isVisibleTo(panel)
    mask = panel.chosen.session.mask_layer
    mask.data[[8, 15]] = wide[[8, 15]]
    mask.refresh()
    return panel


def test_teaching_mends_every_open_scan_and_one_press_undoes_it(panel, viewer, wait, wide):
    other = panel.workspace.open(viewer.layers["other"]).session
    first, corrections = other.mask_layer.data.copy(), panel.chosen.session.history.array()
    added = []
    viewer.layers.events.inserted.connect(lambda event: added.append(event.value.name))
    panel.correct.model_name.setText("Our scope")
    panel.correct.teach_button.click()
    wait(panel)
    assert "2 open scans now use the model Our scope" in panel.status.text()
    # The new mask's skeleton comes when it is measured, which may be by now.
    assert added in (["corrected preview"], ["corrected preview", "corrected skeleton"])
    assert "corrected preview" not in viewer.layers
    assert f1(other.result.mask, wide[:, ::-1]) > f1(first > 0, wide[:, ::-1]) + 0.1
    assert other.settings.model == catalog.known_models(3)["Our scope"] == panel.segment.fields["model"].value

    panel.correct.unteach_button.click()
    assert np.array_equal(other.mask_layer.data, first) and np.array_equal(other.result.mask, first)
    assert (other.settings.model, other.settings.threshold) == (None, 0.6)
    assert np.array_equal(panel.chosen.session.result.corrections, corrections)
    assert "Our scope" not in catalog.known_models(3)
    assert not panel.correct.unteach_button.isVisibleTo(panel)


def test_each_round_has_its_own_model_and_a_cancelled_one_changes_nothing(panel, viewer, wait):
    for _ in range(2):
        panel.correct.teach_button.click()
        wait(panel)
    panel.correct.teach_button.click()
    panel.cancel()
    viewer.layers.remove("other")
    assert list(catalog.known_models(3))[1:] == ["Taught", "Taught 2"]
    panel.correct.unteach_button.click()
    assert panel.settings.model == catalog.known_models(3)["Taught"]
    assert not panel.chosen.session.staleness()
