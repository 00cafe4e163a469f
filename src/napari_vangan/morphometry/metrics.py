"""Every number in a scan's summary: its key, label, unit, definition and formula.

The widget, studies and docs/metrics.md all read this table. To add a metric, add an entry and a test, and run
`python scripts/metric_tables.py` to refresh the page.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

    from napari_vangan.morphometry.voxel_counts import VoxelCounts

LARGE_VESSEL_UM = 40.0  # the boundary of He et al. 2023, doi 10.1038/s41377-023-01275-3


@dataclass(frozen=True, eq=False)
class Vessels:
    """What a formula is given."""

    voxels: "VoxelCounts"
    segments: "pd.DataFrame"
    nodes: "pd.DataFrame"
    loops: int
    is_dermal: np.ndarray  # for each segment; all are if there is no skin
    large_vessel_um: float

    def column(self, name: str) -> np.ndarray:
        """A column of the segment table."""
        return self.segments[name].to_numpy()

    @property
    def length_um(self) -> float:
        return float(self.column("length_um").sum())

    def mean(self, name: str) -> float:
        """Of a column of the segment table, weighted by length."""
        return _mean(self.column(name), self.column("length_um"))

    def count(self, kind: str) -> int:
        """The nodes of one kind."""
        return int((self.nodes["kind"] == kind).sum())

    def density(self, amount: float) -> float:
        return _share(amount, self.voxels.tissue_volume)

    @property
    def is_large(self) -> np.ndarray:
        return self.column("diameter_um") > self.large_vessel_um


@dataclass(frozen=True)
class Metric:
    """One key of `Measurements.summary`."""

    key: str
    label: str
    unit: str  # empty for a count or a ratio
    definition: str
    # Gives a number or, for a metric of the signal, one for each channel's suffix.
    formula: Callable[[Vessels], Any]
    group: str = ""  # the heading that it is listed under
    headline: int = 0  # its place among the metrics that are shown first, from 1; 0 if it is not one
    ndims: tuple[int, ...] = (2, 3)  # whether pictures have it, and stacks
    # Its key, label and unit in a picture, which has areas for volumes and outlines for surfaces.
    in_a_picture: tuple[str, str, str] | None = None
    of_region: bool = False  # it describes what was measured rather than the vessels, so is not compared

    @property
    def title(self) -> str:
        """The label with the unit, as for an axis."""
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def needs_skin(self) -> bool:
        return self.group == "Skin"


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else math.nan


def _mean(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Of the values that are not NaN, or NaN if there are none."""
    weights = ~np.isnan(values) * (1.0 if weights is None else weights)
    return _share(np.nansum(values * weights), weights.sum())


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share)) if len(values) else math.nan


def _median_diameter(v: Vessels) -> float:
    order = np.argsort(v.column("diameter_um"))
    thinner = np.cumsum(v.column("length_um")[order])
    middle = order[np.searchsorted(thinner, v.length_um / 2)] if len(order) else None
    return math.nan if middle is None else float(v.column("diameter_um")[middle])


def _std_diameter(v: Vessels) -> float:
    return math.sqrt(_mean((v.column("diameter_um") - v.mean("diameter_um")) ** 2, v.column("length_um")))


def _cylinder_volume(v: Vessels) -> float:
    if "strip_area_um2" in v.segments:
        return float(v.column("strip_area_um2").sum()) / 1e6
    return float(v.column("cylinder_volume_um3").sum()) / 1e9


