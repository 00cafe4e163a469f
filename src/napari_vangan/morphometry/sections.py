"""Cross-sections of vessels, from rays cast through the voxels at right angles to a centreline.

Every pattern of rays has the symmetries of a square, so a flipped or turned mask meets the same rays.
"""

from dataclasses import dataclass

import numpy as np

from napari_vangan.morphometry.compiled import helper, kernel, unsigned
from napari_vangan.morphometry.curves import Curves
from napari_vangan.morphometry.grid import OUTSIDE, VESSEL_OUTSIDE, Grid
from napari_vangan.morphometry.rays import BUNDLE, Vector, aim, cast, locate

TIP_RADIUS_SHARE = 0.6  # the bundle of rays that finds a tip is this share of the vessel's radius wide
TIP_MAX_RADIUS = 2.5  # or this many of a voxel's longest side


def _symmetric(points: np.ndarray, turns: int) -> np.ndarray:
    """For each complex point, its images under mirroring and under `turns` equal turns."""
    both = np.stack([points, points.conj()], axis=-1)[..., None]
    return (both * np.exp(2j * np.pi * np.arange(turns) / turns)).reshape(len(points), -1)


def _fans(rays: int) -> np.ndarray:
    """Each section takes the next fan. Its angle steps by the golden ratio, so together they miss nothing."""
    turns = (np.arange(55) * 34 + 27) % 55 + 0.5  # 34 / 55 is close to that ratio
    return _symmetric(np.exp(2j * np.pi / rays * turns / 55), rays // 2)


ROUGH, FINE = _fans(16), _fans(32)  # to find a vessel's course, and to measure it
_FANS_IN_A_PICTURE = np.array([[1 + 0j, -1]])
# Where a tip's rays start: each stands for an equal part of a disc, or of a line in a picture.
_SPOTS = _symmetric(
    np.sqrt(np.array([1, 3, 5, 7]) / 8) * np.exp(1j * np.radians([22.5, 8, 36, 17])), 4
).ravel()
_SPOTS_IN_A_PICTURE = (np.arange(16) + 0.5) / 8 - 1 + 0j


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


def sections(
    grid: Grid, curves: Curves, limits: np.ndarray, marks: np.ndarray | None = None, fans: np.ndarray = ROUGH
) -> Sections:
    """No ray goes further than its curve's limit, nor out of the territory that has its curve's mark."""
    marks = np.zeros(len(curves), np.uint8) if marks is None else marks
    fans = fans if grid.ndim == 3 else _FANS_IN_A_PICTURE
    found = _sections(
        grid.cells,
        grid.spacing,
        curves.points,
        curves.tangents,
        curves.counts,
        limits,
        marks,
        fans,
        np.empty(1, BUNDLE),
    )
    return Sections(found[0], found[1:4].T, found[4:6].T, found[6], found[7] > 0, found[8] > 0)


def tips(
    grid: Grid, starts: np.ndarray, directions: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far ahead each vessel stops, and whether it stops at the border or the region's edge.

    A narrow bundle of rays finds a tip to a fraction of a voxel.
    """
    spots = _SPOTS if grid.ndim == 3 else _SPOTS_IN_A_PICTURE
    spread = np.minimum(TIP_RADIUS_SHARE * radii, TIP_MAX_RADIUS * grid.coarsest)
    reaches, cut = _bundles(
        grid.cells, grid.spacing, starts, directions, spread, spots, grid.ndim == 2, np.empty(1, BUNDLE)
    )
    # How much further the middle of a round tip reaches than the rays do.
    rounding = radii - np.sqrt(radii[:, None] ** 2 - np.abs(spots * spread[:, None]) ** 2).mean(axis=1)
    return reaches + np.where(cut, 0, rounding), cut


@helper
def _across(way: Vector, is_picture: bool) -> tuple[Vector, Vector]:
    """Two directions across a unit vector. The first is also across one of the axes.

    That is the axis that the vector follows least or, if two tie for that, the third.
    """
    z, y, x = way
    least = min(abs(z), abs(y), abs(x)) + 1e-6
    in_z, in_y, in_x = abs(z) < least, abs(y) < least, abs(x) < least
    if in_z + in_y + in_x == 2 and least > 2e-6:
        in_z, in_y = not in_z, not in_y
    u = (0.0, x, -y) if is_picture or in_z else (-x, 0.0, z) if in_y else (y, -z, 0.0)
    length = np.sqrt(u[0] ** 2 + u[1] ** 2 + u[2] ** 2)
    u = u[0] / length, u[1] / length, u[2] / length
    return u, (y * u[2] - x * u[1], x * u[0] - z * u[2], z * u[1] - y * u[0])


@helper
def _mixed(a: float, u: Vector, b: float, v: Vector) -> Vector:
    return a * u[0] + b * v[0], a * u[1] + b * v[1], a * u[2] + b * v[2]


@kernel
def _bundles(
    cells: np.ndarray,
    spacing: np.ndarray,
    starts: np.ndarray,
    directions: np.ndarray,
    spreads: np.ndarray,
    spots: np.ndarray,
    is_picture: bool,
    bundle: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The mean reach of each bundle of parallel rays, and whether half of them end at the border."""
    reaches, cut = np.zeros(len(starts)), np.zeros(len(starts), np.bool_)
    rays, flat, sides = bundle[0], cells.reshape(-1), (spacing[0], spacing[1], spacing[2])
    for i in range(len(starts)):
        way, rays_cut = (directions[i, 0], directions[i, 1], directions[i, 2]), 0
        u, v = _across(way, is_picture)
        for ray in range(len(spots)):
            aside = _mixed(spots[ray].real, u, spots[ray].imag, v)
            origin = _mixed(1.0, (starts[i, 0], starts[i, 1], starts[i, 2]), spreads[i], aside)
            aim(rays, ray, locate(origin, cells.shape, sides), way)
        cast(rays, len(spots), flat, cells.shape, sides, np.inf, np.uint8(0))
        for ray in range(len(spots)):
            reaches[i] += rays["exit"][ray] / len(spots)
            rays_cut += OUTSIDE <= rays["cell"][ray] <= VESSEL_OUTSIDE
        cut[i] = 2 * rays_cut >= len(spots)
    return reaches, cut


@kernel
def _sections(
    cells: np.ndarray,
    spacing: np.ndarray,
    points: np.ndarray,
    tangents: np.ndarray,
    counts: np.ndarray,
    limits: np.ndarray,
    marks: np.ndarray,
    fans: np.ndarray,
    bundle: np.ndarray,
) -> np.ndarray:
    """A column for each point, holding the fields of `Sections` in order."""
    found, count = np.empty((9, len(points))), fans.shape[1]
    rays, flat, sides = bundle[0], cells.reshape(-1), (spacing[0], spacing[1], spacing[2])
    is_picture, i = count == 2, 0
    # What a ray adds to the size and to the first and second moments, over powers of its length.
    weights = (1.0, 1 / 2, 1 / 3) if is_picture else (np.pi / count, 2 * np.pi / count / 3, np.pi / count / 2)
    for curve in range(len(counts)):
        for place in range(counts[curve]):
            u, v = _across((tangents[i, 0], tangents[i, 1], tangents[i, 2]), is_picture)
            origin = locate((points[i, 0], points[i, 1], points[i, 2]), cells.shape, sides)
            fan = unsigned(place % len(fans))
            for ray in range(count):
                aim(rays, ray, origin, _mixed(fans[fan, ray].real, u, fans[fan, ray].imag, v))
            cast(rays, count, flat, cells.shape, sides, limits[curve], marks[curve])
            size = along_u = along_v = uu = uv = vv = longest = 0.0
            cut = shared = False
            for ray in range(count):
                a, b = fans[fan, ray].real, fans[fan, ray].imag
                near, far, cell = rays["entry"][ray], rays["exit"][ray], rays["cell"][ray]
                inner, outer = (near, far) if is_picture else (near * near, far * far)
                first = weights[1] * (outer * far - inner * near)
                second = weights[2] * (outer * far * far - inner * near * near)
                size += weights[0] * (outer - inner)
                along_u, along_v = along_u + first * a, along_v + first * b
                uu, uv, vv = uu + second * a * a, uv + second * a * b, vv + second * b * b
                longest = far if far > longest else longest
                cut |= (cell == OUTSIDE) | (cell == VESSEL_OUTSIDE)
                shared |= cell > VESSEL_OUTSIDE
            a, b = along_u / max(size, 1e-30), along_v / max(size, 1e-30)  # the centroid
            uu, uv, vv = uu - size * a * a, uv - size * a * b, vv - size * b * b
            # The level direction across the vessel is v[0] u − u[0] v, since that has no part along depth.
            level = (v[0] ** 2 * uu - 2 * u[0] * v[0] * uv + u[0] ** 2 * vv) / max(
                u[0] ** 2 + v[0] ** 2, 1e-30
            )
            found[0, i], found[4, i], found[5, i] = size, level, uu + vv - level
            found[1, i], found[2, i], found[3, i] = _mixed(a, u, b, v)
            found[6, i], found[7, i], found[8, i] = longest, cut, shared
            i += 1
    return found
