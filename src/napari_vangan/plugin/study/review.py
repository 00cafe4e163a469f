"""The review: a study's scans, worst first and unnamed, each to be accepted, corrected or excluded."""

import gc
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any, TypeVar

from magicgui.widgets import CheckBox, LineEdit
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QDockWidget, QHeaderView, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from napari_vangan.plugin.controls import Note
from napari_vangan.plugin.forms import SPACING, Row
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.workers import Job
from napari_vangan.progress import Progress, Work

if TYPE_CHECKING:
    from napari_vangan.pipeline import Result
    from napari_vangan.study import StudyResult
    from napari_vangan.study.analysis import StudyScan

T = TypeVar("T")


def _awaiting(future: Future[T], stage: str) -> Work[T]:
    while wait([future], timeout=0.02).not_done:
        yield Progress(stage, 0)
    return future.result()


def _load(scan: "StudyScan") -> "Result":
    from napari_vangan.pipeline import load

    result = load(scan.measured.record_path, None if scan.entry.grid else scan.entry.path)
    _ = result.mask  # worked out here, and not on the window's thread
    return result


def _save(result: "Result", scan: "StudyScan") -> None:
    from napari_vangan.pipeline import save_corrections

    save_corrections(result, scan.measured.record_path)


class ReviewControls(QWidget):
    """The buttons that go with the open scan. They sit at the foot of the Segment widget."""

    def __init__(self, page: "ReviewPage") -> None:
        super().__init__()
        action = page.panel.action
        self.title = Note()
        self.reason = LineEdit(tooltip="Why this scan cannot be used. The report gives it.")
        self.reason.native.setPlaceholderText("Reason, to exclude it")
        self.previous = action("Previous", "Open the scan before this one.", lambda: page.step(-1))
        self.next = action(
            "Next scan", "Open the scan after this one, without deciding.", lambda: page.step(1)
        )
        self.accept = action(
            "Accept scan", "Keep this scan with its corrections, and go on.", page.accept, main=True
        )
        self.exclude = action("Exclude", "Leave this scan out of the comparisons, and go on.", page.exclude)
        self.back = action("List", "Close this scan, and go back to the study.", page.back)
        self._rows = [
            Row(self.reason, self.exclude, stretch=(3, 1)),
            Row(self.back, self.previous, self.next, self.accept),
        ]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(SPACING)
        for part in (self.title, *(row.native for row in self._rows)):
            layout.addWidget(part)


