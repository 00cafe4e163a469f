"""Batches of patches from every source of pictures."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from scipy import ndimage
from skimage import morphology
from torch import Tensor

from napari_vangan.inference.pictures.levels import levelled
from napari_vangan.training import patches
from napari_vangan.training.simulated import Label
from napari_vangan.training.vesselmorph import maps, photographs, simulated
from napari_vangan.training.vesselmorph.photographs import Example, Labelled
from napari_vangan.training.vesselmorph.supply import batch_size, supply, turned

PATCH = 128
# For each kind of picture: its patches in a batch, and the steps between new pictures.
KINDS = {
    "photograph": (3.6, 5),
    "angiogram": (1.1, 14),
    "photoacoustic": (1.9, 10),
    "fluorescent": (1.1, 18),
    "projection": (1.8, 9),
    "tubes": (0.5, 10),
}
HAIRY = {"photoacoustic": 0.7, "projection": 0.3}  # the share of these pictures that have hairs
BATCH = 9


def example(sources: Sequence[Labelled], kind: str, rng: np.random.Generator) -> Example:
    """A random picture of one of the `KINDS`."""
    picture = _hairless(sources, kind, rng)
    return maps.with_hair(picture, rng) if rng.random() < HAIRY.get(kind, 0) else picture


def _hairless(sources: Sequence[Labelled], kind: str, rng: np.random.Generator) -> Example:
    if kind == "projection":
        return simulated.shown(simulated.projection(rng), PATCH, rng)
    if kind == "fluorescent":
        return maps.fluorescent(rng)
    if kind == "tubes":
        return maps.tubes(rng)
    make = {
        "photograph": photographs.variation,
        "angiogram": simulated.angiogram,
        "photoacoustic": maps.photoacoustic,
    }[kind]
    return make(sources[int(rng.integers(len(sources)))], rng)


def marks(mask: np.ndarray, hair: np.ndarray | bool = False) -> np.ndarray:
    """Each pixel's `Label`."""
    near = ndimage.maximum_filter(mask, 3)
    layers = (mask, morphology.skeletonize(mask), near, hair & ~near)
    bits = (Label.VESSEL, Label.CENTRE_LINE, Label.NEAR, Label.HAIR)
    return np.tensordot(np.array(bits, np.uint8), np.array(layers, np.uint8), 1)


def _layers(sources: Sequence[Labelled], kind: str, rng: np.random.Generator) -> np.ndarray:
    grey, label, inside, hair = example(sources, kind, rng)
    return np.array([*levelled(grey, inside), label, marks(label > 0.5, hair)], np.float16)


class Batches:
    def __init__(
        self, sources: Sequence[Labelled], synthetic: bool, seed: int, device: torch.device, workers: int = 0
    ) -> None:
        self.kinds = list(KINDS) if synthetic else ["photograph"]
        counts = np.cumsum([KINDS[kind][0] for kind in self.kinds])
        self.size = batch_size(BATCH, device)
        self.ends = self.size * counts[:-1] / counts[-1]
        steps_each = {kind: KINDS[kind][1] for kind in self.kinds}
        self.supply = supply(partial(_layers, sources), steps_each, seed, device, workers)

    def draw(self, step: int, rng: np.random.Generator) -> list[Tensor]:
        """Pictures, their pixels' ranks, their shares of vessel, and their `Label`s."""
        cuts = []
        for kind in np.searchsorted(self.ends, np.arange(self.size) + rng.random()):
            layers = self.supply.draw(self.kinds[kind], step, rng)
            cuts.append(layers[:, *patches.random_box(layers.shape[1:], (PATCH, PATCH), rng)])
        pictures, ranks, shares, labels = turned(torch.stack(cuts), int(rng.integers(8))).float().split(1, 1)
        # The rest of a larger picture would have set other levels.
        gains = pictures.new_tensor(rng.lognormal(0, 0.22, (self.size, 1, 1, 1)))
        return [(pictures.sinh() * gains).asinh(), ranks, shares, labels.byte()]

    def close(self) -> None:
        self.supply.close()
