"""The last step: the region, the headline numbers, other views of the network, and the export."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QCheckBox, QFileDialog, QLabel

from napari_vangan import io
from napari_vangan.plugin import layers, placement, scans
from napari_vangan.plugin.forms import Choice, Form, Row, display, folded, retitle
from napari_vangan.plugin.segment import regions
from napari_vangan.plugin.segment.details import Details
from napari_vangan.plugin.segment.jobs import NEEDS_SIZE
from napari_vangan.plugin.segment.overlays import COLOURINGS, ColourKey
from napari_vangan.plugin.segment.step import Step
from napari_vangan.plugin.segment.tables import Headline
from napari_vangan.plugin.workers import Job, calling

if TYPE_CHECKING:
    from napari_vangan.plugin.segment.widget import SegmentWidget
    from napari_vangan.plugin.segment.workspace import OpenScan

BROWSE = "A Fiji ROI or mask file…"
SWITCHES = {
    "junctions": ("Junctions", "Mark the points where vessels branch."),
    "largest": ("Largest", "Show only the largest network. The metrics still cover the whole mask."),
    "tissue": ("Tissue", "Show the tissue that is measured, and that densities refer to."),
    "skin": ("Skin", "Show the surface and the epidermis from the side. Paint on either to correct it."),
}


class MeasureStep(Step):
    title = "Measure"

    def __init__(self, widget: "SegmentWidget") -> None:
        super().__init__(widget)
        self._folder = ""
        self._tabled: Any = None  # what the dock's tables show
        self.region = Choice(
            tooltip="Only vessels inside the region are measured, and densities are per its volume.\n"
            "Draw one in a Shapes layer or paint one in a Labels layer. Each label gets its own row."
        )
        self.region.changed.connect(self._take_region)
        self.measure_button = widget.action("Measure", "Measure the mask as it is now.", self.measure)
        self._region_row = Row(self.region, self.measure_button, label="Region", stretch=(1, 0))
        self.options = Form("", *map(self.field, ("depth_range", "tissue", "small_vessel")))
        self.more = folded("Depth range and tissue", self.options)
        self.headline = Headline()
        self.colour = Choice(COLOURINGS, tooltip="What the skeleton's colours show.")
        self.colour.changed.connect(lambda: self._show(colour_by=self.colour.value))
        self._ends, self._bar = (QLabel(), QLabel()), QLabel()
        self._bar.setFixedHeight(8)
        self._key: ColourKey | None = None
        self._colouring = Row(
            self.colour, self._ends[0], self._bar, self._ends[1], label="Colour by", stretch=(3, 0, 1, 0)
        )
        self.switches = {name: QCheckBox(text) for name, (text, _) in SWITCHES.items()}
        for name, switch in self.switches.items():
            switch.setToolTip(SWITCHES[name][1])
            switch.clicked.connect(lambda on, name=name: self._show(**{name: on}))
        self.details = Details(self.viewer)
        self.table_button = widget.action(
            "Segments", "List every segment, with histograms. Click a row to see its vessel.",
            partial(self.details.open, self.details.segments),
        )  # fmt: skip
        self.depth_button = widget.action(
            "Depth map", "Show or hide a view from above, coloured by depth.", self.toggle_depth_map
        )
        self.side_button = widget.action(
            "Side view", "See the scan from the side, flattened.", self.side_view
        )
        self.sholl_button = widget.action(
            "Sholl", "Click a point, and count the vessels at each distance from it.", self.pick_centre
        )
        for each in (self.depth_button, self.sholl_button):
            each.setCheckable(True)
        self.export_button = widget.action(
            "Export vascular metrics",
            "Save what is on screen now: the tables, the mask, your corrections, a mesh and a figure.",
            self.export,
            main=True,
        )
        views = Row(self.table_button, self.depth_button, self.side_button, self.sholl_button)
        switches = Row(*self.switches.values())
        self.form = Form(
            self.title, self._region_row, self.more, self.headline, self._colouring, switches, views
        )
        layout = self.form.native.layout()
        layout.setStretch(layout.indexOf(self.headline), 1)

        segments = self.details.segments
        segments.picked.connect(lambda row: self.widget.chosen.overlays.highlight(row))
        segments.deleted.connect(self._delete_segment)
        widget.dismissed.connect(self.details.dismiss)
        widget.destroyed.connect(self.details.deleteLater)

    def refresh(self, scan: "OpenScan | None") -> None:
        super().refresh(scan)
        session, free = scan and scan.session, not self.widget.runner.busy
        measured, current = scan and scan.jobs.measured, bool(scan and scan.jobs.up_to_date)
        result = measured.result if measured and measured.result.is_measured else None
        stack = bool(session and placement.spatial_ndim(session.layer) == 3)
        reviewing = bool(scan and scan.review_controls)
        ready = bool(session and free and (session.is_mask or (session.latest and not session.staleness())))
        offered = regions.options(self.viewer, session and session.layer)
        self.region.offer(offered | (session.other_regions if session else {}) | {BROWSE: BROWSE})
        with self.region.changed.blocked():
            self.region.value = session.region if session and session.region in self.region.choices else None
        self._region_row.visible, self.region.enabled = not reviewing, scan is not None
        self.more.setVisible(not reviewing)
        self.fields["depth_range"].visible = stack or scan is None
        self._describe_options(stack or scan is None)
        self.measure_button.setEnabled(ready)
        self.export_button.setVisible(not reviewing)
        self.export_button.setEnabled(ready and bool(session and placement.voxel_size(session.layer)))
        if scan and result:
            self.headline.display(result.summary, scan.jobs.ranges)
        else:
            self.headline.say(NEEDS_SIZE if measured else "Metrics appear here.")
        self.headline.setEnabled(current)
        behind = "updating…" if ready and not self.widget.idle else "out of date"
        self.title = f"Measure  ({behind})" if measured and not current else "Measure"
        for control in (self._colouring.native, self.table_button, self.sholl_button, self.details.segments):
            control.setEnabled(current and result is not None)
        for button in (self.depth_button, self.side_button):
            button.setEnabled(stack and free)
        self.depth_button.setChecked(bool(session and layers.find(self.viewer, session.layer, "depth map")))
        self.sholl_button.setChecked(bool(scan and scan.tools.tool == "point"))
        for name, switch in self.switches.items():
            switch.setChecked(bool(scan and getattr(scan.overlays.shown, name)))
            switch.setEnabled(bool(measured and (name != "skin" or measured.result.skin)))
        self.colour.offer({text: by for text, by in COLOURINGS.items() if stack or by != "depth"})
        if scan:
            display(self.colour, scan.overlays.shown.colour_by)
        self._draw_key(scan.overlays.key if scan and result else None)
        self._fill_tables(scan, result)

    def measure(self) -> None:
        self.widget.confirm()
        self.widget.chosen.jobs.measure()

    def export(self, folder: Path | None = None) -> None:
        self.widget.confirm()
        scan = self.widget.chosen
        if folder is None:
            file = getattr(
                scans.notes(scan.session.layer).get("scan"), "path", scan.session.layer.source.path
            )
            start = (
                self._folder or scans.notes(scan.session.layer).get("folder") or (file and Path(file).parent)
            )
            if not (
                chosen := QFileDialog.getExistingDirectory(
                    self.widget, "Export to which folder?", str(start or "")
                )
            ):
                return
            folder, self._folder = Path(chosen), chosen
        scan.jobs.export(Path(folder))

    def toggle_depth_map(self) -> None:
        scan = self.widget.chosen
        if layers.find(self.viewer, scan.session.layer, "depth map"):
            scan.overlays.hide_depth_map()
        else:
            scan.jobs.view(scan.overlays.show_depth_map, side=False)

    def side_view(self) -> None:
        scan = self.widget.chosen
        unit = "µm" if placement.voxel_size(scan.session.layer) else "voxels"
        scan.jobs.view(partial(self.details.display_side_view, unit=unit), side=True)

    def pick_centre(self) -> None:
        tools = self.widget.chosen.tools
        tools.choose(None if tools.tool == "point" else "point", partial(self.sholl, self.widget.chosen))

    def sholl(self, scan: "OpenScan", centre: np.ndarray) -> None:
        """Plot the profile round a voxel. The export then has it too."""
        snapshot = scan.session.snapshot()

        def plot(profile: Any) -> None:
            scan.jobs.sholl_centre = centre
            layers.show_points(
                self.viewer, scan.session.layer, "Sholl centre", [centre], "white", symbol="cross"
            )
            self.details.sholl.display(profile["radius_um"].to_numpy(), profile["crossings"].to_numpy())
            self.details.open(self.details.sholl)

        work = calling("Counting crossings", lambda: snapshot().measurements.sholl(centre))
        self.widget.runner.start(Job(work, plot, needs=[scan.session.layer]))

    def _show(self, **choices: Any) -> None:
        self.widget.chosen.overlays.show(**choices)

    def _delete_segment(self, row: int) -> None:
        if (scan := self.widget.current) and scan.jobs.measured and scan.jobs.up_to_date:
            network = bool(QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier)
            delete = partial(scan.tools.delete_segment, scan.jobs.measured.result.measurements, row)
            self.widget.attempt(partial(delete, network=network))()

    def _take_region(self) -> None:
        region = self.region.value
        if region == BROWSE:
            kinds = f"Regions ({' '.join(f'*{suffix}' for suffix in (*io.REGION_SUFFIXES, *io.SUFFIXES))})"
            path = QFileDialog.getOpenFileName(self.widget, "Choose a region", "", kinds)[0]
            region = Path(path) if path else self.widget.chosen.session.region
        self.widget.chosen.session.choose_region(region)
        self.widget.refresh()

    def _describe_options(self, stack: bool) -> None:
        """The folded options' title says what they are, as they change every density."""
        settings = self.widget.settings
        text = "The whole box" if settings.tissue == "box" else "All the tissue"
        if settings.depth_range:
            text += ", from {:g} to {:g} µm deep".format(*settings.depth_range)
        elif stack:
            text += ", at every depth"
        retitle(self.more, text)

    def _draw_key(self, key: ColourKey | None) -> None:
        if key is not self._key:
            self._key, colours = key, key.colours[::7] if key else ()
            stops = (
                f"stop:{at / (len(colours) - 1)} rgb{tuple(int(255 * part) for part in colour[:3])}"
                for at, colour in enumerate(colours)
            )
            gradient = f"background: qlineargradient(x1:0, x2:1, {', '.join(stops)});"
            self._bar.setStyleSheet(gradient if len(colours) else "")
            self._ends[0].setText(key.low if key else "")
            self._ends[1].setText(key.high if key else "")

    def _fill_tables(self, scan: "OpenScan | None", result: Any) -> None:
        shown = scan and result and (result.measurements, scan.overlays.shown.largest)
        if shown == self._tabled:
            return
        self._tabled = shown
        rows = np.flatnonzero(scan.overlays.segments_shown()) if scan and result else np.zeros(0, int)
        self.details.segments.display(result and result.measurements.segments, rows)
        self.details.display_regions(
            result.region_summaries if result and scan and not scan.review_controls else {}
        )
        self.details.forget(self.details.side_view, self.details.sholl)
