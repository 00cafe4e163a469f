"""Step 4: the skeleton, the headline numbers and the export.

The numbers follow the mask after a short pause. An export never relies on that: it takes the mask,
region and voxel size afresh.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Layer
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QFileDialog

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline.masks import make_mask
from napari_vangan.pipeline.results import Result
from napari_vangan.plugin import layers, placement
from napari_vangan.plugin.controls import Section, row, text_box
from napari_vangan.plugin.mask_layer import MaskLayer
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.segment import work
from napari_vangan.plugin.segment.network import NetworkView
from napari_vangan.plugin.segment.regions import RegionChoice
from napari_vangan.plugin.segment.scan_step import ScanStep
from napari_vangan.plugin.segment.segment_step import SegmentStep
from napari_vangan.plugin.segment.tables import Headline
from napari_vangan.plugin.segment.watch import Watch
from napari_vangan.plugin.workers import Job, calling

PAUSE_MS = 500
MEASURING_BYTES = 6  # a voxel
NEEDS_SIZE = "Metrics need a voxel size: give it in step 1."


class MeasureStep(Section):
    def __init__(self, panel: Panel, scan: ScanStep, segment: SegmentStep) -> None:
        super().__init__("4  Measure")
        self._panel, self._viewer, self._scan, self._segment = panel, panel.viewer, scan, segment
        self.target: Layer | None = None  # the mask that is measured
        self.measured: work.Measured | None = None
        self.current = False  # whether `measured` is of what is on screen
        self._following = False
        self._changes = 0
        self._folder = ""
        self._pause = QTimer(self)
        self._pause.setSingleShot(True)
        self._pause.setInterval(PAUSE_MS)
        self._pause.timeout.connect(panel.attempt(self._catch_up))
        self._watch = Watch(self._viewer, self)
        self._watch.changed.connect(self.outdate)

        self.region = RegionChoice(self._viewer, scan)
        self.region.changed.connect(self.outdate)
        self.values = text_box(
            "If the mask holds several values, list those that mean vessel.", "such as 1, 2"
        )
        self.values.editingFinished.connect(self.outdate)
        self.measure_button = panel.action("Measure", "Measure the mask as it is now.", self.measure)
        self.headline = Headline()
        self.network = NetworkView(panel, scan)
        self.depth_button = panel.action(
            "Depth map", "Add a view from above, with the vessels coloured by depth.", self.colour_by_depth
        )
        self.export_button = panel.action(
            "Export vascular metrics",
            "Save what is on screen now: the tables, settings, images, graph and a one-page figure.",
            self.export,
            main=True,
        )
        self.add("Values", self.values)
        self.add("Region", row(self.region, self.measure_button, stretch=(1, 0)))
        self.form.addRow(self.headline)
        self.add("Colour by", row(self.network.colour, self.network.key, stretch=(4, 5)))
        self.form.addRow(row(self.network.junctions, self.network.largest))
        self.form.addRow(row(self.network.table_button, self.depth_button))
        panel.dismissed.connect(self._pause.stop)

    def adopt(self) -> None:
        """Start afresh on the chosen layer's mask."""
        target = self._segment.mask_layer or self._scan.layer
        if target is not self.target:
            self.measured = None
            self.values.clear()
            self.headline.display(None)
            self.network.display(None)
        self.target = target
        self._following = isinstance(target, MaskLayer)
        self._watch.follow(None if isinstance(target, Image) else target)
        self.region.list_layers()
        self.outdate()

    def outdate(self) -> None:
        self._changes += 1
        if not self._panel.runner.busy:
            self._panel.status.say("")
        if self._panel.runner.job and not self._panel.runner.busy:
            self._panel.runner.cancel()
        if self._following and not self._panel.closed:
            self._pause.start()
        if self.current:
            self.current = False
            self.refresh()

    def refresh(self) -> None:
        layer, free = self._scan.layer, not self._panel.runner.busy
        ready = layer is not None and free and not self._segment.staleness()
        self.measure_button.setEnabled(ready)
        self.export_button.setEnabled(ready and layer is not None and placement.voxel_size(layer) is not None)
        self.depth_button.setEnabled(layer is not None and free and placement.spatial_ndim(layer) == 3)
        self.reveal(
            self.values, bool(self.values.text()) or not isinstance(self.target, Image | MaskLayer | None)
        )
        self.headline.setEnabled(self.current)
        self.network.enable(self.current)
        self.setTitle("4  Measure" + ("  (out of date)" if self.measured and not self.current else ""))

    def measure(self, *, quiet: bool = False) -> None:
        self._pause.stop()
        job = work.measuring(self._request(), self.measured)
        self._panel.runner.start(
            Job(job, partial(self._show, self._changes), needs=[self.target], quiet=quiet)
        )

    def export(self, folder: Path | None = None) -> None:
        if folder is None:
            self._check_exportable()
            files = self._scan.source().files
            start = self._folder or (str(files[0].parent) if files else "")
            if not (chosen := QFileDialog.getExistingDirectory(self, "Export to which folder?", start)):
                return
            folder, self._folder = Path(chosen), chosen
        self._check_exportable()
        job = work.exporting(self._request(), self.measured, Path(folder))
        self._panel.runner.start(Job(job, partial(self._exported, self._changes)))

    def colour_by_depth(self) -> None:
        source, layer = self._scan.source(), self._scan.layer
        source.check_fits(4)
        masked = isinstance(self.target, MaskLayer) and not self._segment.staleness()
        job = calling("Projecting", work.depth_colours, self._request().mask if masked else source.image)
        add = partial(layers.add_depth_map, self._viewer, layer)
        self._panel.runner.start(Job(job, add, needs=[layer]))

    def _check_exportable(self) -> None:
        if self._scan.source().voxel_size is None:
            raise InputError(NEEDS_SIZE)

    def _request(self) -> work.Request:
        if stale := self._segment.staleness():
            raise InputError(stale)
        source, target = self._scan.source(), self.target
        source.check_fits(MEASURING_BYTES)
        fields: dict[str, Any] = {"sources": source.files, "extra": {"depth_axis": source.depth_axis}}
        if source.index:
            fields["extra"]["time"] = list(source.index)
        tissue: Callable[[], work.Region] = work.whole_box
        if isinstance(target, MaskLayer) and target is not self._scan.layer:
            run = work.runs[target]
            voxels, fields["extra"]["corrected_voxels"] = target.snapshot()
            fields |= {
                "probabilities": target.probabilities,
                "settings": target.settings,
                "model_hash": run.model_hash,
            }
            mask, tissue = partial(np.asarray, voxels), run.tissue
            if fields["extra"]["corrected_voxels"]:
                tissue = partial(work.with_painted, tissue, target.painted_in())
        else:
            fields["extra"]["values"] = values = _numbers(self.values.text())
            mask = (
                partial(work.image_as_mask, source)
                if isinstance(target, Image)
                else partial(io.as_mask, work.frozen(source), values, name=source.name)
            )
        result = Result(source.stem, None, source.voxel_size, None, **fields)
        return work.Request(result, mask, self.region.request(source, tissue))

    def _catch_up(self) -> None:
        target = self.target
        if self._panel.runner.busy:
            self._pause.start()
        elif isinstance(target, MaskLayer) and target.needs_sieving:
            job = calling("Dropping small objects", make_mask, target.probabilities, target.settings)
            self._panel.runner.start(Job(job, partial(self._sieved, target), needs=[target], quiet=True))
        elif target is not None and not self._segment.staleness():
            self.measure(quiet=True)

    def _sieved(self, target: MaskLayer, mask: np.ndarray) -> None:
        target.cut(target.settings, mask)
        self._catch_up()

    def _show(self, changes: int, measured: work.Measured) -> None:
        if changes != self._changes:
            return
        self.measured, self.current, self._following = measured, True, True
        self._pause.stop()
        measurements = measured.result.measurements
        self.headline.display(measurements.summary if measurements else None, NEEDS_SIZE)
        self.network.display(measured)

    def _exported(self, changes: int, outcome: tuple[work.Measured, list[Path]]) -> None:
        measured, paths = outcome
        self._show(changes, measured)
        summary = next(path for path in paths if path.name.endswith("summary.csv"))
        self._panel.status.say(f"Saved {summary.name} and {len(paths) - 1} more files in {summary.parent}")


def _numbers(text: str) -> list[float] | None:
    try:
        return [float(word) for word in re.split(r"[,;\s]+", text.replace("−", "-")) if word] or None
    except ValueError:
        raise InputError(f"The vessel values {text!r} are not numbers: list them like this: 1, 2.") from None
