"""Ready-made scans with their true masks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.settings import checked_choice
from napari_vangan.synth.grammar import Vessels
from napari_vangan.synth.growth import grow
from napari_vangan.synth.network import Network
from napari_vangan.synth.scanner import SCANNERS
from napari_vangan.synth.simulation import simulate
from napari_vangan.synth.tissue import Tissue

VOXEL_UM = {
    "rsom": 20.0,
    "rsom_envelope": 20.0,
    "skin": 20.0,
    "tumour": 20.0,
    "pact": 50.0,
    "microscopy": 1.0,
}

TISSUE_VESSELS = {
    "skin": Vessels(diameter=(3, 11), fraction=0.015, flatness=0.85, top=4, plexus=10, papillae=0.3),
    "tumour": Vessels("tumour", (3, 14), fraction=0.02, tortuosity=0.15, flatness=0.85, top=3, plexus=8),
}


@dataclass(frozen=True, eq=False)
class Sample:
    scan: np.ndarray
    mask: np.ndarray
    voxel_size: tuple[float, float, float]
    network: Network

    @property
    def surface(self) -> np.ndarray | None:
        """The depth of the skin's surface in voxels, by y and x; None with no skin."""
        return self.network.layers.surface if self.network.layers else None

    @property
    def epidermis_base(self) -> np.ndarray | None:
        """The depth at which the epidermis ends, as `surface`."""
        return self.network.layers.base if self.network.layers else None


def sample(
    modality: str,
    shape: Sequence[int] = (96, 192, 192),
    seed: int = 0,
    *,
    melanin: float | None = None,
    tissue: Tissue | None = None,
    **vessels: Any,
) -> Sample:
    """Simulate a scan whose true mask and graph are known.

    Parameters
    ----------
    modality : str
        One of `SCANNERS`. "skin" and "tumour" are RSOM scans of tissue under water.
    shape : three ints
        The box, as (z, y, x).
    seed : int
        Fixes the network and its scan.
    melanin : float, optional
        How strongly the epidermis absorbs, where blood is 1: about 0.3 for light skin and 4 for dark.
    tissue : Tissue, optional
        The shape of the surface and the thickness of the epidermis.
    **vessels
        The fields of `Vessels`.

    Returns
    -------
    Sample
    """
    modality = checked_choice("scanner", modality, list(SCANNERS))
    rng, scanner = np.random.default_rng(seed), SCANNERS[modality]
    if modality == "skin":
        tissue = tissue or Tissue(water=shape[0] / 12, slope=0.15 * shape[0] / max(shape))
    elif modality == "tumour":
        dome = Tissue(
            water=shape[0] / 16, slope=0, dome=shape[0] / 2.5, dome_width=min(shape[1:]) / 4, epidermis=2
        )
        tissue = tissue or dome
    if melanin is not None and tissue is None:
        raise InputError(f"A {modality} sample has no epidermis to hold melanin: choose skin or tumour.")
    usual = TISSUE_VESSELS.get(modality, Vessels(top=shape[0] // 12))
    network = grow(shape, replace(usual, **vessels), rng, tissue)
    scan = simulate(network, scanner if melanin is None else replace(scanner, skin=melanin), rng)
    size = VOXEL_UM[modality]
    return Sample(scan, network.mask, (size, size, size), network)


def write_sample(sample: Sample, folder: Path, name: str) -> list[Path]:
    """Write the scan, its true mask, and the true graph as one row per straight piece of centre line."""
    import pandas as pd

    paths = [Path(folder, name + ending) for ending in (".tif", "_truth.tif", "_truth_graph.csv")]
    io.write_tiff(paths[0], sample.scan, sample.voxel_size)
    io.write_tiff(paths[1], sample.mask, sample.voxel_size)
    network = sample.network
    points = np.column_stack([np.reshape(network.points, (-1, 3)), network.radii]) * sample.voxel_size[0]
    edges = np.array(network.edges, int).reshape(-1, 2)
    graph = pd.DataFrame(edges, columns=["from_point", "to_point"])
    for end, nodes in zip(("from", "to"), edges.T, strict=True):
        graph[[f"{end}_{value}_um" for value in ("z", "y", "x", "radius")]] = points[nodes]
    io.write_csv(paths[2], graph)
    return paths
