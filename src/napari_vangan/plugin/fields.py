"""Controls for the settings that several widgets ask for."""

from pathlib import Path
from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog, QHBoxLayout, QWidget
from superqt.utils import signals_blocked

from napari_vangan.errors import InputError
from napari_vangan.models import catalog
from napari_vangan.plugin.controls import Choice, Number
from napari_vangan.settings import VoxelSize

MODALITIES = {"RSOM": "rsom", "PACT": "pact", "Microscopy": "microscopy"}
PRESETS = {
    "RSOM, resampled (20 µm cubes)": (20.0, 20.0, 20.0),
    "RSOM, tumour (4 × 20 × 20 µm)": (4.0, 20.0, 20.0),
    "RSOM, skin (3 × 12 × 12 µm)": (3.0, 12.0, 12.0),
    "PACT (50 µm cubes)": (50.0, 50.0, 50.0),
}
BROWSE = "Another model file…"


def modality_choice() -> Choice:
    return Choice(
        "How the scan was made.\nRSOM: raster-scan mesoscopy, lit from above.\n"
        "PACT: photoacoustic tomography.\nMicroscopy: evenly lit vessels, as in two-photon stacks.",
        MODALITIES,
    )


def vessels_choice() -> Choice:
    return Choice(
        "Vessels are dark in fundus photographs, and bright in angiograms and projections.",
        {"Tell from the picture": "auto", "Bright": "bright", "Dark": "dark"},
    )


def min_size_number() -> Number:
    tip = "Objects of fewer voxels than this are dropped from the mask."
    return Number(tip, 0, 1e9, 0, unit="voxels", unset="keep all")


def threshold_number() -> Number:
    number = Number("A voxel is vessel if its probability is above this.", 0, 1, 0.5, decimals=3)
    number.setSingleStep(0.01)
    return number


class VoxelSizeField(QWidget):
    """µm along z, y and x, with the usual scanners' sizes to pick from."""

    edited = Signal()

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.ndim = 3
        self.boxes = []
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        for axis, meaning in zip("zyx", ("Between slices", "Down the picture", "Across it"), strict=True):
            box = Number(f"{meaning} ({axis}), in µm.\n{tip}", 0, 1e6, 0, decimals=6, unset=f"{axis} ?")
            box.setPrefix(f"{axis} ")
            box.valueChanged.connect(self.edited)
            self.boxes.append(box)
            layout.addWidget(box, 1)
        self.presets = Choice("The voxel sizes of common scanners.", {"Presets": None, **PRESETS})
        if view := self.presets.view():
            view.setMinimumWidth(self.fontMetrics().averageCharWidth() * 44)
        self.presets.setFixedWidth(self.fontMetrics().horizontalAdvance("Presets") + 38)
        self.presets.currentIndexChanged.connect(self._take_preset)
        layout.addWidget(self.presets)

    def typed(self) -> VoxelSize:
        """What the boxes hold, with 0 for an empty one."""
        return tuple(box.value() for box in self.boxes[-self.ndim :])

    def value(self) -> VoxelSize | None:
        """The size, or None if every box is empty."""
        if any(sizes := self.typed()) and not all(sizes):
            raise InputError("The voxel size is incomplete: fill in all of its boxes, or set them all to 0.")
        return sizes if all(sizes) else None

    def display(self, sizes: VoxelSize | None, ndim: int) -> None:
        self.ndim = ndim
        self.boxes[0].setVisible(ndim == 3)
        for box, size in zip(self.boxes[-ndim:], sizes or (0,) * ndim, strict=True):
            with signals_blocked(box):
                box.setValue(size)

    def _take_preset(self) -> None:
        if sizes := self.presets.value():
            self.presets.setCurrentIndex(0)
            self.display(sizes[-self.ndim :], self.ndim)
            self.edited.emit()


class ModelChoice(Choice):
    """The bundled models, then the user's own. A value is a name or a path."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__("The bundled model suits most scans. Models that you fine-tune are listed here too.")
        self._ndim = 3
        self._browsed: dict[int, dict[str, str]] = {2: {}, 3: {}}
        self._last = 0
        self.list_for(3)
        self.currentIndexChanged.connect(self._chosen)

    def list_for(self, ndim: int) -> None:
        known = {label: str(model) for label, model in catalog.known_models(ndim).items()}
        chosen = self.value()
        if ndim == self._ndim and chosen not in (None, BROWSE, *known.values()):
            self._browsed[ndim][Path(chosen).name] = chosen  # a file that has gone must fail by name
        self._ndim = ndim
        self.offer(known | self._browsed[ndim] | {BROWSE: BROWSE})
        if self.value() == BROWSE and chosen != BROWSE:
            self.setCurrentIndex(0)

    def use(self, model: str) -> None:
        if model not in self._values:
            self._browsed[self._ndim][model] = model
            self.relist()
        self.choose(model)

    def relist(self) -> None:
        self.list_for(self._ndim)

    def showPopup(self) -> None:
        self.relist()
        super().showPopup()

    def showEvent(self, event: Any) -> None:
        self.relist()
        super().showEvent(event)

    def _chosen(self) -> None:
        if self.value() != BROWSE:
            self._last = self.currentIndex()
            self.changed.emit()
            return
        self.setCurrentIndex(self._last)
        if path := QFileDialog.getOpenFileName(self, "Choose a model", "", "Models (*.safetensors)")[0]:
            self.use(path)
