"""Drawing tubes into a volume."""

import numba
import numpy as np

OUTSIDE = -1.0  # the depth of voxels that no tube comes near


@numba.njit(cache=True, nogil=True, fastmath=True)
def draw(depth: np.ndarray, tones: np.ndarray, path: np.ndarray, radii: np.ndarray, tone: float) -> int:
    """Raise `depth`, each voxel's distance inside a vessel wall, along a tube. Return the voxels gained."""
    gained = 0
    for i in range(len(path) - 1):
        az, ay, ax = path[i]
        bz, by, bx = path[i + 1]
        dz, dy, dx = bz - az, by - ay, bx - ax
        inverse = 1 / max(dz * dz + dy * dy + dx * dx, 1e-9)
        reach = max(radii[i], radii[i + 1]) + 1
        for z in range(max(int(min(az, bz) - reach), 0), min(int(max(az, bz) + reach) + 1, depth.shape[0])):
            for y in range(
                max(int(min(ay, by) - reach), 0), min(int(max(ay, by) + reach) + 1, depth.shape[1])
            ):
                for x in range(
                    max(int(min(ax, bx) - reach), 0), min(int(max(ax, bx) + reach) + 1, depth.shape[2])
                ):
                    t = min(max(((z - az) * dz + (y - ay) * dy + (x - ax) * dx) * inverse, 0.0), 1.0)
                    away = np.sqrt((z - az - t * dz) ** 2 + (y - ay - t * dy) ** 2 + (x - ax - t * dx) ** 2)
                    inside = np.float32(radii[i] + t * (radii[i + 1] - radii[i]) - away)
                    if inside > depth[z, y, x]:
                        gained += 1 if depth[z, y, x] <= 0 < inside else 0
                        depth[z, y, x] = inside
                        tones[z, y, x] = tone
    return gained


@numba.njit(cache=True, nogil=True)
def first_touch(depth: np.ndarray, path: np.ndarray, reaches: np.ndarray) -> int:
    """The first point with a vessel voxel within its reach, or the number of points if there is none."""
    for i in range(len(path)):
        pz, py, px = path[i]
        reach = reaches[i]
        step = max(1, int(reach / 6))
        for z in range(max(int(pz - reach), 0), min(int(pz + reach) + 1, depth.shape[0]), step):
            for y in range(max(int(py - reach), 0), min(int(py + reach) + 1, depth.shape[1]), step):
                for x in range(max(int(px - reach), 0), min(int(px + reach) + 1, depth.shape[2]), step):
                    if depth[z, y, x] > 0 and (z - pz) ** 2 + (y - py) ** 2 + (x - px) ** 2 < reach**2:
                        return i
    return len(path)
