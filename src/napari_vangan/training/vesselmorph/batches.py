"""Batches of patches from every source of pictures."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy import ndimage
from skimage import morphology
from torch import Tensor

from napari_vangan.inference.pictures.levels import levelled
from napari_vangan.training import loop, patches
from napari_vangan.training.simulated import Label
from napari_vangan.training.vesselmorph import maps, photographs, simulated
from napari_vangan.training.vesselmorph.photographs import Example, Labelled

PATCH = 128
# For each kind of picture: its patches in a batch, and the steps between new pictures.
KINDS = {
    "photograph": (4, 3),
    "angiogram": (1, 16),
    "photoacoustic": (1.4, 14),
    "fluorescent": (1, 18),
    "projection": (1.6, 14),
}
BATCH = 9


def makers(sources: Sequence[Labelled]) -> dict[str, Callable[[np.random.Generator], Example]]:
    """For each of the `KINDS`, a function that makes a random picture."""

    def any_source(rng: np.random.Generator) -> Labelled:
        return sources[int(rng.integers(len(sources)))]

    return {
        "photograph": lambda rng: photographs.variation(any_source(rng), rng),
        "angiogram": lambda rng: simulated.angiogram(any_source(rng), rng),
        "photoacoustic": lambda rng: maps.photoacoustic(any_source(rng), rng),
        "fluorescent": maps.fluorescent,
        "projection": lambda rng: simulated.shown(simulated.projection(rng), PATCH, rng),
    }


def marks(mask: np.ndarray) -> np.ndarray:
    """Each pixel's `Label`."""
    layers = (mask, morphology.skeletonize(mask), ndimage.maximum_filter(mask, 3))
    bits = (Label.VESSEL, Label.CENTRE_LINE, Label.NEAR)
    return np.sum([layer * np.uint8(bit) for layer, bit in zip(layers, bits, strict=True)], 0, np.uint8)


class Batches:
    def __init__(self, sources: Sequence[Labelled], synthetic: bool, seed: int) -> None:
        def pool(number: int, name: str, make: Callable[[np.random.Generator], Example]) -> patches.Pool:
            def layers(rng: np.random.Generator) -> list[np.ndarray]:
                grey, label, inside = make(rng)
                return [*levelled(grey, inside), label, marks(label > 0.5)]

            return patches.Pool(layers, (seed, loop.rank(), number), 400, KINDS[name][1], lead=12)

        self.pools = [pool(number, *kind) for number, kind in enumerate(makers(sources).items())]
        self.ends = np.cumsum([count for count, _ in KINDS.values()]) if synthetic else np.array([BATCH])

    def draw(self, step: int, rng: np.random.Generator, device: torch.device) -> list[Tensor]:
        """Pictures, their pixels' ranks, their shares of vessel, and their `Label`s."""
        cuts = []
        for kind in np.searchsorted(self.ends[:-1], np.arange(BATCH) + rng.random()):
            layers = self.pools[kind].draw(step, rng)
            picture, *rest = patches.cut(layers, (PATCH, PATCH), rng, layers[3])
            # The rest of a larger picture would have set other levels.
            cuts.append((np.arcsinh(np.sinh(picture) * rng.lognormal(0, 0.22)), *rest))
        types = (torch.float32, torch.float32, torch.float32, torch.uint8)
        return [
            patches.batch(layer, device, t) for layer, t in zip(zip(*cuts, strict=True), types, strict=True)
        ]
