"""Step 1: which layer, and its voxel size."""

import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.layers import Image, Labels, Layer
from qtpy.QtWidgets import QFileDialog

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline.voxel_sizes import FINEST_UM
from napari_vangan.plugin import layers, placement, reader, scans
from napari_vangan.plugin.controls import Note
from napari_vangan.plugin.forms import Choice, Form, Number, Row, display
from napari_vangan.plugin.segment.step import Step
from napari_vangan.plugin.setting_fields import VoxelSizeEdit, in_words
from napari_vangan.plugin.workers import Job, calling
from napari_vangan.settings import Acquisition

if TYPE_CHECKING:
    from napari_vangan.plugin.segment.widget import SegmentWidget
    from napari_vangan.plugin.segment.workspace import OpenScan

MAX_LEADING_AXES = 3

_looked_up: "weakref.WeakSet[Layer]" = weakref.WeakSet()


class ScanStep(Step):
    title = "Scan"

    def __init__(self, widget: "SegmentWidget") -> None:
        super().__init__(widget)
        self.layer: Layer | None = None
        self.choice = Choice(tooltip="The scan to segment, or a mask from elsewhere to measure.")
        self.choice.native.setPlaceholderText("Open or drop a scan")
        self.open_button = widget.action("Open…", "Open a scan, a mask or a saved result.", self._browse)
        self.times = [
            Number(0, 0, 0, whole=True, tooltip="Counted from 0, like napari's slider.")
            for _ in range(MAX_LEADING_AXES)
        ]
        self._times = Row(*self.times, label="Time point")
        self.voxel_size = VoxelSizeEdit("Lengths and volumes are only as right as this is.")
        self.note = Note()
        layer_row = Row(self.choice, self.open_button, label="Layer", stretch=(1, 0))
        values = self.field("values", placeholder="such as 1, 2")
        self.form = Form(self.title, layer_row, self._times, self.voxel_size, values, self.note)

        self.choice.changed.connect(self._take_choice)
        self.voxel_size.changed.connect(self._calibrate)
        for box in self.times:
            box.changed.connect(self._go_to_time)
        self.viewer.layers.events.inserted.connect(self._inserted)
        self.viewer.layers.events.removed.connect(self._list_layers)
        self.viewer.layers.events.renamed.connect(self._list_layers)

    def begin(self) -> None:
        """Choose the layer that the user most likely means."""
        self._list_layers()
        active = self.viewer.layers.selection.active
        if active is not None and isinstance(scan := layers.belongs_to(self.viewer, active) or active, Image):
            self.choose(scan)

    def choose(self, layer: Layer) -> None:
        if (layer := scans.bands(self.viewer, layer)[0]) in self.choice.choices:
            self.choice.value = layer

    def open(self, path: Path) -> None:
        work = calling(f"Opening {path.name}", reader.read_layers, str(path))
        self.widget.runner.start(Job(work, self._opened))

    def refresh(self, scan: "OpenScan | None") -> None:
        super().refresh(scan)
        layer = self.layer
        leading = scans.leading_shape(layer) if layer else ()
        self.open_button.setEnabled(not self.widget.runner.busy)
        self.voxel_size.enabled = layer is not None
        self.fields["values"].visible = scan is not None and scan.session.is_mask
        self._times.visible = bool(leading)
        for at, box in enumerate(self.times):
            box.visible = at < len(leading)
            if layer is not None and at < len(leading):
                box.high = leading[at] - 1
                display(box, scans.time_in_view(self.viewer, layer)[at])
        ndim = placement.spatial_ndim(layer) if layer else 3
        known = layer and (placement.voxel_size(layer) or scans.notes(layer).get("known_sizes"))
        self.voxel_size.ndim = ndim
        display(self.voxel_size, tuple(known) if known else (None,) * ndim)
        if layer is not None and placement.voxel_size(layer) is None:
            why = scans.notes(layer).get("size_note") or "No voxel size yet."
            self.note.say(f"{why} Measuring needs one.", "warning")
        elif slip := self._slip():
            self.note.say(slip, "error")
        elif layer is not None and not placement.has_units(layer):
            self.note.say("The layer's scale has no unit, and is read as µm.", "warning")
        else:
            self.note.say("")

    def confirm(self) -> None:
        super().confirm()
        self.voxel_size.typed()
        if slip := self._slip():
            raise InputError(slip, setting="voxel_size")

    def _slip(self) -> str | None:
        """A sentence, if the size that was typed is far finer than this kind of scanner can be."""
        scan = self.widget.current
        if scan is None or not scans.notes(layer := scan.session.layer).get("typed"):
            return None
        size, found = placement.voxel_size(layer), scan.session.found
        if size and isinstance(found, Acquisition) and max(size) < FINEST_UM.get(found.modality, 0):
            return f"That is too fine for {in_words(found.modality)}, and looks like mm: give it in µm."
        return None

    def recentre(self) -> None:
        if (layer := self.layer) is not None:
            middle = [side // 2 for side in placement.spatial_shape(layer)]
            time = [box.value for box in self.times[: len(scans.leading_shape(layer))]]
            placement.look_at(self.viewer, layer, time + middle)
            self.viewer.fit_to_view(layers=[layer])

    def _browse(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in (*io.SUFFIXES, "_settings.json"))
        kinds = f"Scans and results ({patterns});;All files (*)"
        if path := QFileDialog.getOpenFileName(self.widget, "Open a scan", "", kinds)[0]:
            self.open(Path(path))

    def _opened(self, layer_data: Any) -> None:
        self.choose(layers.add_scan(self.viewer, layer_data))
        self.widget.workspace.restore_dropped()

    def _list_layers(self) -> None:
        options = {}
        for layer in sorted(self.viewer.layers, key=lambda each: isinstance(each, Image))[::-1]:
            role, pair = layers.role_of(layer), scans.bands(self.viewer, layer)
            orphan = role == "mask" and layers.belongs_to(self.viewer, layer) is None
            if isinstance(layer, Image | Labels) and (role is None or orphan) and layer is pair[0]:
                options[f"{layer.name} + HF" if len(pair) == 2 else layer.name] = layer
        self.choice.offer(options)
        self._take_choice()

    def _inserted(self, event: Any) -> None:
        self._list_layers()
        first = scans.family(self.viewer, event.value)[0]
        if isinstance(event.value, Image) and first is event.value and not self.widget.runner.busy:
            self.choose(event.value)

    def _take_choice(self) -> None:
        if (layer := self.choice.value) is self.layer:
            return
        self.layer = layer
        self.widget.show_scan(layer)
        if layer is not None:
            self._look_up_file(layer)
            self._show_scale_bar()

    def _show_scale_bar(self) -> None:
        if self.layer is not None and placement.has_units(self.layer):
            self.viewer.canvas.overlays.scale_bar.visible = True

    def _calibrate(self) -> None:
        if (layer := self.layer) is None:
            return
        sizes, before = self.voxel_size.typed(), placement.voxel_size(layer)
        layer.metadata[scans.KEY] = scans.notes(layer) | {"known_sizes": sizes, "typed": True}
        if all(sizes) or before:
            with self.widget.paused():
                layers.calibrate(self.viewer, layer, sizes if all(sizes) else None)
                self.recentre()
            self._show_scale_bar()

    def _go_to_time(self) -> None:
        if (layer := self.layer) is not None:
            times = [box.value for box in self.times[: len(scans.leading_shape(layer))]]
            for axis, index in enumerate(times):
                placement.show_slice(self.viewer, layer, axis, index)

    def _look_up_file(self, layer: Layer) -> None:
        """napari's own reader drops a file's calibration, and knows nothing of our results."""
        if not layer.source.path or scans.notes(layer) or layer in _looked_up:
            return
        _looked_up.add(layer)
        path = Path(layer.source.path)
        if not placement.voxel_size(layer) and (sizes := _stored_size(path, placement.spatial_shape(layer))):
            self.voxel_size.value = sizes
        if reader.is_saved_result(path):
            self.open(path)


def _stored_size(path: Path, shape: tuple[int, ...]) -> tuple[float | None, ...] | None:
    if path.suffix.lower() not in (".tif", ".tiff"):  # only their headers are quick to read
        return None
    try:
        scan = io.read(path, lazy=True)
    except InputError:
        return None
    return scan.known_sizes if scan.shape == shape else None
