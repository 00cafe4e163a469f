"""Casting rays through the voxels (Amanatides and Woo 1987), a bundle at a time.

The rays of a bundle step together and without branches, so that the processor's vector instructions move
several at once.
"""

import numpy as np

from napari_vangan.morphometry.compiled import helper, unsigned
from napari_vangan.morphometry.grid import TISSUE, VESSEL, VESSEL_OUTSIDE

MAX_RAYS = 32
Vector = tuple[float, float, float]

# One record holds every array, which shows the compiler that they do not overlap.
BUNDLE = np.dtype(
    [
        # Set by the caller, through `aim`.
        ("voxel", float, MAX_RAYS),
        *((f"way_{axis}", float, MAX_RAYS) for axis in "zyx"),  # the direction, then the step between voxels
        *((f"next_{axis}", float, MAX_RAYS) for axis in "zyx"),  # the place in the voxel, then the next face
        *((f"each_{axis}", float, MAX_RAYS) for axis in "zyx"),  # the distance from face to face
        # Found by `cast`.
        ("entry", float, MAX_RAYS),  # the distance at which it entered the vessel
        ("exit", float, MAX_RAYS),  # and at which it left. Both are 0 if it met none
        ("cell", np.int64, MAX_RAYS),  # the cell that stopped it, or VESSEL if the limit did
    ],
    align=True,
)


@helper
def locate(point: Vector, shape: tuple[int, ...], spacing: Vector) -> tuple[int, Vector]:
    """A point's voxel, or the rim's corner if it is beyond the box, and how far through the voxel it lies."""
    z, y, x = point[0] / spacing[0] + 0.5, point[1] / spacing[1] + 0.5, point[2] / spacing[2] + 0.5
    if not (1 <= z < shape[0] - 1 and 1 <= y < shape[1] - 1 and 1 <= x < shape[2] - 1):
        return 0, (0.5, 0.5, 0.5)
    return (int(z) * shape[1] + int(y)) * shape[2] + int(x), (z - int(z), y - int(y), x - int(x))


@helper
def aim(rays: np.void, ray: int, origin: tuple[int, Vector], way: Vector) -> None:
    """Start one ray of a bundle at a point that has been located."""
    rays["voxel"][ray] = origin[0]
    rays["next_z"][ray], rays["next_y"][ray], rays["next_x"][ray] = origin[1]
    rays["way_z"][ray], rays["way_y"][ray], rays["way_x"][ray] = way


@helper
def _stride(part: float, direction: float, size: float, offset: float) -> tuple[float, float, float]:
    """Along one axis: a ray's step between voxels, how far it is to the next face, and between faces."""
    each = size / (abs(direction) + 1e-30)
    return (offset if direction > 0 else -offset), (1 - part if direction > 0 else part + 1e-20) * each, each


@helper
def cast(
    rays: np.void,
    count: int,
    flat: np.ndarray,
    shape: tuple[int, ...],
    spacing: Vector,
    limit: float,
    mark: int,
) -> None:
    """Follow `count` rays until they leave the territory with this mark or, if it is 0, all vessel.

    A smooth line strays just outside a vessel one voxel wide, so a ray may start up to a voxel outside.
    """
    row = float(shape[2])
    voxel, entry, gone, cell = rays["voxel"], rays["entry"], rays["exit"], rays["cell"]
    step_z, next_z, each_z = rays["way_z"], rays["next_z"], rays["each_z"]
    step_y, next_y, each_y = rays["way_y"], rays["next_y"], rays["each_y"]
    step_x, next_x, each_x = rays["way_x"], rays["next_x"], rays["each_x"]
    for i in range(count):
        step_z[i], next_z[i], each_z[i] = _stride(next_z[i], step_z[i], spacing[0], shape[1] * row)
        step_y[i], next_y[i], each_y[i] = _stride(next_y[i], step_y[i], spacing[1], row)
        step_x[i], next_x[i], each_x[i] = _stride(next_x[i], step_x[i], spacing[2], 1.0)
        entry[i], gone[i] = -1.0, 0.0
    moving = 1
    while moving:
        moving = 0
        for i in range(count):
            cell[i] = flat[unsigned(np.int64(voxel[i]))]
        for i in range(count):
            here, far, z, y, x = cell[i], gone[i], next_z[i], next_y[i], next_x[i]
            is_inside = (here == VESSEL) | (here > VESSEL_OUTSIDE) & ((here == mark) | (mark == 0))
            is_near = (far <= each_z[i]) & (far <= each_y[i]) & (far <= each_x[i])
            began = entry[i]
            moves = (far < limit) & (is_inside | (began < 0) & is_near & (here == TISSUE))
            entry[i] = far if moves & is_inside & (began < 0) else began
            face = z if z < y else y
            face = x if x < face else face
            in_z, in_y, in_x = (
                1.0 if moves & (z == face) else 0.0,
                1.0 if moves & (y == face) else 0.0,
                1.0 if moves & (x == face) else 0.0,
            )
            gone[i] = face if moves else far
            voxel[i] += in_z * step_z[i] + in_y * step_y[i] + in_x * step_x[i]
            next_z[i], next_y[i], next_x[i] = z + in_z * each_z[i], y + in_y * each_y[i], x + in_x * each_x[i]
            moving |= moves
    for i in range(count):
        began, far, here = entry[i], gone[i], cell[i]
        cell[i] = here if far < limit else VESSEL
        entry[i], gone[i] = 0.0 if began < 0 else began, 0.0 if began < 0 else far if far < limit else limit
