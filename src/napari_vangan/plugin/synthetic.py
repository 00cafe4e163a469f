"""The `Synthetic vessels` widget: a simulated scan with its true mask."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.viewer import Viewer
from qtpy.QtWidgets import QFileDialog

from napari_vangan.plugin import layers
from napari_vangan.plugin.controls import Choice, Note, Number, Section, row
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.reader import sample_layers
from napari_vangan.plugin.workers import Job, calling

if TYPE_CHECKING:
    from napari_vangan.synth import Sample

KINDS = {"Branching trees": "tree", "Tumour": "tumour", "Capillary bed": "capillaries", "Strings": "strings"}
SCANNERS = {"RSOM": "rsom", "RSOM, envelope": "rsom_envelope", "PACT": "pact", "Microscopy": "microscopy"}


def _simulated(*args: Any, **options: Any) -> "Sample":
    from napari_vangan import synth

    return synth.sample(*args, **options)


class SyntheticWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._made: tuple[Sample, str] | None = None
        self.kind = Choice("The kind of network to grow.", KINDS)
        self.thinnest = Number("The thinnest vessel, in voxels.", 1, 200, 3, decimals=1)
        self.widest = Number("The widest vessel, in voxels.", 1, 200, 18, decimals=1)
        self.thinnest.setPrefix("from ")
        self.widest.setPrefix("to ")
        self.widest.setSuffix(" voxels")
        self.fraction = Number(
            "Vessels grow until they fill this much.", 0, 60, 3, decimals=1, unit="% of the volume"
        )
        self.loops = Number(
            "The share of free ends that join another vessel.", 0, 100, 10, unit="% of the ends"
        )
        self.scanner = Choice("The scanner whose light, sound and noise are simulated.", SCANNERS)
        self.sides = [Number("The scan's size in voxels.", 3, 2048, side) for side in (96, 192, 192)]
        for axis, side in zip("zyx", self.sides, strict=True):
            side.setPrefix(f"{axis} ")
        self.seed = Number("The same seed and settings give the same scan.", 0, 2**31 - 1, 0)
        self.generate_button = self.action(
            "Generate", "Add the scan and its true mask.", self.generate, main=True
        )
        self.save_button = self.action(
            "Save…", "Write the last scan, its true mask and its graph.", self.save
        )

        vessels, scan = Section("Vessels"), Section("Scan")
        vessels.add("Network", self.kind)
        vessels.add("Diameters", row(self.thinnest, self.widest))
        vessels.add("Amount", self.fraction)
        vessels.add("Loops", self.loops)
        scan.add("Scanner", self.scanner)
        scan.add("Size", row(*self.sides))
        scan.add("Seed", self.seed)
        self.body.addWidget(
            Note("Simulate a scan whose vessels are known exactly, to practise on or to test with.")
        )
        self.body.addWidget(vessels)
        self.body.addWidget(scan)
        self.body.addStretch()
        self.footer.addWidget(row(self.save_button, self.generate_button, stretch=(1, 2)))
        self.refresh()

    def refresh(self) -> None:
        self.generate_button.setEnabled(not self.runner.busy)
        self.save_button.setEnabled(not self.runner.busy and self._made is not None)

    def generate(self) -> None:
        scanner, kind, seed = self.scanner.value(), self.kind.value(), int(self.seed.value())
        vessels = {
            "kind": kind,
            "diameter": (self.thinnest.value(), self.widest.value()),
            "fraction": self.fraction.value() / 100,
            "loops": self.loops.value() / 100,
        }
        shape = tuple(int(side.value()) for side in self.sides)
        work = calling("Simulating", _simulated, scanner, shape, seed, **vessels)
        self.runner.start(Job(work, partial(self._add, scanner, f"{scanner}_{kind}_{seed}")))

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
