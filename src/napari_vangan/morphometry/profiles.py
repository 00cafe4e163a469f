"""Profiles by depth and by diameter. docs/metrics.md defines the columns."""

import numpy as np
import pandas as pd

from napari_vangan.morphometry.curves import ratio
from napari_vangan.morphometry.depths import Depths
from napari_vangan.morphometry.network import Network
from napari_vangan.morphometry.voxel_counts import VoxelCounts

PIECES_PER_LAYER = 4  # a steep step of a centreline is shared among the layers that it crosses


def depth_profile(
    depths: Depths, voxels: VoxelCounts, network: Network, point_depths: np.ndarray, unit: float
) -> pd.DataFrame:
    """A row for each layer, one voxel thick. A picture has no rows."""
    # The first slice is centred on depth 0, but the first layer of skin begins there.
    middles = np.arange(len(voxels.tissue_by_depth)) + (0.5 if depths.skin else 0)
    levels, lengths, diameters = _pieces(network, point_depths / depths.step_um - middles[0], unit)
    layers = np.rint(levels).astype(np.intp).clip(0, len(middles) - 1)
    length = np.bincount(layers, lengths, len(middles)).astype(float)
    profile = pd.DataFrame(
        {
            "depth_um": middles * depths.step_um,
            "tissue_volume_mm3": voxels.tissue_by_depth,
            "vessel_volume_mm3": voxels.vessel_by_depth,
            "volume_fraction_percent": 100 * ratio(voxels.vessel_by_depth, voxels.tissue_by_depth),
            "length_um": length,
            "length_density_mm_per_mm3": ratio(length / 1e3, voxels.tissue_by_depth),
            "mean_diameter_um": ratio(np.bincount(layers, lengths * diameters, len(middles)), length),
        }
    )
    return profile if len(depths.shape) == 3 else profile[:0]


def diameter_profile(segments: pd.DataFrame, width: float) -> pd.DataFrame:
    """A row for each bin of diameters, `width` µm wide."""
    bins = (segments["diameter_um"].to_numpy() / width + 1e-6).astype(np.intp)
    length = np.bincount(bins, segments["length_um"]).astype(float)
    return pd.DataFrame(
        {
            "diameter_from_um": np.arange(len(length)) * width,
            "diameter_to_um": np.arange(1, len(length) + 1) * width,
            "segments": np.bincount(bins),
            "length_um": length,
            "length_percent": 100 * length / length.sum(),
        }
    )


def _pieces(network: Network, levels: np.ndarray, unit: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Levels, lengths and diameters of pieces of centreline, each of which crosses less than a layer."""
    lines = network.lines
    steps = np.delete(np.arange(len(levels)), lines.last)
    rises = levels[steps + 1] - levels[steps]
    counts = np.ceil(PIECES_PER_LAYER * np.abs(rises)).astype(np.intp).clip(1)
    step = np.repeat(np.arange(len(steps)), counts)
    along = (np.arange(len(step)) - (np.cumsum(counts) - counts)[step] + 0.5) / counts[step]
    lengths = (lines.arc[steps + 1] - lines.arc[steps]) * unit / counts
    diameters = network.diameters[lines.owner[steps]] * unit
    return levels[steps][step] + along * rises[step], lengths[step], diameters[step]
