"""Closing short gaps and removing specks, in the probabilities, so that every threshold gains from it.

A gap is closed only from the tip of a vessel, onwards in its own direction, and along a path where the
network saw something. Vessels that pass each other have no tip there, and so stay apart.
"""

import heapq
import math
from itertools import product
from typing import NamedTuple

import numba
import numpy as np

THRESHOLD = 0.5
SPECK = 50.0  # the least sum over a piece's voxels of their confidence, 2p − 1
TIP_REACH = 7  # steps back along a vessel that give its direction
TIP_VOXELS = 700  # more than this within that reach is the wall of a wide vessel
FLAT_END = 17  # the most of its 26 neighbours that are vessel, for a voxel on a tip
TIP_WIDTH = 0.7  # the most that those voxels lie off the tip's axis, as a share of their reach along it
LONGEST_GAP = 16  # in voxels
GAP_COST = 12.0  # the most that a bridge's sum of −log(2p), over its length, may be
CONE = 0.35  # the least cosine between a tip's direction and a step away from it
FADED = 0.2  # what is left of a speck's probabilities

UNVISITED, FARTHEST = 1, 2**16 - 1
_STEPS = tuple(step for step in product((-1, 0, 1), repeat=3) if any(step))
Voxel = tuple[int, int, int]
# Plain loops and tuples below, where array expressions would take numba seconds to compile.
_compiled = numba.njit(cache=True, nogil=True)


class Grid(NamedTuple):
    """The mask with a rim of one voxel, so that a flood through it needs no check of bounds."""

    state: np.ndarray  # 0 for background, `UNVISITED` for vessel, or more by a flood's count of steps, from 1
    flat: np.ndarray  # the same in one row, where an index stands for a voxel
    around: np.ndarray  # from an index to its 26 neighbours'
    queue: np.ndarray  # the last flood's indices, nearest first