class ReviewPage(QWidget):
    _failed = Signal(object)  # an error from the thread that reads and writes

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self.panel = panel
        self.scans: list[StudyScan] = []
        self.at: int | None = None  # the place of the scan that is open
        self.opened: Any = None  # its view in the Segment widget
        self._study: StudyResult | None = None
        self._decisions: dict[str, Any] = {}
        self._corrected: set[str] = set()
        # One thread does all reading and writing in turn, so a scan is never read before it is saved.
        self._disk = ThreadPoolExecutor(1, "vangan review")
        self._ahead: dict[int, Future[Result]] = {}
        self._unsaved: Future[None] | None = None  # the latest save
        self._unsaved_file = ""

        self.list = QTreeWidget()
        self.list.setHeaderLabels(["Scan", "Quality", "Review"])
        self.list.setRootIsDecorated(False)
        self.list.setMinimumHeight(120)
        if header := self.list.header():
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.names = CheckBox(text="Show names and groups", tooltip="Leave this off to review blind.")
        self.detail = Note()
        self.open_button = panel.action(
            "Open", "Show the chosen scan in the Segment widget.", self._open_chosen
        )
        self.previous = panel.action(
            "Previous", "Open the scan before the chosen one.", lambda: self.step(-1)
        )
        self.next = panel.action("Next", "Open the next scan, starting with the worst.", lambda: self.step(1))
        self._buttons = Row(self.previous, self.open_button, self.next)
        self.controls = ReviewControls(self)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, SPACING, 0, 0)
        layout.setSpacing(SPACING)
        for part in (self.list, self.detail, self.names.native, self._buttons.native):
            layout.addWidget(part)
        self.names.changed.connect(self._relist)
        self.list.itemActivated.connect(panel.attempt(self._open_chosen))
        self.list.itemSelectionChanged.connect(self.refresh)
        self._failed.connect(self._fail)
        panel.runner.failed.connect(self._fail)

    def show_study(self, study: "StudyResult") -> None:
        # The digest breaks ties, since the sheet's order would give the groups away.
        self.scans = sorted(
            study.scans,
            key=lambda scan: (scan.quality.get("score", 1), scan.measured.record["input"]["sha256"]),
        )
        self._study = study
        self._decisions = {scan.entry.file: scan.decision for scan in study.scans}
        self._corrected = {scan.entry.file for scan in study.scans if scan.is_corrected}
        self._read_ahead(0)
        self.list.clear()
        self.list.addTopLevelItems([QTreeWidgetItem() for _ in self.scans])
        self._relist()

    def refresh(self) -> None:
        idle, chosen = not self.panel.runner.busy, self._chosen()
        for part in (self, self.controls):
            part.setEnabled(idle)
        for buttons in (self, self.controls):
            buttons.previous.setEnabled(chosen > 0)
            buttons.next.setEnabled(chosen < len(self.scans) - 1)
        self.open_button.setEnabled(chosen >= 0)
        reasons = self.scans[chosen].quality.get("reasons", ()) if chosen >= 0 else ()
        self.detail.say(" ".join(self.scans[chosen].flags if self.names.value and chosen >= 0 else reasons))

    def step(self, by: int) -> None:
        self.open(self._chosen() + by)

    def open(self, at: int) -> None:
        if not 0 <= at < len(self.scans):
            return self.back()
        loading = self._ahead.pop(at, None) or self._disk.submit(_load, self.scans[at])
        self.panel.runner.start(Job(_awaiting(loading, "Opening"), lambda result: self._show(at, result)))

    def accept(self) -> None:
        self._decide("accepted", "")

    def exclude(self) -> None:
        if not self.controls.reason.value.strip():
            self.controls.title.say("Type why this scan is excluded: the report gives the reason.", "warning")
            self.controls.reason.native.setFocus()
        else:
            self._decide("excluded", self.controls.reason.value)

    def back(self) -> None:
        self.close_scan()
        if isinstance(dock := self.panel.parent(), QDockWidget):
            dock.raise_()

    def close_scan(self) -> None:
        if self.opened:
            self._close_layers()
            gc.unfreeze()

    def _close_layers(self) -> None:
        if opened := self.opened:
            _ = opened.result  # turns any voxels that a script has set into corrections, which are then saved
            opened.corrected.disconnect(self._save_corrections)
            self.opened = self.at = None
            opened.close()

    def saving(self) -> Work[None]:
        """Wait until every correction is on disk."""
        self._ahead.clear()
        return _awaiting(self._disk.submit(lambda: None), "Saving corrections")

    def _chosen(self) -> int:
        selected = self.list.selectedItems()
        return self.list.indexOfTopLevelItem(selected[0]) if selected else -1

    def _open_chosen(self) -> None:
        self.open(self._chosen())

    def _name(self, at: int) -> str:
        entry = self.scans[at].entry
        return (
            " · ".join(filter(None, (entry.name, entry.group, entry.time)))
            if self.names.value
            else f"Scan {at + 1}"
        )

    def _state(self, at: int) -> str:
        file = self.scans[at].entry.file
        decision = self._decisions[file]
        words = [decision.verdict + f": {decision.reason}" * bool(decision.reason)] if decision else []
        return ", ".join(["corrected"] * (file in self._corrected) + words)

    def _relist(self) -> None:
        for at, scan in enumerate(self.scans):
            quality = f"{scan.quality['verdict']} ({scan.quality['score']:.2f})" if scan.quality else ""
            for column, text in enumerate((self._name(at), quality, self._state(at))):
                self.list.topLevelItem(at).setText(column, text)  # type: ignore[union-attr]
        if self.at is not None:
            state = self._state(self.at) or "not reviewed"
            self.controls.title.say(f"Scan {self.at + 1} of {len(self.scans)}: {state}.")
        self.refresh()

    def _show(self, at: int, result: "Result") -> None:
        from napari_vangan.plugin.segment.review import open_result

        left, ready = self.at, {}
        if left is not None:
            ready[left] = Future["Result"]()  # kept, so that going back needs no reading either
            ready[left].set_result(self.opened.result)
            self._close_layers()
        else:
            # napari collects garbage for each layer that it removes. Until the review ends, that skips the
            # objects that were there before it, which would cost a second for every scan.
            gc.freeze()
        self.opened = open_result(self.panel.viewer, result, name=self._name(at), controls=self.controls)
        self.opened.corrected.connect(self._save_corrections)
        self.at = at
        decision = self._decisions[self.scans[at].entry.file]
        self.controls.reason.value = decision.reason if decision else ""
        self.list.setCurrentItem(self.list.topLevelItem(at))
        self._relist()
        self._read_ahead(at - 1 if left == at + 1 else at + 1)
        self._ahead |= {place: future for place, future in ready.items() if place != at}

    def _read_ahead(self, at: int) -> None:
        self._ahead = {at: self._disk.submit(_load, self.scans[at])} if 0 <= at < len(self.scans) else {}

    def _decide(self, verdict: str, reason: str) -> None:
        from napari_vangan.study.review import Decision, decide

        assert self.at is not None and self._study
        file = self.scans[self.at].entry.file
        decide(self._study.report.parent, file, verdict, reason)
        self._decisions[file] = Decision(verdict, reason)
        self._relist()
        self.open(self.at + 1)

    def _save_corrections(self) -> None:
        assert self.at is not None
        scan, result = self.scans[self.at], self.opened.result
        if self._unsaved and self._unsaved_file == scan.entry.file:
            self._unsaved.cancel()  # unless it has begun: the new one holds all that it did
        self._unsaved, self._unsaved_file = self._disk.submit(_save, result, scan), scan.entry.file
        self._unsaved.add_done_callback(self._saved)
        is_corrected = any(part is not None for part in (result.edits, result.surface, result.epidermis_base))
        (self._corrected.add if is_corrected else self._corrected.discard)(scan.entry.file)
        self._relist()

    def _saved(self, future: Future[None]) -> None:
        if not future.cancelled() and (error := future.exception()):
            self._failed.emit(error)

    def _fail(self, error: Exception) -> None:
        """While a scan is open, the Study widget is hidden behind the Segment widget."""
        self.panel.fail(error)
        if self.opened:
            self.controls.title.say(self.panel.status.text(), "error")
