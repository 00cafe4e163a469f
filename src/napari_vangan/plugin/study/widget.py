"""The `Study` widget's two pages, and the jobs that they start."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from napari.viewer import Viewer
from qtpy.QtCore import QTimer, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QSizePolicy, QTabWidget

from napari_vangan.errors import InputError
from napari_vangan.plugin.forms import Row
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.study.review import ReviewPage
from napari_vangan.plugin.study.setup import Setup
from napari_vangan.plugin.workers import Job
from napari_vangan.progress import Progress, Work

if TYPE_CHECKING:
    from napari_vangan.study import Design, StudyResult

PREVIEW_DELAY_MS = 400  # after the last change to the form


@dataclass(frozen=True)
class Preview:
    design: "Design | None" = None
    error: InputError | None = None
    headings: list[str] = field(default_factory=list)  # the sheet's


def _previewing(arguments: dict[str, Any]) -> Work[Preview]:
    yield Progress("Reading the design", 0)
    from napari_vangan.study import designing
    from napari_vangan.study.sheet import headings_in

    headings: list[str] = []
    try:
        if arguments["sheet"]:
            headings = headings_in(arguments["sheet"])
        return Preview((yield from designing(**_for_this_sheet(arguments, headings))), None, headings)
    except InputError as error:
        return Preview(None, error, headings)


def _for_this_sheet(arguments: dict[str, Any], headings: list[str]) -> dict[str, Any]:
    """Roles that were chosen for another sheet's columns do not apply."""
    return arguments | {
        "columns": {name: role for name, role in arguments["columns"].items() if name in headings}
    }


def _studying(arguments: dict[str, Any], computer: dict[str, Any], saving: Work[None]) -> Work["StudyResult"]:
    yield from saving
    from napari_vangan.study import running

    preview = yield from _previewing(arguments)
    yield Progress("Starting", 0, preview)
    if preview.design is None:
        raise preview.error or InputError("The design could not be read.")
    return (yield from running(preview.design, **computer))


class StudyWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.result: StudyResult | None = None
        self.setup, self.review = Setup(), ReviewPage(self)
        self.pages = QTabWidget()
        self.pages.addTab(self.setup, "Set up")
        self.pages.addTab(self.review, "Review")
        self.pages.currentChanged.connect(self._fit_page)
        self._fit_page()
        self.body.addWidget(self.pages, 1)
        self.run_button = self.action("Run study", "Segment, measure and compare.", self.run, main=True)
        self.report_button = self.action("Open report", "Show the report in your browser.", self.open_report)
        self._buttons = Row(self.report_button, self.run_button, stretch=(1, 2))
        self.footer.addWidget(self._buttons.native)

        self.preview_timer = QTimer(self)
        self.preview_timer.setSingleShot(True)
        self.preview_timer.setInterval(PREVIEW_DELAY_MS)
        self.preview_timer.timeout.connect(self.attempt(self.preview))
        self.setup.changed.connect(self.preview_timer.start)
        self.setup.files.folder.changed.connect(self._forget_result)
        self.setup.files.out.changed.connect(self._forget_result)
        self.dismissed.connect(self.review.close_scan)
        self.refresh()

    def refresh(self) -> None:
        idle = not self.runner.busy
        self.setup.setEnabled(idle)
        self.run_button.setEnabled(idle)
        self.run_button.setText("Update report" if self.result else "Run study")
        self.run_button.setToolTip(
            "Measure again only what has changed, and take in the review."
            if self.result
            else "Segment, measure and compare."
        )
        self.report_button.setEnabled(self.result is not None)
        self.pages.setTabEnabled(1, bool(self.result and self.result.scans))
        self.review.refresh()

    def preview(self) -> None:
        """Show the design as it is understood from the form."""
        if self.setup.files.folder.value and not self.closed:
            with suppress(InputError):  # a half-typed voxel size; Run says so
                self.runner.start(Job(_previewing(self.setup.arguments()), self._show_preview, quiet=True))

    def run(self) -> None:
        self.setup.files.folder.required("the folder of scans")
        self.setup.files.out.required("a folder for the results")
        arguments, computer = self.setup.arguments(), self.setup.computer.values()
        self.preview_timer.stop()
        self.review.close_scan()
        self.runner.start(
            Job(_studying(arguments, computer, self.review.saving()), self._finished, self._show_preview)
        )

    def cancel(self) -> None:
        super().cancel()
        self.status.say(
            f"Cancelled. Finished scans are kept, and {self.run_button.text()} goes on from them."
        )

    def open_report(self) -> None:
        if self.result:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.result.report)))

    def _show_preview(self, preview: Preview) -> None:
        design = preview.design
        if design:
            self.setup.show_design(design, [*design.describe(), *design.notes, *_failed(design.failures)])
        else:
            self.setup.design.display([])
            self.setup.show_columns(dict.fromkeys(preview.headings))
            if preview.error and preview.error.setting == "columns":
                self.setup.columns_fold.expand(animate=False)
        problem = design.obstacle if design else preview.error
        self.status.say(str(problem or ""), "error" if problem else "hint")

    def _finished(self, result: "StudyResult") -> None:
        is_first, self.result = self.result is None, result
        self.setup.show_design(
            result.design, [*_failed(result.failures), *result.notes, *result.design.describe()]
        )
        self.review.show_study(result)
        self.refresh()
        if is_first and result.scans and not result.failures:
            self.pages.setCurrentWidget(self.review)
        counts = f"{result.done} of {result.done + len(result.failures)} scans measured"
        earlier = f", {result.reused} of them in an earlier run" if result.reused else ""
        self.status.say(f"{counts}{earlier}. The report is ready.", "warning" if result.failures else "hint")

    def _fit_page(self) -> None:
        """A tab widget is as tall as its tallest page, which would push the review's buttons out of view."""
        for page in (self.setup, self.review):
            policy = (
                QSizePolicy.Policy.Preferred
                if page is self.pages.currentWidget()
                else QSizePolicy.Policy.Ignored
            )
            page.setSizePolicy(QSizePolicy.Policy.Preferred, policy)
        self.pages.updateGeometry()

    def _forget_result(self) -> None:
        self.review.close_scan()
        self.result = None
        self.refresh()


def _failed(failures: dict[str, str]) -> list[str]:
    return [f"{name} failed: {why}" for name, why in failures.items()]
