"""Simulated pairs that look like the user's scans."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

import numpy as np
import torch
from torch import Tensor

from napari_vangan import synth
from napari_vangan.inference import devices
from napari_vangan.inference.normalise import LIMIT
from napari_vangan.models.fast import FastUNet
from napari_vangan.settings import MODALITIES
from napari_vangan.training import breeding, folders, loop, patches, quirks, simulated
from napari_vangan.training.breeding import Genes

SCANS = 12  # the most that are looked at
SAMPLES = 36  # blocks of those
SIDE = 64  # of a block that is compared
STRANGERS = 0.15  # the share of pairs from any scanner, so that the rest is not forgotten


class Lookalikes:
    """The vessels are `masks` if there are any, and are otherwise grown, with `diameters` if given."""

    def __init__(
        self,
        scans: Sequence[folders.Stack],
        masks: Sequence[folders.Stack],
        diameters: tuple[float, float] | None,
        modality: str,
        seed: int,
    ) -> None:
        self.masks, self.diameters, self.modality, self.seed = masks, diameters, modality, seed
        self.settings: list[Genes] = []  # to be set from `matching`
        self.pool = patches.Pool(self._pair, (seed, loop.rank(), 6), 60, 3)
        self.lines, self.samples = [], []
        rng, scans = np.random.default_rng([seed, 5]), scans[:SCANS]
        for stack in scans:
            cubes = stack.cubes()
            block = max((folders.random_block(cubes, rng) for _ in range(2)), key=np.std)
            self.lines.append(quirks.pick_up(block))
            block = block - sum(self.lines[-1])
            for _ in range(SAMPLES // len(scans)):
                tries = [
                    block[patches.random_box(block.shape, (len(block), SIDE, SIDE), rng)] for _ in range(2)
                ]
                self.samples.append(max(tries, key=np.std).copy())
        self.depth = int(np.median([len(sample) for sample in self.samples]))
        shape = (self.depth, SIDE, SIDE)
        self.samples = [patches.filled(sample[: self.depth], shape) for sample in self.samples]
        self.ghosts = quirks.find_ghosts(self.samples)

    def matching(self, generator: FastUNet, device: torch.device) -> Iterator[breeding.Match]:
        """Ever better settings: those whose scans the generator's encoder answers as it does the user's."""
        rng = np.random.default_rng([self.seed, 7])
        modality = torch.tensor([MODALITIES.index(self.modality)], device=device)

        @torch.no_grad()
        def answer(scan: np.ndarray) -> np.ndarray:
            with devices.mixed_precision(device):
                levels = generator.encode(
                    patches.batch([scan], device).to(devices.fast_type(device)), modality
                )
            return (
                torch.cat([x.float().abs().mean((0, 2, 3, 4)) for x in levels]).add(1e-3).log().cpu().numpy()
            )

        def describe(genes: Genes) -> np.ndarray:
            return answer(self._scan(genes, simulated.grown(_vessels(genes), self._shape(SIDE), rng), rng)[0])

        real = np.array([answer(simulated.normalised(sample)) for sample in self.samples])
        return breeding.generations(real, describe, self.modality, rng)

    def draw(
        self, step: int, shape: tuple[int, int, int], rng: np.random.Generator, device: torch.device
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Scans, masks and modalities, for a shape of (count, depth, side)."""
        count, depth, side = shape
        scans, masks = [], []
        for _ in range(count):
            scan, mask = self.pool.draw(step, rng)
            scan, mask = patches.cut([scan, mask], (min(depth, self.depth), side, side), rng, mask)
            scans.append(quirks.with_pick_up(scan, self.lines[rng.integers(len(self.lines))], rng))
            masks.append(mask)
        gain = torch.randn(count, 1, 1, 1, 1, device=device).mul(0.2).exp()
        inputs = patches.batch(scans, device).mul_(gain).clamp_(-LIMIT, LIMIT)
        modalities = torch.full((count,), MODALITIES.index(self.modality), device=device)
        return inputs, patches.batch(masks, device), modalities

    def _shape(self, side: int) -> tuple[int, int, int]:
        return max(self.depth, 48), side, side

    def _pair(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        genes, shape = self.settings[rng.integers(len(self.settings))], self._shape(simulated.SHAPE[1])
        if rng.random() < STRANGERS:
            genes = breeding.founder(self.modality, rng) | {"upside_down": genes["upside_down"]}
        genes = breeding.child([genes], self.modality, rng) | {"upside_down": genes["upside_down"]}
        if self.masks:
            block = folders.mask_block(self.masks[int(rng.integers(len(self.masks)))], rng)
            block = patches.cut([block], shape, rng, vessels=block)[0]
            return self._scan(genes, synth.Network.from_mask(block, genes["top"], rng), rng)
        # The look of a scan says less about its vessels than about its scanner, so most are drawn afresh.
        vessels = _vessels(genes)
        if self.diameters or rng.random() < 0.75:
            vessels = replace(
                simulated.random_vessels(self.modality, shape[0], rng, self.diameters), top=vessels.top
            )
        return self._scan(genes, simulated.grown(vessels, shape, rng), rng)

    def _scan(
        self, genes: Genes, network: synth.Network, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        scanner = synth.Scanner(**{field.name: genes[field.name] for field in fields(synth.Scanner)})
        scan, mask = simulated.imaged(network, scanner, self.modality, rng)
        if genes["upside_down"]:
            scan, mask = scan[::-1], mask[::-1]
        scan = quirks.with_ghosts(scan, self.ghosts, rng.uniform(0.15, 0.6))
        slab = patches.random_box(scan.shape, (self.depth, *scan.shape[1:]), rng)
        return simulated.normalised(scan[slab]), mask[slab]


def _vessels(genes: Genes) -> synth.Vessels:
    return synth.Vessels(**{field.name: genes[field.name] for field in fields(synth.Vessels)})
