"""Closing short gaps and removing specks, in the probabilities, so that every threshold gains from it.

A gap is closed only from the tip of a vessel, onwards in its own direction, and along a path where the
network saw something. Vessels that pass each other have no tip there, and so stay apart.
"""

import heapq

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

_STEPS = np.argwhere(np.ones((3, 3, 3))) - 1
_STEPS = _STEPS[_STEPS.any(axis=1)]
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
    _close_gaps(probabilities, _farthest_voxels(probabilities, vessel), GAP_COST)
    _fade_specks(probabilities, vessel, SPECK)


@_compiled
def _inside(p: np.ndarray, z: int, y: int, x: int) -> bool:
    return 0 <= z < p.shape[0] and 0 <= y < p.shape[1] and 0 <= x < p.shape[2]


@_compiled
def _flood(
    p: np.ndarray, steps: np.ndarray, start: tuple[int, int, int], reach: int, most: int
) -> list[tuple[int, int, int]]:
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
def _voxel(p: np.ndarray, index: int) -> tuple[int, int, int]:
    return index // (p.shape[1] * p.shape[2]), index // p.shape[2] % p.shape[1], index % p.shape[2]


@_compiled
def _farthest_voxels(p: np.ndarray, vessel: np.ndarray) -> np.ndarray:
    """Where a flood through each piece starts, and wherever it runs out. Every tip is among these."""
    steps = np.zeros(p.shape, np.int32)
    farthest = []
    for index in vessel:
        start = _voxel(p, index)
        if steps[start]:
            continue
        farthest.append(start)
        for z, y, x in _flood(p, steps, start, p.size, p.size):
            last, beside = True, 0
            for dz, dy, dx in _STEPS:
                if _inside(p, z + dz, y + dy, x + dx):
                    last = steps[z + dz, y + dy, x + dx] <= steps[z, y, x]
                    beside += steps[z + dz, y + dy, x + dx] > 0
                    if not last:
                        break
            if last and beside <= FLAT_END:
                farthest.append((z, y, x))
    return np.array(farthest)


@_compiled
def _heading(near: list[tuple[int, int, int]]) -> np.ndarray:
    """The unit vector out of a tip, from the vessel voxels `near` it; zeros if it is no tip."""
    heading = np.zeros(3)
    if len(near) > TIP_VOXELS:
        return heading
    tip = near[0]
    for voxel in near:
        for axis in range(3):
            heading[axis] += tip[axis] - voxel[axis]
    heading /= np.sqrt((heading**2).sum()) + 1e-9
    along = across = 0.0
    for z, y, x in near:
        back = (tip[0] - z) * heading[0] + (tip[1] - y) * heading[1] + (tip[2] - x) * heading[2]
        along = max(along, back)
        across = max(across, (tip[0] - z) ** 2 + (tip[1] - y) ** 2 + (tip[2] - x) ** 2 - back**2)
    return heading * (np.sqrt(across) < TIP_WIDTH * along)


@_compiled
def _close_gaps(p: np.ndarray, candidates: np.ndarray, budget: float) -> None:
    own, tried = np.zeros(p.shape, np.uint8), np.zeros(p.shape, np.bool_)
    for row in candidates:
        tip = (row[0], row[1], row[2])
        if tried[tip]:
            continue
        near = _flood(p, own, tip, TIP_REACH, TIP_VOXELS)
        heading = _heading(near)
        z, y, x = np.rint(np.array(tip) + 2 * heading).astype(np.int64)
        if heading.any() or len(near) > TIP_VOXELS:  # its neighbours would give the same answer
            for voxel in near:
                tried[voxel] |= own[voxel] <= 4
        if heading.any() and _inside(p, z, y, x):  # a vessel that leaves the box has no tip
            for voxel in near:
                own[voxel] = 0
            # What is this close through the vessel itself is no other side of a gap.
            near = _flood(p, own, tip, LONGEST_GAP, 10 * TIP_VOXELS)
            _bridge(p, own, tip, heading, budget)
        for voxel in near:
            own[voxel] = 0


@_compiled
def _bridge(
    p: np.ndarray, own: np.ndarray, tip: tuple[int, int, int], heading: np.ndarray, budget: float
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
            away = np.sqrt(i * i + j * j + k * k)
            ahead = i * heading[0] + j * heading[1] + k * heading[2]
            if away > LONGEST_GAP or ahead < CONE * away - 1 or not _inside(p, z, y, x):
                continue
            doubt = max(-np.log(p[z, y, x] / THRESHOLD + 1e-9), 0.05)
            total = cost + doubt * np.sqrt(dz * dz + dy * dy + dx * dx)
            if total < cheapest[i, j, k]:  # negative offsets wrap round, each to a place of its own
                cheapest[i, j, k] = total
                heapq.heappush(waiting, (total, (z, y, x), here))


@_compiled
def _raise_around(p: np.ndarray, voxel: tuple[int, int, int]) -> None:
    """Lift a voxel and the six beside it to just over the threshold, so that a higher one opens the gap."""
    for dz, dy, dx in _STEPS:
        z, y, x = voxel[0] + dz, voxel[1] + dy, voxel[2] + dx
        if abs(dz) + abs(dy) + abs(dx) == 1 and _inside(p, z, y, x):
            p[z, y, x] = max(p[z, y, x], THRESHOLD + 0.02)
    p[voxel] = max(p[voxel], THRESHOLD + 0.04)


@_compiled
def _fade_specks(p: np.ndarray, vessel: np.ndarray, least: float) -> None:
    """A piece that crosses a thin slab from face to face may be small, and is kept."""
    steps = np.zeros(p.shape, np.int32)
    for index in vessel:
        start = _voxel(p, index)
        if steps[start]:
            continue
        piece = _flood(p, steps, start, p.size, p.size)
        confidence = 0.0
        for voxel in piece:
            confidence += 2 * p[voxel] - 1
        if confidence >= least:
            continue
        voxels = np.array(piece)
        if min([p.shape[axis] - np.ptp(voxels[:, axis]) for axis in range(3)]) > 1:
            _fade(p, steps, piece)


@_compiled
def _fade(p: np.ndarray, visited: np.ndarray, piece: list[tuple[int, int, int]]) -> None:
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
