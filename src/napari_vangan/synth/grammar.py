"""Growing vessels: V-System's stochastic L-system, with loops, capillary beds, tumours and strings."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.settings import checked_choice
from napari_vangan.synth.network import Network

KINDS = ("tree", "tumour", "capillaries", "strings")
MAX_VOXELS = 200_000_000
MAX_FAILURES = 60  # trees in a row that find no room, before a crowded box is left as it is


@dataclass(frozen=True)
class Vessels:
    kind: str = "tree"
    diameter: tuple[float, float] = (3, 18)  # thinnest and widest, in voxels
    fraction: float = 0.03  # growth stops when this share of the volume is vessel
    loops: float = 0.1  # the share of free ends that join another vessel
    tortuosity: float = 0.25  # the size of a bend, in radians
    flatness: float = 0.5  # 0 grows in any direction, 1 parallel to the surface
    top: float = 0  # vessel-free depth, in voxels
    touching: bool = False  # vessels may cross, making loops that the true graph does not have

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", checked_choice("kind of network", self.kind, KINDS))
        if not 1 <= self.diameter[0] <= self.diameter[1] <= 200:
            raise InputError(f"Diameters run from thin to wide within 1 to 200 voxels, not {self.diameter}.")
        if not (0 <= self.fraction <= 0.6 and 0 <= self.loops <= 1):
            raise InputError("Give a vessel fraction from 0 to 0.6, and a share of loops from 0 to 1.")


def grow(shape: Sequence[int], vessels: Vessels, seed: int | np.random.Generator = 0) -> Network:
    if len(shape) != 3 or min(shape) < 3 or math.prod(shape) > MAX_VOXELS:
        raise InputError(f"Give three sides of 3 voxels or more, and at most {MAX_VOXELS:,} voxels in all.")
    grower = _Grower(Network(shape, vessels.top), vessels, np.random.default_rng(seed))
    if vessels.kind == "capillaries":
        grower.bed()
        return grower.network
    failures = 0
    while not grower.full() and failures < MAX_FAILURES:
        before = grower.network.fraction
        grower.string() if vessels.kind == "strings" else grower.tree()
        failures = failures + 1 if grower.network.fraction == before else 0
    return grower.network


def daughters(diameter: float, first: float) -> tuple[tuple[float, float], tuple[float, float]]:
    """Each daughter's diameter (Murray's law) and angle from the parent (Zamir's rule), given the first's."""
    second = (diameter**3 - first**3) ** (1 / 3)
    a = second / first
    q = 1 + a**3
    cos1 = (q ** (4 / 3) + 1 - a**4) / (2 * q ** (2 / 3))
    cos2 = (q ** (4 / 3) + a**4 - 1) / (2 * a**2 * q ** (2 / 3))
    return (first, math.acos(min(cos1, 1))), (second, -math.acos(min(cos2, 1)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-12)


@dataclass
class _Grower:
    network: Network
    vessels: Vessels
    rng: np.random.Generator

    def full(self) -> bool:
        return self.network.fraction >= self.vessels.fraction

    def spot(self, radius: float) -> np.ndarray:
        depth, height, width = self.network.shape
        return self.rng.uniform((min(self.vessels.top + radius, depth), 0, 0), (depth, height, width))

    def heading(self, count: int = 1) -> np.ndarray:
        return self.rng.normal(size=(count, 3)) * (1 - self.vessels.flatness, 1, 1)

    def entry(self, radius: float) -> tuple[np.ndarray, np.ndarray]:
        """A point on the side of the box, and a heading from it through the box."""
        target, heading = self.spot(radius), _unit(self.heading()[0])
        walls = np.where(heading > 0, -radius, np.array(self.network.shape) + radius)
        return target - heading * np.min(np.abs((target - walls) / (np.abs(heading) + 1e-9))), heading

    def below_surface(self, path: np.ndarray, radii: np.ndarray) -> np.ndarray:
        if self.vessels.top > 0:
            path[:, 0] = np.maximum(path[:, 0], self.vessels.top + radii)
        return path

    def stem(
        self, origin: np.ndarray, heading: np.ndarray, diameter: float, length: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """A path with four bends, and its radii."""
        chaotic = self.vessels.kind == "tumour"
        along = np.linspace(0, 1, int(length / max(2, diameter / 4)) + 3)
        bends = self.heading(4) * self.vessels.tortuosity * (2 if chaotic else 1)
        turns = np.clip(4 * along[1:, None] - np.arange(4), 0, 1) @ bends
        path = np.tile(origin, (len(along), 1))
        path[1:] += np.cumsum(_unit(heading + turns), axis=0) * length / (len(along) - 1)
        radii = np.full(len(along), diameter / 2)
        for _ in range(3 if chaotic else int(self.rng.random() < 0.2)):  # aneurysms and stenoses
            bump = np.exp(-(((along - self.rng.uniform(0.25, 0.75)) / 0.15) ** 2))
            radii *= 1 + self.rng.uniform(-0.35, 0.5) * bump
        radii = np.maximum(radii, min(1, diameter / 2))
        return self.below_surface(path, radii), radii

    def place(
        self, path: np.ndarray, radii: np.ndarray, tone: float, start: int | None, end: int | None
    ) -> list[int]:
        """Add a vessel if there is room for it."""
        if self.vessels.touching or self.network.free_points(path, radii, start, end) == len(path):
            return self.network.add(path, radii, tone, start, end)
        return []

    def tree(self) -> None:
        thinnest, widest = self.vessels.diameter
        # The first tree is the widest; later ones fill the gaps.
        root = widest * (thinnest / widest) ** (0.8 * self.rng.random() ** 1.5 * bool(self.network.points))
        origin, heading = self.entry(root / 2)
        if self.rng.random() < 0.15:
            origin = self.spot(root / 2)
        buds: deque[tuple[int | None, np.ndarray, float, float, int]]
        buds = deque([(None, heading, root, self.rng.normal(), int(self.rng.integers(4, 13)))])
        tips: dict[int, float] = {}
        while buds and not self.full():
            start, heading, diameter, tone, generations = buds.popleft()
            length = max(diameter, 4) * self.rng.uniform(
                *((2, 6) if self.vessels.kind == "tumour" else (3, 10))
            )
            length = min(length, max(self.network.shape) * self.rng.uniform(0.4, 1))
            for _ in range(3):
                base = origin if start is None else self.network.points[start]
                path, radii = self.stem(base, heading, diameter, length)
                if nodes := self.place(path, radii, tone, start, None):
                    break
                length *= 0.8
            else:
                continue
            tips.pop(nodes[0], None)
            if not self.network.holds(path[-1], margin=diameter):
                continue
            tips[nodes[-1]] = tone
            if generations > 1:
                for turned, daughter in self.fork(_unit(path[-1] - path[-2]), diameter):
                    if daughter >= thinnest:
                        shade = 0.9 * tone + 0.44 * self.rng.normal()
                        buds.append((nodes[-1], turned, daughter, shade, generations - 1))
        share = self.vessels.loops if self.vessels.kind == "tree" else math.sqrt(self.vessels.loops)
        self.join([(tip, tone) for tip, tone in tips.items() if self.rng.random() < share])

    def fork(self, heading: np.ndarray, diameter: float) -> list[tuple[np.ndarray, float]]:
        mean = diameter / 2 ** (1 / 3)
        first = min(max(self.rng.normal(mean, mean / 5), 0.4 * diameter), 0.995 * diameter)
        side = self.heading()[0]
        side = _unit(side - heading * (side @ heading))
        level = (1 - self.vessels.flatness / 2, 1, 1)
        return [
            (_unit((heading * math.cos(angle) + side * math.sin(angle)) * level), daughter)
            for daughter, angle in daughters(diameter, first)
        ]

    def join(self, tips: list[tuple[int, float]]) -> None:
        """Close loops from free ends to vessels nearby."""
        points, radii = np.reshape(self.network.points, (-1, 3)), np.array(self.network.radii)
        for tip, tone in tips:
            away = np.linalg.norm(points - points[tip], axis=1) / max(radii[tip], 2)
            near = np.flatnonzero((away > 7) & (away < 22) & (radii > 0.7 * radii[tip]))
            for other in self.rng.permutation(near)[:6]:
                if self.link(tip, int(other), radii[tip], tone):
                    break

    def link(self, start: int, end: int, radius: float, tone: float) -> bool:
        a, b = self.network.points[start], self.network.points[end]
        length = float(np.linalg.norm(b - a))
        along = np.linspace(0, 1, int(length / max(2, radius / 2)) + 3)[:, None]
        waves = np.sin(along * np.pi * (1, 2)) * (0.4, 0.2) @ self.heading(2)
        radii = np.full(len(along), radius)
        path = self.below_surface(a + along * (b - a) + waves * length * self.vessels.tortuosity, radii)
        return bool(self.place(path, radii, tone, start, end))

    def bed(self) -> None:
        """A mesh in which up to three vessels meet at each of a scatter of points."""
        from scipy.spatial import KDTree

        if self.full():
            return
        thinnest, widest = self.vessels.diameter
        typical = min(1.3 * thinnest, widest)
        spacing = typical * max(math.sqrt(1.3 / self.vessels.fraction), 1.6)
        axes = [np.arange(-spacing / 2, side + spacing, spacing) for side in self.network.shape]
        axes[0] = np.arange(self.vessels.top + widest / 2, self.network.shape[0] + spacing, spacing)
        knots = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)
        knots += self.rng.uniform((0, -0.35, -0.35), (0.7, 0.35, 0.35), knots.shape) * spacing
        first = len(self.network.points)
        self.network.points.extend(knots)
        self.network.radii.extend([typical / 2] * len(knots))
        pairs = KDTree(knots).query_pairs(1.5 * spacing, output_type="ndarray")
        degrees = np.zeros(len(knots), int)
        for a, b in pairs[np.argsort(np.linalg.norm(knots[pairs[:, 0]] - knots[pairs[:, 1]], axis=1))]:
            if max(degrees[a], degrees[b]) < 3:
                radius = np.clip(typical * self.rng.lognormal(0, 0.2), thinnest, widest) / 2
                degrees[[a, b]] += self.link(first + a, first + b, radius, self.rng.normal())

    def string(self) -> None:
        radius = self.rng.uniform(*self.vessels.diameter) / 2
        origin, heading = self.entry(radius)
        path = origin + heading * np.arange(0, np.linalg.norm(self.network.shape) + 4 * radius, 3.0)[:, None]
        radii = np.full(len(path), radius)
        self.place(self.below_surface(path, radii), radii, self.rng.normal(), None, None)
