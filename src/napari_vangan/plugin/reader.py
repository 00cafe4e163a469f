"""Files dropped on napari, and File > Open Sample."""

import re
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from napari import current_viewer
from napari.types import FullLayerData

from napari_vangan import io, pipeline
from napari_vangan.errors import InputError
from napari_vangan.plugin.layers import scan_layers
from napari_vangan.plugin.scans import KEY

if TYPE_CHECKING:
    from napari_vangan.synth import Sample

IN_MEMORY_BYTES = 2 << 30  # larger scans stay on disk where their format allows


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[FullLayerData]] | None:
    """Files opened together as a stack are left to napari."""
    return read_layers if isinstance(path, str) or len(path) == 1 else None


def read_layers(path: str | list[str]) -> list[FullLayerData]:
    file = Path(path if isinstance(path, str) else path[0])
    if is_saved_result(file):
        return _result_layers(file)
    scan = io.read(file, lazy=True)
    if scan.data.nbytes <= IN_MEMORY_BYTES and not _is_zarr(file):
        # A copy, so that no open file stops Windows from replacing it.
        scan = replace(scan, data=np.array(scan.data, scan.data.dtype.newbyteorder("="), order="C"))
    if scan.data.dtype.kind not in "buif":
        raise InputError(f"{file.name} does not hold real numbers: save its magnitude or real part.")
    return scan_layers(scan, scan.name)


def is_saved_result(path: Path) -> bool:
    """Whether `path` is a record, or the mask or corrections that belong to one."""
    ours = re.search(r"_(settings\.json|(mask|corrections)\.(tif|nii\.gz))$", path.name)
    return bool(ours) and (path.suffix == ".json" or pipeline.record_of(path) is not None)


class Saved:
    """A loaded result on its way to the Segment widget. napari copies a layer's metadata, but never this."""

    def __init__(self, result: "pipeline.Result | None") -> None:
        self.result = result

    def __deepcopy__(self, memo: object) -> "Saved":
        return Saved(None)


def _result_layers(path: Path) -> list[FullLayerData]:
    """The scan's layers. A reader only returns data, so the rest is restored once they are shown."""
    result = pipeline.load(path)
    made = scan_layers(result.scan, result.name)
    made[0][1]["metadata"][KEY] |= {"saved": Saved(result), "folder": path.parent}
    if threading.current_thread() is threading.main_thread() and (viewer := current_viewer()):
        from qtpy.QtCore import QTimer

        from napari_vangan.plugin.segment.workspace import Workspace, show_widget

        QTimer.singleShot(0, lambda: Workspace.of(viewer).restore_dropped() and show_widget(viewer))
    return made


def _is_zarr(path: Path) -> bool:
    return path.suffix.lower() == ".zarr"


def sample_layers(sample: "Sample", name: str) -> list[FullLayerData]:
    return scan_layers(io.Scan(sample.scan, "ZYX", sample.voxel_size), name, sample.mask.copy())


def _sample(modality: str, name: str) -> list[FullLayerData]:
    from napari_vangan import synth

    return sample_layers(synth.sample(modality), f"{name} sample")


def skin_sample() -> list[FullLayerData]:
    return _sample("skin", "Skin")


def tumour_sample() -> list[FullLayerData]:
    return _sample("tumour", "Tumour")


def rsom_sample() -> list[FullLayerData]:
    return _sample("rsom", "RSOM")


def pact_sample() -> list[FullLayerData]:
    return _sample("pact", "PACT")
