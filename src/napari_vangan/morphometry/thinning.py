"""Thinning that keeps the topology, stays centred and loses no vessel.

Voxels are peeled in order of their distance from the wall, which centres the result on any voxel shape.
Within one layer they are peeled from one direction at a time, and only where another voxel lies behind.
So a pass takes at most one voxel off any side, and cannot unzip a vessel of even width from its end.
A voxel must be removable both before the pass and at its turn, or a crack would run along a flat vessel.
"""

import numpy as np

from napari_vangan.morphometry.compiled import kernel
from napari_vangan.morphometry.grid import CENTRE, CUBE, Grid, bits
from napari_vangan.progress import Progress, Work

GONE, DEEPER, RESTING, QUEUED = 0, 1, 2, 3  # DEEPER: its layer is not reached yet
LAYER = 0.5  # voxels

_STEPS = np.abs(CUBE).sum(axis=1)
_FACES, _FACES_AND_EDGES = bits(_STEPS == 1), bits((_STEPS == 1) | (_STEPS == 2))
_X_UP, _X_DOWN = bits(CUBE[:, 2] < 1), bits(CUBE[:, 2] > -1)
_Y_UP, _Y_DOWN = bits(CUBE[:, 1] < 1), bits(CUBE[:, 1] > -1)


class Thinner:
    """A set of voxels that shrinks to curves. `state` holds RESTING at each voxel of the result."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.state = np.zeros(grid.cells.size, np.uint8)
        self._directions = _directions(grid)

    def thinning(self, voxels: np.ndarray, distances: np.ndarray) -> Work[None]:
        self.state[voxels] = DEEPER
        layers = np.minimum(distances / LAYER + 0.25, 2**16 - 1).astype(np.uint16)
        ordered = voxels[np.argsort(layers, kind="stable")]
        queue = np.empty(len(voxels), np.int64)
        done = 0
        for count in np.unique(layers, return_counts=True)[1]:
            yield Progress("Finding centrelines", done / len(voxels))
            queue[:count] = ordered[done : done + count]
            _peel(self.state, queue, count, self.grid.offsets, self._directions)
            done += count

    def remove(self, unwanted: np.ndarray, voxels: np.ndarray) -> None:
        """Take some of the skeleton's `voxels` away, and thin the stumps that they leave."""
        self.state[unwanted] = GONE
        queue = voxels[self.holds(voxels)]
        _peel(self.state, queue, len(queue), self.grid.offsets, self._directions)

    def holds(self, voxels: np.ndarray) -> np.ndarray:
        return self.state[voxels] != GONE


def _directions(grid: Grid) -> np.ndarray:
    """Offsets to peel from, in opposite pairs, nearest first. A finely sampled axis gets more turns."""
    lengths = np.linalg.norm(CUBE * grid.spacing, axis=1)
    turns: list[int] = []
    for bit in sorted(range(CENTRE), key=lambda bit: lengths[bit]):
        if grid.ndim == 3 or CUBE[bit, 0] == 0:
            turns += [bit, 26 - bit] * int(np.clip(round(1 / lengths[bit]), 1, 8))
    return grid.offsets[turns]


@kernel
def is_one_piece(around: int) -> bool:
    """Whether the vessel in a neighbourhood, less its centre, is all joined."""
    piece, previous = around & -around, 0
    while piece != previous:
        previous = piece
        piece |= (piece & _X_UP) << 1 | (piece & _X_DOWN) >> 1
        piece |= (piece & _Y_UP) << 3 | (piece & _Y_DOWN) >> 3
        piece = (piece | piece << 9 | piece >> 9) & around
    return around != 0 and piece == around


@kernel
def is_simple(around: int) -> bool:
    """Whether removing a voxel keeps the topology: it touches one piece of vessel and one of background."""
    background = ~around & _FACES_AND_EDGES
    faces = background & _FACES
    if faces == 0 or not is_one_piece(around):
        return False
    piece, previous = faces & -faces, 0
    while piece != previous:
        previous = piece
        sideways = (
            (piece & _X_UP) << 1 | (piece & _X_DOWN) >> 1 | (piece & _Y_UP) << 3 | (piece & _Y_DOWN) >> 3
        )
        piece = (piece | sideways | piece << 9 | piece >> 9) & background
    return piece & faces == faces


@kernel
def _can_go(state: np.ndarray, voxel: int, offsets: np.ndarray, direction: int) -> bool:
    around = 0
    for bit in range(27):
        around |= (state[voxel + offsets[bit]] != GONE) << bit
    around &= ~(1 << CENTRE)
    # The end of a curve stays, unless it is only a bump on a deeper layer.
    is_end = around & (around - 1) == 0 and state[voxel - direction] != DEEPER
    return not is_end and is_simple(around)


@kernel
def _peel(
    state: np.ndarray, queue: np.ndarray, count: int, offsets: np.ndarray, directions: np.ndarray
) -> None:
    """Remove all that can go of the first `count` voxels of `queue`, and of earlier layers."""
    for i in range(count):
        state[queue[i]] = QUEUED
    exposed = np.empty(len(queue), np.int64)
    idle = turn = 0
    while count and idle < len(directions):
        direction = directions[turn % len(directions)]
        turn += 1
        found = waiting = 0
        for i in range(count):
            voxel = queue[i]
            if state[voxel + direction] != GONE or state[voxel - direction] == GONE:
                queue[waiting] = voxel
                waiting += 1
            elif _can_go(state, voxel, offsets, direction):
                exposed[found] = voxel
                found += 1
            else:
                state[voxel] = RESTING
        count = waiting
        idle += 1
        for voxel in exposed[:found]:
            if not _can_go(state, voxel, offsets, direction):
                state[voxel] = RESTING
                continue
            state[voxel] = GONE
            idle = 0
            for offset in offsets:
                if state[voxel + offset] == RESTING:
                    state[voxel + offset] = QUEUED
                    queue[count] = voxel + offset
                    count += 1
    for i in range(count):
        state[queue[i]] = RESTING
