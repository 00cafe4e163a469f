"""Two vessels that pass each other and touch, which the skeleton shows as four arms from one knot."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from napari_vangan.proofreading.centrelines import STEP, Centrelines
from napari_vangan.proofreading.patch import Patch, label
from napari_vangan.proofreading.routes import first_guess

APART = 0.45  # axes that come nearer than this share of their two radii truly meet
MAX_BEND = np.radians(60)  # of a vessel that passes through
PAIRINGS = (((0, 1), (2, 3)), ((0, 2), (1, 3)), ((0, 3), (1, 2)))


@dataclass(frozen=True, eq=False)
class Crossing:
    axes: tuple[np.ndarray, np.ndarray]  # of the two vessels, as they would run if they did not touch
    radii: tuple[float, float]
    position: np.ndarray  # where they are nearest
    apart: float  # the distance between the axes there, over the sum of the radii
    bend: float  # the sharper vessel's turn, in radians

    @classmethod
    def at(cls, lines: Centrelines, nodes: np.ndarray, patch: Patch) -> "Crossing | None":
        """The straightest way for two vessels to pass through some junctions, if the mask allows one."""
        for _ in range(2):  # junctions that lie in each other's vessels are one knot
            short = (lines.lengths < 2 * lines.radii + 2) & (lines.kinds == "junction").all(axis=1)
            nodes = np.union1d(nodes, lines.nodes[short & np.isin(lines.nodes, nodes).any(axis=1)])
        meets = np.isin(lines.nodes, nodes)
        arms = np.argwhere(meets & ~meets.all(axis=1, keepdims=True))
        if len(arms) != 4:
            return None
        radii, tails = lines.radii[arms[:, 0]], []
        for segment, end in arms:
            line = lines.lines[segment][:: -1 if end else 1]
            clear = min(int((1.5 * radii.max() + 2) / STEP), len(line) // 2)  # of the knot, which bends it
            tails.append(line[clear : clear + int((2 * radii.max() + 4) / STEP)])
        found = [cls._paired(tails, radii, pairs) for pairs in PAIRINGS]
        inside = [one for one in found if patch.mask[patch.index(np.vstack(one.axes))].mean() > 0.97]
        possible = [one for one in inside if one.apart > APART and one.bend < MAX_BEND]
        return min(possible, key=lambda one: one.bend, default=None)

    @classmethod
    def _paired(cls, tails: list[np.ndarray], radii: np.ndarray, pairs: tuple) -> "Crossing":
        first, second = (
            np.vstack([tails[a][::-1], first_guess([tails[a], tails[b]]), tails[b]]) for a, b in pairs
        )
        widths = tuple(float(radii[list(pair)].mean()) for pair in pairs)
        distances, nearest = KDTree(second).query(first)
        best = distances.argmin()
        position = np.average([first[best], second[nearest[best]]], axis=0, weights=widths[::-1])
        ways = np.array([tail[-1] - tail[0] for tail in tails])
        ways /= np.linalg.norm(ways, axis=1, keepdims=True).clip(1e-9)
        bend = max(np.arccos(np.clip(-ways[a] @ ways[b], -1, 1)) for a, b in pairs)
        return cls((first, second), (widths[0], widths[1]), position, distances[best] / sum(widths), bend)

    def seam(self, patch: Patch) -> np.ndarray | None:
        """The voxels between the two vessels, or None if removing those would not part them."""
        positions = patch.positions(patch.mask)
        beyond = [KDTree(axis).query(positions)[0] - r for axis, r in zip(self.axes, self.radii, strict=True)]
        lead, own = np.zeros(patch.mask.shape, np.float32), np.zeros_like(patch.mask)
        lead[patch.mask], own[patch.mask] = beyond[0] - beyond[1], np.minimum(*beyond) < 2
        # Of two neighbours on opposite sides, the one nearer to the divide goes.
        sides = own & (lead < 0), own & (lead >= 0)
        depths = [ndimage.maximum_filter(np.where(side, np.abs(lead), -1), 3) for side in sides]
        seams = label(sides[0] & (depths[1] >= -lead) | sides[1] & (depths[0] > lead))
        if not seams.any():
            return None
        nearest = np.linalg.norm(patch.positions(seams > 0) - self.position, axis=1).argmin()
        seam = seams == seams[seams > 0][nearest]
        parts = label(ndimage.maximum_filter(seam, 7) & patch.mask & ~seam)
        first, second = (parts[patch.index(axis)] for axis in self.axes)
        return None if np.intersect1d(first, second).any() or patch.reaches_out(seam) else seam
