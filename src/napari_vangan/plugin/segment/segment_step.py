"""Step 2: running the model, on the view or on the whole scan."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Layer
from qtpy.QtCore import Signal
from superqt.utils import signals_blocked

from napari_vangan.plugin import layers, placement
from napari_vangan.plugin.controls import Note, Section, row
from napari_vangan.plugin.fields import ModelChoice
from napari_vangan.plugin.mask_layer import MaskLayer
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.segment import work
from napari_vangan.plugin.segment.scan_step import ScanStep
from napari_vangan.plugin.segment.threshold_step import ThresholdStep
from napari_vangan.plugin.workers import Job, calling
from napari_vangan.settings import Settings

DRAWING_SHARE = 0.03  # of the time, at most, goes on showing finished tiles


class SegmentStep(Section):
    finished = Signal()
    changed = Signal()

    def __init__(self, panel: Panel, scan: ScanStep, threshold: ThresholdStep) -> None:
        super().__init__("2  Segment")
        self._panel, self._viewer, self._scan = panel, panel.viewer, scan
        self._threshold = threshold
        self._next_drawing = 0.0
        self.model = ModelChoice()
        self.model.changed.connect(self.changed)
        self.preview_button = panel.action(
            "Preview", "Try the model on the part of the scan that is in view.", self.preview
        )
        self.run_button = panel.action("Segment", "Find the vessels in the whole scan.", self.run, main=True)
        self.flatten_button = panel.action(
            "To 2D", "Project the stack from above, and segment that picture with the 2D model.", self.flatten
        )
        self.latents_button = panel.action(
            "Latents",
            "Add what the 2D model sees as layers: its intensity and structure latent images,\n"
            "and the tensor field, whose hue is the direction of each vessel.",
            self.show_latents,
        )
        self._buttons = (self.flatten_button, self.latents_button, self.preview_button, self.run_button)
        self.note = Note()
        self.add("Model", self.model)
        self.form.addRow(row(*self._buttons, stretch=(2, 2, 2, 5)))
        self.form.addRow(self.note)

    @property
    def mask_layer(self) -> MaskLayer | None:
        return layers.find(self._viewer, self._scan.layer, "mask")

    @property
    def _flat(self) -> bool:
        return self._scan.layer is not None and placement.spatial_ndim(self._scan.layer) == 2

    def settings(self) -> Settings:
        if self._flat:
            return Settings(model=self.model.value(), vessels=self._scan.vessels.value())
        return Settings(self._scan.modality.value(), self.model.value())

    def staleness(self) -> str | None:
        """Why the chosen scan's result no longer matches the controls."""
        if (mask := self.mask_layer) is None:
            return None
        run, source, settings = work.runs[mask], self._scan.source(), self.settings()
        if not source.same_voxels(run.source):
            what = "time point" if source.index != run.source.index else "scan"
        elif not source.same_voxel_shape(run.source):
            what = "voxel's shape"
        elif settings != run.settings:
            names = {"modality": "modality", "model": "model", "vessels": "vessels' shade"}
            what = next(names[key] for key in names if getattr(settings, key) != getattr(run.settings, key))
        else:
            return None
        return f"The {what} has changed: press Segment again."

    def adopt(self) -> None:
        """Set the controls for a newly chosen layer, as they were when it was last segmented."""
        with signals_blocked(self.model), signals_blocked(self._scan):
            self.model.list_for(2 if self._flat else 3)
            if (mask := self.mask_layer) is not None:
                settings = work.runs[mask].settings
                self.model.use(str(settings.model))
                if mask.ndim == 3:
                    self._scan.modality.choose(settings.modality)
                else:
                    self._scan.vessels.choose(settings.vessels)

    def refresh(self) -> None:
        layer = self._scan.layer
        self.setVisible(layer is None or isinstance(layer, Image))
        for each in self._buttons:
            each.setEnabled(layer is not None and not self._panel.runner.busy)
        self.flatten_button.setVisible(not self._flat)
        self.latents_button.setVisible(self._flat)
        self.note.say(self.staleness() or "", "warning")

    def preview(self) -> None:
        source, layer = self._scan.source(), self._scan.layer
        source.check_fits(work.SEGMENTING_BYTES)
        job = work.previewing(source, self.settings(), placement.visible_box(self._viewer, layer))
        show = partial(self._show, layer, "preview")
        gone = partial(layers.remove, self._viewer, layer, "preview")
        self._panel.runner.start(Job(job, partial(self._previewed, layer), show, gone, [layer]))

    def _previewed(self, layer: Layer, probabilities: np.ndarray) -> None:
        layers.show_probabilities(self._viewer, layer, "preview", probabilities).refresh()
        self._panel.status.say(
            "The preview glows where vessels are likely. If it looks right, press Segment."
        )

    def run(self) -> None:
        source, layer = self._scan.source(), self._scan.layer
        source.check_fits(work.SEGMENTING_BYTES)
        self._next_drawing = 0
        job = work.running(source, self.settings())
        show = partial(self._show, layer, "probability")
        self._panel.runner.start(
            Job(job, partial(self._ran, layer), show, partial(self._undo, layer), [layer])
        )

    def _show(self, layer: Layer, role: str, detail: Any) -> None:
        if isinstance(detail, work.Device):
            self.setTitle(f"2  Segment  ({detail.name})")
        elif hasattr(detail, "probabilities") and (start := time.monotonic()) >= self._next_drawing:
            if role == "probability":
                layers.remove(self._viewer, layer, "preview")
            layers.show_probabilities(self._viewer, layer, role, detail.probabilities)
            self._next_drawing = start + min((time.monotonic() - start) / DRAWING_SHARE, 3)

    def _undo(self, layer: Layer) -> None:
        """A half-filled probability layer must not pass for a result."""
        mask = layers.find(self._viewer, layer, "mask")
        if mask is None:
            layers.remove(self._viewer, layer, "probability")
        elif (shown := layers.find(self._viewer, layer, "probability")) is not None:
            shown.visible, shown.data = False, mask.probabilities

    def _ran(self, layer: Layer, outcome: tuple[np.ndarray, work.Run]) -> None:
        probabilities, run = outcome
        layers.remove(self._viewer, layer, "preview")
        layers.show_probabilities(self._viewer, layer, "probability", probabilities).visible = False
        mask = layers.find(self._viewer, layer, "mask")
        if mask is not None and work.runs[mask].source.same_voxels(run.source):
            mask.probabilities = probabilities
            mask.cut(
                replace(run.settings, threshold=mask.settings.threshold, min_size=mask.settings.min_size)
            )
        else:
            if mask is not None and mask.snapshot()[1]:
                layers.set_aside(mask)
            layers.remove(self._viewer, layer, *layers.MEASURED)
            mask = layers.add_mask(self._viewer, layer, probabilities, self._threshold.applied(run.settings))
        work.runs[mask] = run
        self.finished.emit()

    def flatten(self) -> None:
        source, layer = self._scan.source(), self._scan.layer
        source.check_fits(4)
        job = calling("Projecting", work.projection, source)
        self._panel.runner.start(Job(job, partial(self._flattened, layer), needs=[layer]))

    def _flattened(self, stack: Layer, picture: np.ndarray) -> None:
        self._scan.choose(layers.add_projection(self._viewer, stack, picture))
        self.run()

    def show_latents(self) -> None:
        source, layer = self._scan.source(), self._scan.layer
        source.check_fits(work.SEGMENTING_BYTES)
        add = partial(layers.add_latents, self._viewer, layer)
        self._panel.runner.start(Job(work.looking_inside(source, self.settings()), add, needs=[layer]))
