"""Which path each vessel voxel belongs to, so that a section stops where the next vessel begins."""

from dataclasses import dataclass

import numpy as np

from napari_vangan.morphometry.compiled import kernel
from napari_vangan.morphometry.curves import ratio
from napari_vangan.morphometry.graph import Graph
from napari_vangan.morphometry.grid import VESSEL, VESSEL_OUTSIDE, Grid
from napari_vangan.morphometry.signals import Channels, values_at

TICKS = 4  # to a voxel


def marks(count: int) -> np.ndarray:
    """The cell value for each path. Values repeat, to fit a byte; two neighbours seldom share one."""
    return (VESSEL_OUTSIDE + 1 + np.arange(count) % 251).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Territories:
    """The path that each vessel voxel belongs to. A lump with no path has no voxels here."""

    grid: Grid
    voxels: np.ndarray
    paths: np.ndarray
    count: int  # of paths

    def means(self, mask: np.ndarray, channels: Channels) -> Channels:
        """Each channel's mean for each path, over its voxels of `mask` where the channel has a number."""
        if not channels:
            return {}
        indices = _unpadded(self.voxels, self.grid.cells.shape)
        in_mask, means = values_at(mask, indices), {}
        for suffix, channel in channels.items():
            values = values_at(self.grid.depths.turned(channel), indices)
            counted = in_mask & np.isfinite(values)
            paths = self.paths[counted]
            sums = np.bincount(paths, values[counted], self.count)
            means[suffix] = ratio(sums, np.bincount(paths, minlength=self.count))
        return means


def divide(grid: Grid, graph: Graph) -> Territories:
    """Replace VESSEL in the grid's cells by the mark of the path whose inscribed balls are nearest."""
    paths = graph.paths
    # The stretch of a thin branch that lies inside its trunk claims nothing.
    own = graph.radii <= graph.paths.min(graph.radii)[paths.owner] + 1
    own |= ((paths.from_ends >= graph.end_radii[paths.owner]) | graph.free[paths.owner]).all(axis=1)
    faces = grid.offsets[[4, 10, 12, 14, 16, 22]]
    room = sum(int(np.count_nonzero(plane == VESSEL)) for plane in grid.cells) + len(own)
    seeds = graph.voxels[own], paths.points[own], graph.radii[own], marks(len(paths))[paths.owner][own]
    voxels, sources = _flood(grid.cells, grid.spacing, faces, room, *seeds)
    return Territories(grid, voxels, paths.owner[own][sources], len(paths))


@kernel
def _unpadded(voxels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The voxels' flat indices in an array without the grid's rim."""
    indices = np.empty(len(voxels), np.int64)
    for i in range(len(voxels)):
        row, x = divmod(voxels[i], shape[2])
        z, y = divmod(row, shape[1])
        indices[i] = ((z - 1) * (shape[1] - 2) + y - 1) * (shape[2] - 2) + x - 1
    return indices


@kernel
def _flood(
    cells: np.ndarray,
    spacing: np.ndarray,
    faces: np.ndarray,
    room: int,
    seeds: np.ndarray,
    centres: np.ndarray,
    radii: np.ndarray,
    values: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Grow every seed through the vessel, in order of distance from it less its radius."""
    _, height, width = cells.shape
    flat = cells.reshape(-1)
    start = 0.0
    for radius in radii:
        start = max(start, radius)
    latest = int(TICKS * (2 * start + 50))
    waiting = np.full(latest + 1, -1, np.int32)  # for each tick, the head of a linked list of entries
    voxels, sources, links = np.empty(room, np.int64), np.empty(room, np.int32), np.empty(room, np.int32)
    for i in range(len(seeds)):
        tick = int(TICKS * (start - radii[i]))
        voxels[i], sources[i], links[i], waiting[tick] = seeds[i], i, waiting[tick], i
        flat[seeds[i]] = values[i]
    count = len(seeds)
    for now in range(latest + 1):
        while waiting[now] >= 0:
            entry = waiting[now]
            waiting[now], i = links[entry], sources[entry]
            for face in faces:
                voxel = voxels[entry] + face
                if flat[voxel] != VESSEL:
                    continue
                flat[voxel] = values[i]
                row, x = divmod(voxel, width)
                z, y = divmod(row, height)
                square = (z * spacing[0] - centres[i, 0]) ** 2 + (y * spacing[1] - centres[i, 1]) ** 2
                distance = np.sqrt(square + (x * spacing[2] - centres[i, 2]) ** 2)
                tick = min(max(int(TICKS * (start - radii[i] + distance)), now), latest)
                voxels[count], sources[count], links[count], waiting[tick] = voxel, i, waiting[tick], count
                count += 1
    return voxels[:count], sources[:count]
