"""Measuring a mask, from the user's arguments to the finished tables."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.morphometry import summary, topology
from napari_vangan.morphometry.distance import tissue_distances
from napari_vangan.morphometry.grid import Grid
from napari_vangan.morphometry.network import Network, building
from napari_vangan.morphometry.segments import node_table, segment_table
from napari_vangan.morphometry.skeleton import skeletonizing
from napari_vangan.morphometry.surface import wall_area
from napari_vangan.progress import Progress, Work, finish, share
from napari_vangan.settings import VoxelSize, checked_voxel_size

MAX_VOXELS = 1_000_000_000
MAX_VESSEL_VOXELS = 100_000_000
MAX_ANISOTROPY = 100  # a voxel's longest side over its shortest


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    """Everything measured on one mask. docs/metrics.md defines each key and column."""

    summary: dict[str, Any]
    segments: pd.DataFrame
    nodes: pd.DataFrame  # junctions and ends, as `segments` numbers them
    skeleton: np.ndarray  # bool, on the mask's grid
    paths: list[np.ndarray]  # each segment's smooth centreline: (n, ndim) voxel coordinates
    junctions: np.ndarray  # (n, ndim) voxel coordinates
    depth_profile: pd.DataFrame
    diameter_profile: pd.DataFrame
    voxel_size: VoxelSize

    def __repr__(self) -> str:
        counts = (f"{key}={self.summary[key]}" for key in ("components", "segments", "junctions", "loops"))
        return f"Measurements({', '.join(counts)})"


def measure(
    mask: Any, voxel_size: Sequence[float] | float | None = None, *, roi: Any = None, cleanup: bool = True
) -> Measurements:
    """Measure the vessels in a (z, y, x) or (y, x) mask.

    mask: an array or a Scan, holding zero and one other value.
    voxel_size: µm along each axis. A Scan's own is used if none is given.
    roi: the tissue to measure, as a mask or the path of a mask or Fiji ROI file. By default, the whole box.
    cleanup: prune spurs, merge junction clusters and ignore pinholes. Without it, components and loops are
        the mask's Betti numbers.
    """
    return finish(measuring(mask, voxel_size, roi=roi, cleanup=cleanup))


def measuring(
    mask: Any, voxel_size: Sequence[float] | float | None = None, *, roi: Any = None, cleanup: bool = True
) -> Work[Measurements]:
    """`measure`, step by step."""
    if voxel_size is None and isinstance(mask, io.Scan):
        voxel_size = mask.voxel_size
    if voxel_size is None:
        raise InputError("Measuring needs the voxel size: give it in µm along each axis (z, y, x).")
    yield Progress("Reading the mask", 0)
    mask = _checked_mask(mask)
    voxel_size = _checked_spacing(voxel_size, mask.ndim)
    region = None if roi is None else _checked_region(roi, mask.shape)
    spacing = np.array(voxel_size)
    vessel, tissue = _slice_counts(mask, region)
    grid = Grid.of(mask, voxel_size, region)

    yield Progress("Measuring vessels", 0.1)
    parts = topology.components(grid)
    euler = 0 if cleanup else topology.euler_number(grid)
    cavities = topology.fill_cavities(grid, parts)
    wall = wall_area(grid)
    yield Progress("Measuring vessels", 0.2)
    distances = tissue_distances(grid) * grid.unit

    voxels, graph = yield from share(skeletonizing(grid, cleanup), 0.3, 0.75)
    filled = topology.components(grid)
    # An island in a cavity is part of the vessel around it.
    sizes = np.bincount(filled.at(parts.starts), parts.stops - parts.starts) if cleanup else parts.sizes
    bulk = summary.Bulk(spacing, vessel, tissue, sizes, wall, distances)
    network = yield from share(building(grid, graph, cleanup), 0.75, 0.95)
    yield Progress("Measuring vessels", 0.95)
    nodes = node_table(grid, network, spacing)
    segments = segment_table(grid, network, filled.at(network.voxels), spacing)
    loops = network.loops if cleanup else len(parts.sizes) + cavities - euler
    points = grid.user_coordinates(network.lines.points)
    places = nodes.loc[nodes["kind"] == "junction", [f"{axis}_um" for axis in "zyx"[-mask.ndim :]]]
    return Measurements(
        summary=summary.summarise(bulk, loops, segments, nodes),
        segments=segments,
        nodes=nodes,
        skeleton=grid.user_mask(voxels),
        paths=np.split(points, network.lines.last + 1)[:-1],
        junctions=places.to_numpy() / spacing,
        depth_profile=summary.depth_profile(bulk, *_pieces(network, points[:, 0], grid.unit)),
        diameter_profile=summary.diameter_profile(segments, grid.unit),
        voxel_size=voxel_size,
    )


def skeletonize(mask: Any, voxel_size: Sequence[float] | float | None = None) -> np.ndarray:
    """The skeleton that `measure` gives. Only the voxels' shape matters: with no size they are cubes."""
    mask = _checked_mask(mask)
    grid = Grid.of(mask, _checked_spacing(1 if voxel_size is None else voxel_size, mask.ndim))
    topology.fill_cavities(grid, topology.components(grid))
    return grid.user_mask(finish(skeletonizing(grid, cleanup=True))[0])


