"""What all Segment widgets of one viewer share: the open scans, and the one job that may run."""

import weakref
from dataclasses import dataclass
from functools import partial
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

from napari_vangan.pipeline import Result
from napari_vangan.plugin import scans
from napari_vangan.plugin.napari_private import unwrapped
from napari_vangan.plugin.segment.jobs import Jobs
from napari_vangan.plugin.segment.overlays import Overlays
from napari_vangan.plugin.segment.session import Session
from napari_vangan.plugin.segment.teacher import Teacher
from napari_vangan.plugin.segment.tools import Tools
from napari_vangan.plugin.segment.work import fingerprint
from napari_vangan.plugin.workers import Runner
from napari_vangan.settings import Settings

_workspaces: "weakref.WeakKeyDictionary[Any, Workspace]" = weakref.WeakKeyDictionary()


@dataclass(eq=False)
class OpenScan:
    session: Session
    jobs: Jobs
    overlays: Overlays
    tools: Tools
    review_controls: Any = None  # a Qt widget, while the scan is shown for a study's review


class Workspace(QObject):
    restored = Signal(object)  # the layer of a saved result that has just been opened
    said = Signal(str, str)  # a message and its tone

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer = weakref.ref(viewer)
        self.runner = Runner(self)
        self.widgets: weakref.WeakSet[Any] = weakref.WeakSet()
        self._scans: dict[Layer, OpenScan] = {}
        self.teacher = Teacher(self, self.runner, self._scans.values())
        viewer.layers.events.removed.connect(self._forget)

    @classmethod
    def of(cls, viewer: Any) -> "Workspace":
        viewer = unwrapped(viewer)
        if viewer not in _workspaces:
            _workspaces[viewer] = cls(viewer)
        return _workspaces[viewer]

    def open(self, layer: Layer, settings: Settings | None = None) -> OpenScan:
        """The layer's state. `settings` are those that it starts with, if it is new."""
        if layer not in self._scans:
            session = Session(self._viewer(), layer, settings or Settings())
            session.said.connect(self.said)
            jobs = Jobs(session, self.runner)
            tools = Tools(session, self.runner, partial(self._on_show, weakref.ref(layer)))
            self._scans[layer] = OpenScan(session, jobs, Overlays(session, jobs), tools)
        return self._scans[layer]

    def restore(self, layer: Layer, result: Result, *, review_controls: Any = None) -> OpenScan:
        """Make `layer`, which shows the result's scan, ready to go on from where that was saved.

        A review saves its own corrections, so it keeps no recovery copy.
        """
        opened = self.open(layer)
        session, opened.review_controls = opened.session, review_controls
        session.settings = result.settings
        session.choose_region(result.roi)
        key = fingerprint(result.scan) if review_controls is None else None
        if result.notes and review_controls is None:
            self.said.emit(" ".join(result.notes), "warning")
        session.adopt(result, session.voxels(), key)
        if result.roi:
            opened.overlays.show(tissue=True)
        self.restored.emit(layer)
        return opened

    def restore_dropped(self) -> bool:
        """Restore the saved results that the reader has left on layers, and say whether there were any."""
        waiting = [layer for layer in self._viewer().layers if "saved" in scans.notes(layer)]  # type: ignore[union-attr]
        for layer in waiting:
            if (result := scans.notes(layer).pop("saved").result) is not None:
                self.restore(layer, result)
        return bool(waiting)

    def _on_show(self, layer: "weakref.ref[Layer]") -> bool:
        return any(not widget.closed and widget.scan.layer is layer() for widget in self.widgets)

    def _forget(self, event: Any) -> None:
        if (opened := self._scans.pop(event.value, None)) is not None:
            opened.tools.choose(None)
            self.teacher.forget(opened.session)
            opened.session.close()


def show_widget(viewer: Any) -> Any:
    """Bring the Segment widget to the front, and return it. A viewer's bare model has no window for it."""
    if not hasattr(viewer, "window"):
        return None
    dock, widget = viewer.window.add_plugin_dock_widget("napari-vangan", "Segment vessels", tabify=True)
    dock.show()
    dock.raise_()
    return widget
