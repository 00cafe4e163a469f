"""Cross-sections of vessels, from rays cast through the voxels at right angles to a centreline."""

from dataclasses import dataclass

import numpy as np

from napari_vangan.morphometry.compiled import kernel
from napari_vangan.morphometry.curves import Curves, dot, norm, unit
from napari_vangan.morphometry.grid import OUTSIDE, VESSEL, VESSEL_OUTSIDE, Grid

RAYS = 16
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@dataclass(frozen=True, eq=False)
class Sections:
    """One for each point of some curves."""

    sizes: np.ndarray  # an area, or a width in a picture
    shifts: np.ndarray  # (n, 3): from the point to the section's centroid
    spreads: np.ndarray  # (n, 2): second moments across the vessel, level and then upright
    longest: np.ndarray  # the distance to the furthest wall
    cut: np.ndarray  # whether it reaches the border or the region's edge
    shared: np.ndarray  # whether it runs into another path's territory


def diameter(sizes: np.ndarray, ndim: int) -> np.ndarray:
    """Of the round vessel with a section of this size."""
    return sizes if ndim == 2 else np.sqrt(4 / np.pi * sizes)


def sections(grid: Grid, curves: Curves, limits: np.ndarray, marks: np.ndarray | None = None) -> Sections:
    """No ray goes further than its curve's limit, nor out of the territory that has its curve's mark."""
    own = np.zeros(len(curves.points), np.uint8) if marks is None else marks[curves.owner]
    tangents = curves.tangents()
    u, v = _across(tangents)  # not tied to the depth axis, so a turned scan gets the very same rays
    sums = _fans(grid.cells, grid.spacing, curves.points, u, v, limits[curves.owner], own, grid.ndim - 1)
    sizes = sums[:, 0]
    centres = sums[:, 1:3] / np.maximum(sizes, 1e-30)[:, None]
    shifts = centres[:, :1] * u + centres[:, 1:] * v
    uu, uv, vv = (sums[:, 3:6] - sizes[:, None] * centres[:, [0, 0, 1]] * centres[:, [0, 1, 1]]).T
    level = _across(tangents)[0]
    cos, sin = dot(level, u), dot(level, v)
    lateral = cos**2 * uu + 2 * cos * sin * uv + sin**2 * vv
    spreads = np.column_stack([lateral, uu + vv - lateral])
    return Sections(sizes, shifts, spreads, sums[:, 6], sums[:, 7] > 0, sums[:, 8] > 0)


