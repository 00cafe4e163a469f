"""Teaching the segmenter on simulated pairs."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import get_ema_multi_avg_fn

from napari_vangan.inference.devices import fast_type, mixed_precision, place
from napari_vangan.inference.normalise import LIMIT, WIDE_LIMIT
from napari_vangan.models import storage
from napari_vangan.models.acquisition import AcquisitionNet
from napari_vangan.models.tissue import TissueUNet
from napari_vangan.settings import MODALITIES
from napari_vangan.training import loop, patches, simulated
from napari_vangan.training.acquisition import Example, acquisition_loss, stored_anyhow
from napari_vangan.training.optimisers import Optimiser
from napari_vangan.training.reports import Step
from napari_vangan.training.simulated import Label, Pair

# (count, z, y, x): chance. Many shapes, so that the network cannot lean on the distance to an edge.
BATCHES = {
    (3, 64, 64, 64): 0.26,
    (2, 96, 64, 64): 0.34,
    (1, 96, 96, 96): 0.22,
    (3, 24, 80, 80): 0.035,
    (8, 14, 64, 64): 0.025,
    (8, 10, 64, 64): 0.05,
    (8, 4, 80, 80): 0.015,
    (8, 64, 4, 64): 0.015,
    (8, 64, 64, 4): 0.015,
    (6, 64, 12, 64): 0.0125,
    (6, 64, 64, 12): 0.0125,
}
SLAB = 32  # a patch with a shorter side is a slab
ACQUISITION_EVERY = 3  # steps; it has far less to learn than the segmenter
ACQUISITION_SCANS = 10
AVERAGED_STEPS = 400  # the memory of the weights' moving average


class Patch(NamedTuple):
    scan: np.ndarray
    labels: np.ndarray
    modality: int
    sign: int


def any_pair(rng: np.random.Generator) -> Pair:
    shares = simulated.MODALITY_SHARES
    return simulated.random_pair(str(rng.choice(list(shares), p=list(shares.values()))), rng)


def ringing_pair(rng: np.random.Generator) -> Pair:
    """Thin slabs of narrow-band PACT are what its users often keep, and else too rare to be learned."""
    return simulated.random_pair("pact", rng, ringing=True)


def noise_pair(rng: np.random.Generator) -> Pair:
    """Noise is at its most like vessels in a slab, so slabs get more of it."""
    return simulated.empty_pair(int(rng.integers(len(MODALITIES))), rng)


class SimulatedPairs:
    """An endless supply of patches. `lead` scans are there from the first step."""

    def __init__(self, seed: int, size: int = 300, steps_each: int = 4, lead: int = 3) -> None:
        self.pool = patches.Pool(any_pair, (seed, loop.rank(), 1), size, steps_each, lead)
        self.ringing = patches.Pool(ringing_pair, (seed, loop.rank(), 4), 60, 40)
        self.noise = patches.Pool(noise_pair, (seed, loop.rank(), 5), 30, 10)

    def draw(
        self, step: int, shape: Sequence[int], rng: np.random.Generator, device: torch.device
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Scans, labels and modalities, for a shape of (count, z, y, x)."""
        count, *sides = shape
        drawn = [self._patch(step, sides, rng) for _ in range(count)]
        # Another field of view would have given other levels.
        gain = np.exp(rng.normal(0, rng.choice([0.35, 0.8], count, p=[0.75, 0.25])))
        gain *= [patch.sign for patch in drawn]
        offset = rng.normal(0, rng.choice([0.006, 0.05], count, p=[0.9, 0.1]))
        gain_, offset_ = torch.tensor(np.stack([gain, offset]), dtype=torch.float32, device=device)[
            ..., None, None, None, None
        ]
        modalities = torch.tensor([patch.modality for patch in drawn], device=device)
        scans, labels = self.stacked(drawn, device)
        return scans.mul_(gain_).add_(offset_).clamp_(-WIDE_LIMIT, WIDE_LIMIT), labels, modalities

    def stacked(self, drawn: Sequence[Patch], device: torch.device) -> tuple[Tensor, Tensor]:
        scans, labels, _, _ = zip(*drawn, strict=True)
        return patches.batch(scans, device), patches.batch(labels, device, torch.uint8)

    def stored_anyhow(self, step: int, rng: np.random.Generator) -> list[Example]:
        """A batch for the acquisition network. It may be empty."""
        drawn = [self.pool.draw(step, rng) for _ in range(ACQUISITION_SCANS)]
        return [stored_anyhow(pair, rng) for pair in drawn if pair.has_vessels]

    def _patch(self, step: int, sides: Sequence[int], rng: np.random.Generator) -> Patch:
        flat = sides[0] < SLAB
        pair = self.pool.draw(step, rng)
        for _ in range(2 * flat):  # thin slabs of top-lit vessels say little, so prefer others
            if MODALITIES[pair.modality] == "rsom":
                pair = self.pool.draw(step, rng)
        ringing = flat and rng.random() < 0.55
        scan, labels, modality, _ = self.ringing.draw(step, rng) if ringing else pair
        if rng.random() < (0.12 if min(sides) < SLAB else 0.02):
            scan, labels, modality, _ = self.noise.draw(step, rng)
        if MODALITIES[modality] == "rsom":
            if rng.random() < 0.5:
                scan, labels = scan[: sides[0]], labels[: sides[0]]
        elif rng.random() < 0.3:  # here the depth direction may not show, so any must do
            order = rng.permutation(3) if MODALITIES[modality] == "pact" else (0, 1, 2)
            flip = int(rng.choice([1, -1]))
            scan, labels = scan[::flip].transpose(order), labels[::flip].transpose(order)
        scan, labels = patches.cut([scan, labels], sides, rng, labels)
        sign = -1 if ringing and rng.random() < 0.5 else 1  # its phase is arbitrary
        if rng.random() < (0.5 if min(sides) < SLAB else 0.07):  # the modality may be mistaken
            modality = int(rng.integers(len(MODALITIES)))
        return Patch(scan, labels, modality, sign)


