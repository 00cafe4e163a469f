"""Step 2: what was found about the scan, and running the model on the view or on all of it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_vangan import io
from napari_vangan.morphometry.skin import depth_axis
from napari_vangan.plugin import layers, placement, scans
from napari_vangan.plugin.controls import Note
from napari_vangan.plugin.forms import Choice, Form, Row, display, folded, retitle
from napari_vangan.plugin.segment.step import Step
from napari_vangan.plugin.setting_fields import AUTOMATIC, DeviceChoice, in_words
from napari_vangan.plugin.workers import Job, calling
from napari_vangan.progress import Progress, Work
from napari_vangan.settings import Settings

if TYPE_CHECKING:
    from napari_vangan.plugin.segment.widget import SegmentWidget
    from napari_vangan.plugin.segment.workspace import OpenScan

PHRASES = {"modality": "{}", "depth": "depth {}", "vessels": "{} vessels", "scale": "scale {}"}
TURNS = {"As stored": 0, "Make y the slices": 1, "Make x the slices": 2}


def _projection(read: Callable[[], io.Scan], depth_axis: int) -> np.ndarray:
    """The brightest value along each line of sight from above."""
    return np.fmax.reduce(np.asarray(read().image()), axis=depth_axis)


def _latents(read: Callable[[], io.Scan], settings: Settings) -> Work[dict[str, np.ndarray]]:
    yield Progress("Loading the model", 0)
    from napari_vangan.inference import pictures

    return (yield from pictures.latents(read().image(), settings))


class SegmentStep(Step):
    title = "Segment"

    def __init__(self, widget: "SegmentWidget") -> None:
        super().__init__(widget)
        self.device = DeviceChoice()
        self.turn = Choice(
            TURNS,
            label="Turn stack",
            tooltip="For a stack stored on its side: the results are turned with it.",
        )
        self.turn.changed.connect(self._turn)
        self.options = Form("", *map(self.field, (*PHRASES, "model")), self.turn, self.device)
        self.found = folded("", self.options)
        self.found.setToolTip(
            "How the scan was made and stored, as found from it. Click to change any of it."
        )
        self.preview_button = widget.action(
            "Preview", "Try the model on the part of the scan that is in view.", self.preview
        )
        self.run_button = widget.action("Segment", "Find the vessels in the whole scan.", self.run, main=True)
        self.flatten_button = widget.action(
            "To 2D", "Project the stack from above, and segment that picture with the 2D model.", self.flatten
        )
        self.latents_button = widget.action(
            "Latents",
            "Add what the 2D model sees as layers: its intensity and structure latent images,\n"
            "and the tensor field, whose hue is the direction of each vessel.",
            self.show_latents,
        )
        self._buttons = (self.flatten_button, self.latents_button, self.preview_button, self.run_button)
        self.note = Note()
        self.form = Form(self.title, self.found, Row(*self._buttons, stretch=(2, 2, 2, 5)), self.note)

    def refresh(self, scan: "OpenScan | None") -> None:
        flat = scan is not None and placement.spatial_ndim(scan.session.layer) == 2
        if self.fields["model"].ndim != 3 - flat:
            self.fields["model"].list_for(3 - flat)
        super().refresh(scan)
        for field in (self.fields["modality"], self.fields["depth"], self.turn):
            field.visible = not flat
        for each in self._buttons:
            each.setEnabled(scan is not None and not self.widget.runner.busy)
        self.turn.enabled = scan is not None
        display(self.turn, scans.depth_axis(scan.session.layer) if scan else 0)
        self.flatten_button.setVisible(not flat)
        self.latents_button.setVisible(flat)
        self.note.say((scan and scan.session.staleness()) or "", "warning")
        self._describe(scan.session.found if scan else None, ["vessels", "scale"] if flat else list(PHRASES))

    def preview(self) -> None:
        self._ready().jobs.preview()

    def run(self) -> None:
        self._ready().jobs.segment()

    def flatten(self) -> None:
        session = self._ready().session
        layer, direction = session.layer, getattr(session.found, "depth", session.settings.depth)
        axis = 0 if direction == "auto" else depth_axis(direction)
        scans.check_fits(layer, 4)
        work = calling("Projecting", _projection, scans.scan_reader(self.viewer, layer), axis)
        self.widget.runner.start(Job(work, partial(self._flattened, layer, axis), needs=[layer]))

    def show_latents(self) -> None:
        session = self._ready().session
        work = _latents(scans.scan_reader(self.viewer, session.layer), session.settings)
        add = partial(layers.add_latents, self.viewer, session.layer)
        self.widget.runner.start(Job(work, add, needs=[session.layer]))

    def _ready(self) -> "OpenScan":
        self.confirm()
        self.widget.chosen.jobs.device = self.device.value
        return self.widget.chosen

    def _describe(self, found: Any, names: list[str]) -> None:
        """Put what is given or found on the folded options' title, and beside each "Automatic"."""
        phrases = []
        for name in names:
            field, given = self.fields[name], getattr(self.widget.settings, name)
            automatic = given in (None, "auto")
            value = getattr(found, name, None) if automatic else given
            words = f"{AUTOMATIC}: {in_words(value)}" if automatic and value else AUTOMATIC
            if isinstance(field, Choice):
                field.native.setItemText(0, words)
            else:
                field.edit.native.setPlaceholderText(words)
            if value:
                phrases.append(
                    PHRASES[name].format(value if name in ("depth", "vessels") else in_words(value))
                )
        unknown = "modality, depth direction and model" if "depth" in names else "contrast, scale and model"
        text = ", ".join(phrases) if len(phrases) == len(names) else unknown
        retitle(self.found, text[0].upper() + text[1:])

    def _flattened(self, stack: Any, axis: int, picture: np.ndarray) -> None:
        self.widget.scan.choose(layers.add_projection(self.viewer, stack, picture, axis))
        self.run()

    def _turn(self) -> None:
        if (chosen := self.widget.scan.layer) is not None:
            with self.widget.paused():
                for layer in scans.family(self.viewer, chosen):
                    scans.set_depth_axis(layer, self.turn.value)
                self.widget.scan.recentre()
