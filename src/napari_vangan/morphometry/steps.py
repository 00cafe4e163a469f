"""Measuring a mask, from the user's arguments to the finished tables."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.morphometry import profiles, territory, topology
from napari_vangan.morphometry.checks import checked_mask, checked_region, checked_spacing
from napari_vangan.morphometry.depths import Depths
from napari_vangan.morphometry.distance import tissue_distances
from napari_vangan.morphometry.grid import Grid
from napari_vangan.morphometry.measurements import Measurements, mask_of
from napari_vangan.morphometry.metrics import LARGE_VESSEL_UM, Vessels, summarise
from napari_vangan.morphometry.network import building
from napari_vangan.morphometry.segments import node_table, segment_table
from napari_vangan.morphometry.signals import checked_channels
from napari_vangan.morphometry.skeleton import cleaned, skeletonizing
from napari_vangan.morphometry.skin import Skin
from napari_vangan.morphometry.surface import wall_area
from napari_vangan.morphometry.topology import Components
from napari_vangan.morphometry.voxel_counts import count_voxels
from napari_vangan.progress import Progress, Work, finish, subprogress


def measure(
    mask: Any,
    voxel_size: Sequence[float] | float | None = None,
    *,
    roi: Any = None,
    cleanup: bool = True,
    skin: Skin | None = None,
    depth_range: tuple[float, float] | None = None,
    depth: str = "+z",
    signal: Any = None,
    large_vessel_um: float = LARGE_VESSEL_UM,
) -> Measurements:
    """Measure the vessels in a mask.

    Parameters
    ----------
    mask : array or Scan
        A (z, y, x) stack or a (y, x) picture that holds zero and one other value.
    voxel_size : sequence of float or float, optional
        µm along each axis. A Scan's own is used if none is given.
    roi : array, Scan or path, optional
        The tissue to measure, as a mask or the path of a mask or Fiji ROI file. By default, the whole box.
    cleanup : bool
        Prune spurs, merge junction clusters, and fill pinholes and open lumens. Without it, components and
        loops are the mask's Betti numbers.
    skin : Skin, optional
        The scan's skin. The tissue then starts at its surface, depth is measured from there, and the summary
        gains the skin's metrics.
    depth_range : (float, float), optional
        The depths to measure, in µm below the surface or, with no skin, below the first slice.
    depth : str
        The direction in which depth increases if there is no skin: "+z", "-z", "+y", "-y", "+x" or "-x".
    signal : Scan, array or dict of arrays, optional
        The scan, or any maps on its grid. Each segment gets its mean in each band or channel.
    large_vessel_um : float
        The diameter that divides small vessels from large ones.

    Returns
    -------
    Measurements

    Raises
    ------
    InputError
        If an argument does not fit the mask, or the mask is ambiguous or too large.
    """
    return finish(
        measuring(
            mask,
            voxel_size,
            roi=roi,
            cleanup=cleanup,
            skin=skin,
            depth_range=depth_range,
            depth=depth,
            signal=signal,
            large_vessel_um=large_vessel_um,
        )
    )


def measuring(
    mask: Any,
    voxel_size: Sequence[float] | float | None = None,
    *,
    roi: Any = None,
    cleanup: bool = True,
    skin: Skin | None = None,
    depth_range: tuple[float, float] | None = None,
    depth: str = "+z",
    signal: Any = None,
    large_vessel_um: float = LARGE_VESSEL_UM,
) -> Work[Measurements]:
    """`measure`, as a generator that yields its progress."""
    if voxel_size is None and isinstance(mask, io.Scan):
        voxel_size = mask.voxel_size
    if not 0 < large_vessel_um < math.inf:
        raise InputError(f"The boundary of large vessels is a diameter in µm, not {large_vessel_um}.")
    yield Progress("Reading the mask", 0)
    mask = checked_mask(mask)
    depths = Depths(mask.shape, checked_spacing(voxel_size, mask.ndim), skin, depth_range, depth)
    region = None if roi is None else checked_region(roi, mask.shape)
    channels = checked_channels(signal, mask.shape)
    grid = Grid.of(mask, depths, region)

    yield Progress("Measuring vessels", 0.1)
    counts = count_voxels(grid, region, channels)
    given = Components.of(grid)
    euler = 0 if cleanup else topology.euler_number(grid)
    cavities = topology.fill_cavities(grid)
    parts, plugs = cleaned(given) if cleanup else (given.refreshed(), np.empty(0, np.int64))
    counts.wall_area = wall_area(parts, plugs) / 1e3 ** (grid.ndim - 1)
    yield Progress("Measuring vessels", 0.2)
    counts.distances_um = tissue_distances(grid).astype(float) * grid.unit

    voxels, graph = yield from subprogress(skeletonizing(parts, plugs, cleanup), 0.3, 0.7)
    starts, stops = given.vessel.runs
    # An island in a cavity is part of the vessel around it.
    counts.component_sizes = np.bincount(parts.at(starts), stops - starts) if cleanup else given.sizes
    owners = territory.divide(grid, graph)
    network = yield from subprogress(building(grid, graph, cleanup), 0.7, 0.95)

    yield Progress("Measuring vessels", 0.95)
    points = grid.user_coordinates(network.lines.points)
    point_depths = depths.at(points) if grid.ndim == 3 else np.zeros(len(points))
    nodes = node_table(grid, network)
    segments = segment_table(grid, network, graph.components[network.paths], point_depths)
    for suffix, means in owners.means(given.vessel, channels).items():
        segments[f"mean_signal{suffix}"] = means[network.paths]
    is_dermal = np.ones(len(segments), bool)
    if skin:
        middles = segments[["mid_z_um", "mid_y_um", "mid_x_um"]].to_numpy() / depths.voxel_size
        is_dermal = depths.below(middles, skin.epidermis_base) >= 0
    loops = network.loops if cleanup else len(given.sizes) + cavities - euler
    vessels = Vessels(counts, segments, nodes, loops, is_dermal, large_vessel_um)
    junctions = nodes.loc[nodes["kind"] == "junction", [f"{axis}_um" for axis in "zyx"[-grid.ndim :]]]
    lines = network.lines
    return Measurements(
        summary=summarise(vessels, grid.ndim, skin is not None),
        segments=segments,
        nodes=nodes,
        skeleton_voxels=grid.user_indices(voxels),
        paths=[points[span] for span in map(slice, lines.first.tolist(), (lines.last + 1).tolist())],
        junctions=junctions.to_numpy() / depths.voxel_size,
        depth_profile=profiles.depth_profile(depths, counts, network, point_depths, grid.unit),
        diameter_profile=profiles.diameter_profile(segments, grid.unit),
        depths=depths,
    )


def warm_up() -> None:
    """Load all of the compiled code, or compile it if this is the first use since installing.

    Call it in a thread while the user is busy, and the first measurement will not have to wait.
    """
    mask = np.zeros((9, 24, 24), bool)
    mask[3:7, 4:8] = mask[3:7, :12, 6:10] = mask[2:7, 15:20] = True  # a cross, and a tube that is made hollow
    mask[3:6, 16:19] = False
    surface = np.zeros(mask.shape[1:])
    measure(mask, 1, skin=Skin(surface, surface + 1, mask.shape, None), signal=mask)


def skeletonize(mask: Any, voxel_size: Sequence[float] | float | None = None) -> np.ndarray:
    """The skeleton that `measure` gives.

    Parameters
    ----------
    mask : array or Scan
        As for `measure`.
    voxel_size : sequence of float or float, optional
        Only the voxels' shape matters. With no size they are cubes.

    Returns
    -------
    numpy.ndarray
        A boolean mask of the centrelines.
    """
    mask = checked_mask(mask)
    grid = Grid.of(
        mask, Depths(mask.shape, checked_spacing(1 if voxel_size is None else voxel_size, mask.ndim))
    )
    topology.fill_cavities(grid)
    parts, plugs = cleaned(Components.of(grid))
    voxels, _ = finish(skeletonizing(parts, plugs, cleanup=True))
    return mask_of(grid.user_indices(voxels), mask.shape)
