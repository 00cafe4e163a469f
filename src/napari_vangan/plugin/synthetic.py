"""The `Synthetic vessels` widget: a simulated scan with its true mask."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.viewer import Viewer
from qtpy.QtWidgets import QFileDialog

from napari_vangan.plugin import layers
from napari_vangan.plugin.controls import Note
from napari_vangan.plugin.forms import Choice, Form, Number, Row
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.reader import sample_layers
from napari_vangan.plugin.setting_fields import Numbers
from napari_vangan.plugin.workers import Job, calling

if TYPE_CHECKING:
    from napari_vangan.synth import Sample

KINDS = {"Branching trees": "tree", "Tumour": "tumour", "Capillary bed": "capillaries", "Strings": "strings"}
SCANNERS = {"RSOM": "rsom", "RSOM, envelope": "rsom_envelope", "PACT": "pact", "Microscopy": "microscopy"}


def _simulated(**options: Any) -> "Sample":
    from napari_vangan import synth

    return synth.sample(**options)


class SyntheticWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._made: tuple[Sample, str] | None = None
        # The fields are named after the arguments of `synth.sample`.
        self.scan = Form(
            "Scan",
            Choice(
                SCANNERS,
                name="modality",
                label="Scanner",
                tooltip="The scanner whose light, sound and noise are simulated.",
            ),
            Numbers(
                tuple("zyx"),
                3,
                2048,
                whole=True,
                value=(96, 192, 192),
                name="shape",
                label="Size",
                tooltip="In voxels.",
            ),
            Number(
                0,
                0,
                2**31 - 1,
                whole=True,
                name="seed",
                label="Seed",
                tooltip="The same seed and settings give the same scan.",
            ),
        )
        self.vessels = Form(
            "Vessels",
            Choice(KINDS, name="kind", label="Network", tooltip="The kind of network to grow."),
            Numbers(
                ("from", "to"),
                1,
                200,
                value=(3, 18),
                unit="voxels",
                name="diameter",
                label="Diameters",
                tooltip="The thinnest and the widest vessel.",
            ),
            Number(
                3,
                0,
                60,
                unit="% of the volume",
                name="fraction",
                label="Amount",
                tooltip="Vessels grow until they fill this much.",
            ),
            Number(
                10,
                0,
                100,
                unit="% of the ends",
                name="loops",
                label="Loops",
                tooltip="The share of free ends that join another vessel.",
            ),
        )
        self.generate_button = self.action(
            "Generate", "Add the scan and its true mask.", self.generate, main=True
        )
        self.save_button = self.action(
            "Save…", "Write the last scan, its true mask and its graph.", self.save
        )
        purpose = Note("Simulate a scan whose vessels are known exactly, to practise on or to test with.")
        self.add(purpose, self.scan, self.vessels)
        self.body.addStretch()
        self.footer.addWidget(Row(self.save_button, self.generate_button, stretch=(1, 2)).native)
        self.refresh()

    def refresh(self) -> None:
        self.generate_button.setEnabled(not self.runner.busy)
        self.save_button.setEnabled(not self.runner.busy and self._made is not None)

    def generate(self) -> None:
        options = self.scan.values() | self.vessels.values()
        options |= {share: options[share] / 100 for share in ("fraction", "loops")}
        name = "_".join(str(options[key]) for key in ("modality", "kind", "seed"))
        work = calling("Simulating", _simulated, **options)
        self.runner.start(Job(work, partial(self._add, options["modality"], name)))

    def _add(self, scanner: str, name: str, sample: "Sample") -> None:
        self._made = sample, name
        layers.add_scan(self.viewer, sample_layers(sample, scanner, name))
        self.status.say(f"Made {name}: {sample.mask.mean():.1%} vessel. Its true mask is the hidden layer.")

    def save(self) -> None:
        from napari_vangan.synth import write_sample

        if self._made and (folder := QFileDialog.getExistingDirectory(self, "Save in which folder?")):
            sample, name = self._made
            self.runner.start(Job(calling("Saving", write_sample, sample, Path(folder), name), self._saved))

    def _saved(self, paths: list[Path]) -> None:
        self.status.say(f"Saved {paths[0].name} and {len(paths) - 1} more files in {paths[0].parent}")
