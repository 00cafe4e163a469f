"""Ready-made scans with their true masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.settings import checked_choice
from napari_vangan.synth.grammar import Vessels, grow
from napari_vangan.synth.network import Network
from napari_vangan.synth.scanner import SCANNERS
from napari_vangan.synth.simulation import simulate

VOXEL_UM = {"rsom": 20.0, "rsom_envelope": 20.0, "pact": 50.0, "microscopy": 1.0}


@dataclass(frozen=True, eq=False)
class Sample:
    scan: np.ndarray
    mask: np.ndarray
    voxel_size: tuple[float, float, float]
    network: Network


def sample(modality: str, shape: Sequence[int] = (96, 192, 192), seed: int = 0, **vessels: Any) -> Sample:
    """A scan by one of `SCANNERS`. Further keywords are those of `Vessels`."""
    modality = checked_choice("scanner", modality, list(SCANNERS))
    rng = np.random.default_rng(seed)
    network = grow(shape, Vessels(**{"top": shape[0] // 12, **vessels}), rng)
    size = VOXEL_UM[modality]
    return Sample(simulate(network, SCANNERS[modality], rng), network.mask, (size, size, size), network)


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