def tips(
    grid: Grid, starts: np.ndarray, directions: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far ahead each vessel stops, and whether it stops at the border or the region's edge.

    A narrow bundle of rays finds a tip to a fraction of a voxel.
    """
    u, v = _across(directions)
    spot = np.arange(RAYS) + 0.5
    if grid.ndim == 3:
        spots = np.sqrt(spot / RAYS) * np.exp(1j * GOLDEN_ANGLE * spot)
    else:
        spots = 2 * spot / RAYS - 1 + 0j
    spread = np.minimum(0.6 * radii, 1.2 * grid.coarsest)
    sideways = spots.real[:, None, None] * u + spots.imag[:, None, None] * v
    origins = (starts + spread[:, None] * sideways).reshape(-1, 3)
    reaches, stops = _rays(grid.cells, grid.spacing, origins, np.tile(directions, (RAYS, 1)))
    cut = np.isin(stops.reshape(RAYS, -1), (OUTSIDE, VESSEL_OUTSIDE)).mean(axis=0) >= 0.5
    rounding = np.mean(np.abs(spots) ** 2) * spread**2 / (2 * np.maximum(radii, 1e-9))  # of a round tip
    return reaches.reshape(RAYS, -1).mean(axis=0) + np.where(cut, 0, rounding), cut


def _across(tangents: np.ndarray, axis: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Two directions across each tangent: one that is also across `axis`, and the one nearest to `axis`."""
    u = np.cross(tangents, np.eye(3)[axis])
    u[norm(u) < 1e-6] = np.eye(3)[axis - 1]
    u = unit(u)
    return u, np.cross(tangents, u)


@kernel
def _start(position: float, direction: float, size: float) -> tuple[int, int, float, float]:
    """Along one axis: a ray's cell, its step, how far it goes to the next cell, and how far per cell."""
    cell = int(np.floor(position / size + 0.5))
    if abs(direction) < 1e-9:
        return cell, 0, np.inf, np.inf
    step = 1 if direction > 0 else -1
    return cell, step, ((cell + step / 2) * size - position) / direction, size / abs(direction)


@kernel
def _ray(
    cells: np.ndarray,
    spacing: np.ndarray,
    origins: np.ndarray,
    i: int,
    dz: float,
    dy: float,
    dx: float,
    limit: float,
    mark: np.uint8,
) -> tuple[float, float, int]:
    """Where a ray from origins[i] enters and leaves the vessel, and the cell that stops it.

    A smooth line strays just outside a vessel one voxel wide, so a ray may start outside.
    With a mark of 0 it passes through every territory.
    """
    z, step_z, next_z, per_z = _start(origins[i, 0], dz, spacing[0])
    y, step_y, next_y, per_y = _start(origins[i, 1], dy, spacing[1])
    x, step_x, next_x, per_x = _start(origins[i, 2], dx, spacing[2])
    if not (0 < z < cells.shape[0] - 1 and 0 < y < cells.shape[1] - 1 and 0 < x < cells.shape[2] - 1):
        return 0.0, 0.0, OUTSIDE
    grace = min(per_z, per_y, per_x)
    gone, entry = 0.0, -1.0
    while gone < limit:
        cell = cells[z, y, x]
        if cell == VESSEL or (cell > VESSEL_OUTSIDE and (cell == mark or mark == 0)):
            if entry < 0:
                entry = gone
        elif entry >= 0:
            return entry, gone, cell
        elif gone > grace or cell >= OUTSIDE:
            return 0.0, 0.0, cell
        if next_z <= next_y and next_z <= next_x:
            gone, z, next_z = next_z, z + step_z, next_z + per_z
        elif next_y <= next_x:
            gone, y, next_y = next_y, y + step_y, next_y + per_y
        else:
            gone, x, next_x = next_x, x + step_x, next_x + per_x
    return max(entry, 0.0), limit if entry >= 0 else 0.0, VESSEL


@kernel
def _rays(
    cells: np.ndarray, spacing: np.ndarray, origins: np.ndarray, directions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    reaches, stops = np.empty(len(origins)), np.empty(len(origins), np.int64)
    for i in range(len(origins)):
        dz, dy, dx = directions[i, 0], directions[i, 1], directions[i, 2]
        _, reaches[i], stops[i] = _ray(cells, spacing, origins, i, dz, dy, dx, np.inf, np.uint8(0))
    return reaches, stops


@kernel
def _fans(
    cells: np.ndarray,
    spacing: np.ndarray,
    origins: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    limits: np.ndarray,
    marks: np.ndarray,
    rank: int,
) -> np.ndarray:
    """Per section of `rank` dimensions: size, 2 first and 3 second moments, longest ray, rays cut, shared."""
    sums = np.zeros((len(origins), 9))
    rays = RAYS if rank == 2 else 2
    turn = 2 * np.pi / rays
    weight, cos, sin = turn if rank == 2 else 1.0, np.cos(turn), np.sin(turn)
    for i in range(len(origins)):
        phase = i * GOLDEN_ANGLE * (rank - 1)  # each fan is turned, so that together they miss nothing
        a, b = np.cos(phase), np.sin(phase)
        for _ in range(rays):
            a, b = a * cos - b * sin, a * sin + b * cos
            dz = a * u[i, 0] + b * v[i, 0]
            dy = a * u[i, 1] + b * v[i, 1]
            dx = a * u[i, 2] + b * v[i, 2]
            near, far, cell = _ray(cells, spacing, origins, i, dz, dy, dx, limits[i], marks[i])
            inner, outer = (near * near, far * far) if rank == 2 else (near, far)
            first = weight * (outer * far - inner * near) / (rank + 1)
            second = weight * (outer * far * far - inner * near * near) / (rank + 2)
            sums[i, 0] += weight * (outer - inner) / rank
            sums[i, 1] += first * a
            sums[i, 2] += first * b
            sums[i, 3] += second * a * a
            sums[i, 4] += second * a * b
            sums[i, 5] += second * b * b
            sums[i, 6] = max(sums[i, 6], far)
            sums[i, 7] += OUTSIDE <= cell <= VESSEL_OUTSIDE
            sums[i, 8] += cell > VESSEL_OUTSIDE
    return sums
