"""Teaching the generator on simulated pairs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_vangan.inference.devices import fast_type, mixed_precision, place
from napari_vangan.inference.normalise import LIMIT
from napari_vangan.models.fast import FastUNet
from napari_vangan.settings import MODALITIES
from napari_vangan.training import loop, patches, simulated
from napari_vangan.training.optimisers import Optimiser
from napari_vangan.training.reports import Step

# (count, depth, side): chance. Many shapes, so that the network cannot lean on the distance to an edge.
BATCHES = {
    (3, 64, 64): 0.19,
    (2, 96, 64): 0.33,
    (1, 96, 96): 0.28,
    (3, 24, 80): 0.05,
    (8, 14, 64): 0.04,
    (8, 10, 64): 0.09,
    (8, 4, 80): 0.02,
}


class SimulatedPairs:
    def __init__(self, seed: int, shares: dict[str, float], size: int = 240, steps_each: int = 6) -> None:
        def make(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, int]:
            modality = str(rng.choice(list(shares), p=list(shares.values())))
            return *simulated.random_pair(modality, rng), MODALITIES.index(modality)

        self.pool = patches.Pool(make, (seed, loop.rank(), 1), size, steps_each)
        # Thin slabs of narrow-band PACT are what its users often keep, and too rare above to be learned.
        self.ringing = patches.Pool(
            lambda rng: simulated.random_pair("pact", rng, ringing=True), (seed, loop.rank(), 4), 60, 24
        )

    def draw(
        self, step: int, shape: tuple[int, int, int], rng: np.random.Generator, device: torch.device
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Scans, masks and modalities, for a shape of (count, depth, side)."""
        count, depth, side = shape
        scans, masks, modalities = [], [], []
        for _ in range(count):
            scan, mask, modality = self.pool.draw(step, rng)
            for _ in range(2 * (depth < 32)):  # thin slabs of top-lit vessels say little, so prefer others
                if MODALITIES[modality] == "rsom":
                    scan, mask, modality = self.pool.draw(step, rng)
            ringing = depth < 32 and rng.random() < 0.6
            if ringing:
                (scan, mask), modality = self.ringing.draw(step, rng), MODALITIES.index("pact")
            if MODALITIES[modality] == "rsom" and rng.random() < 0.5:
                scan, mask = scan[:depth], mask[:depth]
            scan, mask = patches.cut([scan, mask], (depth, side, side), rng, mask)
            if ringing and rng.random() < 0.5:  # its phase is arbitrary
                scan = -scan
            if depth < 32 and rng.random() < 0.5:  # a slab must not depend on the modality being set
                modality = int(rng.integers(len(MODALITIES)))
            scans.append(scan)
            masks.append(mask)
            modalities.append(modality)
        # Another field of view would have given other levels.
        gain = torch.randn(count, 1, 1, 1, 1, device=device).mul(0.35).exp()
        offset = torch.randn_like(gain) * 0.012 * torch.rand_like(gain)
        inputs = patches.batch(scans, device).mul_(gain).add_(offset).clamp_(-LIMIT, LIMIT)
        return inputs, patches.batch(masks, device), torch.tensor(modalities, device=device)


def paired_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy, and each patch's own Dice, so that a patch of thin vessels counts as much as any."""
    logits, masks = logits.flatten(1), masks.flatten(1)
    found = logits.sigmoid()
    dice = (2 * (found * masks).sum(1) + 500) / (found.sum(1) + masks.sum(1) + 500)
    return 4 * functional.binary_cross_entropy_with_logits(logits, masks) + 1 - dice.mean()


class Pairs(loop.Recipe):
    stage = "Learning from simulated pairs"

    def __init__(self, device: torch.device, seed: int) -> None:
        torch.manual_seed(seed)
        self.device = device
        self.config = {"method": "vangan", "preset": "fast"}
        generator = FastUNet()
        self.networks = nn.ModuleDict({"G": generator})
        place(self.networks, device)
        self.optimisers = {"G": Optimiser(generator, 0.005, clip=0.5, muon=True)}
        self.pairs = SimulatedPairs(seed, simulated.MODALITY_SHARES)

    def step(self, index: int, done: float, rng: np.random.Generator) -> Step:
        shape = list(BATCHES)[rng.choice(len(BATCHES), p=list(BATCHES.values()))]
        scans, masks, modalities = self.pairs.draw(index, shape, rng, self.device)
        with mixed_precision(self.device):
            logits = self.networks["G"](scans.to(fast_type(self.device)), modalities)
        loss = paired_loss(logits.float(), masks)
        self.optimisers["G"].step(loss, loop.pace(done, index, decay_from=0.25, warm_up=100))
        return Step(index, {"pairs": loss.item()})
