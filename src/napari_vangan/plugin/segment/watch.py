"""Noticing that a mask or a region has been edited."""

from typing import Any

from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

EDITS = ("data", "paint", "labels_update")


class Watch(QObject):
    changed = Signal()

    def __init__(self, viewer: Any, parent: QObject) -> None:
        super().__init__(parent)
        self._viewer = viewer
        self._layer: Layer | None = None
        self._view: object = None

    def follow(self, layer: Layer | None) -> None:
        if layer is self._layer:
            return
        if self._layer is not None:
            for name in (*EDITS, "set_data"):
                if name in self._layer.events.emitters:
                    self._layer.events[name].disconnect(self)
        self._layer, self._view = layer, self._current_view()
        if layer is not None:
            for name in EDITS:
                if name in layer.events.emitters:
                    layer.events[name].connect(self._edited)
            if "paint" in layer.events.emitters and not layer.multiscale:
                layer.events.set_data.connect(self._redrawn)

    def _current_view(self) -> object:
        dims = self._viewer.dims
        return dims.point, dims.order, dims.ndisplay

    def _edited(self) -> None:
        self.changed.emit()

    def _redrawn(self) -> None:
        """Undoing a stroke, or a script's `refresh`, shows only as a redraw of an unchanged view."""
        before, self._view = self._view, self._current_view()
        if before == self._view:
            self.changed.emit()
