"""The `Study` widget: a folder of scans to a report."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.viewer import Viewer
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices

from napari_vangan.plugin.controls import Choice, Log, Note, Number, Section, folded, row, text_box
from napari_vangan.plugin.fields import (
    ModelChoice,
    VoxelSizeField,
    min_size_number,
    modality_choice,
    threshold_number,
    vessels_choice,
)
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.paths import PathField
from napari_vangan.plugin.workers import Job
from napari_vangan.progress import Progress, Work
from napari_vangan.settings import Settings

if TYPE_CHECKING:
    from napari_vangan.study import StudyResult

DEPTHS = {"As stored": None, "Axis z": 0, "Axis y": 1, "Axis x": 2}


def _studying(folder: Path, out: Path, **options: Any) -> Work["StudyResult"]:
    yield Progress("Starting", 0)
    from napari_vangan.study import studying

    return (yield from studying(folder, out, **options))


class StudyWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.result: StudyResult | None = None
        self.scans = PathField("Every scan in this folder is segmented and measured.", "Folder of scans")
        self.sheet = PathField(
            "A table with the columns file, subject and group.\nGroups are compared by subject, not by scan.",
            "To compare groups",
            files="Sheets (*.xlsx *.csv *.tsv *.txt)",
        )
        self.regions = PathField("Masks or Fiji ROI sets, named like their scans.", "Optional folder")
        self.out = PathField(
            "Where the report, the tables and each scan's files go.\nA rerun skips the scans that are done.",
            "Folder for the results",
        )
        self.kind = Choice(
            "Whether the scans are stacks or flat pictures.", {"3D stacks": 3, "2D pictures": 2}
        )
        self.modality, self.vessels, self.model = modality_choice(), vessels_choice(), ModelChoice()
        self.size_field = VoxelSizeField(
            "If given, this replaces each file's own. The sheet's replaces both."
        )
        self.threshold, self.min_size = threshold_number(), min_size_number()
        self.channel = Number(
            "For files with several channels. The first is 0.", -1, 999, -1, unset="only one"
        )
        self.time = Number(
            "For files with several time points. The first is 0.", -1, 1e5, -1, unset="only one"
        )
        self.depth_axis = Choice(
            "The axis that runs into the tissue, for stacks stored on their side.", DEPTHS
        )
        self.scheduler = text_box(
            "A Dask scheduler's address, to spread the scans over a cluster.", "This computer"
        )
        self.log = Log()
        self.run_button = self.action("Run study", "Segment, measure and compare.", self.run, main=True)
        self.report_button = self.action("Open report", "Show the report in your browser.", self.open_report)

        self._files, self._settings, self._more = (
            Section("Files"),
            Section("Settings for every scan"),
            Section(""),
        )
        self._files.add("Scans", self.scans)
        self._files.add("Sheet", self.sheet)
        self._files.add("Regions", self.regions)
        self._files.add("Results", self.out)
        self._settings.add("Kind", self.kind)
        self._settings.add("Modality", self.modality)
        self._settings.add("Vessels", self.vessels)
        self._settings.add("Model", self.model)
        self._settings.add("Voxel (µm)", self.size_field)
        self._settings.add("", Note("If empty, each file's own is used."))
        self._settings.add("Vessel above", self.threshold)
        self._settings.add("Min. size", self.min_size)
        self._more.add("Channel", self.channel)
        self._more.add("Time point", self.time)
        self._more.add("Depth", self.depth_axis)
        self._more.add("Cluster", self.scheduler)
        self.body.addWidget(self._files)
        self.body.addWidget(self._settings)
        self.body.addWidget(folded("Channel, depth axis and cluster", self._more))
        self.body.addWidget(self.log, 1)
        self.body.addStretch()
        self.footer.addWidget(row(self.report_button, self.run_button, stretch=(1, 2)))
        self.kind.currentIndexChanged.connect(self._kind_changed)
        self.scans.changed.connect(self._suggest_out)
        self._kind_changed()
        self.refresh()

    def refresh(self) -> None:
        for part in (self._files, self._settings, self._more, self.run_button):
            part.setEnabled(not self.runner.busy)
        self.report_button.setEnabled(self.result is not None)

    def run(self) -> None:
        folder = self.scans.required("the folder of scans")
        settings = Settings(
            self.modality.value(),
            self.model.value(),
            self.vessels.value() if self.kind.value() == 2 else "auto",
            self.threshold.value(),
            int(self.min_size.value()),
        )
        work = _studying(
            folder,
            self.out.required("a folder for the results"),
            sheet=self.sheet.path(),
            regions=self.regions.path(),
            settings=settings,
            voxel_size=self.size_field.value(),
            channel=int(self.channel.value()) if self.channel.value() >= 0 else None,
            time=int(self.time.value()) if self.time.value() >= 0 else None,
            depth_axis=self.depth_axis.value(),
            scheduler=self.scheduler.text().strip() or None,
        )
        self.result = None
        self.log.display([])
        self.runner.start(Job(work, self._finished))

    def cancel(self) -> None:
        super().cancel()
        self.status.say("Cancelled. Finished scans are kept, and Run study goes on from them.")

    def open_report(self) -> None:
        if self.result:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.result.report)))

    def _finished(self, result: "StudyResult") -> None:
        self.result = result
        self.log.display([*(f"{name} failed: {why}" for name, why in result.failures.items()), *result.notes])
        counts = f"{result.done} of {result.done + len(result.failures)} scans measured"
        earlier = f", {result.reused} of them in an earlier run" if result.reused else ""
        self.status.say(f"{counts}{earlier}. The report is ready.", "warning" if result.failures else "hint")

    def _kind_changed(self) -> None:
        ndim = self.kind.value()
        self.model.list_for(ndim)
        self.size_field.display(None, ndim)
        self._settings.reveal(self.modality, ndim == 3)
        self._settings.reveal(self.vessels, ndim == 2)

    def _suggest_out(self) -> None:
        self.out.suggest(self.scans.path(), "results")
