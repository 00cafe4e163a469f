"""Batches of patches from every source of pictures."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from napari_vangan.inference.pictures.levels import ranks, subtract_background
from napari_vangan.training import loop, patches
from napari_vangan.training.vesselmorph import photographs, simulated

PATCH = 128
COUNTS = {"photographs": 4, "drawn": 1, "projections": 2}  # patches in a batch


def _finished(grey: np.ndarray, label: np.ndarray, inside: np.ndarray) -> list[np.ndarray]:
    picture = subtract_background(grey, inside)
    return [picture, ranks(picture, inside), label]


class Batches:
    def __init__(self, sources: Sequence[photographs.Labelled], synthetic: bool, seed: int) -> None:
        def photograph(rng: np.random.Generator) -> list[np.ndarray]:
            return _finished(*photographs.variation(sources[int(rng.integers(len(sources)))], rng))

        def drawn(rng: np.random.Generator) -> list[np.ndarray]:
            return _finished(*simulated.drawn(sources[int(rng.integers(len(sources)))], rng))

        self.counts = COUNTS if synthetic else {"photographs": 6}
        self.pools: dict[str, patches.Pool] = {
            "photographs": patches.Pool(photograph, (seed, loop.rank(), 1), 300, 4),
            "drawn": patches.Pool(drawn, (seed, loop.rank(), 2), 150, 14),
            "projections": patches.Pool(simulated.projection, (seed, loop.rank(), 3), 800, 10),
        }

    def draw(self, step: int, rng: np.random.Generator, device: torch.device) -> list[Tensor]:
        """Pictures, their pixels' ranks, and labels."""
        cuts = []
        for name, count in self.counts.items():
            for _ in range(count):
                layers = self.pools[name].draw(step, rng)
                if name == "projections":
                    layers = _finished(*simulated.shown(layers, PATCH, rng))
                picture, rank, label = patches.cut(layers, (PATCH, PATCH), rng, layers[2])
                # The rest of a larger picture would have set other levels.
                cuts.append((np.arcsinh(np.sinh(picture) * rng.lognormal(0, 0.22)), rank, label))
        return [patches.batch(layer, device) for layer in zip(*cuts, strict=True)]
