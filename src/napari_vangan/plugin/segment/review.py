"""Showing a saved result in the Segment widget for a study's blind review."""

from typing import Any

from qtpy.QtCore import QObject, Signal
from qtpy.QtWidgets import QWidget

from napari_vangan.pipeline import Result
from napari_vangan.plugin import layers, scans
from napari_vangan.plugin.napari_private import unwrapped
from napari_vangan.plugin.segment.workspace import Workspace, show_widget


class Review(QObject):
    """One result on show. Whoever opened it saves its corrections."""

    corrected = Signal()  # a stroke, a mend, an undo or a redo

    def __init__(self, viewer: Any, result: Result, name: str, controls: QWidget | None) -> None:
        super().__init__()
        self._viewer, self._opened, self._controls = viewer, result, controls or QWidget()
        self.widget = show_widget(viewer)
        self.layer = layers.add_scan(viewer, layers.scan_layers(result.scan, name))
        self.scan = Workspace.of(viewer).restore(self.layer, result, review_controls=self._controls)
        self.scan.session.corrected.connect(self.corrected)

    @property
    def result(self) -> Result:
        """The result that was opened, with the corrections as they are now. No other control changes it."""
        session = self.scan.session
        if session.mask_layer is not None:
            session.mask_layer.take_script_edits()
        history = session.history
        if history is None or not (history.can_undo or history.can_redo):
            return self._opened
        surface, base = history.skin or (None, None)
        return self._opened.replace(corrections=history.array(), surface=surface, epidermis_base=base)

    def close(self) -> None:
        """Remove the layers, and hand the controls back."""
        self.scan.tools.choose(None)
        if self.layer in self._viewer.layers:
            made = [
                layer for layer in self._viewer.layers if layers.belongs_to(self._viewer, layer) is self.layer
            ]
            for layer in [*made, *scans.family(self._viewer, self.layer)]:
                self._viewer.layers.remove(layer)
        self._controls.setParent(None)


def open_result(viewer: Any, result: Result, name: str, controls: QWidget | None = None) -> Review:
    """Show `result` under `name`, with no file name on screen, and `controls` in place of Export."""
    return Review(unwrapped(viewer), result, name, controls)
