"""The tissue that densities refer to."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Shapes
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.plugin import layers, placement, sources
from napari_vangan.plugin.controls import Choice
from napari_vangan.plugin.segment import work
from napari_vangan.plugin.segment.scan_step import ScanStep
from napari_vangan.plugin.segment.watch import Watch

BROWSE = "A Fiji ROI or mask file…"


class RegionChoice(Choice):
    """A value is None for the whole scan, a layer or a path."""

    changed = Signal()

    def __init__(self, viewer: Any, scan: ScanStep) -> None:
        super().__init__(
            "Only vessels inside the region are measured, and densities are per its volume.\n"
            "Draw one in a Shapes layer or paint one in a Labels layer, then choose it here."
        )
        self._viewer, self._scan = viewer, scan
        self._chosen: Any = None
        self._watch = Watch(viewer, self)
        self._watch.changed.connect(self.changed)
        self.list_layers()
        self.currentIndexChanged.connect(self._take_choice)
        for event in ("inserted", "removed", "renamed"):
            viewer.layers.events[event].connect(self.list_layers)
        scan.chosen.connect(partial(self.choose, None))  # a region belongs to one scan

    def list_layers(self) -> None:
        options: dict[str, Any] = {"Whole scan": None}
        for layer in reversed(self._viewer.layers):
            if (
                isinstance(layer, Labels | Shapes)
                and not layers.role_of(layer)
                and layer is not self._scan.layer
            ):
                options[layer.name if layer.name not in options else f"{layer.name} (layer)"] = layer
        if isinstance(self._chosen, Path):
            options[self._chosen.name] = self._chosen
        self.offer(options | {BROWSE: BROWSE})
        self._take_choice()

    def _take_choice(self) -> None:
        if self.value() == BROWSE:
            self.choose(self._chosen)
            kinds = "Regions (*.zip *.roi *.tif *.tiff *.nii *.nii.gz *.png)"
            if path := QFileDialog.getOpenFileName(self, "Choose a region", "", kinds)[0]:
                options = {self.itemText(at): value for at, value in enumerate(self._values)}
                self.offer(options | {Path(path).name: Path(path)})
                self.choose(Path(path))
        elif self.value() != self._chosen:
            self._chosen = self.value()
            self._watch.follow(self._chosen if isinstance(self._chosen, Layer) else None)
            self.changed.emit()

    def request(self, source: sources.Source, whole: Callable[[], work.Region]) -> Callable[[], work.Region]:
        """The region as it is now, for a worker to fill in."""
        chosen = self._chosen
        if chosen is None:
            return whole
        if isinstance(chosen, Path):
            make = partial(io.read_region, chosen, source.shape, depth_axis=source.depth_axis)
        elif isinstance(chosen, Shapes):
            polygons = placement.outlines(self._viewer, chosen, self._scan.layer)
            make = partial(placement.fill_outlines, polygons, source.shape)
        else:
            painted = sources.source_of(self._viewer, chosen)
            if painted.shape not in (source.shape, source.shape[-2:]):
                raise InputError(
                    f"{chosen.name} is not the size of {source.name}: select the scan in the layer list, "
                    "add a new Labels layer, and paint the region in that."
                )
            make = partial(_painted, work.frozen(painted), source.shape)
        return partial(_described, make, chosen.name)


def _painted(labels: Any, shape: tuple[int, ...]) -> np.ndarray:
    return np.broadcast_to(np.asarray(labels) != 0, shape).copy()


def _described(make: Callable[[], np.ndarray], name: str) -> work.Region:
    if not (region := make()).any():
        raise InputError(
            f"The region {name} covers none of the scan: draw it on the scan, or choose another."
        )
    return region, f"region from {name}"
