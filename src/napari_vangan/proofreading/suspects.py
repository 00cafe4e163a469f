"""Places on a mask's graph that may be mistakes, each with the evidence that a fitted rule weighs."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from napari_vangan import morphometry
from napari_vangan.proofreading import fitted
from napari_vangan.proofreading.centrelines import STEP, Centrelines, arc_lengths
from napari_vangan.proofreading.crossings import PAIRINGS
from napari_vangan.proofreading.joining import Anchor
from napari_vangan.proofreading.rays import Rays
from napari_vangan.proofreading.spacing import spacing_of

REACH = 30  # the longest gap that is looked for, besides three radii
TARGETS = 4  # vessels that each loose end might join
SHARPEST = np.cos(np.radians(115))  # turn from an end into its gap
STRAIGHT = np.radians(30)  # vessels that only touch turn by less than about this as they pass
UNSURE = 0.7  # a probability below this is little more than a guess
WAY_ROUND = 80.0  # a link with another way between its ends, shorter than this, closes a tight loop
FAINT = 0.004  # added to a probability before its logarithm is taken


@dataclass(frozen=True, eq=False)
class Suspect:
    kind: str  # "gap", "contact" or "stray"
    positions: np.ndarray  # of what may be wrong: the missing course, the link, or the piece's centrelines
    evidence: dict[str, float]
    volume: float  # of the vessels whose place in the network is at stake
    pieces: frozenset[int] = frozenset()  # the components that it concerns
    ends: frozenset[int] = frozenset()  # the nodes that it would use up
    anchors: tuple[Anchor, ...] = ()  # of a gap

    @property
    def rule(self) -> str:
        return self.kind if "probability" in self.evidence else f"{self.kind} in a given mask"

    @property
    def chance(self) -> float:
        """That it is a mistake."""
        return fitted.predict(self.rule, self.evidence)

    @property
    def chance_by_shape(self) -> float:
        """The same, whatever the model thought."""
        return fitted.predict(f"{self.kind} in a given mask", self.evidence)


class Survey:
    """Finds the suspects in a measured mask."""

    def __init__(self, mask: np.ndarray, measurements: "morphometry.Measurements", probability: Any) -> None:
        self.mask, self.spacing = mask, spacing_of(measurements.voxel_size, mask.ndim)
        self.probability = None if probability is None else np.asarray(probability)
        self.lines = lines = self._with_lumps(Centrelines.of(measurements), measurements.skeleton_voxels)
        self.volumes = np.pi * lines.radii**2 * (lines.lengths + lines.radii)
        self.piece_volumes = np.bincount(lines.components, self.volumes)
        self.arms: dict[int, list[tuple[int, int]]] = {}  # the segments at each node, and by which end
        for (segment, end), node in np.ndenumerate(lines.nodes):
            self.arms.setdefault(int(node), []).append((segment, end))

    def _with_lumps(self, lines: Centrelines, voxels: np.ndarray) -> Centrelines:
        """With one point for each piece of the skeleton's `voxels` that is too short to be a segment."""
        pairs = KDTree(voxels).query_pairs(1, p=np.inf, output_type="ndarray")
        pieces = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (len(voxels),) * 2))[1]
        traced = np.zeros(len(voxels), bool)
        if len(lines):
            traced = KDTree(lines.points).query(voxels * self.spacing)[0] < self.spacing.max() + 0.5
        numbers, firsts = np.unique(pieces, return_index=True)
        spots = voxels[firsts[~np.isin(numbers, pieces[traced])]] * self.spacing
        numbers = np.arange(len(spots))
        return replace(
            lines,
            lines=[*lines.lines, *spots[:, None]],
            radii=np.append(lines.radii, np.median(Rays(self.mask, self.spacing).lengths(spots), axis=1)),
            flattening=np.append(lines.flattening, np.ones(len(spots))),
            nodes=np.vstack([lines.nodes, np.column_stack([numbers] * 2) + lines.nodes.max(initial=-1) + 1]),
            kinds=np.vstack([lines.kinds, np.tile(["end", "lump"], (len(spots), 1))]),
            components=np.append(lines.components, numbers + lines.components.max(initial=-1) + 1),
        )

    def _at(self, array: np.ndarray, positions: np.ndarray) -> np.ndarray:
        index = np.clip(np.rint(positions / self.spacing), 0, np.array(array.shape) - 1).astype(np.intp)
        return array[tuple(np.moveaxis(index, -1, 0))]

    def _heading(self, segment: int, end: int) -> np.ndarray:
        """The way out of a segment at one end; zero for a lump."""
        line = self.lines.lines[segment][:: -1 if end else 1]
        return _unit(line[0] - line[min(int((2 * self.lines.radii[segment] + 3) / STEP), len(line) - 1)])

    def gaps(self) -> Iterator[Suspect]:
        """From each loose end to the ends and the sides of the vessels near it."""
        lines = self.lines
        tree = KDTree(lines.points[::2])
        for segment, end in np.argwhere(lines.kinds == "end").tolist():
            tip, heading = lines.lines[segment][-end], self._heading(segment, end)
            near = 2 * np.array(tree.query_ball_point(tip, REACH + 3 * lines.radii[segment]), int)
            ways = lines.points[near] - tip
            distances = np.linalg.norm(ways, axis=1)
            costs = (distances - lines.radii[lines.owners[near]]).clip(1) * (2 - _unit(ways) @ heading)
            order = np.argsort(costs)
            targets, firsts = np.unique(lines.owners[near[order]], return_index=True)
            found = 0
            for first, target in sorted(zip(firsts.tolist(), targets.tolist(), strict=True)):
                if found < TARGETS and target != segment:
                    options = list(self._gaps_to(segment, end, target, lines.points[near[order[first]]]))
                    found += bool(options)
                    yield from options

    def _gaps_to(self, segment: int, end: int, target: int, side: np.ndarray) -> Iterator[Suspect]:
        """From one end to a target segment: to its point `side`, or to its own loose ends near that."""
        lines = self.lines
        start, heading = Anchor.at_end(lines, segment, end), self._heading(segment, end)
        radius, wide = lines.radii[[segment, target]]
        loose = [far for far in (0, 1) if lines.kinds[target, far] == "end"]
        options = [
            (Anchor.at_end(lines, target, far), self._heading(target, far), [lines.nodes[target, far]])
            for far in loose
            if np.linalg.norm(lines.lines[target][-far] - side) < REACH / 2
        ]
        if all(np.linalg.norm(lines.lines[target][-far] - side) > 2 * wide + 3 for far in loose):
            options.append((Anchor(side[None], wide), 0 * heading, []))
        pieces = lines.components[[segment, target]]
        adjacent = bool(set(lines.nodes[segment]) & set(lines.nodes[target]))
        for stop, facing, nodes in options:
            chord = stop.tail[0] - start.tail[0]
            if min(heading @ chord, -facing @ chord) < SHARPEST * np.linalg.norm(chord):
                continue
            course = start.tail[0] + _arch(chord, heading, facing)
            outside = self._at(self.mask, course) == 0
            # A course through a third vessel is two gaps, and each is found by itself.
            if np.count_nonzero(np.diff(outside.astype(int), prepend=0) == 1) != 1:
                continue
            missing = course[outside]
            evidence = {
                "length": np.log(len(missing) / np.sqrt(radius)),
                "aim": heading @ _unit(chord),
                "facing": -facing @ _unit(chord),
                "to an end": float(bool(nodes)),
                "mismatch": abs(np.log(wide / radius)) * bool(nodes),
                "separate": float(pieces[0] != pieces[1]),
                "adjacent": float(adjacent),
            }
            if self.probability is not None:
                steps = np.vstack([0 * chord, np.eye(len(chord)), -np.eye(len(chord))]) * (radius / 2 + 0.5)
                logs = np.log(self._at(self.probability, missing + steps[:, None]).max(axis=0) + FAINT)
                evidence |= {"probability": logs.mean(), "least probability": logs.min()}
            volume = self.piece_volumes[pieces].min() if pieces[0] != pieces[1] else self.volumes[segment]
            used = frozenset([lines.nodes[segment, end], *nodes])
            yield Suspect("gap", missing, evidence, volume, frozenset(pieces), used, (start, stop))

    def strays(self) -> Iterator[Suspect]:
        """Every piece but the largest."""
        lines = self.lines
        order = np.argsort(lines.components, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(lines.components[order])) + 1):
            piece = lines.components[members[0]]
            if piece == self.piece_volumes.argmax():
                continue
            positions = np.concatenate([lines.lines[member] for member in members])
            evidence = {
                "volume": np.log(self.piece_volumes[piece]),
                "slenderness": np.log(1 + (lines.lengths / lines.radii)[members].sum()),
                "at the border": float((lines.kinds[members] == "cut").any()),
            }
            if self.probability is not None:
                evidence["probability"] = fitted.log_odds(self._at(self.probability, positions).mean())
            yield Suspect("stray", positions, evidence, self.piece_volumes[piece], frozenset([piece]))

    def contacts(self) -> Iterator[Suspect]:
        """The weakest point of each link between two junctions, and each junction of four arms."""
        if self.mask.ndim == 2:  # vessels that cross in a picture cannot be parted
            return
        lines = self.lines
        for link in np.flatnonzero((lines.kinds == "junction").all(axis=1)).tolist():
            sides = [[arm for arm in self.arms[node] if arm[0] != link] for node in lines.nodes[link]]
            if min(map(len, sides)) >= 2:
                bend = max(min(self._bend(*pair) for pair in combinations(side[:4], 2)) for side in sides)
                yield self._contact(
                    lines.lines[link], lines.radii[link], sides[0] + sides[1], bend, self._way_round(link)
                )
        for arms in self.arms.values():
            if len(arms) == 4:
                bend = min(max(self._bend(arms[a], arms[b]) for a, b in pairs) for pairs in PAIRINGS)
                segment, end = arms[0]
                radius = min(lines.radii[arm[0]] for arm in arms)
                yield self._contact(lines.lines[segment][[-end]], radius, arms, bend, WAY_ROUND)

    def _way_round(self, link: int) -> float:
        """The length of the shortest other way between a link's ends, up to `WAY_ROUND` (Dijkstra)."""
        start, goal = self.lines.nodes[link].tolist()
        queue, seen = [(0.0, start)], set()
        while queue and queue[0][0] < WAY_ROUND:
            length, node = heapq.heappop(queue)
            if node == goal:
                return length
            for segment, end in () if node in seen else self.arms[node]:
                if segment != link:
                    onward = length + self.lines.lengths[segment], int(self.lines.nodes[segment, 1 - end])
                    heapq.heappush(queue, onward)
            seen.add(node)
        return WAY_ROUND

    def _bend(self, first: tuple[int, int], second: tuple[int, int]) -> float:
        return float(np.arccos(np.clip(-self._heading(*first) @ self._heading(*second), -1, 1)))

    def _contact(
        self, line: np.ndarray, radius: float, arms: list[tuple[int, int]], bend: float, way_round: float
    ) -> Suspect:
        segments = [segment for segment, _ in arms]
        evidence = {
            "length": np.log(1 + arc_lengths(line)[-1] / radius),
            "narrowness": np.log(self.lines.radii[segments].min() / radius),
            "tight loop": np.log(WAY_ROUND / max(way_round, 1)),
            "straightness": np.exp(-((bend / STRAIGHT) ** 2)),
        }
        weakest = len(line) // 2
        if self.probability is not None:
            chances = self._at(self.probability, line)
            weakest = int(np.argmin(chances + 0.02 * np.abs(np.linspace(-1, 1, len(line)))))
            evidence["probability"] = fitted.log_odds(chances[weakest])
            evidence["unsure length"] = np.log1p(STEP * np.count_nonzero(chances < UNSURE))
        nodes = frozenset(self.lines.nodes[arm] for arm in arms)
        piece = frozenset([self.lines.components[segments[0]]])
        return Suspect("contact", line[[weakest]], evidence, self.volumes[segments].mean(), piece, nodes)


def _arch(chord: np.ndarray, heading: np.ndarray, facing: np.ndarray) -> np.ndarray:
    """Points across a gap, half as bent as the cubic that keeps both ends' headings: an end often curls."""
    length = np.linalg.norm(chord)
    along = np.linspace(0, 1, int(length) + 3)[:, None]
    leaving, arriving = heading - heading.any() * _unit(chord), facing + facing.any() * _unit(chord)
    return along * chord + length / 2 * along * (1 - along) * (leaving * (1 - along) + arriving * along)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
