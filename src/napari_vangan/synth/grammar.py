"""Growing vessels: V-System's stochastic L-system, with loops, tumours and strings."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.settings import checked_choice
from napari_vangan.synth.network import Network

KINDS = ("tree", "tumour", "capillaries", "strings", "tangle")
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
    plexus: float = 0  # trees only: the thickness of a fine mesh over them, as in the dermis, in voxels
    papillae: float = 0  # the capillary loops that rise from each knot of that mesh
    aligned: bool = False  # vessels set out along the axes, as the strings of a phantom often do
    patch: float = 0  # the share of vessel in one dense patch, added to the rest

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", checked_choice("kind of network", self.kind, KINDS))
        if not 1 <= self.diameter[0] <= self.diameter[1] <= 200:
            raise InputError(f"Diameters run from thin to wide within 1 to 200 voxels, not {self.diameter}.")
        if not (0 <= self.fraction <= 0.6 and 0 <= self.loops <= 1):
            raise InputError("Give a vessel fraction from 0 to 0.6, and a share of loops from 0 to 1.")


def daughters(diameter: float, first: float) -> tuple[tuple[float, float], tuple[float, float]]:
    """Each daughter's diameter (Murray's law) and angle from the parent (Zamir's rule), given the first's."""
    second = (diameter**3 - first**3) ** (1 / 3)
    a = second / first
    q = 1 + a**3
    cos1 = (q ** (4 / 3) + 1 - a**4) / (2 * q ** (2 / 3))
    cos2 = (q ** (4 / 3) + a**4 - 1) / (2 * a**2 * q ** (2 / 3))
    return (first, math.acos(min(cos1, 1))), (second, -math.acos(min(cos2, 1)))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-12)


@dataclass
class Grower:
    """Adds vessels to a network, one stem or link at a time."""

    network: Network
    vessels: Vessels
    rng: np.random.Generator
    rooted: bool = False  # whether any tree has begun

    def full(self) -> bool:
        return self.network.fraction >= self.vessels.fraction

    def fill(self, add: Callable[[], None]) -> None:
        """Call `add` until the box is full, or nothing more fits."""
        failures = 0
        while not self.full() and failures < MAX_FAILURES:
            before = self.network.fraction
            add()
            failures = failures + 1 if self.network.fraction == before else 0

    def spot(self, radius: float) -> np.ndarray:
        depth, height, width = self.network.shape
        point = self.rng.uniform((min(self.vessels.top + radius, depth), 0, 0), (depth, height, width))
        point[0] += self.network.relief(point) * (1 - point[0] / depth)
        return point

    def heading(self, count: int = 1) -> np.ndarray:
        headings = self.rng.normal(size=(count, 3)) * (1 - self.vessels.flatness, 1, 1)
        if self.vessels.aligned:
            headings *= np.abs(headings) == np.abs(headings).max(axis=1, keepdims=True)
        return headings

    def entry(self, radius: float) -> tuple[np.ndarray, np.ndarray]:
        """A point on the side of the box, and a heading from it through the box."""
        target, heading = self.spot(radius), unit(self.heading()[0])
        walls = np.where(heading > 0, -radius, np.array(self.network.shape) + radius)
        return target - heading * np.min(np.abs((target - walls) / (np.abs(heading) + 1e-9))), heading

    def below_surface(self, path: np.ndarray, radii: np.ndarray) -> np.ndarray:
        if self.vessels.top > 0 or self.network.layers:
            path[:, 0] = np.maximum(path[:, 0], self.network.relief(path) + self.vessels.top + radii)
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
        path[1:] += np.cumsum(unit(heading + turns), axis=0) * length / (len(along) - 1)
        path[:, 0] += self.vessels.flatness * (self.network.relief(path) - self.network.relief(origin))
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
        root = widest * (thinnest / widest) ** (0.8 * self.rng.random() ** 1.5 * self.rooted)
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
            self.rooted = True
            tips.pop(nodes[0], None)
            if not self.network.holds(path[-1], margin=diameter):
                continue
            tips[nodes[-1]] = tone
            if generations > 1:
                for turned, daughter in self.fork(unit(path[-1] - path[-2]), diameter):
                    if daughter >= thinnest:
                        shade = 0.9 * tone + 0.44 * self.rng.normal()
                        buds.append((nodes[-1], turned, daughter, shade, generations - 1))
        share = self.vessels.loops if self.vessels.kind == "tree" else math.sqrt(self.vessels.loops)
        self.join([(tip, tone) for tip, tone in tips.items() if self.rng.random() < share])

    def fork(self, heading: np.ndarray, diameter: float) -> list[tuple[np.ndarray, float]]:
        mean = diameter / 2 ** (1 / 3)
        first = min(max(self.rng.normal(mean, mean / 5), 0.4 * diameter), 0.995 * diameter)
        side = self.heading()[0]
        side = unit(side - heading * (side @ heading))
        level = (1 - self.vessels.flatness / 2, 1, 1)
        return [
            (unit((heading * math.cos(angle) + side * math.sin(angle)) * level), daughter)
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

    def link(self, start: int, end: int, radius: float, tone: float, bends: int = 2) -> bool:
        """Join two points by a wavy vessel, if there is room for it."""
        a, b = self.network.points[start], self.network.points[end]
        length = float(np.linalg.norm(b - a))
        along = np.linspace(0, 1, int(length / max(2, radius / 2)) + 3)[:, None]
        harmonics = np.arange(1, bends + 1)
        waves = np.sin(along * np.pi * harmonics) * (0.4 / harmonics) @ self.heading(bends)
        radii = np.full(len(along), radius)
        path = a + along * (b - a) + waves * length * self.vessels.tortuosity
        relief = self.network.relief(path)
        path[:, 0] += relief - np.linspace(relief[0], relief[-1], len(path))
        return bool(self.place(self.below_surface(path, radii), radii, tone, start, end))

    def string(self) -> None:
        radius = self.rng.uniform(*self.vessels.diameter) / 2
        origin, heading = self.entry(radius)
        path = origin + heading * np.arange(0, np.linalg.norm(self.network.shape) + 4 * radius, 3.0)[:, None]
        radii = np.full(len(path), radius)
        self.place(self.below_surface(path, radii), radii, self.rng.normal(), None, None)
