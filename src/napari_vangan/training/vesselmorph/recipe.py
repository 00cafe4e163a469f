"""The paper's three stages: the intensity encoder, the structure encoder, and their fusion."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_vangan.inference.devices import mixed_precision
from napari_vangan.inference.pictures.tensors import tensor_field
from napari_vangan.models import storage
from napari_vangan.models.vesselmorph import VesselMorph
from napari_vangan.training import loop, losses
from napari_vangan.training.optimisers import Optimiser
from napari_vangan.training.pairs import marked, paired_loss
from napari_vangan.training.reports import Step
from napari_vangan.training.simulated import Label
from napari_vangan.training.vesselmorph.batches import Batches

STAGES = {"intensity": (0, 0.66), "structure": (0.66, 0.88), "fusion": (0.88, 1)}  # shares of the run
TITLES = {
    "intensity": "Learning from intensity",
    "structure": "Learning from shape",
    "fusion": "Learning to fuse",
}
SIMILARITY_WEIGHT = 5
CONNECTIVITY_WEIGHT = 0.4  # of the loss that stacks learn with
HAIR_WEIGHT = 10  # hair covers so few pixels that the other terms would let it pass for vessel
RATE, RATE_FROM_MODEL = 0.004, 0.0025
SWAP_SIDE, SWAP_CHANCE = 32, 0.2


def segmentation_loss(logits: Tensor, shares: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy and Dice with each pixel's share of vessel, and connectivity with its `Label`."""
    entropy = functional.binary_cross_entropy_with_logits(logits, shares)
    dice = torch.vmap(losses.soft_dice)(logits.sigmoid(), shares, smooth=300).mean()
    on_hair = (functional.softplus(logits) * marked(labels, Label.HAIR)).mean()
    return 2 * entropy + HAIR_WEIGHT * on_hair + 1 - dice + CONNECTIVITY_WEIGHT * paired_loss(logits, labels)


def similarity_loss(student: Tensor, teacher: Tensor) -> Tensor:
    return functional.l1_loss(student, teacher) + 1 - losses.ssim(student, teacher, 0.01, 0.03)


def swapped(latents: Tensor) -> Tensor:
    """Exchange random squares between the two latent images, so that fusion cannot lean on one of them."""
    count, _, height, width = latents.shape
    cells = torch.rand(count, 1, height // SWAP_SIDE, width // SWAP_SIDE, device=latents.device) < SWAP_CHANCE
    return latents.lerp(latents.flip(1), functional.interpolate(cells.float(), (height, width)))


def optimiser(*networks: nn.Module, rate: float = RATE) -> Optimiser:
    return Optimiser(nn.ModuleList(networks), rate, clip=1, muon=True)


def lr_factor(done: float, index: int) -> float:
    """Each stage ramps up. So do a run's first steps, as waiting for pictures can use up the first ramp."""
    return min(loop.lr_factor(done, index, decay_from=0.2, warm_up=20), 0.05 + done / 0.03)


class Stages(loop.Recipe):
    def __init__(
        self, batches: Batches, config: dict, device: torch.device, seed: int, start: Path | None = None
    ) -> None:
        """`start` is a model to go on from."""
        torch.manual_seed(seed)
        self.batches, self.config, self.device = batches, config, device
        self.model = VesselMorph()
        if start is not None:
            tensors = storage.load(start)[1]
            for name, network in self.model.items():
                storage.fill(network, name, tensors, start)
        self.networks = self.model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        rate = RATE if start is None else RATE_FROM_MODEL
        self.optimisers = {
            "intensity": optimiser(self.model["intensity"], self.model["decoder"], rate=rate),
            "structure": optimiser(self.model["structure"], rate=rate),
            "fusion": optimiser(self.model["fusion"], rate=rate),
        }

    def step(self, index: int, done: float, rng: np.random.Generator) -> Step:
        name, (start, stop) = next((name, span) for name, span in STAGES.items() if done < span[1])
        self.stage = TITLES[name]
        if name == "structure" and not self.optimisers[name].tensors():
            self._start_from_teacher()
        pictures, ranks, *labels = self.batches.draw(index, rng)
        if name != "intensity":
            field = tensor_field(pictures, ranks)
        with mixed_precision(self.device):
            if name == "intensity":
                logits = self.model["decoder"](self.model["intensity"](pictures))
            elif name == "structure":
                with torch.no_grad():
                    teacher = self.model["intensity"](pictures)
                student = self.model["structure"](field)
                logits = self.model["decoder"](student)
            else:
                with torch.no_grad():
                    latents = swapped(self.model.latents(pictures, field))
                logits = self.model["fusion"](latents)
        terms = {name: segmentation_loss(logits, *labels)}
        if name == "structure":
            terms["similarity"] = SIMILARITY_WEIGHT * similarity_loss(student, teacher)
        self.optimisers[name].step(
            torch.stack([*terms.values()]).sum(), lr_factor((done - start) / (stop - start), index)
        )
        return Step(index, {key: term.item() for key, term in terms.items()})

    def _start_from_teacher(self) -> None:
        """Past its first layer, the structure encoder has the same job as the intensity encoder."""
        weights = {k: w for k, w in self.model["intensity"].state_dict().items() if not k.startswith("stem.")}
        self.model["structure"].load_state_dict(weights, strict=False)
