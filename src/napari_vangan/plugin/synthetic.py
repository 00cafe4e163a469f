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

USUAL = "As usual"
KINDS = {
    USUAL: None,
    "Branching trees": "tree",
    "Tumour": "tumour",
    "Capillary bed": "capillaries",
    "Tangle": "tangle",
    "Strings": "strings",
}
SCANNERS = {
    "RSOM of skin": "skin",
    "RSOM of a tumour": "tumour",
    "RSOM": "rsom",
    "RSOM, envelope": "rsom_envelope",
    "PACT": "pact",
    "Microscopy": "microscopy",
}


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
            Number(
                None,
                0,
                10,
                unset=USUAL,
                name="melanin",
                label="Melanin",
                tooltip="How strongly the epidermis absorbs: about 0.3 for light skin, and 4 for dark.",
            ),
        )
        self.vessels = Form(
            "Vessels",
            Choice(KINDS, name="kind", label="Network", tooltip="The kind of network to grow."),
            Numbers(
                ("from", "to"),
                1,
                200,
                unset="usual",
                unit="voxels",
                name="diameter",
                label="Diameters",
                tooltip="The thinnest and the widest vessel.",
            ),
            Number(
                None,
                0,
                60,
                unset=USUAL,
                unit="% of the volume",
                name="fraction",
                label="Amount",
                tooltip="Vessels grow until they fill this much.",
            ),
            Number(
                None,
                0,
                100,
                unset=USUAL,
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
        given = self.scan.values() | self.vessels.values()
        options = {key: value for key, value in given.items() if value is not None}
        options |= {share: options[share] / 100 for share in ("fraction", "loops") if share in options}
        name = "_".join(str(options[key]) for key in ("modality", "kind", "seed") if key in options)
        self.runner.start(Job(calling("Simulating", _simulated, **options), partial(self._add, name)))

    def _add(self, name: str, sample: "Sample") -> None:
        self._made = sample, name
        layers.add_scan(self.viewer, sample_layers(sample, name))
        self.status.say(f"Made {name}: {sample.mask.mean():.1%} vessel. Its true mask is the hidden layer.")

    def save(self) -> None:
        from napari_vangan.synth import write_sample

        if self._made and (folder := QFileDialog.getExistingDirectory(self, "Save in which folder?")):
            sample, name = self._made
            self.runner.start(Job(calling("Saving", write_sample, sample, Path(folder), name), self._saved))

    def _saved(self, paths: list[Path]) -> None:
        self.status.say(f"Saved {paths[0].name} and {len(paths) - 1} more files in {paths[0].parent}")
