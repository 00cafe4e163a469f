"""Showing whether a picture's vessels were told to be bright or dark."""

from contextlib import suppress
from functools import partial

from napari.layers import Image
from qtpy.QtCore import QObject, QTimer

from napari_vangan.errors import InputError
from napari_vangan.plugin import placement
from napari_vangan.plugin.panel import Panel
from napari_vangan.plugin.segment import work
from napari_vangan.plugin.segment.scan_step import ScanStep
from napari_vangan.plugin.sources import Source
from napari_vangan.plugin.workers import Job, calling


def _shade(source: Source) -> str | None:
    from napari_vangan.inference import pictures

    with suppress(InputError):  # Segment will say what is wrong with the picture
        source.check_fits(work.SEGMENTING_BYTES)
        return pictures.vessel_shade(source.image())
    return None


class ShadeReport(QObject):
    """Looks at the chosen picture whenever nothing else is running, and renames the automatic choice."""

    def __init__(self, panel: Panel, scan: ScanStep) -> None:
        super().__init__(panel)
        self._panel, self._scan = panel, scan
        self._untold = scan.vessels.itemText(0)
        self._told: Source | None = None
        self._soon = QTimer(self)  # a job must not start while another is being replaced
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._look)

    def refresh(self) -> None:
        source = self._picture()
        if source is None or self._told is None or not source.same_voxels(self._told):
            self._told = None
            self._scan.vessels.setItemText(0, self._untold)
            self._soon.start()

    def _picture(self) -> Source | None:
        layer = self._scan.layer
        flat = isinstance(layer, Image) and placement.spatial_ndim(layer) == 2
        return self._scan.source() if flat else None

    def _look(self) -> None:
        panel = self._panel
        wanted = self._told is None and self._scan.vessels.value() == "auto"
        if wanted and not panel.runner.job and not panel.closed and (source := self._picture()):
            job = calling("Looking at the picture", _shade, source)
            panel.runner.start(Job(job, partial(self._show, source), needs=[self._scan.layer], quiet=True))

    def _show(self, source: Source, shade: str | None) -> None:
        self._told = source
        if shade:
            self._scan.vessels.setItemText(0, f"{shade.capitalize()}, as told from the picture")
