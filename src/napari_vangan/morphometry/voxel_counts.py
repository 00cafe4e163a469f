"""What is measured on the voxels themselves, with no skeleton. Volumes are in mm³, or mm² in a picture."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from napari_vangan.morphometry.bitmaps import Bitmap, pop_lowest, window
from napari_vangan.morphometry.checks import NoTissueError
from napari_vangan.morphometry.compiled import kernel, unsigned
from napari_vangan.morphometry.grid import Grid
from napari_vangan.morphometry.signals import Channels, epidermis_signal
from napari_vangan.morphometry.skin import first_planes

BOX_SIDES = (2, 4, 8, 16, 32)  # for the fractal dimension, in units of a voxel's longest side
MIN_BOXES_ACROSS = 4  # larger boxes count the vessels' outline, not their pattern


@dataclass(eq=False)
class VoxelCounts:
    """Made from the mask as it was given. The last fields are set once it is filled, or if there is skin."""

    vessel_by_depth: np.ndarray  # the volume in each layer, one voxel thick, from depth 0 down
    tissue_by_depth: np.ndarray
    fractal_dimension: float
    component_sizes: np.ndarray = field(init=False)  # voxels
    wall_area: float = field(init=False)  # mm², or mm in a picture
    distances_um: np.ndarray = field(init=False)  # from tissue to the nearest vessel
    dermal_vessel_volume: float = field(init=False)
    dermal_volume: float = field(init=False)
    depth_reached_um: float = field(init=False)
    epidermis_thickness_um: float = field(init=False)
    epidermis_signal: dict[str, float] = field(init=False)

    @property
    def vessel_volume(self) -> float:
        return float(self.vessel_by_depth.sum())

    @property
    def tissue_volume(self) -> float:
        return float(self.tissue_by_depth.sum())


def count_voxels(grid: Grid, region: np.ndarray | None, channels: Channels) -> VoxelCounts:
    """`region` is the user's own, before the skin and the range of depths narrowed it."""
    depths, skin = grid.depths, grid.depths.skin
    vessel, tissue = (
        _volumes_below(grid, voxels, skin.surface if skin else None) for voxels in (grid.vessel, grid.inside)
    )
    if not tissue.any():
        raise NoTissueError(
            "There is no tissue to measure: no part of the region lies below the surface and within the "
            "range of depths. Check each of them."
        )
    counts = VoxelCounts(vessel, tissue, fractal_dimension(grid))
    if skin:
        counts.dermal_vessel_volume, counts.dermal_volume = (
            float(_volumes_below(grid, voxels, skin.epidermis_base).sum())
            for voxels in (grid.vessel, grid.inside)
        )
        counts.depth_reached_um = replace(skin, voxel_size=depths.voxel_size).reach_um
        columns = (skin.surface >= -0.5) & (skin.epidermis_base < skin.planes - 0.5)
        if region is not None:
            columns &= depths.turned(region).any(axis=0)
        thickness = (skin.epidermis_base - skin.surface)[columns] * depths.step_um
        counts.epidermis_thickness_um = float(thickness.mean(dtype=float)) if columns.any() else math.nan
        counts.epidermis_signal = epidermis_signal(skin, columns, channels)
    return counts


def fractal_dimension(grid: Grid) -> float:
    """By box counting. The boxes are centred on the vessels, so that padding the scan changes nothing."""
    starts, stops = grid.vessel.runs
    if not len(starts):
        return math.nan
    z, y, x = np.unravel_index(starts, grid.cells.shape)
    last = x + stops - starts - 1
    low, high = np.array([z.min(), y.min(), x.min()]), np.array([z.max(), y.max(), last.max()])
    extent = (high - low + 1) * grid.spacing / grid.coarsest
    sides = [side for side in BOX_SIDES if side * MIN_BOXES_ACROSS <= extent.max()]
    if len(sides) < 2:
        return math.nan
    counts = []
    for side in sides:
        shape = np.ceil(extent / side - 1e-9).astype(np.int64)
        boxes = [  # the box of each index along an axis
            np.floor((np.arange(size) - middle) * spacing / grid.coarsest / side + count / 2 + 1e-9)
            for size, middle, spacing, count in zip(
                grid.cells.shape, (low + high) / 2, grid.spacing, shape, strict=True
            )
        ]
        occupied = np.zeros(shape, bool)
        _occupy(occupied, z, y, x, last, *(box.astype(np.int64) for box in boxes))
        counts.append(np.count_nonzero(occupied))
    return float(-np.polyfit(np.log(sides), np.log(counts), 1)[0])


def _volumes_below(grid: Grid, voxels: Bitmap, levels: np.ndarray | None) -> np.ndarray:
    """The volume of `voxels` in each layer below a map of levels or, with none, in each plane."""
    planes, voxel = grid.depths.planes, math.prod(side / 1e3 for side in grid.depths.voxel_size)
    if levels is None:
        return np.diff(voxels.ranks(np.arange(1, planes + 2) * grid.plane)) * voxel
    first = first_planes(levels, planes)
    layers = max(planes - int(first.min()), 0)
    changes = _changes_by_layer(voxels.words, np.pad(first + 1, 1).ravel(), max(layers, planes) + 3)
    return changes.cumsum()[:layers] * voxel


@kernel
def _changes_by_layer(words: np.ndarray, first: np.ndarray, layers: int) -> np.ndarray:
    """For each layer below the `first` plane of each column, the members it has more than the one above."""
    changes, area = np.zeros(layers, np.int64), len(first)
    z = plane_start = 0
    for i in range(len(words)):
        different = words[i] ^ window(words, 64 * i - area)
        while different:
            bit, different = pop_lowest(different)
            while 64 * i + bit >= plane_start + area:
                z, plane_start = z + 1, plane_start + area
            layer = max(z - first[unsigned(64 * i + bit - plane_start)], 0)
            changes[unsigned(layer)] += 2 * np.int64(words[i] >> unsigned(bit) & unsigned(1)) - 1
    return changes


@kernel
def _occupy(
    occupied: np.ndarray,
    z: np.ndarray,
    y: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    boxes_z: np.ndarray,
    boxes_y: np.ndarray,
    boxes_x: np.ndarray,
) -> None:
    """Mark the boxes that hold part of a run."""
    for run in range(len(z)):
        box_z, box_y = unsigned(boxes_z[z[run]]), unsigned(boxes_y[y[run]])
        for box_x in range(boxes_x[first[run]], boxes_x[last[run]] + 1):
            occupied[box_z, box_y, unsigned(box_x)] = True
