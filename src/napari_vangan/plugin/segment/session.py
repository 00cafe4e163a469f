"""One open scan: its `Result`, and the user's choices and corrections that go into it.

Every Segment widget shows the same session for a scan, so they cannot disagree. A session belongs to the
window's thread. Workers get a `snapshot`, and hand back a `Result`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels, Layer
from qtpy.QtCore import QObject, Signal

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline import Result
from napari_vangan.plugin import history, layers, placement, scans
from napari_vangan.plugin.history import History
from napari_vangan.plugin.mask_layer import MaskLayer
from napari_vangan.plugin.segment import regions
from napari_vangan.plugin.segment.watch import Watch
from napari_vangan.settings import SETTINGS, Acquisition, PictureAcquisition, Settings

PLACEMENT_EVENTS = ("scale", "units", "translate", "rotate", "shear", "affine", "data")
MASK_STYLE: dict[str, Any] = {"opacity": 0.5, "iso_gradient_mode": "smooth"}


class Session(QObject):
    changed = Signal()  # anything that a widget shows
    outdated = Signal()  # something that the measurements depend on
    corrected = Signal()  # a stroke, a mend, an undo or a redo
    adopted = Signal()  # a new result from the model or from a file
    said = Signal(str, str)  # a message and its tone

    def __init__(self, viewer: Any, layer: Layer, settings: Settings) -> None:
        super().__init__()
        self.viewer, self.layer = viewer, layer
        self.settings = replace(settings, **scans.notes(layer).get("settings", {}))
        self.region: regions.Choice = None
        self.other_regions: dict[str, regions.Choice] = {}  # by label: files, and a saved result's own
        self.history: History | None = None
        self.found: Acquisition | PictureAcquisition | None = None  # what the automatic settings come to
        self.histogram: np.ndarray | None = None
        self.version = 0  # counts the changes that outdate the measurements
        self.recovery: Path | None = None  # where unexported corrections are kept
        self._result: Result | None = None
        self._mask: MaskLayer | None = None
        self._proportions: Any = 1.0  # of the voxel that was segmented
        self._pending: set[str] = set()  # which of "corrections" and "roi" `_result` has yet to take in
        self._voxels = self.voxels()  # as they were when `_result` was made
        self._is_mask: tuple[int, bool] = (0, False)  # for the array with this id
        self._time = scans.time_in_view(viewer, layer)
        self._region_watch, self._source_watch = Watch(viewer, self), Watch(viewer, self)
        self._region_watch.changed.connect(self._region_edited)
        self._source_watch.changed.connect(self._source_edited)
        self._source_watch.follow(layer if isinstance(layer, Labels) else None)
        for name in PLACEMENT_EVENTS:
            layer.events[name].connect(self._layer_changed)
        viewer.dims.events.point.connect(self._view_moved)
        viewer.layers.events.removed.connect(self._layer_removed)

    @property
    def name(self) -> str:
        """The stem of exported files."""
        return "_t".join([scans.name_of(self.viewer, self.layer), *map(str, self._time)])

    @property
    def mask_layer(self) -> MaskLayer | None:
        return self._mask

    @property
    def is_mask(self) -> bool:
        """Whether the layer is a finished mask, which is measured and not segmented."""
        data = self.layer.data
        if self._is_mask[0] != id(data):
            plain = isinstance(data, np.ndarray) and not scans.leading_shape(self.layer)
            self._is_mask = id(data), isinstance(self.layer, Labels) or (plain and io.is_mask(data))
        return self._is_mask[1]

    @property
    def latest(self) -> Result | None:
        """The result as it was last worked out. It may lack the newest changes, which `result` has."""
        return self._result

    @property
    def result(self) -> Result:
        """The result with everything that is on screen now."""
        self.keep(self.snapshot()())
        return self._result  # type: ignore[return-value]

    def voxels(self) -> tuple[list[Any], tuple[int, ...]]:
        """The layer's arrays and the time point in view."""
        return scans.arrays_of(self.viewer, self.layer), scans.time_in_view(self.viewer, self.layer)

    def has_voxels(self, voxels: tuple[list[Any], tuple[int, ...]]) -> bool:
        """Whether the result is of these very arrays, at this time point."""
        return voxels[1] == self._voxels[1] and list(map(id, voxels[0])) == list(map(id, self._voxels[0]))

    @property
    def needs_reading(self) -> bool:
        """Whether the layer is a mask that has changed since it was last read."""
        if not self.is_mask or self._result is None:
            return self.is_mask
        other_values = self.settings.values != self._result.settings.values
        return other_values or "source" in self._pending or not self.has_voxels(self.voxels())

    def staleness(self) -> str | None:
        """Why the probabilities no longer match the scan and the settings."""
        result, voxels = self._result, self.voxels()
        if result is None or result.segmentation is None:
            return None
        given = result.settings.of("segment")
        others = [name for name, value in self.settings.of("segment").items() if value != given[name]]
        if not self.has_voxels(voxels):
            what = "time point" if voxels[1] != self._voxels[1] else "scan"
        elif not np.allclose(_proportions(placement.voxel_size(self.layer)), self._proportions, 1e-6, 0):
            what = "voxel's shape"
        elif others:
            what = SETTINGS[others[0]].label.lower()
        else:
            return None
        return f"The {what} has changed: press Segment again."

    def choose(self, **settings: Any) -> None:
        before, self.settings = self.settings, replace(self.settings, **settings)
        if self.settings == before:
            return
        if self.settings.of("segment") != before.of("segment"):
            self.found = self._result.acquisition if self._result and not self.staleness() else None
        if self.settings.of("mask") != before.of("mask") and (mask := self.mask_layer) is not None:
            mask.show(self.settings)
        self.outdate()

    def choose_region(self, region: regions.Choice) -> None:
        if region is not self.region:
            self.region = region
            if isinstance(region, Path):
                self.other_regions[region.name] = region
            elif isinstance(region, io.Region):
                self.other_regions[f"{region.source or 'Region'} (saved)"] = region
            self._region_watch.follow(region if isinstance(region, Layer) else None)
            self.outdate("roi")

    def outdate(self, *pending: str) -> None:
        self._pending.update(pending)
        self.version += 1
        self.outdated.emit()
        self.changed.emit()

    def snapshot(self, *, afresh: bool = False) -> Callable[[], Result]:
        """A function that gives the result for what is on screen now. It touches no layer.

        With `afresh`, a region's layer is read again even if it has announced no change.
        """
        result, mask = self._result, self.mask_layer
        if result is None or mask is None or self.history is None:
            raise InputError("There is no mask yet: press Segment first.")
        if stale := self.staleness():
            raise InputError(stale)
        mask.take_script_edits()
        changes = self.settings.of("mask", "measure") | {"voxel_size": placement.voxel_size(self.layer)}
        changes["name"] = self.name
        if "corrections" in self._pending:
            changes["corrections"] = self.history.array()
            changes["surface"], changes["epidermis_base"] = self.history.skin or (None, None)
        if "roi" in self._pending or (afresh and isinstance(self.region, Layer)):
            region = regions.reader(self.viewer, self.layer, self.region)
            return lambda: result.replace(**changes, roi=region())
        return partial(result.replace, **changes)

    def keep(self, result: Result) -> None:
        """Hold on to what was made from the newest snapshot, so that none of it is worked out twice."""
        self._result = result
        self._pending &= {"source"}

    def adopt(self, result: Result, voxels: Any, key: str | None) -> None:
        """Show a new result of these `voxels`. Corrections stay, unless they were made on other voxels."""
        mask, shape = self.mask_layer, result.scan.shape
        if mask is not None:
            mask.take_script_edits()
        same = self.has_voxels(voxels) or (self.is_mask and voxels[1] == self._voxels[1])
        fresh = self.history is None or not same or self.history.values.shape != shape
        self._result, self._voxels, self.histogram = result, voxels, None
        self._proportions = _proportions(result.voxel_size)
        self.found, self.recovery = result.acquisition or self.found, None
        if fresh:
            if mask is not None and not mask.history.empty:
                layers.set_aside(mask)
            self.history, self._mask, mask = _history_of(result), None, None
            if key and history.recover(self.history, history.recovery_path(key)):
                self.said.emit(
                    "Your corrections that were not exported are back. Undo removes them.", "warning"
                )
            self.history.changed.connect(self._corrected)
        self.recovery = history.recovery_path(key) if key else None
        probability = result.probability
        if probability is None:
            probability = result.replace(min_size=0).uncorrected
        else:
            layers.show_probabilities(self.viewer, self.layer, "probability", probability).visible = False
        if mask is None:
            style = MASK_STYLE | {"colormap": layers.one_colour(layers.MASK_COLOUR)}
            mask = self._mask = layers.add(
                self.viewer, self.layer, "mask", MaskLayer, probability, self.settings, self.history, **style
            )
            self.viewer.layers.selection.active = mask
        else:
            mask.probability = probability
            mask.show(self.settings)
        self._pending = {"roi", "corrections"} if mask.history.can_undo or not fresh else {"roi"}
        self.adopted.emit()
        self.outdate()

    def exported(self) -> None:
        """The corrections are safe in a result's folder, and need no other copy."""
        if self.recovery:
            self.recovery.unlink(missing_ok=True)

    def close(self) -> None:
        """The scan's layer has gone: let go of its arrays, whoever may still hold this session."""
        for name in PLACEMENT_EVENTS:
            self.layer.events[name].disconnect(self)
        self.viewer.dims.events.point.disconnect(self)
        self.viewer.layers.events.removed.disconnect(self)
        for watch in (self._region_watch, self._source_watch):
            watch.follow(None)
        self._result, self._mask, self._voxels, self.region = None, None, ([], ()), None
        self.version += 1
        self.outdated.emit()

    def _region_edited(self) -> None:
        self.outdate("roi")

    def _source_edited(self) -> None:
        self.outdate("source")

    def _corrected(self) -> None:
        self.outdate("corrections")
        self.corrected.emit()
        try:
            if self.recovery and self.history:
                history.keep(self.history, self.recovery)
        except (InputError, OSError) as error:
            self.said.emit(f"Export soon: your corrections would not outlast a crash. {error}", "warning")

    def _layer_changed(self) -> None:
        if self.layer in self.viewer.layers:
            layers.follow(self.viewer, self.layer)
            if self._result is None or self.staleness():
                self.found = None
            self.outdate(*["roi"] * isinstance(self.region, Layer))

    def _view_moved(self) -> None:
        if self._time and self.layer.ndim <= self.viewer.dims.ndim:
            before, self._time = self._time, scans.time_in_view(self.viewer, self.layer)
            if self._time != before:
                self.outdate(*["roi"] * isinstance(self.region, Layer))

    def _layer_removed(self, event: Any) -> None:
        if event.value is self.region:
            self.choose_region(None)
        if event.value is self._mask:
            self._result = self._mask = self.histogram = None  # the corrections stay, for the next run
            self.outdate()


def _proportions(sizes: tuple[float, ...] | None) -> Any:
    return 1.0 if sizes is None else np.divide(sizes, sizes[-1])


def _history_of(result: Result) -> History:
    """The corrections that a saved result came with, as the state that undoing goes back to."""
    made = History(result.scan.shape)
    indices = np.flatnonzero(result.corrections)
    moved = result.surface is not None or result.epidermis_base is not None
    skin = (result.skin.surface, result.skin.epidermis_base) if moved and result.skin else None
    made.correct(indices, result.corrections.flat[indices], skin)
    made.forget_steps()
    return made