# fmt: off
_COUNTS = [
    Metric("components", "Components", "", "Connected pieces of vessel, of any size",
           lambda v: len(v.voxels.component_sizes)),
    Metric("loops", "Loops", "", "Independent cycles: segments − nodes + connected pieces of the graph",
           lambda v: v.loops),
    Metric("segments", "Segments", "", "Centrelines between two nodes",
           lambda v: len(v.segments), headline=10),
    Metric("junctions", "Junctions", "", "Nodes where three or more segments end",
           lambda v: v.count("junction"), headline=11),
    Metric("end_points", "End points", "", "Free ends inside the tissue", lambda v: v.count("end")),
    Metric("cut_ends", "Cut ends", "", "Ends at the scan's border or the region's edge",
           lambda v: v.count("cut"), of_region=True),
    Metric("cut_segments", "Cut segments", "", "Segments flagged `cut`. They count in every total and mean",
           lambda v: int(v.column("cut").sum()), of_region=True),
    Metric("small_vessels", "Small vessels", "",
           "Segments up to 40 µm across, or up to the boundary that is set. In skin, only dermal ones",
           lambda v: int((v.is_dermal & ~v.is_large).sum())),
    Metric("large_vessels", "Large vessels", "", "Segments that are wider. In skin, only dermal ones",
           lambda v: int((v.is_dermal & v.is_large).sum())),
    Metric("connectivity_percent", "Connectivity", "%", "The largest component's share of the vessel voxels",
           lambda v: 100 * _share(v.voxels.component_sizes.max(initial=0), v.voxels.component_sizes.sum()),
           headline=9),
]
_SIZES = [
    Metric("total_length_um", "Total length", "µm", "Sum of the segments' lengths",
           lambda v: v.length_um, headline=2),
    Metric("mean_segment_length_um", "Mean segment length", "µm", "Total length / segments",
           lambda v: _mean(v.column("length_um"))),
    Metric("median_segment_length_um", "Median segment length", "µm", "Half of the segments are shorter",
           lambda v: _quantile(v.column("length_um"), 0.5)),
    Metric("mean_diameter_um", "Mean diameter", "µm", "Mean of the segments' diameters, weighted by length",
           lambda v: v.mean("diameter_um"), headline=4),
    Metric("median_diameter_um", "Median diameter", "µm", "Half of the total length is in thinner segments",
           _median_diameter),
    Metric("std_diameter_um", "SD of diameters", "µm",
           "Standard deviation of the segments' diameters, weighted by length", _std_diameter, headline=5),
    Metric("mean_lateral_diameter_um", "Mean lateral diameter", "µm",
           "Weighted by length, over the segments that have one",
           lambda v: v.mean("lateral_diameter_um"), ndims=(3,)),
    Metric("mean_axial_diameter_um", "Mean axial diameter", "µm",
           "Weighted by length, over the segments that have one",
           lambda v: v.mean("axial_diameter_um"), ndims=(3,)),
    Metric("vessel_volume_mm3", "Vessel volume", "mm³",
           "Network volume by voxels: their number times the voxel's volume, so without an unstained lumen",
           lambda v: v.voxels.vessel_volume, in_a_picture=("vessel_area_mm2", "Vessel area", "mm²")),
    Metric("cylinder_volume_mm3", "Cylinder volume", "mm³",
           "Network volume by cylinders: the sum over segments. It leaves out tips and lumps, and counts the "
           "overlap at a junction once for each branch",
           _cylinder_volume, in_a_picture=("strip_area_mm2", "Strip area", "mm²")),
    Metric("surface_area_mm2", "Surface area", "mm²",
           "Area of the outer wall: each voxel face times the cosine between it and the smoothed wall. A cut "
           "by the border or the region is not wall",
           lambda v: v.voxels.wall_area, in_a_picture=("perimeter_mm", "Perimeter", "mm")),
    Metric("tissue_volume_mm3", "Tissue volume", "mm³", "All that is measured, vessels included",
           lambda v: v.voxels.tissue_volume, in_a_picture=("tissue_area_mm2", "Tissue area", "mm²"),
           of_region=True),
]
_DENSITIES = [
    Metric("volume_fraction_percent", "Vessel volume fraction", "%", "Vessel volume / tissue volume",
           lambda v: 100 * v.density(v.voxels.vessel_volume), headline=1,
           in_a_picture=("area_fraction_percent", "Vessel area fraction", "%")),
    Metric("length_density_mm_per_mm3", "Length density", "mm/mm³", "Total length / tissue volume",
           lambda v: v.density(v.length_um / 1e3), headline=3,
           in_a_picture=("length_density_mm_per_mm2", "Length density", "mm/mm²")),
    Metric("surface_density_per_mm", "Surface density", "1/mm", "Surface area / tissue volume",
           lambda v: v.density(v.voxels.wall_area), headline=6,
           in_a_picture=("perimeter_density_per_mm", "Perimeter density", "1/mm")),
    Metric("component_density_per_mm3", "Components", "per mm³", "Components / tissue volume",
           lambda v: v.density(len(v.voxels.component_sizes)), headline=7,
           in_a_picture=("component_density_per_mm2", "Components", "per mm²")),
    Metric("loop_density_per_mm3", "Loops", "per mm³", "Loops / tissue volume",
           lambda v: v.density(v.loops), headline=8,
           in_a_picture=("loop_density_per_mm2", "Loops", "per mm²")),
    Metric("junction_density_per_mm3", "Junctions", "per mm³", "Junctions / tissue volume",
           lambda v: v.density(v.count("junction")),
           in_a_picture=("junction_density_per_mm2", "Junctions", "per mm²")),
]
_SHAPE = [
    Metric("mean_tortuosity", "Tortuosity", "",
           "Summed length / summed chord, over the segments that have a tortuosity",
           lambda v: _mean(v.column("tortuosity"), v.column("chord_um")), headline=12),
    Metric("sum_of_angles_deg_per_mm", "Sum of angles", "°/mm", "The segments' sums of angles / total length",
           lambda v: _share(v.column("sum_of_angles_deg").sum(), v.length_um / 1e3)),
    Metric("mean_branch_angle_deg", "Mean branch angle", "°", "Mean of the junctions' branch angles",
           lambda v: _mean(v.nodes["branch_angle_deg"].to_numpy())),
    Metric("mean_distance_to_vessel_um", "Mean distance to a vessel", "µm",
           "From a tissue voxel that is not vessel to the nearest vessel voxel in the region, centre to "
           "centre. A large scan is sampled on an even lattice of about 500,000 voxels",
           lambda v: _mean(v.voxels.distances_um)),
    Metric("p95_distance_to_vessel_um", "95th percentile of distance to a vessel", "µm",
           "95% of the tissue is nearer to a vessel than this",
           lambda v: _quantile(v.voxels.distances_um, 0.95)),
    Metric("fractal_dimension", "Fractal dimension", "",
           "Box counting on the vessel mask: the slope of log(boxes that hold vessel) against log(1 / side), "
           "for cubes of 2, 4, 8, 16 and 32 times a voxel's longest side. Cubes of over a quarter of the "
           "vessels' extent are left out",
           lambda v: v.voxels.fractal_dimension),
]
_SKIN = [
    Metric("epidermis_thickness_um", "Epidermal thickness", "µm",
           "Mean extent of the epidermis along depth, over the columns where the scan holds all of it",
           lambda v: v.voxels.epidermis_thickness_um, headline=13, ndims=(3,)),
    Metric("epidermis_signal_density", "Epidermal signal density", "a.u.",
           "The signal integrated over the epidermis of those columns, over its volume: its mean, in the "
           "scan's own units. Negative values count as 0. Several channels give one each, as "
           "`epidermis_signal_density_LF`",
           lambda v: v.voxels.epidermis_signal, ndims=(3,)),
    Metric("dermal_blood_volume_mm3", "Dermal blood volume", "mm³",
           "Vessel volume from under the epidermis to the end of the range of depths",
           lambda v: v.voxels.dermal_vessel_volume, ndims=(3,)),
    Metric("dermal_volume_mm3", "Dermal volume", "mm³", "The volume of that dermis, vessels included",
           lambda v: v.voxels.dermal_volume, ndims=(3,), of_region=True),
    Metric("dermal_volume_fraction_percent", "Dermal vessel fraction", "%",
           "Dermal blood volume / dermal volume",
           lambda v: 100 * _share(v.voxels.dermal_vessel_volume, v.voxels.dermal_volume),
           headline=14, ndims=(3,)),
    Metric("dermal_vessels", "Dermal vessels", "",
           "Segments whose middle lies under the epidermis: the small and the large vessels together",
           lambda v: int(v.is_dermal.sum()), ndims=(3,)),
    Metric("depth_reached_um", "Depth reached", "µm",
           "The depth below the surface that nine in ten columns of tissue reach within the scan",
           lambda v: v.voxels.depth_reached_um, ndims=(3,), of_region=True),
]
# fmt: on
_TABLE = {
    "Counts": _COUNTS,
    "Sizes": _SIZES,
    "Densities": _DENSITIES,
    "Shape and spacing": _SHAPE,
    "Skin": _SKIN,
}


