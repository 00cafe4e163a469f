"""Whether a voxel can be added or removed without changing the topology.

A neighbourhood is a whole number whose bit n says whether the voxel at CUBE[n] is vessel. The centre's is 0.
"""

import numpy as np

from napari_vangan.morphometry.compiled import helper
from napari_vangan.morphometry.grid import CUBE, bits

_STEPS = np.abs(CUBE).sum(axis=1)
_FACES, _EDGES = bits(_STEPS == 1), bits(_STEPS == 2)
_X_UP, _X_DOWN = bits(CUBE[:, 2] < 1), bits(CUBE[:, 2] > -1)  # the voxels that can be moved each way
_Y_UP, _Y_DOWN = bits(CUBE[:, 1] < 1), bits(CUBE[:, 1] > -1)
_LOW_X, _LOW_Y, _LOW_Z = (bits(CUBE[:, axis] < 0) for axis in (2, 1, 0))


@helper
def mirrored(voxels: int) -> int:
    """The neighbourhood reflected through its centre."""
    voxels = (voxels & _LOW_X) << 2 | voxels & _LOW_X << 1 | voxels >> 2 & _LOW_X
    voxels = (voxels & _LOW_Y) << 6 | voxels & _LOW_Y << 3 | voxels >> 6 & _LOW_Y
    return (voxels & _LOW_Z) << 18 | voxels & _LOW_Z << 9 | voxels >> 18


@helper
def _grown(voxels: int) -> int:
    """With every voxel that touches them, even at a corner."""
    voxels |= (voxels & _X_UP) << 1 | (voxels & _X_DOWN) >> 1
    voxels |= (voxels & _Y_UP) << 3 | (voxels & _Y_DOWN) >> 3
    return voxels | voxels << 9 | voxels >> 9


@helper
def _grown_by_faces(voxels: int) -> int:
    along_x = (voxels & _X_UP) << 1 | (voxels & _X_DOWN) >> 1
    return voxels | along_x | (voxels & _Y_UP) << 3 | (voxels & _Y_DOWN) >> 3 | voxels << 9 | voxels >> 9


@helper
def is_one_piece(vessel: int) -> bool:
    """Whether a neighbourhood's vessel is all joined."""
    piece, previous = _grown(_grown(vessel & -vessel) & vessel) & vessel, 0
    while piece != vessel and piece != previous:
        piece, previous = _grown(piece) & vessel, piece
    return vessel != 0 and piece == vessel


@helper
def _has_one_background(vessel: int) -> bool:
    faces, background = ~vessel & _FACES, ~vessel & (_FACES | _EDGES)
    piece, previous = _grown_by_faces(_grown_by_faces(faces & -faces) & background) & background, 0
    while faces & ~piece and piece != previous:
        piece, previous = _grown_by_faces(_grown_by_faces(piece) & background) & background, piece
    return faces != 0 and faces & ~piece == 0


@helper
def is_simple(vessel: int) -> bool:
    """Whether the centre touches one piece of vessel and one of background (Bertrand and Malandain 1994)."""
    return is_one_piece(vessel) and _has_one_background(vessel)


@helper
def is_free(vessel: int, staying: int) -> bool:
    """Whether the centre is simple whichever of its neighbours go too, apart from those `staying`.

    All such voxels can be removed together: they are Bertrand's (1995) P-simple points.
    """
    others = vessel & ~staying
    beside_background = _grown_by_faces(_grown_by_faces(~vessel & _FACES) & ~vessel & _EDGES)
    if others & ~_grown(staying) | others & _FACES & ~beside_background:
        return False
    return is_one_piece(staying) and _has_one_background(vessel)
