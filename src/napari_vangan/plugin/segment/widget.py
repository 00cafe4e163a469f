"""The `Segment vessels` widget: numbered steps that show the chosen scan's session."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from napari.layers import Layer
from napari.viewer import Viewer
from qtpy.QtCore import QTimer

from napari_vangan.errors import InputError
from napari_vangan.plugin import placement, warm_up
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.segment.check_step import CheckStep
from napari_vangan.plugin.segment.correct_step import CorrectStep
from napari_vangan.plugin.segment.measure_step import MeasureStep
from napari_vangan.plugin.segment.scan_step import ScanStep
from napari_vangan.plugin.segment.segment_step import SegmentStep
from napari_vangan.plugin.segment.workspace import OpenScan, Workspace
from napari_vangan.plugin.workers import Job
from napari_vangan.settings import Settings

PAUSE_MS = 400  # after a change, before the numbers follow it


class SegmentWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        workspace = Workspace.of(napari_viewer)
        super().__init__(napari_viewer, workspace.runner)
        self.workspace = workspace
        self.current: OpenScan | None = None
        self._first_settings = Settings()  # those of the next scan, while none is open
        self._ndim = 3
        self._warming: Job | None = None
        self._paused = True
        self._review_controls: Any = None
        self._pause = QTimer(self)
        self._pause.setSingleShot(True)
        self._pause.timeout.connect(self.attempt(self._catch_up))

        self.scan, self.segment = ScanStep(self), SegmentStep(self)
        self.check, self.correct, self.measure = CheckStep(self), CorrectStep(self), MeasureStep(self)
        self.steps = (self.scan, self.segment, self.check, self.correct, self.measure)
        self.add(*(step.form for step in self.steps))
        self.body.setStretchFactor(self.measure.form.native, 1)
        self.footer.addWidget(self.measure.export_button)

        workspace.widgets.add(self)
        self.dismissed.connect(self._put_tools_away)
        workspace.said.connect(self.status.say)
        workspace.restored.connect(self._restored)
        for event in ("inserted", "removed", "renamed"):
            self.viewer.layers.events[event].connect(self.refresh)
        self.viewer.layers.events.inserted.connect(self._look_again)
        self.runner.changed.connect(self._look_again)
        self._paused = False
        self.scan.begin()
        workspace.restore_dropped()
        self.refresh()
        self._pause.start(PAUSE_MS)

    @property
    def chosen(self) -> OpenScan:
        if self.current is None:
            raise InputError("Open a scan first, or try File > Open Sample > VAN-GAN.")
        return self.current

    @property
    def settings(self) -> Settings:
        return self.current.session.settings if self.current else self._first_settings

    @property
    def idle(self) -> bool:
        """Whether nothing is running, or about to."""
        return self.runner.job is None and not self._pause.isActive()

    def choose(self, **settings: Any) -> None:
        if self.current:
            self.current.session.choose(**settings)
        else:
            self._first_settings = replace(self._first_settings, **settings)
            self.refresh()

    def confirm(self) -> None:
        for step in self.steps:
            step.confirm()

    def show_scan(self, layer: Layer | None) -> None:
        """A scan that is new starts with the last one's model and threshold."""
        if self.current is not None:
            last = self.current.session.settings
            self._first_settings = Settings(model=last.model, **last.of("mask"))
            self.current.session.changed.disconnect(self.refresh)
            self.current.session.outdated.disconnect(self._outdated)
        self._put_tools_away()
        ndim, self.current = self._ndim, None
        if layer is not None:
            self._ndim = placement.spatial_ndim(layer)
            inherited = (
                self._first_settings if self._ndim == ndim else replace(self._first_settings, model=None)
            )
            self.current = self.workspace.open(layer, inherited)
            self.current.session.changed.connect(self.refresh)
            self.current.session.outdated.connect(self._outdated)
        self.measure.details.forget(self.measure.details.side_view, self.measure.details.sholl)
        self._outdated()
        self.refresh()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the controls alone while layers pass through states that are half changed."""
        self._paused = True
        try:
            yield
        finally:
            self._paused = False
            self.refresh()

    def refresh(self) -> None:
        scan = self.current
        if self._paused or (scan and scan.session.layer not in self.viewer.layers):
            return
        is_mask, controls = bool(scan and scan.session.is_mask), scan.review_controls if scan else None
        self._hold_review_controls(controls)
        hidden = [self.segment] * is_mask + [self.scan, self.segment] * (controls is not None)
        number = 0
        for step in self.steps:
            step.refresh(scan)
            step.form.visible = step not in hidden
            number += step not in hidden
            step.form.heading.setText(f"{number}  {step.title}")

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self._look_again()

    def _hold_review_controls(self, controls: Any) -> None:
        if controls is not self._review_controls:
            if self._review_controls is not None and self._review_controls.parent() is self:
                self._review_controls.setParent(None)
            self._review_controls = controls
            if controls is not None:
                self.footer.addWidget(controls)
                controls.show()

    def _put_tools_away(self) -> None:
        if self.current is not None:
            self.current.tools.choose(None)

    def _restored(self, layer: Layer) -> None:
        self.scan.choose(layer)
        self.refresh()

    def _outdated(self) -> None:
        """Wait for a pause in the changes, except with the first numbers of a new mask."""
        if not self.runner.busy and self.status.property("tone") != "warning":
            self.status.say("")
        self._pause.start(PAUSE_MS if self.current and self.current.jobs.measured else 0)

    def _look_again(self) -> None:
        if not self._pause.isActive():
            self._pause.start(0)

    def _catch_up(self) -> None:
        """While nothing runs, work out whatever the widget lacks."""
        if self.closed or self.runner.job not in (None, self._warming):
            return
        self.workspace.restore_dropped()
        mask = self.current and self.current.session.mask_layer
        if mask and mask.mid_stroke:
            self._pause.start(PAUSE_MS)
        elif (
            not (self.current and self.current.jobs.catch_up())
            and self.runner.job is None
            and self.isVisible()
        ):
            self._warming = warm_up.start(self.runner)
        self.refresh()