def check_size(shape: Sequence[int]) -> None:
    """Refuse a mask that is too large to measure, before any of it is read."""
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(
            f"The mask has {math.prod(shape):,} voxels, over the limit of {MAX_VOXELS:,} for measuring: "
            "crop it, and measure the parts."
        )


def _checked_mask(mask: Any) -> np.ndarray:
    array = mask.image() if isinstance(mask, io.Scan) else mask
    shape = np.shape(array)
    if len(shape) not in (2, 3) or 0 in shape or (isinstance(mask, io.Scan) and "S" in mask.axes):
        raise InputError(
            f"Cannot measure a mask of shape {shape}: give one stack (z, y, x) or picture (y, x)."
        )
    check_size(shape)
    array = io.as_mask(array)
    if (count := np.count_nonzero(array)) > MAX_VESSEL_VOXELS:
        raise InputError(
            f"The mask has {count:,} vessel voxels, over the limit of {MAX_VESSEL_VOXELS:,} for measuring: "
            "check that vessels are the non-zero voxels, or crop it."
        )
    return array


def _checked_spacing(voxel_size: Sequence[float] | float, ndim: int) -> VoxelSize:
    sizes = checked_voxel_size(voxel_size, ndim)
    if max(sizes) > MAX_ANISOTROPY * min(sizes):
        raise InputError(
            f"The voxel size {sizes} is over {MAX_ANISOTROPY} times longer on one axis than on another: "
            "give every side in µm."
        )
    return sizes


def _checked_region(roi: Any, shape: tuple[int, ...]) -> np.ndarray:
    if isinstance(roi, str | os.PathLike):
        return io.read_region(roi, shape)
    region = roi.image() if isinstance(roi, io.Scan) else roi
    if np.shape(region) not in (shape, shape[-2:]):
        raise InputError(
            f"The region has shape {np.shape(region)} but the mask has {shape}: draw it on this scan."
        )
    region = io.as_mask(region, name="The region")
    if not region.any():
        raise InputError("The region is empty: draw it on this scan, or measure without one.")
    return np.broadcast_to(region, shape)


def _slice_counts(mask: np.ndarray, region: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Vessel and tissue voxels in each slice."""
    if region is None:
        counts = [(np.count_nonzero(plane), plane.size) for plane in mask]
    else:
        pairs = zip(mask, region, strict=True)
        counts = [(np.count_nonzero(plane & inside), np.count_nonzero(inside)) for plane, inside in pairs]
    vessel, tissue = np.array(counts).T
    return vessel, tissue


def _pieces(network: Network, depths: np.ndarray, unit: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Depths, lengths and diameters of pieces of centreline, each of which crosses less than a slice."""
    lines = network.lines
    steps = np.delete(np.arange(len(depths)), lines.last)
    rises = depths[steps + 1] - depths[steps]
    counts = np.ceil(4 * np.abs(rises)).astype(np.intp).clip(1)
    step = np.repeat(np.arange(len(steps)), counts)
    along = (np.arange(len(step)) - (np.cumsum(counts) - counts)[step] + 0.5) / counts[step]
    lengths = (lines.arc[steps + 1] - lines.arc[steps]) * unit / counts
    diameters = network.diameters[lines.owner[steps]] * unit
    return depths[steps][step] + along * rises[step], lengths[step], diameters[step]
