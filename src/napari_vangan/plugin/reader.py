"""Files dropped on napari, and File > Open Sample."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from napari.types import FullLayerData

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.plugin.layers import scan_layers
from napari_vangan.plugin.sources import KEY

if TYPE_CHECKING:
    from napari_vangan.synth import Sample

IN_MEMORY_BYTES = 2 << 30  # larger scans stay on disk where their format allows


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[FullLayerData]] | None:
    """Files opened together as a stack are left to napari."""
    return read_layers if isinstance(path, str) or len(path) == 1 else None


def read_layers(path: str | list[str]) -> list[FullLayerData]:
    file = Path(path if isinstance(path, str) else path[0])
    scan = io.read(file, lazy=True)
    if scan.data.nbytes <= IN_MEMORY_BYTES and not _is_zarr(file):
        # A copy, so that no open file stops Windows from replacing it.
        scan = replace(scan, data=np.array(scan.data, scan.data.dtype.newbyteorder("="), order="C"))
    if scan.data.dtype.kind not in "buif":
        raise InputError(f"{file.name} does not hold real numbers: save its magnitude or real part.")
    return scan_layers(scan, scan.name)


def _is_zarr(path: Path) -> bool:
    return path.suffix.lower() == ".zarr"


def sample_layers(sample: "Sample", scanner: str, name: str) -> list[FullLayerData]:
    made = scan_layers(io.Scan(sample.scan, "ZYX", sample.voxel_size), name, sample.mask.copy())
    made[0][1]["metadata"][KEY]["modality"] = scanner.partition("_")[0]
    return made


def _sample(modality: str) -> list[FullLayerData]:
    from napari_vangan import synth

    return sample_layers(synth.sample(modality), modality, f"{modality.upper()} sample")


def rsom_sample() -> list[FullLayerData]:
    return _sample("rsom")


def pact_sample() -> list[FullLayerData]:
    return _sample("pact")
