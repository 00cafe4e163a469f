"""The skeleton of a mask, less the spurs that a rough wall gives it."""

import numpy as np

from napari_vangan.morphometry import pinholes
from napari_vangan.morphometry.bitmaps import neighbourhoods, voxels_of
from napari_vangan.morphometry.cores import scales
from napari_vangan.morphometry.curves import norm
from napari_vangan.morphometry.distance import wall_distances
from napari_vangan.morphometry.exits import exits
from napari_vangan.morphometry.graph import Graph, trace
from napari_vangan.morphometry.grid import Grid
from napari_vangan.morphometry.lumens import fill_open_lumens
from napari_vangan.morphometry.sections import sections
from napari_vangan.morphometry.thinning import Thinner
from napari_vangan.morphometry.topology import Components, fill_cavities
from napari_vangan.progress import Progress, Work, subprogress

# What a dead end must do to be a branch. Lengths are in voxels or in radii, as each name says.
SURE_PARENT_RADII, SURE_VOXELS = 8, 6  # one that is longer than these together is a branch
MIN_PARENT_RADII = 1.5  # it must reach this far from its parent's axis, and a voxel more
WINDING = 0.7  # a winding one is taken to reach at least this share of its length
MIN_OWN_RADII, MIN_VOXELS = 1.5, 2.5  # its free part must be longer than these, and than its parent's radius


def cleaned(parts: Components) -> tuple[Components, np.ndarray]:
    """Plug pinholes and fill open lumens, once cavities are filled. Return the components, and the plugs."""
    grid, plugs = parts.grid, pinholes.plug(parts.refreshed())
    plugged = grid.vessel
    if len(plugs):  # they may have sealed a leaking wall
        fill_cavities(grid)
    fill_open_lumens(grid)
    # A plug that lines a lumen is part of that lumen from now on.
    lining = neighbourhoods(grid.vessel.words & ~plugged.words, plugs, grid.row, grid.plane) != 0
    return parts.refreshed(), plugs[~lining]


def skeletonizing(parts: Components, plugs: np.ndarray, cleanup: bool) -> Work[tuple[np.ndarray, Graph]]:
    """The skeleton's voxels, and its graph."""
    yield Progress("Finding centrelines", 0)
    distances = wall_distances(parts.grid)
    last = exits(parts) if cleanup else plugs[:0]
    # Plugs go first, so that the skeleton stays in the mask.
    thinner = Thinner(parts, distances, first=plugs, last=last)
    yield from subprogress(thinner.thinning(), 0.2, 0.8)
    while True:
        yield Progress("Finding centrelines", 0.8)
        skeleton = thinner.voxels
        voxels = voxels_of(*skeleton.runs)
        graph = trace(parts, skeleton, voxels, distances[parts.vessel.ranks(voxels)])
        if not cleanup or not (unwanted := _spurs(parts.grid, graph)).any():
            return voxels, graph
        points = unwanted[graph.paths.owner]
        points[np.column_stack([graph.paths.first, graph.paths.last])[~graph.free]] = False
        thinner.remove(graph.voxels[points])


def _spurs(grid: Grid, graph: Graph) -> np.ndarray:
    """Dead ends that do not stand out from the vessel that they leave."""
    paths = graph.paths
    leaves = graph.free.sum(axis=1) == 1
    row, root = np.arange(len(paths)), graph.free[:, 0].astype(int)  # root: which end is the junction
    parent, tip = graph.end_radii[row, root], graph.end_radii[row, 1 - root]
    chords = paths.points[paths.last] - paths.points[paths.first]
    voxel = np.maximum(1, norm(chords) / np.maximum(norm(chords / grid.spacing), 1))  # along the chord
    doubtful = leaves & (paths.lengths < SURE_PARENT_RADII * parent + SURE_VOXELS * voxel)
    reach = norm(chords) + tip
    spurs = doubtful & (np.maximum(reach, WINDING * paths.lengths) < MIN_PARENT_RADII * parent + voxel)

    # A flattened vessel is wider than its radius says. A true branch has left it where its section is
    # narrower than the way back to the junction, and goes on for longer than it or its parent is thick.
    doubtful &= ~spurs
    step, sigma, _ = scales(grid, graph.mean_radii[doubtful])
    lines = paths.only(doubtful).resampled(step).smoothed(sigma)
    back = lines.from_ends[np.arange(len(lines.points)), root[doubtful][lines.owner]]
    clear = sections(grid, lines, lines.lengths + 1).longest < back
    length = lines.mean(clear) * lines.lengths + tip[doubtful]
    thickness = np.maximum(tip[doubtful], paths.mean(graph.radii, _outer_half(graph, root))[doubtful])
    spurs[doubtful] = length < np.max(
        [MIN_OWN_RADII * thickness, MIN_VOXELS * voxel[doubtful], parent[doubtful]], axis=0
    )

    # A junction keeps two paths, so the longer prong of a forked end stays as the vessel's end.
    listed = np.flatnonzero(spurs)
    junctions = graph.nodes[listed, root[listed]]
    order = np.lexsort((reach[listed].round(6), junctions))
    listed, junctions = listed[order], junctions[order]
    place = np.arange(len(listed)) - np.searchsorted(junctions, junctions)
    spurs[listed[place >= np.maximum(graph.degrees[junctions] - 2, 0)]] = False
    return spurs


def _outer_half(graph: Graph, root: np.ndarray) -> np.ndarray:
    paths = graph.paths
    return (paths.from_ends[:, 0] >= paths.from_ends[:, 1]) != root[paths.owner].astype(bool)
