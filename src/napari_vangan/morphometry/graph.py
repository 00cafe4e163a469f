"""From skeleton voxels to nodes and the paths between them.

skan traces the same paths, as a test checks. It is not used because it compiles for seconds in every new
process, which is longer than measuring a scan takes (benchmarks/measure_speed.py).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from napari_vangan.morphometry.compiled import kernel
from napari_vangan.morphometry.curves import Curves
from napari_vangan.morphometry.grid import CENTRE, CUBE, Grid, bits, neighbourhoods
from napari_vangan.morphometry.thinning import RESTING

_SQUARES = (CUBE**2).sum(axis=1)
# A diagonal step is no link of its own where two shorter steps lead the same way.
_DETOURS = [
    bits((square > _SQUARES) & (((CUBE - step) ** 2).sum(axis=1) < square))
    for step, square in zip(CUBE, _SQUARES, strict=True)
]


@dataclass(frozen=True, eq=False)
class Graph:
    """Paths of voxels. Junction voxels that touch are one node, and a ring has one node on it."""

    paths: Curves
    voxels: np.ndarray  # flat index of each point of `paths`
    radii: np.ndarray  # from each point to the wall
    nodes: np.ndarray  # (paths, 2): the node at each end, numbered from 0

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.bincount(self.nodes.ravel())

    @cached_property
    def free(self) -> np.ndarray:
        """(paths, 2): whether no other path meets this end."""
        return self.degrees[self.nodes] == 1

    @cached_property
    def end_radii(self) -> np.ndarray:
        return self.radii[np.column_stack([self.paths.first, self.paths.last])]

    @cached_property
    def mean_radii(self) -> np.ndarray:
        return self.paths.mean(self.radii)


def linked(pairs: np.ndarray, count: int) -> np.ndarray:
    """A label for each of `count` things, equal where (n, 2) `pairs` link them."""
    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def renumbered(nodes: np.ndarray) -> np.ndarray:
    return np.unique(nodes, return_inverse=True)[1].reshape(nodes.shape)


def trace(grid: Grid, state: np.ndarray, voxels: np.ndarray, radii: np.ndarray) -> Graph:
    """The graph of the sorted `voxels` that thinning left in `state`. A lone voxel makes no path."""
    codes = neighbourhoods(state, voxels, grid.offsets, RESTING)
    found = []
    for bit in range(CENTRE):
        here = np.flatnonzero((codes >> bit & 1 == 1) & (codes & _DETOURS[bit] == 0))
        found.append(np.column_stack([here, np.searchsorted(voxels, voxels[here] + grid.offsets[bit])]))
    links = np.concatenate(found)
    degrees = np.bincount(links.ravel(), minlength=len(voxels))
    within = (degrees[links] > 2).all(axis=1)
    clusters = linked(links[within], len(voxels))

    halves = links[~within].ravel()  # half-link h leaves voxel halves[h], and arrives at halves[h ^ 1]
    by_voxel = np.argsort(halves, kind="stable")
    steps, counts = _walk(
        halves, by_voxel, np.searchsorted(halves[by_voxel], np.arange(len(voxels))), degrees
    )
    last = np.cumsum(counts) - 1
    ends = steps[np.column_stack([last - counts + 1, last])]
    paths = Curves(grid.positions(voxels[steps]), counts, degrees[ends[:, 0]] == 2)
    return Graph(paths, voxels[steps], radii[steps].astype(float), renumbered(clusters[ends]))


@kernel
def _walk(
    halves: np.ndarray, by_voxel: np.ndarray, starts: np.ndarray, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The voxels of every path, and how many each has."""
    steps, counts = np.empty(len(halves), np.int64), np.empty(len(halves) // 2, np.int64)
    walked = np.zeros(len(halves) // 2, np.uint8)
    size = paths = 0
    for rings in range(2):  # what is left after starting from every node is rings
        for half in by_voxel:
            if walked[half // 2] or (degrees[halves[half]] == 2 and not rings):
                continue
            begun = size
            steps[size] = halves[half]
            size += 1
            while not walked[half // 2]:
                walked[half // 2] = 1
                voxel = halves[half ^ 1]
                steps[size] = voxel
                size += 1
                if degrees[voxel] == 2:
                    half = by_voxel[starts[voxel]] + by_voxel[starts[voxel] + 1] - (half ^ 1)
            counts[paths] = size - begun
            paths += 1
    return steps[:size], counts[:paths]
