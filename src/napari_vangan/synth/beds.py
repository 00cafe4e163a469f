"""Vessels that are not trees: capillary beds, dense tangles, and the plexus of the dermis."""

import math
from dataclasses import replace

import numpy as np

from napari_vangan.synth.grammar import Grower, unit


def mesh(grower: Grower, knots: np.ndarray, reach: float, typical: float, bends: int = 2) -> list[int]:
    """Link the nearest knots first, so that up to three vessels meet at each. Return the knots used."""
    from scipy.spatial import KDTree

    network, rng = grower.network, grower.rng
    first = len(network.points)
    network.points.extend(knots)
    network.radii.extend([typical / 2] * len(knots))
    pairs = KDTree(knots).query_pairs(reach, output_type="ndarray")
    degrees = np.zeros(len(knots), int)
    for a, b in pairs[np.argsort(np.linalg.norm(knots[pairs[:, 0]] - knots[pairs[:, 1]], axis=1))]:
        if max(degrees[a], degrees[b]) < 3:
            radius = np.clip(typical * rng.lognormal(0, 0.2), *grower.vessels.diameter) / 2
            degrees[[a, b]] += grower.link(first + a, first + b, radius, rng.normal(), bends)
    return (first + np.flatnonzero(degrees)).tolist()


def capillary_bed(grower: Grower) -> None:
    """A mesh that fills the box."""
    vessels, shape = grower.vessels, grower.network.shape
    thinnest, widest = vessels.diameter
    typical = min(1.3 * thinnest, widest)
    spacing = typical * max(math.sqrt(1.3 / vessels.fraction), 1.6)
    axes = [np.arange(-spacing / 2, side + spacing, spacing) for side in shape]
    axes[0] = np.arange(vessels.top + widest / 2, shape[0] + spacing, spacing)
    knots = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)
    knots += grower.rng.uniform((0, -0.35, -0.35), (0.7, 0.35, 0.35), knots.shape) * spacing
    knots[:, 0] += grower.network.relief(knots)
    mesh(grower, knots, 1.5 * spacing, typical)


def _strand(grower: Grower, middle: np.ndarray, length: float) -> None:
    diameter = grower.rng.uniform(*grower.vessels.diameter)
    heading = unit(grower.heading()[0])
    path, radii = grower.stem(middle - heading * length / 2, heading, diameter, length)
    grower.place(path, radii, grower.rng.normal(), None, None)


def tangle(grower: Grower) -> None:
    """Unbranched vessels, strewn through the box."""
    longest = max(grower.network.shape) * grower.rng.uniform(0.4, 1.5)
    grower.fill(lambda: _strand(grower, grower.spot(0), longest * grower.rng.uniform(0.4, 1)))


def dense_patch(grower: Grower) -> None:
    """A ball of tangled vessels, as in a small tumour."""
    network, rng = grower.network, grower.rng
    radius = rng.uniform(0.15, 0.35) * min(network.shape[1:])
    centre = grower.spot(radius / 2)
    wanted = network.fraction + grower.vessels.patch * 4 / 3 * np.pi * radius**3 / network.depth.size
    grower.vessels = replace(grower.vessels, fraction=min(wanted, 0.6))
    grower.fill(
        lambda: _strand(grower, centre + rng.normal(0, radius / 2.2, 3), radius * rng.uniform(0.7, 1.8))
    )


def dermis(grower: Grower) -> None:
    """A plexus that follows the surface, trees below it, vessels that connect them, and capillary loops."""
    network, vessels, rng = grower.network, grower.vessels, grower.rng
    thinnest, widest = vessels.diameter
    typical = min(1.2 * thinnest, widest)
    spacing = max(typical, 3) * rng.uniform(4, 8.5)
    loop_height = rng.uniform(5, 12) * bool(vessels.papillae)
    y, x = np.meshgrid(*(np.arange(-spacing / 2, side + spacing, spacing) for side in network.shape[1:]))
    knots = np.stack([np.zeros(y.size), y.ravel(), x.ravel()], axis=1)
    knots = knots[rng.random(len(knots)) < rng.uniform(0.6, 1)]
    knots[:, 1:] += rng.uniform(-0.45, 0.45, (len(knots), 2)) * spacing
    shallowest = vessels.top + loop_height + typical / 2
    knots[:, 0] = network.relief(knots) + shallowest + rng.uniform(0, vessels.plexus, len(knots))
    fine = replace(
        vessels,
        diameter=(thinnest, min(2 * thinnest, widest)),
        flatness=0.7,
        tortuosity=0.05 + 0.8 * vessels.tortuosity,
    )
    joined = mesh(Grower(network, fine, rng), knots, spacing * rng.uniform(1.3, 2), typical, bends=4)
    plexus = len(network.points)

    top = shallowest + vessels.plexus * rng.uniform(0.3, 1) + rng.uniform(0, 20)
    deep = replace(vessels, top=top, diameter=(min(1.4 * thinnest, widest), widest))
    trees = Grower(network, deep, rng)
    trees.tree()
    trees.fill(trees.tree)
    if not joined:
        return
    for node in rng.permutation(np.arange(plexus, len(network.points)))[
        : int(len(joined) * rng.uniform(0.1, 0.5))
    ]:
        away = np.linalg.norm([network.points[knot] - network.points[node] for knot in joined], axis=1)
        knot = joined[rng.choice(np.argsort(away)[:5])]
        grower.link(
            int(node), knot, min(network.radii[node], typical * rng.uniform(0.5, 0.85)), rng.normal(), 3
        )
    for node in rng.integers(plexus, size=int(vessels.papillae * len(joined))):
        _capillary_loop(grower, int(node), loop_height)


def _capillary_loop(grower: Grower, node: int, height: float) -> None:
    """A hairpin that rises towards the epidermis, and comes down further along the same vessel."""
    network, rng = grower.network, grower.rng
    end = node + int(rng.integers(3, 6))
    if end >= len(network.points) or (end - 1, end) not in network.edges:
        return
    a, b = network.points[node], network.points[end]
    if not 4 < np.linalg.norm(b - a) < 12:
        return
    turn = np.linspace(0, np.pi, 16)[:, None]
    path = a + (b - a) * (1 - np.cos(turn)) / 2
    path += np.sin(turn) * height * rng.uniform(0.8, 1.5) * np.array([-1, *rng.normal(0, 0.25, 2)])
    radii = np.full(len(path), max(0.4 * grower.vessels.diameter[0], 0.9))
    grower.place(grower.below_surface(path, radii), radii, rng.normal(), node, end)
