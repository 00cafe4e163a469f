"""VAN-GAN (Sweeney et al. 2024): learning to segment from scans and masks that are not pairs."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_vangan.inference import devices
from napari_vangan.inference.normalise import LIMIT, WIDE_LIMIT
from napari_vangan.models import renderer, storage
from napari_vangan.models.presets import NETWORKS
from napari_vangan.training import loop, losses
from napari_vangan.training.objective import Objective
from napari_vangan.training.optimisers import Optimiser
from napari_vangan.training.pairs import SimulatedPairs, supervised_loss
from napari_vangan.training.reports import Step
from napari_vangan.training.unpaired import Batch

PICTURE_STEPS = 10
Draw = Callable[[int, np.random.Generator], Batch]


@dataclass(frozen=True)
class Schedule:
    """How one kind of run uses the objective."""

    rates: tuple[float, float, float]  # of G, F and the discriminators
    renderer_first: float = 0  # the share of the run before G learns from F and Dy
    unpaired: float = 1  # the weight of G's unpaired terms, where simulated pairs have 1
    realism: float = 1  # the weight of F's adversarial term
    discriminator_steps: int = 1  # of Dx, for each of F's


PAPER = Schedule((2e-4, 2e-4, 2e-4))


class VanGan(loop.Recipe):
    stage = "Training"

    def __init__(
        self,
        preset: str,
        draw: Draw,
        objective: Objective,
        schedule: Schedule,
        device: torch.device,
        seed: int,
        *,
        start: Sequence[Path] = (),
        pairs: SimulatedPairs | None = None,
        sources: Any = None,
    ) -> None:
        """Each network begins from the last model in `start` that has it.

        `sources` names the data, so that no other run resumes this one.
        """
        torch.manual_seed(seed)
        self.fast, self.draw, self.pairs = preset != "paper", draw, pairs
        self.limit = WIDE_LIMIT if preset == "tissue" else LIMIT
        self.objective, self.schedule, self.device = objective, schedule, device
        self.config = {
            "method": "vangan",
            "preset": preset,
            "objective": asdict(objective),
            "sources": sources,
        }
        self.networks = nn.ModuleDict({name: make() for name, make in NETWORKS[preset].items()})
        self.notes: dict[str, Any] = {}
        files = [(path, storage.load(path)[1]) for path in start]
        for name, network in self.networks.items():
            for path, tensors in [file for file in files if storage.under(name, file[1])][-1:]:
                storage.fill(network, name, tensors, path)
        with devices.exclusive(device):
            devices.place(self.networks, device)
        self.optimisers = {
            name: Optimiser(self.networks[name], 1, betas=(0.5, 0.9), muon=self.fast and name == "G")
            for name in ("G", "F", "Dx", "Dy")
        }

    def squash(self, scan: Tensor) -> Tensor:
        return renderer.squash(scan) if self.fast else scan

    def unsquash(self, picture: Tensor) -> Tensor:
        return renderer.unsquash(picture).clamp(-self.limit, self.limit) if self.fast else picture

    def shown(self, masks: Tensor) -> Tensor:
        """Masks as Dy sees them."""
        return masks / 2 if self.fast else 2 * masks - 1

    def call(self, name: str, inputs: Tensor, setting: Tensor | float) -> Tensor:
        with devices.mixed_precision(self.device):
            return self.networks[name](inputs.to(devices.fast_type(self.device)), setting).float()

    def render(self, masks: Tensor, batch: Batch, *, noisy: bool) -> Tensor:
        if self.fast:  # a grey mask could carry the scan's own brightness round the cycle
            inputs = [masks.round(), noisy * torch.randn_like(masks), batch.light]
            return self.call("F", torch.cat(inputs, 1), batch.modalities)
        return torch.tanh(self.call("F", 2 * masks - 1, batch.modalities) / 2)

    def topology(self, found: Tensor, masks: Tensor) -> Tensor:
        alpha, dice = self.objective.alpha, losses.soft_dice(found, masks)
        if self.fast:  # at half size, a sixteenth of the work reaches as wide a vessel
            centre = losses.soft_cldice(functional.avg_pool3d(found, 2), functional.avg_pool3d(masks, 2), 5)
        else:
            centre = losses.soft_cldice(found, masks)
        return (1 - alpha) * (1 - dice) + alpha * (1 - centre)

    def paired(self, index: int, rng: np.random.Generator) -> Tensor:
        assert self.pairs is not None
        return supervised_loss(self.networks["G"], *self.pairs.draw(index, (2, 64, 64, 64), rng, self.device))

    def step(self, index: int, done: float, rng: np.random.Generator) -> Step:
        objective, schedule = self.objective, self.schedule
        lr_factor = loop.lr_factor(done, index, warm_up=10 * self.fast)
        scans, _, modalities, masks = batch = self.draw(index, rng)
        real = self.squash(scans)
        noise = objective.noise_level(done)
        segmenting = done >= schedule.renderer_first
        with torch.set_grad_enabled(segmenting):
            found = self.call("G", scans, modalities).sigmoid()
        rendered = self.render(masks, batch, noisy=True)

        # Each generator learns from the cycle that it ends: x → G → F for F, and y → F → G for G.
        again = self.render(found.detach(), batch, noisy=False)  # no noise could match the scan's own
        cycle = objective.cycle * functional.l1_loss(again, real)
        if objective.reconstruction:
            cycle = cycle + objective.structure * (1 - losses.ssim(again, real, 0.02**2, 0.06**2))
        totals = {"F": cycle + schedule.realism * losses.least_squares(self.call("Dx", rendered, noise), 1)}
        if segmenting:
            logits = self.call("G", self.unsquash(rendered.detach()), modalities)
            cycle = objective.cycle * functional.binary_cross_entropy_with_logits(logits, masks)
            if objective.topology:
                cycle = cycle + objective.structure * self.topology(logits.sigmoid(), masks)
            totals["G"] = schedule.unpaired * (
                cycle + losses.least_squares(self.call("Dy", self.shown(found), noise), 1)
            )
            if self.pairs is not None:
                totals["G"] = totals["G"] + self.paired(index, rng)

        rates = dict(zip(self.optimisers, (*schedule.rates, schedule.rates[-1]), strict=True))
        for name, total in totals.items():  # generators first, while their discriminators are unchanged
            self.optimisers[name].step(total, lr_factor * rates[name])
        for name, true, made in (("Dx", real, rendered), ("Dy", self.shown(masks), self.shown(found))):
            both = torch.cat([true, made.detach()])
            for turns in range(schedule.discriminator_steps if name == "Dx" else 1):
                on_true, on_made = self.call(name, both.rot90(turns, (3, 4)), noise).chunk(2)
                totals[name] = (losses.least_squares(on_true, 1) + losses.least_squares(on_made, 0)) / 2
                self.optimisers[name].step(totals[name], lr_factor * rates[name])
        pictures = {"scan": real, "mask": found, "re-rendered": again} if index % PICTURE_STEPS == 0 else {}
        return Step(
            index,
            {name: total.item() for name, total in totals.items()},
            {
                name: volume.detach()[0, 0].amax(0).clamp(0, 1).cpu().numpy()
                for name, volume in pictures.items()
            },
        )