def clean_up(probabilities: np.ndarray) -> None:
    """In place, bridge the gaps and then fade the specks.

    Parameters
    ----------
    probabilities : numpy.ndarray
        float32, (z, y, x), in cubic voxels.
    """
    found = np.flatnonzero(probabilities > THRESHOLD)
    if not found.size:
        return
    state = np.zeros([side + 2 for side in probabilities.shape], np.uint16)
    rows = found // probabilities.shape[2]
    vessel = (
        found + 2 * rows + 2 * state.shape[2] * (rows // probabilities.shape[1]) + _index(state, (0, 0, 0))
    )
    state.ravel()[vessel] = UNVISITED
    around = np.dot(_STEPS, state.strides) // state.itemsize
    # Only the part that a flood fills takes any memory.
    grid = Grid(state, state.ravel(), around, np.empty(probabilities.size + 1, np.intp))
    candidates = vessel[_farthest_voxels(grid, vessel)]
    grid.flat[vessel] = UNVISITED
    _close_gaps(probabilities, grid, candidates, np.zeros(state.size, bool), GAP_COST)
    _fade_specks(probabilities, grid, vessel, SPECK)


@_compiled
def _inside(p: np.ndarray, z: int, y: int, x: int) -> bool:
    return 0 <= z < p.shape[0] and 0 <= y < p.shape[1] and 0 <= x < p.shape[2]


@_compiled
def _index(state: np.ndarray, voxel: Voxel) -> int:
    return ((voxel[0] + 1) * state.shape[1] + voxel[1] + 1) * state.shape[2] + voxel[2] + 1


@_compiled
def _voxel(state: np.ndarray, index: int) -> Voxel:
    row, x = divmod(index, state.shape[2])
    z, y = divmod(row, state.shape[1])
    return z - 1, y - 1, x - 1


@_compiled
def _flood(grid: Grid, start: int, reach: int | np.int64, most: int | np.int64) -> np.ndarray:
    """Visit and list the vessel within `reach` steps of `start`, or about the nearest `most` voxels."""
    _, flat, around, queue = grid
    queue[0], flat[start] = start, UNVISITED + 1
    done, found = 0, 1
    while done < found <= most:
        here = queue[done]
        done += 1
        if flat[here] - UNVISITED > reach:
            break
        for step in around:
            beside = np.uintp(here + step)  # a signed index would be checked for wrapping round
            if flat[beside] == UNVISITED:
                flat[beside], queue[found] = min(flat[here] + 1, FARTHEST), beside
                found += 1
    return queue[:found]


@_compiled
def _farthest_voxels(grid: Grid, vessel: np.ndarray) -> np.ndarray:
    """Which of the voxels `vessel` start a flood through a piece, or end one. Every tip is among these."""
    farthest, flat = np.empty(len(vessel), np.bool_), grid.flat
    for number, here in enumerate(vessel):
        if flat[here] == UNVISITED:
            _flood(grid, here, len(flat), len(flat))
        most, beside = 0, 0
        for step in grid.around:
            count = flat[np.uintp(here + step)]
            most, beside = max(most, count), beside + (count > 0)
        farthest[number] = flat[here] == UNVISITED + 1 or (most <= flat[here] and beside <= FLAT_END)
    return farthest


@_compiled
def _heading(state: np.ndarray, indices: np.ndarray) -> tuple[float, float, float]:
    """The unit vector out of a tip, from the vessel voxels near it; zeros if it is no tip."""
    if len(indices) > TIP_VOXELS:
        return 0.0, 0.0, 0.0
    near = [_voxel(state, index) for index in indices]
    tip, dz, dy, dx = near[0], 0.0, 0.0, 0.0
    for z, y, x in near:
        dz, dy, dx = dz + tip[0] - z, dy + tip[1] - y, dx + tip[2] - x
    length = math.sqrt(dz * dz + dy * dy + dx * dx) + 1e-9
    dz, dy, dx = dz / length, dy / length, dx / length
    along = across = 0.0
    for z, y, x in near:
        i, j, k = tip[0] - z, tip[1] - y, tip[2] - x
        back = i * dz + j * dy + k * dx
        along, across = max(along, back), max(across, i * i + j * j + k * k - back * back)
    return (dz, dy, dx) if math.sqrt(across) < TIP_WIDTH * along else (0.0, 0.0, 0.0)


@_compiled
def _close_gaps(p: np.ndarray, grid: Grid, candidates: np.ndarray, tried: np.ndarray, budget: float) -> None:
    for start in candidates:
        if tried[start]:
            continue
        tip, near = _voxel(grid.state, start), _flood(grid, start, np.int64(TIP_REACH), np.int64(TIP_VOXELS))
        dz, dy, dx = heading = _heading(grid.state, near)
        is_tip = dz != 0 or dy != 0 or dx != 0
        for index in near:
            # From this close, the answer would be the same.
            if (is_tip or len(near) > TIP_VOXELS) and grid.flat[index] <= UNVISITED + 4:
                tried[index] = True
            grid.flat[index] = UNVISITED
        # A vessel that leaves the box has no tip.
        if is_tip and _inside(p, round(tip[0] + 2 * dz), round(tip[1] + 2 * dy), round(tip[2] + 2 * dx)):
            # What is this close through the vessel itself is no other side of a gap.
            near = _flood(grid, start, np.int64(LONGEST_GAP), np.int64(10 * TIP_VOXELS))
            _bridge(p, grid.state, tip, heading, budget)
            for index in near:
                grid.flat[index] = UNVISITED


@_compiled
def _bridge(
    p: np.ndarray, state: np.ndarray, tip: Voxel, heading: tuple[float, float, float], budget: float
) -> None:
    """Find the likeliest path from a tip to an unvisited vessel (Dijkstra), and raise it."""
    came_from = {tip: tip}
    side = 2 * LONGEST_GAP + 1
    cheapest = np.full((side, side, side), budget, np.float32)  # round the tip
    waiting = [(0.0, tip, tip)]
    while waiting:
        cost, here, before = heapq.heappop(waiting)
        if here != tip:
            if here in came_from:
                continue
            came_from[here] = before
        if state[here[0] + 1, here[1] + 1, here[2] + 1] == UNVISITED:
            while here != tip:
                here = came_from[here]
                _raise_around(p, state, here)
            return
        for dz, dy, dx in _STEPS:
            z, y, x = here[0] + dz, here[1] + dy, here[2] + dx
            i, j, k = z - tip[0], y - tip[1], x - tip[2]
            away = math.sqrt(i * i + j * j + k * k)
            ahead = i * heading[0] + j * heading[1] + k * heading[2]
            if away > LONGEST_GAP or ahead < CONE * away - 1 or not _inside(p, z, y, x):
                continue
            doubt = max(-math.log(p[z, y, x] / THRESHOLD + 1e-9), 0.05)
            total = cost + doubt * math.sqrt(dz * dz + dy * dy + dx * dx)
            if total < cheapest[i, j, k]:  # negative offsets wrap round, each to a place of its own
                cheapest[i, j, k] = total
                heapq.heappush(waiting, (total, (z, y, x), here))


@_compiled
def _raise_around(p: np.ndarray, state: np.ndarray, voxel: Voxel) -> None:
    """Lift a voxel and the six beside it to just over the threshold, so that a higher one opens the gap."""
    for dz, dy, dx in _STEPS:
        z, y, x = voxel[0] + dz, voxel[1] + dy, voxel[2] + dx
        if abs(dz) + abs(dy) + abs(dx) == 1 and _inside(p, z, y, x):
            p[z, y, x] = max(p[z, y, x], THRESHOLD + 0.02)
            state[z + 1, y + 1, x + 1] = max(state[z + 1, y + 1, x + 1], UNVISITED)
    p[voxel] = max(p[voxel], THRESHOLD + 0.04)
    z, y, x = voxel
    state[z + 1, y + 1, x + 1] = max(state[z + 1, y + 1, x + 1], UNVISITED)


@_compiled
def _fade_specks(p: np.ndarray, grid: Grid, vessel: np.ndarray, least: float) -> None:
    """A piece that crosses a thin slab from face to face may be small, and is kept."""
    for start in vessel:
        if grid.flat[start] != UNVISITED:
            continue
        piece, confidence = _flood(grid, start, p.size, p.size), 0.0
        low = high = _voxel(grid.state, start)
        for index in piece:
            z, y, x = _voxel(grid.state, index)
            confidence += 2 * p[z, y, x] - 1
            low = min(low[0], z), min(low[1], y), min(low[2], x)
            high = max(high[0], z), max(high[1], y), max(high[2], x)
            if confidence >= least:
                break
        crosses = False
        for axis in range(3):
            crosses |= high[axis] - low[axis] + 1 == p.shape[axis]
        if confidence < least and not crosses:
            _fade(p, grid.state[1:, 1:, 1:], [_voxel(grid.state, index) for index in piece])


@_compiled
def _fade(p: np.ndarray, visited: np.ndarray, piece: list[Voxel]) -> None:
    """Fade a piece and the slopes that lead up to it, which a lower threshold would show as a shell."""
    done = 0
    while done < len(piece):
        here = piece[done]
        done += 1
        for dz, dy, dx in _STEPS:
            z, y, x = here[0] + dz, here[1] + dy, here[2] + dx
            if _inside(p, z, y, x) and not visited[z, y, x] and FADED < p[z, y, x] <= min(p[here], THRESHOLD):
                visited[z, y, x] = FARTHEST
                piece.append((z, y, x))
        p[here] *= FADED
