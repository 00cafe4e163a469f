"""The `Fine-tune` widget: adapting the model to a folder of the user's scans."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
from napari.viewer import Viewer
from qtpy.QtWidgets import QDialog, QVBoxLayout

from napari_vangan.errors import InputError
from napari_vangan.plugin.controls import Log, Note, Number, Section, folded, row
from napari_vangan.plugin.fields import ModelChoice, VoxelSizeField, modality_choice
from napari_vangan.plugin.layers import contrast_limits
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.paths import PathField
from napari_vangan.plugin.plots import Curves, Pictures
from napari_vangan.plugin.workers import Job
from napari_vangan.progress import Progress, Work
from napari_vangan.settings import Settings
from napari_vangan.training.reports import Comparison, FolderCheck, Step

NETWORKS = {"G": "Segmenter", "F": "Renderer", "Dx": "Scan critic", "Dy": "Mask critic"}


def _finetuning(images: Path, out: Path, **options: Any) -> Work[Path]:
    yield Progress("Loading the model", 0)
    from napari_vangan.training import finetuning

    return (yield from finetuning(images, out, **options))


def from_above(comparison: Comparison) -> dict[str, np.ndarray]:
    """The scan and both masks. Where vessels overlap or are thick, a mask is brighter."""
    scan = np.fmax.reduce(comparison.scan, axis=0)
    low, high = contrast_limits(scan)
    before, after = (
        (each > Settings.threshold).sum(axis=0) for each in (comparison.before, comparison.after)
    )
    thickest = max(before.max(), after.max(), 1)
    shaded = [np.where(depth > 0, 0.45 + 0.55 * np.sqrt(depth / thickest), 0) for depth in (before, after)]
    return {"scan": (scan - low) / (high - low), "before": shaded[0], "after": shaded[1]}


class FinetuneWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.result: Path | None = None
        self._stop = threading.Event()
        self.scans = PathField("A few scans from your scanner. They need no labels.", "Folder of your scans")
        self.modality = modality_choice()
        self.minutes = Number(
            "The whole run takes about this long.", 0.01, 10_000, 5, decimals=2, unit="minutes"
        )
        self.out = PathField(
            "The new model takes this folder's name.\nA run that was cut short goes on from it.",
            "Folder for the model",
        )
        self.model = ModelChoice()
        self.masks = PathField(
            "Vessel masks that look like your tissue's. They need not match the scans.",
            "Optional folder",
        )
        self.size_field = VoxelSizeField("Leave it empty to use each file's own.")
        tip = "In µm: the range of the simulated vessels, which are used when you give no masks."
        self.diameters = [
            Number(tip, 0, 1e5, 0, decimals=1, unit="µm", unset=end) for end in ("thinnest", "widest")
        ]
        self.log = Log()
        self.curves = Curves(
            "Training losses, each on its own scale.\nThe networks compete, so these need not fall steadily."
        )
        self.pictures = Pictures(
            "A piece of your scan, its vessels, and the scan as redrawn from those vessels."
        )
        self.start_button = self.action("Fine-tune", "Adapt the model to these scans.", self.start, main=True)
        self.compare_button = self.action("Before and after", "Show them side by side again.", self.compare)
        self.cancel_button.setText("Stop")
        self.cancel_button.setToolTip("Finish now, and keep what has been learned.")
        self.comparison = Pictures("A scan that training never saw, from above.")
        self._verdict = Note()
        self._dialog = QDialog(self)
        self._dialog.resize(960, 400)
        layout = QVBoxLayout(self._dialog)
        layout.addWidget(self.comparison, 1)
        layout.addWidget(self._verdict)

        self._main, self._more, self._live = Section("Your scans"), Section(""), Section("Training")
        self._main.add("Scans", self.scans)
        self._main.add("Modality", self.modality)
        self._main.add("Time", self.minutes)
        self._main.add("Save in", self.out)
        self._more.add("Start from", self.model)
        self._more.add("Masks", self.masks)
        self._more.add("Voxel (µm)", self.size_field)
        self._more.add("Diameters", row(*self.diameters))
        for part in (self.pictures, self.curves):
            self._live.form.addRow(part)
        self._live.hide()
        self.body.addWidget(
            Note("If the bundled model does poorly on your scanner, let it learn from your scans.")
        )
        self.body.addWidget(self._main)
        self.body.addWidget(folded("Model, masks and sizes", self._more))
        self.body.addWidget(self._live)
        self.body.addWidget(self.log, 1)
        self.body.addStretch()
        self.footer.addWidget(row(self.compare_button, self.start_button))
        self.scans.changed.connect(self._suggest_out)
        self.dismissed.connect(self._dialog.hide)
        self.refresh()

    def refresh(self) -> None:
        for part in (self._main, self._more, self.start_button):
            part.setEnabled(not self.runner.busy)
        self.compare_button.setEnabled(bool(self.comparison.images))
        self.cancel_button.setEnabled(not self._stop.is_set())

    def start(self) -> None:
        if self.runner.busy:
            return
        images = self.scans.required("the folder of scans")
        diameters = tuple(box.value() for box in self.diameters)
        if any(diameters) and not 0 < diameters[0] <= diameters[1]:
            raise InputError("Give both diameters, the thinnest first, or set both to 0.")
        self._stop = threading.Event()
        work = _finetuning(
            images,
            self.out.required("a folder for the model"),
            labels=self.masks.path(),
            minutes=self.minutes.value(),
            model=self.model.value(),
            modality=self.modality.value(),
            voxel_size=self.size_field.value(),
            diameters_um=diameters if any(diameters) else None,
            stop=self._stop,
        )
        self.result = None
        self.curves.series.clear()
        self.log.display([])
        for pictures in (self.pictures, self.comparison):
            pictures.display({})
        self._dialog.hide()
        self.runner.start(Job(work, self._finished, self._show))

    def cancel(self) -> None:
        self._stop.set()
        self.status.say("Stopping, and keeping what was learned…")
        self.refresh()

    def compare(self) -> None:
        self._dialog.show()
        self._dialog.raise_()

    def _show(self, detail: Any) -> None:
        if isinstance(detail, FolderCheck):
            skipped = [f"Skipped {path.name}: {why}" for path, why in detail.skipped.items()]
            self.log.display([*self.log.lines, f"Using {len(detail.used)} files.", *skipped])
        elif isinstance(detail, Step):
            self._live.show()
            self.curves.extend(detail.index, {NETWORKS.get(k, k): v for k, v in detail.losses.items()})
            if detail.pictures:
                self.pictures.display(detail.pictures)
        elif isinstance(detail, Comparison):
            self.comparison.display(from_above(detail))
            self._dialog.setWindowTitle(f"Before and after fine-tuning: {detail.name}")
            self._verdict.say(detail.note)
            self.log.display([detail.note, *self.log.lines])

    def _finished(self, model: Path) -> None:
        self.result = model
        for models in self.window().findChildren(ModelChoice):  # type: ignore[union-attr]
            models.relist()
        self.status.say(f"Done. Choose the model “{model.parent.name}” in Segment vessels or Study.")
        if self.comparison.images:
            self.compare()

    def _suggest_out(self) -> None:
        self.out.suggest(self.scans.path(), "model")
