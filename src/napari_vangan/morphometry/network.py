"""Smooth centrelines that meet where the vessels' axes meet, and stop where the vessels stop."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_vangan.morphometry.cores import Cores, finding_cores, scales
from napari_vangan.morphometry.curves import Curves, dot, norm
from napari_vangan.morphometry.exits import is_cut
from napari_vangan.morphometry.graph import Graph, renumbered
from napari_vangan.morphometry.grid import Grid
from napari_vangan.morphometry.sections import tips
from napari_vangan.morphometry.topology import connected
from napari_vangan.progress import Work

ANCHOR = 0.01  # the pull of a junction's voxels on its position, where one branch's axis pulls with 1
MAX_MOVE_RADII = 4  # a junction is moved no further than this from its voxels
MAX_CLUSTER_VOXELS = 4  # a path that ends further than this from its junction's centre is not led there
# Two junctions merge if they are nearer than the greatest of these, and the path between them is short.
MERGE_THINNEST_RADII, MERGE_WIDEST_RADII, MERGE_VOXELS = 1.5, 0.5, 1.5
MERGE_PATH_RADII = 8


@dataclass(frozen=True, eq=False)
class Network:
    """One entry for each segment."""

    lines: Curves
    nodes: np.ndarray  # (segments, 2), numbered from 0
    diameters: np.ndarray
    flattening: np.ndarray  # lateral over axial diameter
    cut_ends: np.ndarray  # (segments, 2): whether this end is at the border or the region's edge
    grazing: np.ndarray
    paths: np.ndarray  # the path of the graph that each came from

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.bincount(self.nodes.ravel())

    @property
    def loops(self) -> int:
        """Independent cycles: segments − nodes + connected pieces."""
        count = len(self.degrees)
        return len(self.nodes) - count + int(connected(self.nodes, count).max(initial=-1)) + 1


def building(grid: Grid, graph: Graph, cleanup: bool) -> Work[Network]:
    """The segments of a graph whose territories have been marked in the grid."""
    cores = yield from finding_cores(grid, graph)
    nodes, kept = graph.nodes, np.ones(len(graph.nodes), bool)
    places = _junction_places(grid, graph, cores, nodes, kept)
    if cleanup:
        nodes, kept = _merged(graph, cores, places)
        places = _junction_places(grid, graph, cores, nodes, kept)
    ends, free, closed = places[nodes], graph.free, graph.paths.closed
    starts, headings = cores.lines.ends, cores.headings
    cut_ends = np.zeros_like(free)
    reach, cut_ends[free] = tips(grid, starts[free], headings[free], cores.end_radii[free])
    reach -= np.where(cut_ends[free], 0, cores.end_radii[free])
    ends[free] = starts[free] + reach[:, None] * headings[free]
    # A straight ray can meet the wall of a vessel that bends or narrows on its way out of the scan.
    leaves = is_cut(grid, graph.voxels[np.column_stack([graph.paths.first, graph.paths.last])])
    short = free & leaves & (dot(graph.paths.ends - ends, headings) > cores.end_radii) & ~cut_ends
    ends[short], cut_ends[short] = graph.paths.ends[short], True
    ends[closed] = starts[closed]
    # In a sponge, junction voxels touch over a long way. Lines to their centre would run through nothing.
    far = (
        norm((graph.paths.ends - _means(graph.paths.ends, graph.nodes)[graph.nodes]) / grid.spacing)
        > MAX_CLUSTER_VOXELS
    )
    ends[far] = graph.paths.ends[far]

    # An end may now lie within the core. The core then gives way, so that the line does not double back.
    step, sigma, _ = scales(grid, cores.diameters / 2)
    room = np.where(free, 0, np.maximum(cores.diameters / 2, 1)[:, None])
    trim = np.maximum(room - dot(ends - starts, headings), 0)
    loops = nodes[:, 0] == nodes[:, 1]
    trim[loops] = np.minimum(trim, cores.lines.lengths[:, None] / 4)[loops]
    trim[closed] = 0
    curved = loops | (trim.sum(axis=1) < cores.lines.lengths)
    lines = cores.lines.resampled(step, trim).between(ends, curved).resampled(step).smoothed(sigma / 2)

    # A lump that is hardly longer than it is wide is a component, but has no centreline.
    crossed = ~curved & (dot(ends[:, 1] - ends[:, 0], headings[:, 1]) < 0)
    kept &= ~(free.all(axis=1) & (crossed | (lines.lengths < cores.diameters / 2)))
    return Network(
        lines.only(kept),
        renumbered(nodes[kept]),
        cores.diameters[kept],
        cores.flattening[kept],
        cut_ends[kept],
        cores.grazing[kept],
        np.flatnonzero(kept),
    )


def _totals(values: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """For each node, the sum of the values at the ends that meet there."""
    sums = np.zeros((nodes.max(initial=-1) + 1, *values.shape[2:]))
    np.add.at(sums, nodes, values)
    return sums


def _means(points: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    return _totals(points, nodes) / np.bincount(nodes.ravel()).clip(1)[:, None]


def _junction_places(
    grid: Grid, graph: Graph, cores: Cores, nodes: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """For each node, the point nearest to the axes of its branches, if that is close by and in the vessel."""
    voxels = _means(graph.paths.ends, nodes)
    across = np.eye(3) - cores.headings[..., :, None] * cores.headings[..., None, :]
    across *= (cores.trust * kept)[:, None, None, None]
    pulls = _totals(across @ (cores.lines.ends - voxels[nodes])[..., None], nodes)
    moves = np.linalg.solve(_totals(across, nodes) + ANCHOR * np.eye(3), pulls)[..., 0]
    radii = np.zeros(len(voxels))
    np.maximum.at(radii, nodes, graph.end_radii)
    sound = (
        (norm(moves) < MAX_MOVE_RADII * radii)
        & grid.is_vessel(voxels + moves)
        & grid.is_vessel(voxels + moves / 2)
    )
    for part in (0.25, 0.5, 0.75):  # nor may a move pull a branch out through the wall
        before = cores.lines.ends + part * (voxels[nodes] - cores.lines.ends)
        pulled_out = grid.is_vessel(before) & ~grid.is_vessel(before + part * moves[nodes])
        sound[nodes[pulled_out & kept[:, None]]] = False
    return voxels + moves * sound[:, None]


def _merged(graph: Graph, cores: Cores, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nodes after joining junctions that lie within one another's branches, and the paths that remain."""
    nodes = graph.nodes
    thinnest = np.full(len(places), np.inf)
    np.minimum.at(thinnest, nodes, cores.diameters[:, None] / 2)
    widest = graph.end_radii.max(axis=1)
    near = np.maximum(MERGE_THINNEST_RADII * thinnest[nodes].min(axis=1), MERGE_WIDEST_RADII * widest)
    near = np.maximum(near, MERGE_VOXELS)
    gaps = places[nodes[:, 1]] - places[nodes[:, 0]]
    passed = dot(gaps, graph.paths.ends[:, 1] - graph.paths.ends[:, 0]) < 0  # each has moved past the other
    near[passed] *= 2
    links = ~graph.free.any(axis=1) & (norm(gaps) < near) & (graph.paths.lengths < MERGE_PATH_RADII * widest)

    # Nearest first, and judged from each group's centre, so that a row of junctions cannot merge end to end.
    group, kept = np.arange(len(places)), np.ones(len(nodes), bool)
    centres, members = places.copy(), {node: [node] for node in nodes[links].ravel().tolist()}
    for path in np.flatnonzero(links)[np.argsort(norm(gaps[links]), kind="stable")]:
        a, b = group[nodes[path]].tolist()
        if a != b and norm(centres[a] - centres[b]) < near[path]:
            members[a] += members.pop(b)
            group[members[a]] = a
            centres[a] = places[members[a]].mean(axis=0)
            kept[path] = False
    return group[nodes], kept
