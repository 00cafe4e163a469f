"""Step 3: how far to trust the mask, and its threshold."""

from functools import partial
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QSlider, QVBoxLayout, QWidget
from superqt.utils import signals_blocked

from napari_vangan.pipeline import masks
from napari_vangan.plugin import layers
from napari_vangan.plugin.controls import Note
from napari_vangan.plugin.forms import Form, Row, folded, retitle
from napari_vangan.plugin.plots import ThresholdHistogram
from napari_vangan.plugin.segment.step import Step
from napari_vangan.plugin.workers import Job, calling

if TYPE_CHECKING:
    from napari_vangan.plugin.segment.widget import SegmentWidget
    from napari_vangan.plugin.segment.workspace import OpenScan

VERDICTS = {
    "good": ("The mask looks good", "good"),
    "check": ("Check this mask", "warning"),
    "poor": ("This mask is poor", "error"),
}


class CheckStep(Step):
    title = "Check"

    def __init__(self, widget: "SegmentWidget") -> None:
        super().__init__(widget)
        self.verdict, self.reason, self.other_reasons = Note(), Note(), Note()
        self.verdict.setToolTip("An estimate of how well the mask matches the vessels, from 0 to 1.")
        self._more = folded("", self.other_reasons)
        self.doubt = QCheckBox("Doubt")
        self.doubt.setToolTip("Show in pink where the model is unsure.")
        self.doubt.clicked.connect(lambda on: self.widget.chosen.overlays.show(doubt=on))
        self.histogram = ThresholdHistogram(layers.MASK_COLOUR)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setObjectName("threshold")
        self.slider.setRange(0, 100)
        self.slider.valueChanged.connect(lambda percent: self.widget.choose(threshold=percent / 100))
        sliding = QWidget()
        sliding.setToolTip("Left finds fainter vessels. Right keeps only the surest.")
        stacked = QVBoxLayout(sliding)
        stacked.setContentsMargins(0, 0, 0, 0)
        stacked.setSpacing(0)
        stacked.addWidget(self.histogram)
        stacked.addWidget(self.slider)
        self.auto_button = widget.action("Auto", "Split the histogram by Otsu's method.", self.auto)
        self._threshold = Row(
            sliding, self.field("threshold", prefix="Threshold"), self.auto_button, stretch=(3, 2, 0)
        )
        verdict = Row(self.verdict, self.doubt, stretch=(1, 0))
        self.form = Form(
            self.title, verdict, self.reason, self._more, self._threshold, self.field("min_size")
        )

    def refresh(self, scan: "OpenScan | None") -> None:
        super().refresh(scan)
        session, threshold = scan and scan.session, self.widget.settings.threshold
        segmented = bool(session and session.latest and session.latest.probability is not None)
        given, reviewing = bool(session and session.is_mask), bool(scan and scan.review_controls)
        self._threshold.visible = not given and not reviewing  # a study has one threshold for all its scans
        self.fields["min_size"].visible = not reviewing
        self.auto_button.setEnabled(segmented and not self.widget.runner.busy)
        with signals_blocked(self.slider):
            self.slider.setValue(round(100 * threshold))
        self.histogram.display(session.histogram if session else None, threshold)
        self.doubt.setVisible(not given)
        self.doubt.setEnabled(bool(segmented and scan and scan.jobs.measured))
        self.doubt.setChecked(bool(scan and scan.overlays.shown.doubt))
        self._display(scan.jobs.quality if scan and not scan.session.staleness() else None)

    def auto(self) -> None:
        session = self.widget.chosen.session
        if session.latest is not None:
            work = calling("Choosing a threshold", masks.auto_threshold, session.latest.probability)
            self.widget.runner.start(Job(work, partial(_take_threshold, session), needs=[session.mask_layer]))

    def _display(self, quality: Any) -> None:
        words, tone = VERDICTS[quality.verdict] if quality else ("", "hint")
        self.verdict.say(
            f"{words} (score {quality.score:.2f})" if quality else "The verdict appears here.", tone
        )
        first, *others = (quality.reasons if quality else None) or [""]
        self.reason.say(str(first))
        self.other_reasons.say("\n".join(others))
        self._more.setVisible(bool(others))
        retitle(self._more, "One more reason" if len(others) == 1 else f"{len(others)} more reasons")


def _take_threshold(session: Any, threshold: float) -> None:
    session.choose(threshold=round(threshold, 3))