def _variants(metric: Metric) -> list[Metric]:
    """The metric and, if it has another name there, its form in a picture."""
    if not metric.in_a_picture:
        return [metric]
    key, label, unit = metric.in_a_picture
    flat = replace(metric, key=key, label=label, unit=unit, ndims=(2,), in_a_picture=None)
    return [replace(metric, ndims=(3,)), flat]


METRICS = {
    variant.key: variant
    for group, metrics in _TABLE.items()
    for metric in metrics
    for variant in _variants(replace(metric, group=group))
}
HEADLINE = {m.key: m.title for m in sorted(METRICS.values(), key=lambda m: m.headline) if m.headline}


def describe(key: str) -> Metric | None:
    """The metric of a summary key, even that of one channel's signal. None if the key is no metric."""
    signal = METRICS["epidermis_signal_density"]
    if key.startswith(f"{signal.key}_"):
        return replace(signal, key=key, label=f"{signal.label}, {key.removeprefix(f'{signal.key}_')}")
    return METRICS.get(key)


def summarise(vessels: Vessels, ndim: int, has_skin: bool) -> dict[str, Any]:
    """The value of every metric that applies."""
    summary = {}
    for key, metric in METRICS.items():
        if ndim in metric.ndims and (has_skin or not metric.needs_skin):
            value = metric.formula(vessels)
            values = value if isinstance(value, dict) else {"": value}
            summary.update({key + suffix: number for suffix, number in values.items()})
    return summary