def marked(labels: Tensor, label: Label) -> Tensor:
    """1 where the labels have that bit, and 0 elsewhere."""
    return (labels & int(label)).clamp_(max=1).float()


def centre_line_recall(found: Tensor, labels: Tensor) -> Tensor:
    """How much of each patch's true centre lines is found, in voxels.

    A step along a line counts by the likeliest vessel voxel in the 3×3 section across it. So a break of one
    voxel is seen, and a thin vessel gains nothing from being drawn wider to be sure of its middle.
    """
    shape = torch.tensor(labels.shape[2:], device=labels.device)
    offsets = torch.cartesian_prod(*[torch.arange(-1, 2, device=labels.device)] * len(shape))
    points = (labels[:, 0] & int(Label.CENTRE_LINE)).nonzero()
    places = (points[:, None, 1:] + offsets).clamp_(min=0).minimum(shape - 1)
    around: tuple[Tensor | int, ...] = (points[:, :1], 0, *places.unbind(-1))
    along = (marked(labels[around], Label.CENTRE_LINE) @ offsets.abs().float()).argmax(1)
    section = (offsets.T[along] == 0) * marked(labels[around], Label.VESSEL)
    return found.new_zeros(len(found)).index_add(0, points[:, 0], (found[around] * section).amax(1))


