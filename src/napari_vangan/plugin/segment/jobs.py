"""Starting the slow things that are done to an open scan, and taking in what they give."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, Signal

from napari_vangan import pipeline
from napari_vangan.errors import InputError
from napari_vangan.pipeline import Result
from napari_vangan.plugin import layers, placement, scans
from napari_vangan.plugin.segment.session import Session
from napari_vangan.plugin.segment.work import (
    Measured,
    analyzing,
    counting,
    exporting,
    identifying,
    measuring,
    previewing,
    viewing,
)
from napari_vangan.plugin.workers import Job, Runner
from napari_vangan.progress import Work
from napari_vangan.settings import Settings

SEGMENTING_BYTES = 12  # for each voxel: the scan, its probabilities and the mask layer
DRAWING_SHARE = 0.03  # of the time, at most, goes on showing finished tiles
NEEDS_SIZE = "Metrics need a voxel size: give it in step 1."


class Jobs(QObject):
    measured_anew = Signal()

    def __init__(self, session: Session, runner: Runner) -> None:
        super().__init__(session)
        self._session, self._viewer, self._runner = session, session.viewer, runner
        self.measured: Measured | None = None
        self.quality: Any = None  # of the last result that was assessed
        self.ranges: dict[str, tuple[float, float]] = {}
        self.device: str | None = None
        self.sholl_centre: np.ndarray | None = None
        self._tried: set[str] = set()  # background jobs started since the last change
        self._last_tried = ""
        self._next_drawing = 0.0
        session.outdated.connect(self._outdated)
        runner.gave_way.connect(self._try_again)
        session.adopted.connect(self._forget)

    @property
    def up_to_date(self) -> bool:
        return self.measured is not None and self.measured.version == self._session.version

    def segment(self, then: Callable[[], object] = lambda: None, *, quiet: bool = False) -> None:
        """Run the model or, if the layer is a mask, read it."""
        session = self._session
        if session.latest and not session.latest.scan_found and not session.is_mask:
            raise InputError("This layer only stands in for a scan that was not found: open the scan itself.")
        scans.check_fits(session.layer, SEGMENTING_BYTES)
        read = scans.scan_reader(self._viewer, session.layer)
        options = {"name": session.name, "device": self.device, "is_mask": session.is_mask or None}
        work = analyzing(read, session.settings, **options)
        done = partial(self._segmented, session.voxels(), then)
        self._next_drawing = 0
        show = partial(self._show_tile, "probability")
        self._runner.start(Job(work, done, show, self._restore_probability, [session.layer], quiet))

    def preview(self) -> None:
        session, layer = self._session, self._session.layer
        scans.check_fits(layer, SEGMENTING_BYTES)
        box = placement.visible_box(self._viewer, layer)
        work = previewing(scans.scan_reader(self._viewer, layer), session.settings, box, self.device)
        gone = partial(layers.remove, self._viewer, layer, "preview")
        self._runner.start(Job(work, self._previewed, partial(self._show_tile, "preview"), gone, [layer]))

    def measure(self, *, quiet: bool = False) -> None:
        session = self._session
        if session.needs_reading:
            self.segment(partial(self.measure, quiet=quiet), quiet=quiet)
            return
        work = measuring(session.snapshot(afresh=not quiet), session.version)
        show = partial(self._show_sieved, session.settings)
        hidden = (
            quiet and self.measured is not None
        )  # a progress bar would make the controls jump at each edit
        needs = [session.layer, session.mask_layer]
        self._runner.start(Job(work, self._measured, show, needs=needs, quiet=quiet, hidden=hidden))

    def export(self, folder: Path) -> None:
        """Write what is on screen now. It never relies on the table having caught up."""
        session = self._session
        if placement.voxel_size(session.layer) is None:
            raise InputError(NEEDS_SIZE)
        if session.needs_reading:
            self.segment(partial(self.export, folder))
            return
        work = exporting(measuring(session.snapshot(afresh=True), session.version), folder, self.sholl_centre)
        self._runner.start(Job(work, self._exported, partial(self._show_sieved, session.settings)))

    def view(self, done: Callable[[Any], object], *, side: bool) -> None:
        session = self._session
        scans.check_fits(session.layer, 4)
        snapshot = session.snapshot() if session.latest and not session.staleness() else None
        work = viewing(scans.scan_reader(self._viewer, session.layer), snapshot, side=side)
        self._runner.start(Job(work, done, needs=[session.layer]))

    def catch_up(self) -> bool:
        """Start the most urgent thing that the widget lacks, and say whether there was one."""
        session = self._session
        result = None if session.staleness() else session.latest
        if session.found is None and not session.is_mask and self._once("identify", self._identify):
            return True
        if result is None:
            return False
        if not self.up_to_date and self._once("measure", partial(self.measure, quiet=True)):
            return True
        wanted: dict[str, tuple[object, Callable[[], Work[Any]]]] = {}
        if session.histogram is None and result.probability is not None:
            wanted["histogram"] = session, partial(counting, result.probability)
        if self.up_to_date:
            wanted["quality"] = self, result.assessing
        if self.up_to_date and result.is_measured and result.probability is not None:
            wanted["ranges"] = self, result.ranging
        return any(self._once(name, partial(self._fetch, *how, name)) for name, how in wanted.items())

    def _once(self, name: str, start: Callable[[], object]) -> bool:
        """A background job that fails or is cancelled is not started again until something changes."""
        if name in self._tried:
            return False
        self._tried.add(name)
        self._last_tried = name
        start()
        return True

    def _identify(self) -> None:
        session = self._session
        if all(isinstance(array, np.ndarray) for array in session.voxels()[0]):  # others are slow to read
            read = scans.scan_reader(self._viewer, session.layer)
            self._fetch(session, partial(identifying, read, session.settings, self.device), "found")

    def _fetch(self, owner: object, work: Callable[[], Work[Any]], attribute: str) -> None:
        """Start a background job whose outcome becomes an attribute of `owner`."""

        def done(outcome: Any) -> None:
            setattr(owner, attribute, outcome)
            self._session.changed.emit()

        self._runner.start(Job(work(), done, needs=[self._session.layer], quiet=True, hidden=True))

    def _forget(self) -> None:
        self.measured = self.quality = self.sholl_centre = None

    def _try_again(self) -> None:
        self._tried.discard(self._last_tried)

    def _outdated(self) -> None:
        self._tried.clear()
        self.ranges = {}
        if self._session.latest is None:
            self._forget()
        if (job := self._runner.job) and self._session.layer in job.needs:
            self._runner.give_way()

    def _show_tile(self, role: str, detail: Any) -> None:
        if hasattr(detail, "probabilities") and (start := time.monotonic()) >= self._next_drawing:
            if role == "probability":
                layers.remove(self._viewer, self._session.layer, "preview")
            layers.show_probabilities(self._viewer, self._session.layer, role, detail.probabilities)
            self._next_drawing = start + min((time.monotonic() - start) / DRAWING_SHARE, 3)

    def _restore_probability(self) -> None:
        """A half-filled probability layer must not pass for a result."""
        layer, result = self._session.layer, self._session.latest
        if result is None or result.probability is None:
            layers.remove(self._viewer, layer, "probability")
        elif (shown := layers.find(self._viewer, layer, "probability")) is not None:
            shown.visible, shown.data = False, result.probability

    def _previewed(self, probability: np.ndarray) -> None:
        layers.show_probabilities(self._viewer, self._session.layer, "preview", probability).refresh()
        self._session.said.emit(
            "The preview glows where vessels are likely. If it looks right, press Segment.", "hint"
        )

    def _segmented(self, voxels: Any, then: Callable[[], object], outcome: tuple[Result, str]) -> None:
        layers.remove(self._viewer, self._session.layer, "preview")
        if outcome[0].notes:
            self._session.said.emit(" ".join(outcome[0].notes), "warning")
        self._session.adopt(outcome[0], voxels, outcome[1])
        then()

    def _show_sieved(self, settings: Settings, sieved: Any) -> None:
        mask = self._session.mask_layer
        current = mask is not None and mask.settings.of("mask") == settings.of("mask")
        if mask is not None and current and mask.needs_sieving and isinstance(sieved, np.ndarray):
            mask.show(mask.settings, sieved)

    def _measured(self, measured: Measured) -> None:
        if measured.version == self._session.version:
            self.measured = measured
            self._session.keep(measured.result)
            self.measured_anew.emit()
            self._session.changed.emit()

    def _exported(self, outcome: tuple[Measured, Path]) -> None:
        measured, record = outcome
        self._measured(measured)
        if self.up_to_date:
            self._session.exported()
        summary = pipeline.part_path(record, "summary.csv")
        self._session.said.emit(f"Saved {summary.name}, and the other results, in {summary.parent}", "hint")
