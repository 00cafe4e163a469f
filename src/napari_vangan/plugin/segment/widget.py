"""The four steps, and how a change in one reaches those below it."""

from napari.layers import Image
from napari.viewer import Viewer

from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.segment.measure_step import MeasureStep
from napari_vangan.plugin.segment.scan_step import ScanStep
from napari_vangan.plugin.segment.segment_step import SegmentStep
from napari_vangan.plugin.segment.shade import ShadeReport
from napari_vangan.plugin.segment.threshold_step import ThresholdStep


class SegmentWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.scan = ScanStep(self)
        self._shade = ShadeReport(self, self.scan)
        self.threshold = ThresholdStep(self)
        self.segment = SegmentStep(self, self.scan, self.threshold)
        self.measure = MeasureStep(self, self.scan, self.segment)
        for step in (self.scan, self.segment, self.threshold, self.measure):
            self.body.addWidget(step)
        self.body.setStretchFactor(self.measure, 1)
        self.footer.addWidget(self.measure.export_button)

        self.scan.chosen.connect(self._scan_chosen)
        self.segment.finished.connect(self._adopt_mask)
        for changed in (self.scan.changed, self.segment.changed):
            changed.connect(self._settings_changed)
        self.threshold.changed.connect(self.measure.outdate)
        self.viewer.layers.events.removed.connect(self._layer_removed)
        self.scan.begin()
        self._scan_chosen()

    def refresh(self) -> None:
        self._shade.refresh()
        self.segment.refresh()
        self.threshold.setVisible(self.scan.layer is None or isinstance(self.scan.layer, Image))
        self.threshold.auto_button.setEnabled(not self.runner.busy)
        self.scan.open_button.setEnabled(not self.runner.busy)
        self.measure.refresh()

    def _scan_chosen(self) -> None:
        self.segment.adopt()
        self._adopt_mask()

    def _adopt_mask(self) -> None:
        self.threshold.adopt(self.segment.mask_layer)
        self.measure.adopt()
        self.refresh()

    def _settings_changed(self) -> None:
        self.measure.outdate()
        self.refresh()

    def _layer_removed(self) -> None:
        if self.measure.target is not (self.segment.mask_layer or self.scan.layer):
            self._adopt_mask()
        self.refresh()
