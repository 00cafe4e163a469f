"""A mask's segments as tubes: points along each centreline, and a radius."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from napari_vangan import morphometry
from napari_vangan.proofreading.patch import Patch
from napari_vangan.proofreading.spacing import spacing_of

STEP = 0.5  # between the points of a centreline


def arc_lengths(line: np.ndarray) -> np.ndarray:
    """The distance along a line to each of its points."""
    return np.append(0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1)))


def resampled(line: np.ndarray, step: float) -> np.ndarray:
    """The line with the same ends, and even steps of at most `step`."""
    arc = arc_lengths(line)
    along = np.linspace(0, arc[-1], int(arc[-1] / step) + 2)
    return np.column_stack([np.interp(along, arc, axis) for axis in line.T])


@dataclass(frozen=True, eq=False)
class Centrelines:
    """One entry for each row of the segment table, with lengths as in `spacing`."""

    lines: list[np.ndarray]  # (n, ndim) positions, about STEP apart
    radii: np.ndarray
    flattening: np.ndarray  # lateral over axial diameter
    nodes: np.ndarray  # (segments, 2), numbered from 0
    kinds: np.ndarray  # (segments, 2): each node's kind, as in the node table
    components: np.ndarray

    @classmethod
    def of(cls, measurements: "morphometry.Measurements", start: np.ndarray | int = 0) -> "Centrelines":
        """From the measurements of a mask, or of the box of one that begins at the voxel `start`."""
        table, size = measurements.segments, measurements.voxel_size
        spacing = spacing_of(size, len(size))
        nodes = np.column_stack([table["start_node"], table["end_node"]]).astype(int) - 1
        flattening = np.ones(len(table))
        if len(size) == 3:
            flattening = table["lateral_diameter_um"].to_numpy() / table["axial_diameter_um"].to_numpy()
        return cls(
            [resampled((path + start) * spacing, STEP) for path in measurements.paths],
            table["diameter_um"].to_numpy() / 2 / np.median(size),
            np.nan_to_num(flattening, nan=1),
            nodes,
            measurements.nodes["kind"].to_numpy()[nodes],
            table["component"].to_numpy(),
        )

    @classmethod
    def within(cls, patch: Patch, mask: np.ndarray) -> "Centrelines":
        """Of `mask`, which has the patch's shape."""
        return cls.of(morphometry.measure(mask, tuple(patch.spacing)), patch.start)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def points(self) -> np.ndarray:
        return np.concatenate(self.lines)

    @cached_property
    def owners(self) -> np.ndarray:
        """The segment of each of `points`."""
        return np.repeat(np.arange(len(self)), [len(line) for line in self.lines])

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([arc_lengths(line)[-1] for line in self.lines])

    def nearest(self, position: np.ndarray, on_axis: bool = False) -> tuple[int, int]:
        """The segment whose tube a position lies deepest in, or nearest to, and its nearest point.

        A position that is known to be `on_axis` belongs to that centreline, even within a wider vessel.
        """
        walls = 0 if on_axis else self.radii[self.owners]
        best = np.argmin(np.linalg.norm(self.points - position, axis=1) - walls)
        segment = self.owners[best]
        return int(segment), int(best - np.searchsorted(self.owners, segment))

    def beyond_wall(self, segment: int, positions: np.ndarray, reach: float = np.inf) -> np.ndarray:
        """How far outside a segment's tube each position is: negative inside, and inf beyond `reach`."""
        radius = self.radii[segment]
        stretch = rounding(self.flattening[segment], positions.shape[1])
        tree = KDTree(self.lines[segment] * stretch)
        return tree.query(positions * stretch, distance_upper_bound=radius + reach)[0] - radius


def rounding(flattening: float, ndim: int) -> np.ndarray:
    """The factor for each axis that makes a flattened vessel round, and keeps the area of its section."""
    return np.sqrt(flattening) ** np.array([1, -1, -1]) if ndim == 3 else np.ones(ndim)
