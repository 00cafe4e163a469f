"""The dock under the canvas: segments, regions, the side view and the Sholl profile."""

from typing import Any

import numpy as np
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QMainWindow, QTabWidget, QWidget

from napari_vangan.plugin.plots import Profile, SideView
from napari_vangan.plugin.segment import tables

HEIGHT = 230  # pixels


class Details(QTabWidget):
    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer = viewer
        self._dock: Any = None
        self.segments = tables.SegmentsView()
        self.regions = tables.sortable_table(self)
        self.side_view = SideView()
        self.sholl = Profile(
            "Distance from the point (µm)", "Crossings", "How many vessels cross each sphere round the point."
        )
        titles = {"Segments": self.segments, "Regions": self.regions, "Side view": self.side_view}
        for title, page in (titles | {"Sholl profile": self.sholl}).items():
            self.addTab(page, title)
        self.forget(self.regions, self.side_view, self.sholl)

    def sizeHint(self) -> QSize:
        return QSize(600, HEIGHT)

    def forget(self, *pages: QWidget) -> None:
        for page in pages:
            self.setTabVisible(self.indexOf(page), False)

    def open(self, page: QWidget) -> None:
        self.setTabVisible(self.indexOf(page), True)
        self.setCurrentWidget(page)
        if not hasattr(self._viewer, "window"):
            return
        if self.parent() is None:  # napari lets go of a widget whose dock was closed
            self._dock = self._viewer.window.add_dock_widget(
                self, name="Vessel details", area="bottom", add_vertical_stretch=False
            )
            if isinstance(window := self._dock.parent(), QMainWindow):
                # The side docks keep their whole height, so that this one takes room only from the canvas.
                window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
                window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
                window.resizeDocks([self._dock], [HEIGHT], Qt.Orientation.Vertical)
        self._dock.show()

    def dismiss(self) -> None:
        if self.parent() is not None:
            self._viewer.window.remove_dock_widget(self)

    def display_regions(self, summaries: dict[str, dict[str, Any]]) -> None:
        """A region of several parts brings its table up, once."""
        tables.fill(self.regions, tables.region_columns(summaries), np.arange(len(summaries)))
        if not summaries:
            self.forget(self.regions)
        elif not self.isTabVisible(self.indexOf(self.regions)):
            self.open(self.regions)

    def display_side_view(self, view: tuple[np.ndarray, Any], unit: str) -> None:
        """`view` is the picture, and the `morphometry.Depths` behind it."""
        picture, depths = view
        width = picture.shape[1] * np.delete(depths.voxel_size, depths.axis)[1]
        self.side_view.display(picture, width, depths.limits_um, unit)
        self.open(self.side_view)
