"""The `Fine-tune` widget: adapting the model to a folder of the user's scans."""

import math
import threading
from pathlib import Path
from typing import Any

import numpy as np
from napari.viewer import Viewer
from qtpy.QtWidgets import QDialog, QVBoxLayout

from napari_vangan.errors import InputError
from napari_vangan.plugin.controls import Log, Note
from napari_vangan.plugin.forms import Form, Number, PathEdit, Row, folded
from napari_vangan.plugin.layers import contrast_limits
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.plots import Curves, Pictures
from napari_vangan.plugin.setting_fields import DeviceChoice, Numbers, VoxelSizeEdit, setting_field
from napari_vangan.plugin.workers import Job
from napari_vangan.progress import Progress, Work
from napari_vangan.settings import Settings
from napari_vangan.training.reports import Comparison, FolderCheck, Step


def _finetuning(**options: Any) -> Work[Path]:
    yield Progress("Loading the model", 0)
    from napari_vangan.training import finetuning

    return (yield from finetuning(**options))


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
        # The fields are named after the arguments of `training.finetuning`.
        self.form = Form(
            "Your scans",
            PathEdit(
                "Folder of your scans",
                name="images",
                label="Scans",
                tooltip="A few scans from your scanner. They need no labels.",
            ),
            setting_field("modality"),
            Number(
                5,
                0.01,
                unit="minutes",
                name="minutes",
                label="Time",
                tooltip="The whole run takes about this long.",
            ),
            PathEdit(
                "Folder for the model",
                name="out",
                label="Save in",
                tooltip="The new model takes this folder's name.\nA run that was cut short goes on from it.",
            ),
        )
        self.more = Form(
            "",
            setting_field("model", label="Start from"),
            *map(setting_field, ("depth", "vessels", "scale")),
            PathEdit(
                "Optional folder",
                name="labels",
                label="Masks",
                tooltip="Vessel masks that look like your tissue's. They need not match the scans.",
            ),
            VoxelSizeEdit("Leave it empty to use each file's own."),
            Numbers(
                ("from", "to"),
                0,
                math.inf,
                unit="µm",
                unset="any",
                name="diameters_um",
                label="Diameters",
                tooltip="The range of the simulated vessels, which are used when you give no masks.",
            ),
            DeviceChoice(),
        )
        self.log = Log()
        self.curves = Curves("The error on simulated scans. They differ, so it need not fall steadily.")
        self.pictures = Pictures(
            "A piece of your scan, a simulated one that the model learns from, and the vessels in that."
        )
        self.start_button = self.action("Fine-tune", "Adapt the model to these scans.", self.start, main=True)
        self.compare_button = self.action("Before and after", "Show them side by side again.", self.compare)
        self.cancel_button.setText("Stop")
        self.cancel_button.setToolTip("Finish now, and keep what has been learned if it helps.")
        self.comparison = Pictures("A scan that training never saw, from above.")
        self._verdict = Note()
        self._dialog = QDialog(self)
        self._dialog.resize(960, 400)
        layout = QVBoxLayout(self._dialog)
        layout.addWidget(self.comparison, 1)
        layout.addWidget(self._verdict)

        self._live = Form("Training", self.pictures, self.curves)
        self._live.hide()
        self.add(
            Note("If the bundled model does poorly on your scanner, let it learn from your scans."),
            self.form,
            folded("Model, masks, sizes and device", self.more),
            self._live,
        )
        self.body.addWidget(self.log, 1)
        self.body.addStretch()
        self.footer.addWidget(Row(self.compare_button, self.start_button).native)
        self.form.images.changed.connect(self._suggest_out)
        self.dismissed.connect(self._dialog.hide)
        self.refresh()

    def refresh(self) -> None:
        for part in (self.form.native, self.more.native, self.start_button):
            part.setEnabled(not self.runner.busy)
        self.compare_button.setEnabled(bool(self.comparison.images))
        self.cancel_button.setEnabled(not self._stop.is_set())

    def start(self) -> None:
        if self.runner.busy:
            return
        self.form.images.required("the folder of scans")
        self.form.out.required("a folder for the model")
        options = self.form.values() | self.more.values()
        if (diameters := options["diameters_um"]) and not 0 < diameters[0] <= diameters[1]:
            raise InputError("Give the thinnest diameter first, and make it more than 0.")
        self._stop = threading.Event()
        self.result = None
        self.curves.series.clear()
        self.log.display([])
        for pictures in (self.pictures, self.comparison):
            pictures.display({})
        self._dialog.hide()
        self.runner.start(Job(_finetuning(**options, stop=self._stop), self._finished, self._show))

    def cancel(self) -> None:
        self._stop.set()
        self.status.say("Stopping, and checking what was learned…")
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
            self.curves.extend(detail.index, {"Error": detail.losses["G"]})
            if detail.pictures:
                self.pictures.display(detail.pictures)
        elif isinstance(detail, Comparison):
            self.comparison.display(from_above(detail))
            self._dialog.setWindowTitle(f"Before and after fine-tuning: {detail.name}")
            self._verdict.say(detail.note)
            self.log.display([detail.note, *self.log.lines])

    def _finished(self, model: Path) -> None:
        self.result = model
        self.status.say(f"Done. Choose the model “{model.parent.name}” in Segment vessels or Study.")
        if self.comparison.images:
            self.compare()

    def _suggest_out(self) -> None:
        self.form.out.suggest(self.form.images.value, "model")
