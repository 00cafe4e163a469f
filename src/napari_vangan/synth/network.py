"""A synthetic vessel network: its voxels and its true graph."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from napari_vangan.synth import raster
from napari_vangan.synth.fields import grain
from napari_vangan.synth.tissue import Layers

GAP = 2.5  # voxels kept free between vessels that are not joined


class Network:
    """Centre-line `points` (z, y, x) with `radii`, joined by `edges`. All lengths are in voxels."""

    def __init__(self, shape: Sequence[int], top: float = 0, layers: Layers | None = None) -> None:
        self.shape = tuple(shape)
        self.top = top  # the vessel-free depth, counted from the base of the epidermis if there is one
        self.layers = layers
        self.depth = np.full(shape, raster.OUTSIDE, np.float32)
        self.tones = np.zeros(shape, np.float32)  # a standard normal value per vessel, for its brightness
        self.points: list[np.ndarray] = []
        self.radii: list[float] = []
        self.edges: list[tuple[int, int]] = []
        self._filled = 0

    @classmethod
    def from_mask(cls, mask: np.ndarray, top: float, rng: np.random.Generator) -> "Network":
        """Voxels to simulate a scan of, with no graph. What lies above `top` is cut off."""
        from scipy import ndimage

        network = cls(mask.shape, top)
        network.depth[mask] = ndimage.distance_transform_edt(mask)[mask] - 0.5
        network.depth[: int(top)] = raster.OUTSIDE
        network.tones = grain(mask.shape, 15, rng)
        return network

    @property
    def mask(self) -> np.ndarray:
        return self.depth > 0

    @property
    def fraction(self) -> float:
        return self._filled / self.depth.size

    def relief(self, points: np.ndarray) -> np.ndarray:
        """The depth of the epidermis' base over each point; 0 with no skin."""
        if self.layers is None:
            return np.zeros(points.shape[:-1])
        y, x = (np.clip(points[..., axis] + 0.5, 0, self.shape[axis] - 1).astype(int) for axis in (1, 2))
        return self.layers.base[y, x]

    def centre_lines(self) -> np.ndarray:
        """The vessel voxels that the graph passes through."""
        lines = np.zeros(self.shape, bool)
        if self.edges:
            a, b = np.array(self.points)[np.array(self.edges).T]
            steps = np.linspace(0, 1, int(np.abs(b - a).max()) + 2)[:, None, None]
            points = (a + steps * (b - a)).reshape(-1, 3)
            lines[tuple(np.rint(points[self.holds(points, -0.01)]).astype(int).T)] = True
        return lines & self.mask

    def holds(self, points: np.ndarray, margin: float = 0) -> np.ndarray:
        return np.all((points >= -0.5 - margin) & (points <= np.array(self.shape) - 0.5 + margin), axis=-1)

    def free_points(self, path: np.ndarray, radii: np.ndarray, start: int | None, end: int | None) -> int:
        """How many of a path's points come before it touches a vessel, other than where it is joined on."""
        reaches = radii + GAP
        for node in (start, end):
            if node is not None:
                near = np.linalg.norm(path - self.points[node], axis=1) < 1.3 * (self.radii[node] + reaches)
                reaches = np.where(near, 0, reaches)
        return raster.first_touch(self.depth, path, reaches)

    def add(
        self, path: np.ndarray, radii: np.ndarray, tone: float, start: int | None, end: int | None
    ) -> list[int]:
        """Draw a vessel whose ends are the existing points `start` and `end`, if given. Return its points."""
        self._filled += raster.draw(self.depth, self.tones, path, radii, tone)
        new = slice(start is not None, len(path) - (end is not None))
        first = len(self.points)
        self.points.extend(path[new])
        self.radii.extend(radii[new])
        nodes = [node for node in (start, *range(first, len(self.points)), end) if node is not None]
        self.edges.extend(pairwise(nodes))
        return nodes

    def truth(self, voxel_size: Sequence[float] | float) -> dict[str, float]:
        """The metrics of the graph inside the box, named as `measure` names them. Voxels are cubes."""
        from scipy.sparse import coo_array, csgraph

        size = float(np.mean(voxel_size))
        points, radii = np.reshape(self.points, (-1, 3)), np.array(self.radii)
        edges = np.array(self.edges, int).reshape(-1, 2)
        a, b = edges[self.holds(points)[edges].all(axis=1)].T
        lengths = np.linalg.norm(points[a] - points[b], axis=1)
        degrees = np.bincount(np.concatenate([a, b]), minlength=len(points))
        graph = coo_array((np.ones(len(a)), (a, b)), shape=(len(points), len(points)))
        components = csgraph.connected_components(graph, directed=False)[0] - int(np.sum(degrees == 0))
        return {
            "components": components,
            "loops": len(a) - int(np.sum(degrees > 0)) + components,
            "junctions": int(np.sum(degrees > 2)),
            "total_length_um": float(lengths.sum() * size),
            "mean_diameter_um": float(np.average(radii[a] + radii[b], weights=lengths) * size)
            if len(a)
            else 0,
            "vessel_volume_mm3": self._filled * size**3 / 1e9,
        }
