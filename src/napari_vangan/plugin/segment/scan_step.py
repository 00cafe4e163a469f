"""Step 1: which layer, how it was scanned, and its voxel size."""

import weakref
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog
from superqt.utils import signals_blocked

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.plugin import layers, placement, reader, sources
from napari_vangan.plugin.controls import Choice, Note, Number, Section, row
from napari_vangan.plugin.fields import VoxelSizeField, modality_choice, vessels_choice
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.workers import Job, calling

DEPTHS = {"Depth is z": 0, "Depth is y": 1, "Depth is x": 2}
MAX_LEADING_AXES = 3


class ScanStep(Section):
    chosen = Signal()  # another layer
    changed = Signal()  # anything else that a result depends on

    def __init__(self, panel: Panel) -> None:
        super().__init__("1  Scan")
        self._panel, self._viewer = panel, panel.viewer
        self.layer: Layer | None = None
        self._looked_up: weakref.WeakSet[Layer] = weakref.WeakSet()
        self._calibrating = False
        self._index: tuple[int, ...] = ()
        self.choice = Choice("The scan to segment, or a mask from elsewhere to measure.")
        self.choice.setPlaceholderText("Open or drop a scan")
        self.open_button = panel.action("Open…", "Open a scan with its voxel size.", self._browse)
        self.modality = modality_choice()
        self.vessels = vessels_choice()
        self.depth_axis = Choice(
            "The axis that runs into the tissue. Change it if the stack is stored on its side.", DEPTHS
        )
        self.times = [
            Number("Counted from 0, like napari's slider.", 0, 0, 0) for _ in range(MAX_LEADING_AXES)
        ]
        self.size_field = VoxelSizeField("Lengths and volumes are only as right as this is.")
        self.note = Note()
        self._kind = row(self.modality, self.depth_axis)
        self._times = row(*self.times)
        self.add("Layer", row(self.choice, self.open_button, stretch=(1, 0)))
        self.add("Time point", self._times)
        self.add("Modality", self._kind)
        self.add("Vessels", self.vessels)
        self.add("Voxel (µm)", self.size_field)
        self.form.addRow(self.note)

        self.choice.currentIndexChanged.connect(self._take_choice)
        self.modality.currentIndexChanged.connect(self.changed)
        self.vessels.currentIndexChanged.connect(self.changed)
        self.depth_axis.currentIndexChanged.connect(self._turn)
        self.size_field.edited.connect(self._calibrate)
        for box in self.times:
            box.valueChanged.connect(self._go_to_time)
        self._viewer.layers.events.inserted.connect(self._inserted)
        self._viewer.layers.events.removed.connect(self._list_layers)
        self._viewer.layers.events.renamed.connect(self._list_layers)
        self._viewer.dims.events.point.connect(self._time_moved)

    def begin(self) -> None:
        """Choose the layer that the user most likely means."""
        self._list_layers()
        active = self._viewer.layers.selection.active
        if active is not None and isinstance(
            scan := layers.belongs_to(self._viewer, active) or active, Image
        ):
            self.choose(scan)
        self._display()

    def choose(self, layer: Layer) -> None:
        self.choice.choose(sources.bands(self._viewer, layer)[0])

    def source(self) -> sources.Source:
        if self.layer is None:
            raise InputError("Open a scan first, or try File > Open Sample > VAN-GAN.")
        return sources.source_of(self._viewer, self.layer)

    def open(self, path: Path) -> None:
        work = calling(f"Opening {path.name}", reader.read_layers, str(path))
        self._panel.runner.start(Job(work, lambda made: self.choose(layers.add_scan(self._viewer, made))))

    def _browse(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in io.SUFFIXES)
        path, _ = QFileDialog.getOpenFileName(self, "Open a scan", "", f"Scans ({patterns});;All files (*)")
        if path:
            self.open(Path(path))

    def _list_layers(self) -> None:
        options = {}
        for layer in sorted(self._viewer.layers, key=lambda each: isinstance(each, Image))[::-1]:
            role, pair = layers.role_of(layer), sources.bands(self._viewer, layer)
            orphan = role == "mask" and layers.belongs_to(self._viewer, layer) is None
            if isinstance(layer, Image | Labels) and (role is None or orphan) and layer is pair[0]:
                options[f"{layer.name} + HF" if len(pair) == 2 else layer.name] = layer
        with signals_blocked(self.choice):
            self.choice.offer(options)
            self.choice.setCurrentIndex(max(self.choice.currentIndex(), 0))
        self._take_choice()

    def _inserted(self, event: Any) -> None:
        self._list_layers()
        first = sources.family(self._viewer, event.value)[0]
        if isinstance(event.value, Image) and first is event.value and not self._panel.runner.busy:
            self.choose(event.value)

    def _take_choice(self) -> None:
        if self.choice.value() is self.layer:
            return
        for layer, connect in ((self.layer, "disconnect"), (self.choice.value(), "connect")):
            if layer is not None:
                for name in ("scale", "units", "translate", "rotate", "shear", "affine", "data"):
                    getattr(layer.events[name], connect)(self._layer_changed)
        self.layer = self.choice.value()
        self._display()
        if self.layer is not None:
            notes = sources.notes(self.layer)
            with signals_blocked(self.modality), signals_blocked(self.vessels):
                self.modality.choose(notes.get("modality"))
                self.vessels.choose(notes.get("vessels", "auto"))
        self.chosen.emit()
        if self.layer is not None:
            self._look_up_size(self.layer)

    def _layer_changed(self) -> None:
        if self.layer is not None and not self._calibrating:
            layers.follow(self._viewer, self.layer)
            self._display()
            self.changed.emit()

    def _display(self) -> None:
        layer = self.layer
        shape = placement.spatial_shape(layer) if layer else (0, 0, 0)
        leading = sources.leading_shape(layer) if layer else ()
        self.reveal(self._kind, len(shape) == 3)
        self.reveal(self.vessels, len(shape) == 2 and isinstance(layer, Image))
        self.reveal(self._times, bool(leading))
        for widget in (self.size_field, self.depth_axis):
            widget.setEnabled(layer is not None)
        for at, box in enumerate(self.times):
            box.setVisible(at < len(leading))
            with signals_blocked(box):
                box.setMaximum(leading[at] - 1 if at < len(leading) else 0)
        notes = sources.notes(layer) if layer else {}
        with signals_blocked(self.depth_axis):
            self.depth_axis.choose(notes.get("depth_axis", 0))
        partly = tuple(size or 0 for size in notes.get("known_sizes") or ())
        self.size_field.display((layer and placement.voxel_size(layer)) or partly, len(shape))
        self._explain()
        self._time_moved()

    def _explain(self) -> None:
        if self.layer is not None and placement.voxel_size(self.layer) is None:
            self.note.say("No voxel size yet. Measuring needs one.", "warning")
        elif self.layer is not None and not placement.has_units(self.layer):
            self.note.say("The layer's scale has no unit, and is read as µm.", "warning")
        else:
            self.note.say("")

    def _calibrate(self) -> None:
        if self.layer is None:
            return
        sizes = self.size_field.typed()
        before = placement.voxel_size(self.layer)
        if all(sizes) or before:
            self._calibrating = True
            try:
                layers.calibrate(self._viewer, self.layer, sizes if all(sizes) else None)
            finally:
                self._calibrating = False
            self._recentre()
            self._explain()
            self.changed.emit()

    def _recentre(self) -> None:
        assert self.layer is not None
        shape = placement.spatial_shape(self.layer)
        placement.look_at(
            self._viewer,
            self.layer,
            [*(box.value() for box in self.times)][: self.layer.ndim - len(shape)] + [n // 2 for n in shape],
        )
        self._viewer.fit_to_view(layers=[self.layer])

    def _turn(self) -> None:
        if self.layer is not None:
            for layer in sources.family(self._viewer, self.layer):
                sources.set_depth_axis(layer, self.depth_axis.value())
            self._recentre()

    def _go_to_time(self) -> None:
        if self.layer is not None:
            count = len(sources.leading_shape(self.layer))
            voxel = np.zeros(self.layer.ndim)
            voxel[:count] = [box.value() for box in self.times[:count]]
            first = self._viewer.dims.ndim - self.layer.ndim
            world = placement.to_world(self._viewer, self.layer, voxel)
            self._viewer.dims.set_point(range(first, first + count), world[:count])

    def _time_moved(self) -> None:
        if self.layer is None or self.layer.ndim > self._viewer.dims.ndim or self._calibrating:
            return
        index = self.source().index if sources.leading_shape(self.layer) else ()
        for box, at in zip(self.times, index, strict=False):
            with signals_blocked(box):
                box.setValue(at)
        if index != self._index:
            self._index = index
            self.changed.emit()

    def _look_up_size(self, layer: Layer) -> None:
        """napari's own reader drops a file's calibration, so fetch it."""
        path = layer.source.path
        if not path or sources.notes(layer) or layer in self._looked_up or placement.voxel_size(layer):
            return
        self._looked_up.add(layer)
        if (sizes := _stored_size(Path(path), placement.spatial_shape(layer))) is not None:
            self.size_field.display(sizes, len(sizes))
            self._calibrate()


def _stored_size(path: Path, shape: tuple[int, ...]) -> tuple[float, ...] | None:
    if path.suffix.lower() not in (".tif", ".tiff"):  # only their headers are quick to read
        return None
    try:
        scan = io.read(path, lazy=True)
    except InputError:
        return None
    stored = tuple(size for size, axis in zip(scan.data.shape, scan.axes, strict=True) if axis in "ZYX")
    return tuple(size or 0 for size in scan.known_sizes) if stored == shape else None
