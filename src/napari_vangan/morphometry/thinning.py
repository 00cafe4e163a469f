"""Thinning that keeps the topology, stays centred, loses no vessel and favours no direction.

Voxels are peeled in layers, in order of their distance from the wall, which centres the result on any voxel
shape (Pudney 1998). Most of a layer lies on deeper vessel and goes at once, since the order cannot matter.

The rest is the vessel's ridge, which is peeled in passes. A voxel must be removable both before a pass and at
its turn, or a crack would run along a flat vessel. A voxel must stay behind it, so a pass takes at most
one voxel off any side, and cannot unzip a vessel of even width from its end. Voxels take their turns from the
shallowest surroundings to the deepest, not in the array's order, so a flipped mask gives a flipped skeleton.
"""

from itertools import pairwise

import numpy as np

from napari_vangan.morphometry.bitmaps import Bitmap, around, count_bits, has, pop_lowest, put, rank
from napari_vangan.morphometry.compiled import helper, kernel, unsigned
from napari_vangan.morphometry.grid import CENTRE, CUBE, NEXT_PLANE, NEXT_ROW, bits
from napari_vangan.morphometry.simple_points import is_free, is_simple, mirrored
from napari_vangan.morphometry.topology import Components
from napari_vangan.progress import Progress, Work

DEPTH_STEPS = 32  # to a voxel, in the whole numbers that depths are kept as
LAYER = 0.5  # voxels, or the voxel's shortest side if that is less
MAX_TURNS = 8  # passes along a finely sampled axis, for each one along the others

# A candidate's turn is one number to sort by. From its highest bits: the depth of its surroundings, its
# remoteness, and its place among the candidates.
_REMOTENESS_BITS, _PLACE_BITS = 22, 27
_MAX_DEPTH = 2**16 - 1
_CUBE_BITS = len(CUBE)


