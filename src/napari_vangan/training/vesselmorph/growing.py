"""The simulator's trees and capillary beds, grown flat."""

import numpy as np

from napari_vangan import synth
from napari_vangan.synth import beds
from napari_vangan.synth.fields import log_uniform
from napari_vangan.synth.grammar import Grower

Shape = tuple[int, int]


class _FlatGrower(Grower):
    def spot(self, radius: float) -> np.ndarray:
        return super().spot(radius) * (0, 1, 1)


def grown(
    shape: Shape, kind: str, diameter: tuple[float, float], share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Trees or capillaries over about `share` of a picture: their cover, and each vessel's normal deviate."""
    network = synth.Network((1, *shape))
    bends = log_uniform(rng, 0.12, 0.35) * (1 if kind == "tree" else 1.6)
    vessels = synth.Vessels(kind, diameter, share, rng.uniform(0.1, 0.9), bends, flatness=1, touching=True)
    grower = _FlatGrower(network, vessels, rng)
    if kind == "tree":
        grower.fill(grower.tree)
    else:
        typical = 1.2 * diameter[0]
        spacing = 1.5 * typical / share
        counts = [round(side / spacing) + 2 for side in shape]
        knots = np.indices((1, *counts)).reshape(3, -1).T - (0, 0.5, 0.5)
        knots += rng.uniform(-0.5, 0.5, knots.shape) * (0, 1, 1)
        beds.mesh(grower, knots * spacing, rng.uniform(1, 1.6) * spacing, typical, bends=3)
    return np.clip(network.depth[0] + 0.5, 0, 1), network.tones[0]
