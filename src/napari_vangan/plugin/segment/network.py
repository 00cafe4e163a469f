"""Showing a measured network: its coloured skeleton, its junctions and a chosen vessel."""

import numpy as np
from napari.utils.colormaps import ensure_colormap
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QCheckBox

from napari_vangan.plugin import layers, placement
from napari_vangan.plugin.controls import Choice
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.plots import ColourKey, number_text
from napari_vangan.plugin.segment.scan_step import ScanStep
from napari_vangan.plugin.segment.tables import SegmentsView
from napari_vangan.plugin.segment.work import Measured

SHADES = 64
COLOURINGS = {
    "Diameter": "diameter_um",
    "Depth": "depth",
    "Length": "length_um",
    "Tortuosity": "tortuosity",
    "Component": "component",
}


def shading(measured: Measured, by: str) -> tuple[np.ndarray, np.ndarray, tuple[str, str]]:
    """Each skeleton voxel's index into the colours, those colours, and what the first and last mean."""
    measurements = measured.result.measurements
    colours = ensure_colormap("plasma").map(np.linspace(0.3, 1, SHADES))  # warm, to stand out from the mask
    if measurements is None or not len(measurements.segments):
        return np.full(len(measured.voxels), SHADES // 2), colours, ("", "")
    if by == "depth":
        values = measured.voxels[:, 0] * measurements.voxel_size[0]
    else:
        column = measurements.segments[by].to_numpy(float)
        values = np.append(column, np.fmin.reduce(column))[measured.owners]
    if by == "component":  # neighbours in number get distant hues
        return (
            values.astype(int) * 25 % SHADES,
            ensure_colormap("hsv").map(np.arange(SHADES) / SHADES),
            ("", ""),
        )
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, [1, 99]) if known.size else (0, 0)
    # A ring's tortuosity is NaN.
    shares = np.nan_to_num((values - low) / max(high - low, 1e-9), nan=1).clip(0, 1)
    ends = number_text(low), number_text(high) + ("" if by == "tortuosity" else " µm")
    return np.round(shares * (SHADES - 1)).astype(int), colours, ends


class NetworkView(QObject):
    def __init__(self, panel: Panel, scan: ScanStep) -> None:
        super().__init__(panel)
        self._viewer, self._scan = panel.viewer, scan
        self._measured: Measured | None = None
        self.colour = Choice("What the skeleton's colours show.", COLOURINGS)
        self.key = ColourKey()
        self.junctions = QCheckBox("Junctions")
        self.junctions.setToolTip("Mark the points where vessels branch.")
        self.largest = QCheckBox("Largest network only")
        self.largest.setToolTip(
            "Show only the largest connected network. The metrics still cover the whole mask."
        )
        self.table_button = panel.action(
            "Table and histograms", "List every segment. Click a row to see its vessel.", self.open_table
        )
        self.table = SegmentsView(panel)
        self.table.picked.connect(self.highlight)
        self.colour.currentIndexChanged.connect(self._draw_skeleton)
        self.junctions.toggled.connect(self._draw_junctions)
        self.largest.toggled.connect(self._draw)
        panel.dismissed.connect(self.table.hide)

    def display(self, measured: Measured | None) -> None:
        same = measured and self._measured and measured.voxels is self._measured.voxels
        self._measured = measured
        if not same or layers.find(self._viewer, self._scan.layer, "skeleton") is None:
            self._draw()

    def enable(self, current: bool) -> None:
        measured = current and self._measured is not None and self._measured.result.measurements is not None
        for control in (
            self.colour,
            self.key,
            self.junctions,
            self.largest,
            self.table_button,
            self.table.table,
        ):
            control.setEnabled(measured)

    def open_table(self) -> None:
        if not self.table.isVisible() and (window := self.table_button.window()):
            corner = window.geometry().bottomLeft()
            self.table.setGeometry(corner.x() + 8, corner.y() - 208, max(window.width() * 2 // 3, 700), 200)
        self.table.show()
        self.table.raise_()

    def highlight(self, segment: int) -> None:
        if self._measured is None or (measurements := self._measured.result.measurements) is None:
            return
        path = measurements.paths[segment]
        layer = layers.show_points(
            self._viewer, self._scan.layer, "selected vessel", path, layers.TRUTH_COLOUR
        )
        placement.look_at(self._viewer, layer, path[len(path) // 2])

    def _shown(self) -> np.ndarray:
        """Whether each segment is on show."""
        measurements = self._measured.result.measurements if self._measured else None
        if measurements is None:
            return np.zeros(0, bool)
        components = measurements.segments["component"].to_numpy()  # numbered from the largest
        return (components == 1) | (not self.largest.isChecked())

    def _draw(self) -> None:
        self._draw_skeleton()
        self._draw_junctions()
        self._fill_table()

    def _draw_skeleton(self) -> None:
        if (measured := self._measured) is None:
            self.key.display(np.zeros((0, 4)), ("", ""))
            return
        flat = measured.result.mask.ndim == 2
        self.colour.offer({label: by for label, by in COLOURINGS.items() if not (flat and by == "depth")})
        shades, colours, ends = shading(measured, self.colour.value())
        shown = self._shown()
        kept = np.append(shown, not self.largest.isChecked())[measured.owners]
        classes = np.zeros(measured.result.mask.shape, np.uint8)
        classes[tuple(measured.voxels[kept].T)] = shades[kept] + 1
        layers.show_skeleton(self._viewer, self._scan.layer, classes, colours)
        layers.remove(self._viewer, self._scan.layer, "selected vessel")
        self.key.display(colours if ends[0] else colours[:0], ends)

    def _draw_junctions(self) -> None:
        if (measured := self._measured) is None:
            return
        measurements = measured.result.measurements
        if measurements is None or not self.junctions.isChecked():
            layers.remove(self._viewer, self._scan.layer, "junctions")
            return
        points = measurements.junctions
        if self.largest.isChecked() and len(points):
            from scipy.spatial import KDTree

            points = points[self._shown()[measured.owners[KDTree(measured.voxels).query(points)[1]]]]
        layers.show_points(self._viewer, self._scan.layer, "junctions", points, "red")

    def _fill_table(self) -> None:
        measurements = self._measured.result.measurements if self._measured else None
        self.table.display(measurements.segments if measurements else None, np.flatnonzero(self._shown()))
