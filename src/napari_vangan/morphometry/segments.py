"""The tables with a row for each segment and for each node. docs/metrics.md defines the columns."""

import numpy as np
import pandas as pd

from napari_vangan.morphometry.cores import direction_spans
from napari_vangan.morphometry.curves import Curves, angle, norm, ratio, unit
from napari_vangan.morphometry.grid import Grid
from napari_vangan.morphometry.network import Network

CHORD_SIDES = 4  # the shortest chord for the sum of angles, in units of a voxel's longest side
MAX_BRANCHES = 16  # more than this meet only in a sponge, where an angle means nothing


def node_table(grid: Grid, network: Network) -> pd.DataFrame:
    degrees, nodes = network.degrees, network.nodes.ravel()
    places = np.zeros((len(degrees), 3))
    places[nodes] = network.lines.ends.reshape(-1, 3)
    kinds = np.select([degrees > 2, degrees == 2], ["junction", "ring"], "end")
    kinds = np.where(np.bincount(nodes, network.cut_ends.ravel()) > 0, "cut", kinds)
    position = grid.user_coordinates(places) * grid.depths.voxel_size
    return pd.DataFrame(
        {
            "node": np.arange(1, len(degrees) + 1),
            "kind": kinds,
            "branches": degrees,
            **{f"{axis}_um": values for axis, values in zip("zyx"[-grid.ndim :], position.T, strict=True)},
            "branch_angle_deg": _branch_angles(grid, network),
        }
    )


def segment_table(
    grid: Grid, network: Network, component: np.ndarray, point_depths: np.ndarray
) -> pd.DataFrame:
    lines = network.lines
    lengths, diameters = lines.lengths * grid.unit, network.diameters * grid.unit
    chords = norm(lines.ends[:, 1] - lines.ends[:, 0]) * grid.unit
    chords[network.nodes[:, 0] == network.nodes[:, 1]] = 0  # exactly, or a loop's tortuosity would be huge
    middles = grid.user_coordinates(lines.at(lines.lengths / 2)) * grid.depths.voxel_size
    if grid.ndim == 3:
        solid = {
            "lateral_diameter_um": diameters * np.sqrt(network.flattening),
            "axial_diameter_um": diameters / np.sqrt(network.flattening),
            "cylinder_volume_um3": np.pi / 4 * diameters**2 * lengths,
            "depth_um": lines.mean(point_depths),
        }
    else:
        solid = {"strip_area_um2": diameters * lengths}
    return pd.DataFrame(
        {
            "segment": np.arange(1, len(lines) + 1),
            "component": component + 1,
            "length_um": lengths,
            "diameter_um": diameters,
            **solid,
            "chord_um": chords,
            "tortuosity": ratio(lengths, chords),
            "sum_of_angles_deg": _turning(lines, np.maximum(network.diameters, CHORD_SIDES * grid.coarsest)),
            "cut": network.cut_ends.any(axis=1) | network.grazing,
            "start_node": network.nodes[:, 0] + 1,
            "end_node": network.nodes[:, 1] + 1,
            **{f"mid_{axis}_um": values for axis, values in zip("zyx"[-grid.ndim :], middles.T, strict=True)},
        }
    )


def _turning(lines: Curves, step: np.ndarray) -> np.ndarray:
    """Degrees turned between chords of about `step`, which are too long to feel the voxels.

    Over the length, this is the sum of angles metric of Bullitt et al. 2003, without its torsion term.
    """
    coarse = lines.resampled(step)
    inner = np.ones(len(coarse.points), bool)
    inner[coarse.first] = inner[coarse.last] = False
    chords = np.diff(coarse.points, axis=0, append=coarse.points[:1])
    turns = coarse.mean(angle(np.roll(chords, 1, axis=0), chords), inner)
    return np.nan_to_num(turns) * (coarse.counts - 1)  # the half chord at each end turns like the rest


def _branch_angles(grid: Grid, network: Network) -> np.ndarray:
    """For each junction, the smallest angle between two of its branches."""
    lines, degrees = network.lines, network.degrees
    spans = np.minimum(direction_spans(grid, network.diameters), lines.lengths / 2)
    ways = unit(lines.inside_ends(np.column_stack([spans, spans])) - lines.ends).reshape(-1, 3)
    nodes = network.nodes.ravel()
    order = np.argsort(nodes, kind="stable")
    order = order[((degrees > 2) & (degrees <= MAX_BRANCHES))[nodes[order]]]
    nodes, ways = nodes[order], ways[order]
    smallest = np.full(len(degrees), np.nan)
    for shift in range(1, MAX_BRANCHES):
        pairs = np.flatnonzero(nodes[shift:] == nodes[:-shift])
        np.fmin.at(smallest, nodes[pairs], angle(ways[pairs], ways[pairs + shift]))
    return smallest
