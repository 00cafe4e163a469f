"""From skeleton voxels to nodes and the paths between them.

skan traces the same paths, as a test checks. It is not used because it compiles for seconds in every new
process, which is longer than measuring a scan takes (benchmarks/measure_speed.py).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_vangan.morphometry.bitmaps import Bitmap, around, count_bits, pop_lowest, rank
from napari_vangan.morphometry.compiled import kernel, unsigned
from napari_vangan.morphometry.curves import Curves
from napari_vangan.morphometry.grid import CENTRE, CUBE, NEXT_PLANE, NEXT_ROW, bits
from napari_vangan.morphometry.topology import Components, connected

_SQUARES = (CUBE**2).sum(axis=1)
# A diagonal step is no link of its own where two shorter steps lead the same way.
_DETOURS = np.array(
    [
        bits((square > _SQUARES) & (((CUBE - step) ** 2).sum(axis=1) < square))
        for step, square in zip(CUBE, _SQUARES, strict=True)
    ]
)


@dataclass(frozen=True, eq=False)
class Graph:
    """Paths of voxels. Junction voxels that touch are one node, and a ring has one node on it."""

    paths: Curves
    voxels: np.ndarray  # the voxel at each point of `paths`
    radii: np.ndarray  # from each point to the wall
    nodes: np.ndarray  # (paths, 2): the node at each end, numbered from 0
    components: np.ndarray  # of each path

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


def renumbered(nodes: np.ndarray) -> np.ndarray:
    return np.unique(nodes, return_inverse=True)[1].reshape(nodes.shape)


def trace(parts: Components, skeleton: Bitmap, voxels: np.ndarray, radii: np.ndarray) -> Graph:
    """The graph of a skeleton, whose sorted `voxels` have these `radii`. A lone voxel makes no path.

    Paths are listed from their component's centre outwards, and each starts at its more central end.
    So whatever later depends on their order does not depend on how the scan is stored.
    """
    links = _links(skeleton.words, skeleton.before, voxels, parts.grid.offsets)
    degrees = np.bincount(links.ravel(), minlength=len(voxels))
    within = np.minimum(degrees[links[:, 0]], degrees[links[:, 1]]) > 2
    clusters = connected(links[within], len(voxels))

    halves = links[~within].ravel()  # half-link h leaves voxel halves[h], and arrives at halves[h ^ 1]
    # The two half-links that leave a voxel inside a path add up to this, so either one gives the other.
    sums = np.bincount(halves, np.arange(len(halves)), len(voxels)).astype(np.int64)
    walked, found = np.zeros(len(halves) // 2, bool), []
    for rings in (False, True):  # what is left after starting from every node is rings
        starts = np.flatnonzero(np.repeat(~walked, 2) if rings else degrees[halves] != 2)
        here, there = voxels[halves[starts]], voxels[halves[starts ^ 1]]
        starts = starts[np.lexsort((parts.remoteness(there), parts.remoteness(here), parts.at(here)))]
        found.append(_walk(starts, halves, sums, degrees, walked))
    steps, counts = (np.concatenate(both) for both in zip(*found, strict=True))
    last = np.cumsum(counts) - 1
    ends = steps[np.column_stack([last - counts + 1, last])]
    paths = Curves(parts.grid.positions(voxels[steps]), counts, degrees[ends[:, 0]] == 2)
    components = parts.at(voxels[ends[:, 0]])
    return Graph(paths, voxels[steps], radii[steps].astype(float), renumbered(clusters[ends]), components)


@kernel
def _links(words: np.ndarray, before: np.ndarray, voxels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The (n, 2) ranks of the voxels that are linked."""
    room = 0
    for voxel in voxels:
        room += count_bits(unsigned(around(words, voxel, offsets[NEXT_ROW], offsets[NEXT_PLANE])))
    links, count = np.empty((room // 2, 2), np.int64), 0
    for i in range(len(voxels)):
        neighbours = around(words, voxels[i], offsets[NEXT_ROW], offsets[NEXT_PLANE])
        earlier = unsigned(neighbours & (1 << CENTRE) - 1)
        while earlier:
            bit, earlier = pop_lowest(earlier)
            if not neighbours & _DETOURS[bit]:
                links[count, 0], links[count, 1] = i, rank(words, before, voxels[i] + offsets[bit])
                count += 1
    return links[:count]


@kernel
def _walk(
    starts: np.ndarray, halves: np.ndarray, sums: np.ndarray, degrees: np.ndarray, walked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The voxels of every new path that begins with one of the half-links `starts`, and how many each has."""
    steps, counts = np.empty(len(halves), np.int64), np.empty(len(starts), np.int64)
    size = paths = 0
    for half in starts:
        if walked[half // 2]:
            continue
        begun = size
        steps[size] = halves[half]
        size += 1
        while not walked[half // 2]:
            walked[half // 2] = True
            voxel = halves[half ^ 1]
            steps[size] = voxel
            size += 1
            if degrees[voxel] == 2:
                half = sums[voxel] - (half ^ 1)
        counts[paths] = size - begun
        paths += 1
    return steps[:size], counts[:paths]
