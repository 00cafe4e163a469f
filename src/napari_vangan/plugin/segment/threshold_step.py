"""Step 3: from probabilities to the mask."""

from dataclasses import replace
from functools import partial

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QMessageBox, QSlider
from superqt.utils import signals_blocked

from napari_vangan.pipeline import masks
from napari_vangan.plugin import layers
from napari_vangan.plugin.controls import Section, row
from napari_vangan.plugin.fields import min_size_number, threshold_number
from napari_vangan.plugin.mask_layer import MaskLayer
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.plots import ThresholdHistogram
from napari_vangan.plugin.segment import work
from napari_vangan.plugin.workers import Job, calling
from napari_vangan.settings import Settings


class ThresholdStep(Section):
    changed = Signal()

    def __init__(self, panel: Panel) -> None:
        super().__init__("3  Threshold")
        self._panel = panel
        self._mask: MaskLayer | None = None
        self.histogram = ThresholdHistogram(layers.MASK_COLOUR)
        self.number = threshold_number()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setObjectName("threshold")
        self.slider.setToolTip("Left finds fainter vessels. Right keeps only the surest.")
        self.slider.setRange(0, 100)
        self.slider.setValue(50)
        self.slider.setMinimumHeight(18)
        self.auto_button = panel.action("Auto", "Split the histogram by Otsu's method.", self.auto)
        self.min_size = min_size_number()
        self.clear_button = panel.action(
            "Clear painting",
            "Corrections painted on the mask layer outlast the slider. This removes them all.",
            self._clear,
        )
        self.form.addRow(self.histogram)
        self.form.addRow(self.slider)
        self.add("Vessel above", row(self.number, self.auto_button))
        self.add("Min. size", row(self.min_size, self.clear_button))
        self.slider.valueChanged.connect(self._slid)
        self.number.valueChanged.connect(self._cut)
        self.min_size.valueChanged.connect(self._cut)

    def applied(self, settings: Settings) -> Settings:
        return replace(settings, threshold=self.number.value(), min_size=int(self.min_size.value()))

    def adopt(self, mask: MaskLayer | None) -> None:
        self._mask = mask
        self.setEnabled(mask is not None)
        if mask is not None:
            with signals_blocked(self.number), signals_blocked(self.min_size):
                self.number.setValue(mask.settings.threshold)
                self.min_size.setValue(mask.settings.min_size)
        self._display()

    def auto(self) -> None:
        if (mask := self._mask) is not None:
            job = calling("Choosing a threshold", masks.auto_threshold, mask.probabilities)
            self._panel.runner.start(Job(job, partial(self._take_auto, mask), needs=[mask]))

    def _take_auto(self, mask: MaskLayer, threshold: float) -> None:
        if mask is self._mask:
            self.number.setValue(threshold)

    def _slid(self, percent: int) -> None:
        self.number.setValue(percent / 100)

    def _display(self) -> None:
        with signals_blocked(self.slider):
            self.slider.setValue(round(100 * self.number.value()))
        run = work.runs.get(self._mask) if self._mask else None
        self.histogram.display(run.histogram if run else None, self.number.value())

    def _cut(self) -> None:
        self._display()
        if self._mask is not None:
            self._mask.cut(self.applied(self._mask.settings))
            self.changed.emit()

    def _clear(self) -> None:
        if self._mask is None:
            return
        count = self._mask.snapshot()[1]
        question = f"Remove your corrections to {count:,} voxels? This cannot be undone."
        if (
            not count
            or QMessageBox.question(self, "Clear painting", question) == QMessageBox.StandardButton.Yes
        ):
            self._mask.clear_corrections()
            self.changed.emit()
