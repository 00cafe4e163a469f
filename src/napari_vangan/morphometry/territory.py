"""Which path each vessel voxel belongs to, so that a section stops where the next vessel begins."""

from dataclasses import dataclass

import numpy as np

from napari_vangan.morphometry.bitmaps import CHUNK, Bitmap, pop_lowest, voxels_of
from napari_vangan.morphometry.compiled import kernel, unsigned
from napari_vangan.morphometry.curves import ratio
from napari_vangan.morphometry.graph import Graph
from napari_vangan.morphometry.grid import VESSEL, VESSEL_OUTSIDE, Grid
from napari_vangan.morphometry.signals import Channels, values_at

TICKS = 4  # to a voxel, in the clock that orders the flood
ROUNDING = 1e-3  # ticks added, so that rounding errors cannot put a whole number in the tick before
MARKS = 251  # cell values left for paths


def marks(graph: Graph) -> np.ndarray:
    """The cell value for each path. Values repeat, to fit a byte, but two neighbours seldom share one."""
    order = np.argsort(graph.components, kind="stable")
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - np.searchsorted(graph.components[order], graph.components[order])
    return (VESSEL_OUTSIDE + 1 + places % MARKS).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Territories:
    """The path that each vessel voxel belongs to. A lump with no path has no voxels here."""

    grid: Grid
    voxels: np.ndarray
    seeds: np.ndarray  # the one that each of `voxels` grew from
    seed_paths: np.ndarray
    count: int  # of paths

    def means(self, given: Bitmap, channels: Channels) -> Channels:
        """Each channel's mean for each path, over its voxels of the `given` mask where there is a number."""
        if not channels:
            return {}
        vessel, nobody = self.grid.vessel, self.count
        paths = np.full(len(vessel), nobody, np.int32)  # for each vessel voxel in order
        for start in range(0, len(self.voxels), CHUNK):
            part = slice(start, start + CHUNK)
            paths[vessel.ranks(self.voxels[part])] = self.seed_paths[self.seeds[part]]
        paths[vessel.ranks(voxels_of(*Bitmap(vessel.words & ~given.words).runs))] = nobody

        starts, stops = vessel.runs
        _, height, width = self.grid.cells.shape
        z, y = np.divmod(starts // width, height)
        firsts = ((z - 1) * (height - 2) + y - 1) * (width - 2) + starts % width - 1  # without the rim
        totals, done = np.zeros((len(channels), 2, self.count)), 0
        for runs in np.array_split(np.arange(len(starts)), len(vessel) // CHUNK + 1):
            indices = voxels_of(firsts[runs], firsts[runs] + stops[runs] - starts[runs])
            owners, done = paths[done : done + len(indices)].astype(np.intp), done + len(indices)
            for (sums, counts), channel in zip(totals, channels.values(), strict=True):
                values = values_at(self.grid.depths.turned(channel), indices)
                counted = np.where(np.isfinite(values), owners, nobody)
                sums += np.bincount(counted, values, nobody + 1)[:-1]
                counts += np.bincount(counted, minlength=nobody + 1)[:-1]
        return {suffix: ratio(*total) for suffix, total in zip(channels, totals, strict=True)}


def divide(grid: Grid, graph: Graph) -> Territories:
    """Replace VESSEL in the grid's cells by the mark of the path whose inscribed balls are nearest."""
    paths = graph.paths
    # The stretch of a thin branch that lies inside its trunk claims nothing.
    own = graph.radii <= graph.paths.min(graph.radii)[paths.owner] + 1
    own |= ((paths.from_ends >= graph.end_radii[paths.owner]) | graph.free[paths.owner]).all(axis=1)
    room = len(grid.vessel) + len(own)
    seeds = graph.voxels[own], paths.points[own], graph.radii[own], marks(graph)[paths.owner][own]
    voxels, sources = _flood(grid.cells, grid.spacing, room, *seeds)
    return Territories(grid, voxels, sources, paths.owner[own], len(paths))


@kernel
def _flood(
    cells: np.ndarray,
    spacing: np.ndarray,
    room: int,
    seeds: np.ndarray,
    centres: np.ndarray,
    radii: np.ndarray,
    values: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Grow every seed through the vessel, in order of distance from it less its radius."""
    depth, height, width = cells.shape
    flat = cells.reshape(-1)
    start = 0.0
    for radius in radii:
        start = max(start, np.ceil(radius))
    latest = int(TICKS * (start + depth * spacing[0] + height * spacing[1] + width * spacing[2]))
    waiting = np.full(latest + 1, -1, np.int32)  # for each tick, the head of a linked list of entries
    voxels, sources, links = np.empty(room, np.int64), np.empty(room, np.int32), np.empty(room, np.int32)
    for i in range(len(seeds)):
        tick = int(TICKS * (start - radii[i]) + ROUNDING)
        voxels[i], sources[i], links[i], waiting[tick] = seeds[i], i, waiting[tick], i
        flat[seeds[i]] = values[i]
    count, strides = len(seeds), (height * width, width, 1)
    for now in range(latest + 1):
        while waiting[now] >= 0:
            entry = unsigned(waiting[now])
            waiting[now], source, here = links[entry], unsigned(sources[entry]), voxels[entry]
            free = 0
            for face in range(6):
                free |= (flat[unsigned(here + (face % 2 * 2 - 1) * strides[face // 2])] == VESSEL) << face
            if not free:
                continue
            row, x = divmod(unsigned(here), unsigned(width))
            z, y = divmod(row, unsigned(height))
            away = (
                z * spacing[0] - centres[source, 0],
                y * spacing[1] - centres[source, 1],
                x * spacing[2] - centres[source, 2],
            )
            square, faces = away[0] ** 2 + away[1] ** 2 + away[2] ** 2, unsigned(free)
            while faces:
                face, faces = pop_lowest(faces)
                axis, sign = unsigned(face >> 1), (face & 1) * 2 - 1
                voxel = here + sign * strides[axis]
                flat[unsigned(voxel)] = values[source]
                distance = np.sqrt(abs(square + spacing[axis] * (2 * sign * away[axis] + spacing[axis])))
                tick = unsigned(max(int(TICKS * (start - radii[source] + distance) + ROUNDING), now))
                new = unsigned(count)
                voxels[new], sources[new], links[new], waiting[tick] = voxel, source, waiting[tick], count
                count += 1
    return voxels[:count], sources[:count]
