"""Vessels drawn from exact geometry, for the tests and the accuracy benchmark. Everything is in µm."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

VOXEL = 20.0
CUBES, FINE_Z = (20.0, 20.0, 20.0), (4.0, 20.0, 20.0)


@dataclass(frozen=True)
class Tube:
    points: np.ndarray  # (n, ndim), a polyline
    radius: float

    @property
    def length(self):
        return np.linalg.norm(np.diff(self.points, axis=0), axis=1).sum()

    @property
    def is_ring(self):
        return np.allclose(self.points[0], self.points[-1])

    @property
    def volume(self):
        return np.pi * self.radius**2 * (self.length + (0 if self.is_ring else 4 / 3 * self.radius))

    @property
    def surface(self):
        if self.points.shape[1] == 2:
            return 2 * self.length + (0 if self.is_ring else 2 * np.pi * self.radius)
        return 2 * np.pi * self.radius * (self.length + (0 if self.is_ring else 2 * self.radius))


def line(start, end, radius):
    """In voxels of 20 µm, as are the other shapes."""
    return Tube(VOXEL * np.array([start, end], float), VOXEL * radius)


def helix(coil, pitch, turns, radius):
    t = np.linspace(0, 2 * np.pi * turns, int(90 * turns) + 1)
    points = np.column_stack([coil * np.cos(t), coil * np.sin(t), pitch * t / (2 * np.pi)])
    return Tube(VOXEL * points, VOXEL * radius)


def ring(size, radius):
    return Tube(helix(size, 0, 1, radius).points[:, ::-1], VOXEL * radius)


def star(*arms):
    """Straight arms from one point, each (degrees in the y-x plane, length, radius)."""
    return [
        line((0, 0, 0), (0, length * np.sin(np.radians(turn)), length * np.cos(np.radians(turn))), radius)
        for turn, length, radius in arms
    ]


def lattice(spacing, radius):
    ends = [((0, a, b), (2, a, b)) for a in range(3) for b in range(3)]
    return [line(*(spacing * np.roll(pair, axis, axis=1)), radius) for pair in ends for axis in range(3)]


def turned(tubes, seed):
    rotation = Rotation.random(rng=seed)
    return [Tube(rotation.apply(tube.points), tube.radius) for tube in tubes]


def flat(tubes):
    return [Tube(tube.points[:, 1:], tube.radius) for tube in tubes]


def roughened(mask, height, seed=0):
    """With the wall moved by smooth noise whose standard deviation is `height` voxels."""
    mask = np.pad(mask, 3)
    inside = ndimage.distance_transform_edt(mask) - ndimage.distance_transform_edt(~mask) + 0.5 - mask
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=mask.shape), 1.2)
    return inside + height * noise / noise.std() > 0


def draw(tubes, voxel_size=CUBES, offset=0.0, shape=None):
    """The voxels whose centres lie in a tube. The origin is `offset` voxels from a voxel's centre.

    The box fits the tubes with a margin. If `shape` is given, it starts at the origin instead.
    """
    size = np.array(voxel_size)
    low = np.floor(np.min([tube.points.min(axis=0) - tube.radius for tube in tubes], axis=0) / size) - 3
    high = np.ceil(np.max([tube.points.max(axis=0) + tube.radius for tube in tubes], axis=0) / size) + 4
    if shape is not None:
        low, high = 0 * low, np.array(shape)
    mask = np.zeros((high - low).astype(int), bool)
    for tube in tubes:
        points = tube.points + (offset - low) * size
        for start, end in pairwise(points):
            cuts = np.linspace(start, end, int(np.linalg.norm(end - start) / (2 * tube.radius + 100)) + 2)
            for a, b in pairwise(cuts):
                _capsule(mask, size, a, b, tube.radius)
    return mask


def _capsule(mask, size, a, b, radius):
    low = np.clip(np.floor((np.minimum(a, b) - radius) / size), 0, mask.shape).astype(int)
    high = np.clip(np.ceil((np.maximum(a, b) + radius) / size) + 1, 0, mask.shape).astype(int)
    box = tuple(map(slice, low, high))
    axes = [index * side - origin for index, side, origin in zip(np.ogrid[box], size, a, strict=True)]
    along = sum(axis * part for axis, part in zip(axes, b - a, strict=True))
    square = max((b - a) @ (b - a), 1e-12)
    t = np.clip(along / square, 0, 1)
    mask[box] |= sum(axis**2 for axis in axes) - 2 * t * along + t**2 * square <= radius**2 + 1e-6