def paired_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, Dice, and a term for connectivity. Both tensors are (n, 1, ...), in 2D or 3D.

    Each is scaled to its own patch, so that a dense bed does not drown thin vessels. The last term is the
    recall of the true centre lines (Kirchhoff et al. 2024), in which a break costs as much in a thin vessel
    as in a wide one. Against it stands what is marked away from any vessel: specks and false bridges.
    """
    found = logits.sigmoid()
    recalled = centre_line_recall(found, labels)
    logits, found, labels = logits.flatten(1), found.flatten(1), labels.flatten(1)
    masks = marked(labels, Label.VESSEL)
    total, volume, length = found.sum(1), masks.sum(1), marked(labels, Label.CENTRE_LINE).sum(1)
    dice = (2 * (found * masks).sum(1) + 500) / (total + volume + 500)
    stray = (total - (found * marked(labels, Label.NEAR)).sum(1)) * (length + 50) / (volume + 500)
    connectivity = (length - recalled + stray) / (length + stray + 100)
    entropy = functional.binary_cross_entropy_with_logits(logits, masks, reduction="none").mean(1)
    return (0.25 * entropy / (masks.mean(1) + 0.03) + 1 - dice + 0.8 * connectivity).mean()


def epidermis_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy with the share of each 2×2×2 block that is epidermis."""
    shares = functional.avg_pool3d(marked(labels, Label.EPIDERMIS), 2)
    return functional.binary_cross_entropy_with_logits(logits, shares)


def supervised_loss(segmenter: nn.Module, scans: Tensor, labels: Tensor, modalities: Tensor) -> Tensor:
    """The loss of each output that the segmenter has."""
    scans = scans.to(fast_type(scans.device))
    with mixed_precision(scans.device):
        if isinstance(segmenter, TissueUNet):
            vessels, epidermis = segmenter.with_epidermis(scans, modalities)
        else:
            vessels, epidermis = segmenter(scans.clamp(-LIMIT, LIMIT), modalities), None
    loss = paired_loss(vessels.float(), labels)
    return loss if epidermis is None else loss + 2 * epidermis_loss(epidermis.float(), labels)


class Pairs(loop.Recipe):
    """The segmenter G and the acquisition network A, each with a moving average of its weights."""

    stage = "Learning from simulated pairs"

    def __init__(self, device: torch.device, seed: int, start: Path | None = None, lead: int = 3) -> None:
        """`start` is a model whose weights G begins from, as far as it has them."""
        torch.manual_seed(seed)
        self.device = device
        self.config = {"method": "vangan", "preset": "tissue"}
        learning = nn.ModuleDict({"G": TissueUNet(), "A": AcquisitionNet()})
        if start is not None:
            learning.load_state_dict(storage.load(start)[1], strict=False)
        self.networks = nn.ModuleDict({**copy.deepcopy(learning), "learning": learning})
        place(self.networks, device)
        self.learning = learning
        self.optimisers = {
            "G": Optimiser(learning["G"], 0.004, clip=0.5, muon=True),
            "A": Optimiser(learning["A"], 0.004, clip=1, muon=True),
        }
        self.pairs = SimulatedPairs(seed, lead=lead)

    def step(self, index: int, done: float, rng: np.random.Generator) -> Step:
        return Step(index, {name: loss.item() for name, loss in self.learn(index, done, rng).items()})

    def learn(self, index: int, done: float, rng: np.random.Generator, times: int = 1) -> dict[str, Tensor]:
        """Take a step with a batch `times` the usual size, and return each network's loss."""
        count, *sides = list(BATCHES)[rng.choice(len(BATCHES), p=list(BATCHES.values()))]
        batch = self.pairs.draw(index, (times * count, *sides), rng, self.device)
        losses = {"G": supervised_loss(self.learning["G"], *batch)}
        if index % ACQUISITION_EVERY == 0:
            losses["A"] = self._acquisition_loss(index, rng)
        average = get_ema_multi_avg_fn(1 - 1 / min(1 + index / 8, AVERAGED_STEPS))
        for name, loss in losses.items():
            self.optimisers[name].step(loss, loop.lr_factor(done, index, decay_from=0.25, warm_up=100))
            average(list(self.networks[name].parameters()), list(self.learning[name].parameters()), None)
        return losses

    def _acquisition_loss(self, index: int, rng: np.random.Generator) -> Tensor:
        if examples := self.pairs.stored_anyhow(index, rng):
            return acquisition_loss(self.learning["A"], examples, self.device)
        return 0 * next(self.learning["A"].parameters()).sum()  # every process must take every step
