"""Closing short gaps and removing specks, in the probabilities, so that every threshold gains from it.

A gap is closed only from the tip of a vessel, onwards in its own direction, and along a path where the
network saw something. Vessels that pass each other have no tip there, and so stay apart.
"""

import heapq
import math
from itertools import product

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

_STEPS = tuple(step for step in product((-1, 0, 1), repeat=3) if any(step))
Voxel = tuple[int, int, int]
# Plain loops and tuples below, where array expressions would take numba seconds to compile.
_compiled = numba.njit(cache=True, nogil=True)


def clean_up(probabilities: np.ndarray) -> None:
    """In place, bridge the gaps and then fade the specks.

    Parameters
    ----------
    probabilities : numpy.ndarray
        float32, (z, y, x), in cubic voxels.
    """
    vessel = np.flatnonzero(probabilities > THRESHOLD)
    if not vessel.size:
        return
    steps = np.zeros(probabilities.shape, np.int32)  # one array for all, since a fresh one is slow to touch
    candidates = vessel[_farthest_voxels(probabilities, vessel, steps)]
    steps.ravel()[vessel] = 0
    _close_gaps(probabilities, candidates, steps, np.zeros(steps.shape, bool), GAP_COST)
    _fade_specks(probabilities, vessel, steps, SPECK)


@_compiled
def _inside(p: np.ndarray, z: int, y: int, x: int) -> bool:
    return 0 <= z < p.shape[0] and 0 <= y < p.shape[1] and 0 <= x < p.shape[2]


@_compiled
def _flood(
    p: np.ndarray, steps: np.ndarray, start: Voxel, reach: int | np.int64, most: int | np.int64
) -> list[Voxel]:
    """The vessel voxels within `reach` steps of `start`, nearest first, or about the first `most` of them.

    Each one's count of steps, from 1, is written to `steps`, where 0 means not yet visited.
    """
    found, done = [start], 0
    steps[start] = 1
    while done < len(found) <= most:
        z, y, x = found[done]
        done += 1
        count = steps[z, y, x]
        if count > reach:
            break
        for i in range(max(z - 1, 0), min(z + 2, p.shape[0])):
            for j in range(max(y - 1, 0), min(y + 2, p.shape[1])):
                for k in range(max(x - 1, 0), min(x + 2, p.shape[2])):
                    if p[i, j, k] > THRESHOLD and not steps[i, j, k]:
                        steps[i, j, k] = count + 1
                        found.append((i, j, k))
    return found


@_compiled
def _voxel(p: np.ndarray, index: int) -> Voxel:
    return index // (p.shape[1] * p.shape[2]), index // p.shape[2] % p.shape[1], index % p.shape[2]


@_compiled
def _farthest_voxels(p: np.ndarray, vessel: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Which of the voxels `vessel` start a flood through a piece, or end one. Every tip is among these."""
    farthest = np.empty(len(vessel), np.bool_)
    for number in range(len(vessel)):
        z, y, x = _voxel(p, vessel[number])
        if not steps[z, y, x]:
            _flood(p, steps, (z, y, x), p.size, p.size)
        last, beside = True, 0
        for dz, dy, dx in _STEPS:
            i, j, k = z + dz, y + dy, x + dx
            if _inside(p, i, j, k):
                last = steps[i, j, k] <= steps[z, y, x]
                beside += steps[i, j, k] > 0
                if not last:
                    break
        farthest[number] = steps[z, y, x] == 1 or (last and beside <= FLAT_END)
    return farthest


@_compiled
def _heading(near: list[Voxel]) -> tuple[float, float, float]:
    """The unit vector out of a tip, from the vessel voxels `near` it; zeros if it is no tip."""
    if len(near) > TIP_VOXELS:
        return 0.0, 0.0, 0.0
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
def _close_gaps(
    p: np.ndarray, candidates: np.ndarray, own: np.ndarray, tried: np.ndarray, budget: float
) -> None:
    for index in candidates:
        tip = _voxel(p, index)
        if tried[tip]:
            continue
        near = _flood(p, own, tip, np.int64(TIP_REACH), np.int64(TIP_VOXELS))
        dz, dy, dx = heading = _heading(near)
        is_tip = dz != 0 or dy != 0 or dx != 0
        for voxel in near:
            if (is_tip or len(near) > TIP_VOXELS) and own[voxel] <= 4:  # it would give the same answer
                tried[voxel] = True
            own[voxel] = 0
        # A vessel that leaves the box has no tip.
        if is_tip and _inside(p, round(tip[0] + 2 * dz), round(tip[1] + 2 * dy), round(tip[2] + 2 * dx)):
            # What is this close through the vessel itself is no other side of a gap.
            near = _flood(p, own, tip, np.int64(LONGEST_GAP), np.int64(10 * TIP_VOXELS))
            _bridge(p, own, tip, heading, budget)
            for voxel in near:
                own[voxel] = 0


@_compiled
def _bridge(
    p: np.ndarray, own: np.ndarray, tip: Voxel, heading: tuple[float, float, float], budget: float
) -> None:
    """Find the likeliest path from a tip to a vessel that is not `own` (Dijkstra), and raise it."""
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
        if p[here] > THRESHOLD and not own[here]:
            while here != tip:
                here = came_from[here]
                _raise_around(p, here)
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
def _raise_around(p: np.ndarray, voxel: Voxel) -> None:
    """Lift a voxel and the six beside it to just over the threshold, so that a higher one opens the gap."""
    for dz, dy, dx in _STEPS:
        z, y, x = voxel[0] + dz, voxel[1] + dy, voxel[2] + dx
        if abs(dz) + abs(dy) + abs(dx) == 1 and _inside(p, z, y, x):
            p[z, y, x] = max(p[z, y, x], THRESHOLD + 0.02)
    p[voxel] = max(p[voxel], THRESHOLD + 0.04)


@_compiled
def _fade_specks(p: np.ndarray, vessel: np.ndarray, steps: np.ndarray, least: float) -> None:
    """A piece that crosses a thin slab from face to face may be small, and is kept."""
    for index in vessel:
        start = _voxel(p, index)
        if steps[start]:
            continue
        piece = _flood(p, steps, start, p.size, p.size)
        confidence, low, high = 0.0, start, start
        for z, y, x in piece:
            confidence += 2 * p[z, y, x] - 1
            low = min(low[0], z), min(low[1], y), min(low[2], x)
            high = max(high[0], z), max(high[1], y), max(high[2], x)
        crosses = False
        for axis in range(3):
            crosses |= high[axis] - low[axis] + 1 == p.shape[axis]
        if confidence < least and not crosses:
            _fade(p, steps, piece)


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
                visited[z, y, x] = 1
                piece.append((z, y, x))
        p[here] *= FADED
