"""The numbers for a whole scan, and its profiles. docs/metrics.md defines them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

# A picture has areas where a stack has volumes, and outlines where it has surfaces.
_IN_A_PICTURE = {
    "vessel_volume_mm3": "vessel_area_mm2",
    "cylinder_volume_mm3": "strip_area_mm2",
    "tissue_volume_mm3": "tissue_area_mm2",
    "surface_area_mm2": "perimeter_mm",
    "volume_fraction_percent": "area_fraction_percent",
    "surface_density_per_mm": "perimeter_density_per_mm",
    "length_density_mm_per_mm3": "length_density_mm_per_mm2",
    "component_density_per_mm3": "component_density_per_mm2",
    "loop_density_per_mm3": "loop_density_per_mm2",
    "junction_density_per_mm3": "junction_density_per_mm2",
}

HEADLINE = {
    "volume_fraction_percent": "Vessel volume fraction (%)",
    "area_fraction_percent": "Vessel area fraction (%)",
    "total_length_um": "Total length (µm)",
    "length_density_mm_per_mm3": "Length density (mm/mm³)",
    "length_density_mm_per_mm2": "Length density (mm/mm²)",
    "mean_diameter_um": "Mean diameter (µm)",
    "std_diameter_um": "SD of diameters (µm)",
    "surface_density_per_mm": "Surface density (1/mm)",
    "perimeter_density_per_mm": "Perimeter density (1/mm)",
    "component_density_per_mm3": "Components (per mm³)",
    "component_density_per_mm2": "Components (per mm²)",
    "loop_density_per_mm3": "Loops (per mm³)",
    "loop_density_per_mm2": "Loops (per mm²)",
    "connectivity_percent": "Connectivity (%)",
    "segments": "Segments",
    "junctions": "Junctions",
    "mean_tortuosity": "Tortuosity",
}


@dataclass(frozen=True, eq=False)
class Bulk:
    """What is measured on the voxels, with no skeleton."""

    voxel_size: np.ndarray
    vessel: np.ndarray  # voxels in each slice
    tissue: np.ndarray
    component_sizes: np.ndarray  # voxels
    wall: float  # µm², or µm in a picture
    distances: np.ndarray  # µm from tissue to the nearest vessel


def summarise(bulk: Bulk, loops: int, segments: pd.DataFrame, nodes: pd.DataFrame) -> dict[str, float]:
    ndim = len(bulk.voxel_size)
    voxel = float(np.prod(bulk.voxel_size / 1e3))
    vessel, tissue = int(bulk.vessel.sum()) * voxel, int(bulk.tissue.sum()) * voxel
    wall = bulk.wall / 1e3 ** (ndim - 1)
    lengths, diameters = segments["length_um"], segments["diameter_um"]
    length, mean_diameter = float(lengths.sum()), _mean(diameters, lengths)
    components, junctions = len(bulk.component_sizes), int((nodes["kind"] == "junction").sum())
    widths = ["lateral_diameter_um", "axial_diameter_um"] if ndim == 3 else []
    cylinders = segments["cylinder_volume_um3" if ndim == 3 else "strip_area_um2"]
    summary = {
        "components": components,
        "loops": loops,
        "segments": len(segments),
        "junctions": junctions,
        "end_points": int((nodes["kind"] == "end").sum()),
        "cut_ends": int((nodes["kind"] == "cut").sum()),
        "cut_segments": int(segments["cut"].sum()),
        "total_length_um": length,
        "mean_segment_length_um": _mean(lengths),
        "mean_diameter_um": mean_diameter,
        "std_diameter_um": math.sqrt(_mean((diameters - mean_diameter) ** 2, lengths)),
        **{f"mean_{width}": _mean(segments[width], lengths) for width in widths},
        "vessel_volume_mm3": vessel,
        "cylinder_volume_mm3": float(cylinders.sum()) / 1e3**ndim,
        "surface_area_mm2": wall,
        "tissue_volume_mm3": tissue,
        "volume_fraction_percent": 100 * vessel / tissue,
        "connectivity_percent": 100 * _share(bulk.component_sizes.max(initial=0), bulk.component_sizes.sum()),
        "component_density_per_mm3": components / tissue,
        "loop_density_per_mm3": loops / tissue,
        "junction_density_per_mm3": junctions / tissue,
        "length_density_mm_per_mm3": length / 1e3 / tissue,
        "surface_density_per_mm": wall / tissue,
        "mean_tortuosity": _mean(segments["tortuosity"], segments["chord_um"]),
        "sum_of_angles_deg_per_mm": _share(segments["sum_of_angles_deg"].sum(), length / 1e3),
        "mean_branch_angle_deg": _mean(nodes["branch_angle_deg"]),
        "mean_distance_to_vessel_um": _mean(pd.Series(bulk.distances, dtype=float)),
        "p95_distance_to_vessel_um": float(pd.Series(bulk.distances, dtype=float).quantile(0.95)),
    }
    return summary if ndim == 3 else {_IN_A_PICTURE.get(key, key): value for key, value in summary.items()}


def depth_profile(bulk: Bulk, depths: np.ndarray, lengths: np.ndarray, diameters: np.ndarray) -> pd.DataFrame:
    """A row for each slice, from short pieces of centreline at `depths` in slices. A picture has no rows."""
    count = len(bulk.tissue)
    slices = np.rint(depths).astype(np.intp).clip(0, count - 1)
    length = pd.Series(np.bincount(slices, lengths, count), dtype=float)
    voxel = np.prod(bulk.voxel_size / 1e3)
    tissue = pd.Series(bulk.tissue * voxel)
    profile = pd.DataFrame(
        {
            "depth_um": np.arange(count) * bulk.voxel_size[0],
            "tissue_volume_mm3": tissue,
            "vessel_volume_mm3": bulk.vessel * voxel,
            "volume_fraction_percent": 100 * bulk.vessel * voxel / tissue.where(tissue > 0),
            "length_um": length,
            "length_density_mm_per_mm3": length / 1e3 / tissue.where(tissue > 0),
            "mean_diameter_um": np.bincount(slices, lengths * diameters, count) / length.where(length > 0),
        }
    )
    return profile if len(bulk.voxel_size) == 3 else profile[:0]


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


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else math.nan


def _mean(values: pd.Series, weights: pd.Series | None = None) -> float:
    """Of the values that are not NaN, or NaN if there are none."""
    counted = values.notna() * (1 if weights is None else weights)
    return _share((values * counted).sum(), counted.sum())