class Thinner:
    """The vessel voxels, as they shrink to curves."""

    def __init__(self, parts: Components, distances: np.ndarray, first: np.ndarray, last: np.ndarray) -> None:
        """`distances` are from the wall, for each vessel voxel in order. `first` and `last` override them."""
        self._parts, self._offsets = parts, parts.grid.offsets
        self._depths = _rounded(distances)
        self._depths[parts.vessel.ranks(first)] = 0
        self._depths[parts.vessel.ranks(last)] = _MAX_DEPTH
        self._passes = _passes(parts.grid.spacing, parts.grid.ndim)
        self._present = parts.vessel.words.copy()
        self._deeper = parts.vessel.words.copy()  # their layer is not reached yet
        self._resting = np.zeros(len(self._present), np.uint64)  # they cannot go until a neighbour does
        self._due = np.zeros(len(self._present), np.uint64)  # their turn in this pass is still to come

    @property
    def voxels(self) -> Bitmap:
        return Bitmap(self._present.copy())

    def thinning(self) -> Work[None]:
        thickness = max(1, round(DEPTH_STEPS * min(LAYER, self._parts.grid.spacing.min())))
        layer_of_depth = (np.arange(int(self._depths.max(initial=0)) + 1) + thickness // 4) // thickness
        ordered, bounds = _by_layer(*self._parts.vessel.runs, self._depths, layer_of_depth)
        ridge = ordered[:0]  # what is left of earlier layers and touches deeper ones
        for start, stop in pairwise(np.unique(bounds).tolist()):
            yield Progress("Finding centrelines", start / len(ordered))
            left = _peel_freely(self._present, self._deeper, ordered[start:stop], self._offsets)
            ridge = np.concatenate([ridge, left])
            self._peel(ridge)
            ridge = _touching(self._present, self._deeper, ridge, self._offsets)

    def remove(self, unwanted: np.ndarray) -> None:
        """Take some of the skeleton's voxels away, and thin the stumps that they leave."""
        self._peel(self._take_away(unwanted))

    def _take_away(self, voxels: np.ndarray) -> np.ndarray:
        return _take_away(self._present, self._resting, voxels, self._offsets)

    def _peel(self, queue: np.ndarray) -> None:
        """Remove all that can go of `queue`, and of the resting voxels that this exposes."""
        state = self._present, self._deeper, self._resting, self._offsets
        idle = turn = 0
        while len(queue) and idle < len(self._passes):
            queue, candidates = _candidates(*state, queue, self._passes[turn % len(self._passes)])
            turn, idle = turn + 1, idle + 1
            if len(candidates):
                turns = self._in_turn(candidates)
                stayed, gone = _remove(self._present, self._deeper, self._offsets, self._due, turns)
                queue, idle = np.concatenate([queue, stayed, self._take_away(gone)]), 0
        _rest(self._resting, queue)

    def _in_turn(self, candidates: np.ndarray) -> np.ndarray:
        candidates.sort()
        voxels, vessel = candidates >> _CUBE_BITS, self._parts.vessel
        remoteness = self._parts.remoteness(voxels)
        turns = _turns(voxels, remoteness, self._depths, vessel.words, vessel.before, self._offsets)
        turns.sort()
        return candidates[turns & (2**_PLACE_BITS - 1)]


def _passes(spacing: np.ndarray, ndim: int) -> list[int]:
    """For each pass of a round, the sides to peel from: all whose steps are equally long, shortest first."""
    lengths = np.linalg.norm(CUBE * spacing, axis=1).round(6) * ((ndim == 3) | (CUBE[:, 0] == 0))
    return [
        bits(lengths == length)
        for length in np.unique(lengths)[1:]
        for _ in range(int(np.clip(round(1 / length), 1, MAX_TURNS)))
    ]


@kernel
def _rounded(distances: np.ndarray) -> np.ndarray:
    depths = np.empty(len(distances), np.uint16)
    for i in range(len(distances)):
        depths[i] = min(int(distances[i] * DEPTH_STEPS + 0.499), _MAX_DEPTH)
    return depths


@kernel
def _by_layer(
    starts: np.ndarray, stops: np.ndarray, depths: np.ndarray, layers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The voxels of the runs, layer after layer, and where each layer begins: a counting sort."""
    bounds = np.zeros(layers[-1] + 3, np.int64)
    for depth in depths:
        bounds[unsigned(layers[depth] + 2)] += 1
    for layer in range(1, len(bounds)):
        bounds[layer] += bounds[layer - 1]
    ordered, i = np.empty(len(depths), np.int64), 0
    for run in range(len(starts)):
        for voxel in range(starts[run], stops[run]):
            layer = unsigned(layers[depths[unsigned(i)]] + 1)
            ordered[unsigned(bounds[layer])] = voxel
            bounds[layer] += 1
            i += 1
    return ordered, bounds[:-1]


@kernel
def _peel_freely(
    present: np.ndarray, deeper: np.ndarray, layer: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Begin a layer: remove the voxels that can go in any order, and return the others."""
    for voxel in layer:
        put(deeper, voxel, False)
    free = np.empty(len(layer), np.bool_)
    row, plane = offsets[NEXT_ROW], offsets[NEXT_PLANE]
    for i in range(len(layer)):
        free[i] = is_free(around(present, layer[i], row, plane), around(deeper, layer[i], row, plane))
    count = 0
    for i in range(len(layer)):
        put(present, layer[i], not free[i])
        layer[unsigned(count)] = layer[i]
        count += not free[i]
    return layer[:count]


@kernel
def _touching(present: np.ndarray, deeper: np.ndarray, voxels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Those of `voxels` that are still there and have a neighbour in a deeper layer."""
    count = 0
    for voxel in voxels:
        if has(present, voxel) and around(deeper, voxel, offsets[NEXT_ROW], offsets[NEXT_PLANE]):
            voxels[count] = voxel
            count += 1
    return voxels[:count]


@helper
def _can_go(neighbours: int, deeper: np.ndarray, voxel: int, row: int, plane: int) -> bool:
    if neighbours & (neighbours - 1) == 0:  # the end of a curve stays, unless it is a bump on a deeper layer
        return around(deeper, voxel, row, plane) != 0
    return is_simple(neighbours)


@kernel
def _candidates(
    present: np.ndarray,
    deeper: np.ndarray,
    resting: np.ndarray,
    offsets: np.ndarray,
    queue: np.ndarray,
    sides: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The voxels that wait for another pass, and those that may go in this one.

    A candidate is its voxel, followed by a bit for each neighbour that lies behind it.
    """
    waiting, candidates = np.empty(len(queue), np.int64), np.empty(len(queue), np.int64)
    waits = found = 0
    row, plane = offsets[NEXT_ROW], offsets[NEXT_PLANE]
    for voxel in queue:
        neighbours = around(present, voxel, row, plane)
        can_go = _can_go(neighbours, deeper, voxel, row, plane)
        put(resting, voxel, not can_go)
        behind = neighbours & ~mirrored(neighbours) & sides
        waiting[unsigned(waits)], candidates[unsigned(found)] = voxel, voxel << _CUBE_BITS | behind
        waits += can_go & (behind == 0)
        found += can_go & (behind != 0)
    return waiting[:waits], candidates[:found]


@kernel
def _turns(
    voxels: np.ndarray,
    remoteness: np.ndarray,
    depths: np.ndarray,
    words: np.ndarray,
    before: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    turns = np.empty(len(voxels), np.int64)
    for i in range(len(voxels)):
        vessel, total = around(words, voxels[i], offsets[NEXT_ROW], offsets[NEXT_PLANE]) | 1 << CENTRE, 0
        for line in range(9):  # depths blurred by weights of 1, 2, 1 along each axis
            at = rank(words, before, voxels[i] + offsets[3 * line])
            for x in range(3):
                is_vessel = vessel >> (3 * line + x) & 1
                weight = is_vessel << ((line // 3 == 1) + (line % 3 == 1) + (x == 1))
                total += weight * np.int64(depths[unsigned(min(at, len(depths) - 1))])
                at += is_vessel
        depth = int(8 * np.sqrt(total))  # the root makes it fit its bits
        turns[i] = (depth << _REMOTENESS_BITS | -remoteness[i] % 2**_REMOTENESS_BITS) << _PLACE_BITS | i
    return turns


@kernel
def _remove(
    present: np.ndarray,
    deeper: np.ndarray,
    offsets: np.ndarray,
    due: np.ndarray,
    candidates: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Remove each candidate that can still go at its turn. Return those that stay, and those that went."""
    stays = np.empty(len(candidates), np.int64)
    gone = np.empty(len(candidates), np.int64)
    stayed = removed = 0
    row, plane = offsets[NEXT_ROW], offsets[NEXT_PLANE]
    for candidate in candidates:
        put(due, candidate >> _CUBE_BITS, True)
    for candidate in candidates:
        voxel = candidate >> _CUBE_BITS
        neighbours = around(present, voxel, row, plane)
        behind = neighbours & candidate
        goes = behind != 0 and has(due, voxel) and _can_go(neighbours, deeper, voxel, row, plane)
        if goes and not behind & ~around(due, voxel, row, plane):  # those behind it lose their turns
            for bit in range(_CUBE_BITS):
                if behind >> bit & 1:
                    put(due, voxel + offsets[bit], False)
        put(due, voxel, False)
        put(present, voxel, not goes)
        stays[unsigned(stayed)], gone[unsigned(removed)] = voxel, voxel
        stayed += not goes
        removed += goes
    return stays[:stayed], gone[:removed]


@kernel
def _take_away(
    present: np.ndarray, resting: np.ndarray, voxels: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Remove `voxels`, and return their resting neighbours, which rest no more."""
    for voxel in voxels:
        put(present, voxel, False)
        put(resting, voxel, False)
    room = 0
    for voxel in voxels:
        room += count_bits(unsigned(around(resting, voxel, offsets[NEXT_ROW], offsets[NEXT_PLANE])))
    woken, count = np.empty(room, np.int64), 0
    for voxel in voxels:
        neighbours = unsigned(around(resting, voxel, offsets[NEXT_ROW], offsets[NEXT_PLANE]))
        while neighbours:
            bit, neighbours = pop_lowest(neighbours)
            woken[unsigned(count)] = voxel + offsets[unsigned(bit)]
            put(resting, woken[unsigned(count)], False)
            count += 1
    return woken[:count]


@kernel
def _rest(resting: np.ndarray, voxels: np.ndarray) -> None:
    for voxel in voxels:
        put(resting, voxel, True)
