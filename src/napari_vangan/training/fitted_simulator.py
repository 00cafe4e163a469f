"""Simulated pairs that look like the user's scans."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from napari_vangan import synth
from napari_vangan.inference import devices
from napari_vangan.models.fast import FastUNet
from napari_vangan.settings import MODALITIES
from napari_vangan.training import folders, loop, patches, simulated, simulator_fit
from napari_vangan.training.simulator_fit import SimulatorParams

SCANS = 12  # the most that are looked at
SAMPLES = 36  # blocks of those
SIDE = 64  # of a block that is compared
REPLAY = 0.25  # the share of pairs from any scanner and tissue, so that the rest is not forgotten


class FittedSimulator:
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
        self.wide = scans[0].wide
        self.settings: list[SimulatorParams] = []  # to be set from `fitting`
        self.pool = patches.Pool(self._pair, (seed, loop.rank(), 6), 60, 3, lead=8)
        self.samples = []
        rng, scans = np.random.default_rng([seed, 5]), scans[:SCANS]
        for stack in scans:
            view = stack.view()
            block = max((folders.random_block(view, rng) for _ in range(2)), key=np.std)
            for _ in range(SAMPLES // len(scans)):
                tries = [
                    block[patches.random_box(block.shape, (len(block), SIDE, SIDE), rng)] for _ in range(2)
                ]
                self.samples.append(max(tries, key=np.std).copy())
        self.depth = int(np.median([len(sample) for sample in self.samples]))
        shape = (self.depth, SIDE, SIDE)
        self.samples = [patches.mirror_pad(sample[: self.depth], shape) for sample in self.samples]

    def fitting(self, segmenter: FastUNet, device: torch.device) -> Iterator[simulator_fit.Match]:
        """Ever better settings: those whose scans the segmenter's encoder answers as it does the user's."""
        rng = np.random.default_rng([self.seed, 7])
        modality = torch.tensor([MODALITIES.index(self.modality)], device=device)

        @torch.no_grad()
        def response(scan: np.ndarray) -> np.ndarray:
            with devices.exclusive(device), devices.mixed_precision(device):
                volume = patches.batch([scan], device).to(devices.fast_type(device))
                means = [x.float().abs().mean((0, 2, 3, 4)) for x in segmenter.encode(volume, modality)]
                return torch.cat(means).add(1e-3).log().cpu().numpy()

        def describe(params: SimulatorParams) -> np.ndarray:
            scene = simulator_fit.scene_of(params)
            return response(self._scan(scene, simulated.grown(scene, self._shape(SIDE), rng), rng)[0])

        real = np.array([response(simulated.normalised(sample, self.wide)) for sample in self.samples])
        return simulator_fit.generations(real, describe, self.modality, rng)

    def draw(
        self, step: int, shape: Sequence[int], rng: np.random.Generator, device: torch.device
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Scans, labels and modalities, for a shape of (count, z, y, x)."""
        count, depth, *lateral = shape
        sides = (min(depth, self.depth + self.depth % 2), *lateral)
        pairs = [self.pool.draw(step, rng) for _ in range(count)]
        scans, labels = zip(*(patches.cut(pair, sides, rng, pair[1]) for pair in pairs), strict=True)
        gain = torch.randn(count, 1, 1, 1, 1, device=device).mul(0.2).exp()
        modalities = torch.full((count,), MODALITIES.index(self.modality), device=device)
        return patches.batch(scans, device).mul_(gain), patches.batch(labels, device, torch.uint8), modalities

    def _shape(self, side: int) -> tuple[int, int, int]:
        return max(self.depth, 48), side, side

    def _pair(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        params, shape = self.settings[rng.integers(len(self.settings))], self._shape(simulated.SHAPE[1])
        if rng.random() < REPLAY:
            params = simulator_fit.random_params(self.modality, rng)
        scene = simulator_fit.scene_of(simulator_fit.crossover([params], self.modality, rng))
        if self.masks:
            block = folders.mask_block(self.masks[int(rng.integers(len(self.masks)))], rng)
            block = patches.cut([block], shape, rng, vessels=block)[0]
            return self._scan(scene, synth.Network.from_mask(block, scene.vessels.top, rng), rng)
        # The look of a scan says less about its vessels than about its scanner, so most are drawn afresh.
        if self.diameters or rng.random() < 0.75:
            fresh = simulated.random_vessels(self.modality, shape[0], rng, self.diameters)
            if scene.tissue:
                fresh = simulated.tissue_scene(self.modality, rng).vessels
            scene = replace(
                scene,
                vessels=replace(fresh, top=scene.vessels.top, diameter=self.diameters or fresh.diameter),
            )
        return self._scan(scene, simulated.grown(scene, shape, rng), rng)

    def _scan(
        self, scene: simulated.Scene, network: synth.Network, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        scan, labels = simulated.imaged(network, scene.scanner, self.modality, rng)
        slab = patches.random_box(scan.shape, (self.depth, *scan.shape[1:]), rng)
        return simulated.normalised(scan[slab], self.wide), labels[slab]
