"""Batches of the user's scans beside masks that have nothing to do with them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from napari_vangan import io, synth
from napari_vangan.errors import InputError
from napari_vangan.inference import paper
from napari_vangan.settings import MODALITIES
from napari_vangan.training import folders, loop, patches, simulated
from napari_vangan.training.folders import Stack

BATCH = 2
PATCH = {"fast": 64, "tissue": 64, "paper": paper.WINDOW}
DIAMETERS = (3.0, 24.0)  # of synthetic vessels, in voxels, unless the user gives a range


class Batch(NamedTuple):
    scans: Tensor
    light: Tensor  # how bright a vessel would be at each voxel of the scans
    modalities: Tensor  # of the scans
    masks: Tensor


def light_in(block: np.ndarray, bright: float = 1) -> np.ndarray:
    """At each depth, the level of the brightest vessels there or deeper. `bright` is the whole scan's."""
    brightest = np.percentile(block, 99.8, axis=(1, 2))
    falling = ndimage.gaussian_filter1d(np.maximum.accumulate(brightest[::-1])[::-1], 4, mode="nearest")
    return np.broadcast_to(falling.clip(0.05, 1.5 * bright).astype(np.float32)[:, None, None], block.shape)


def diameters_in_voxels(diameters_um: Sequence[float] | None, scans: Sequence[Stack]) -> tuple[float, float]:
    if diameters_um is None:
        return DIAMETERS
    for stack in scans:
        if stack.voxel_size is None:
            raise InputError(f"{stack.path.name} has no voxel size, which diameters in µm need: give one.")
    size = float(np.median([stack.cube_size for stack in scans]))
    thinnest, widest = (diameter / size for diameter in diameters_um)
    if not (0 < thinnest <= widest and 2 <= widest <= 80):
        raise InputError(
            f"Give the thinnest diameter, then the widest, from {2 * size:g} to {80 * size:g} µm."
        )
    return max(thinnest, 2), widest


class Unpaired:
    """Draws from `masks` if there are any, and otherwise grows vessels."""

    def __init__(
        self,
        scans: Sequence[Stack],
        masks: Sequence[Stack],
        diameters: tuple[float, float],
        modality: str,
        preset: str,
        seed: int,
        device: torch.device,
    ) -> None:
        self.side, self.device = PATCH[preset], device
        self.flips = preset != "paper"  # the paper only turns its patches
        self.modalities = torch.full((BATCH,), MODALITIES.index(modality))

        def scan_block(rng: np.random.Generator) -> list[np.ndarray]:
            stack = scans[int(rng.integers(len(scans)))]
            if preset == "paper":
                block = folders.random_block(paper.preprocess(io.read(stack.path).image()), rng).copy()
                return [block, light_in(block)]
            view = stack.view()
            block = folders.random_block(view, rng)
            return [block, light_in(block, view.levels.bright / view.levels.scale)]

        def mask_block(rng: np.random.Generator) -> np.ndarray:
            if masks:
                return folders.mask_block(masks[int(rng.integers(len(masks)))], rng)
            shape = np.maximum(simulated.SHAPE, self.side).tolist()
            widest = diameters[1] * max(diameters[0] / diameters[1], rng.uniform(0.5, 1))
            vessels = simulated.random_vessels(modality, shape[0], rng, (diameters[0], widest))
            mask = synth.grow(
                shape, replace(vessels, kind="tumour" if rng.random() < 0.2 else "tree"), rng
            ).mask
            return (
                simulated.with_axial_blur(mask, int(rng.integers(1, 6))) if modality == "microscopy" else mask
            )

        self.scans = patches.Pool(scan_block, (seed, loop.rank(), 2), size=16, steps_each=6)
        self.masks = patches.Pool(mask_block, (seed, loop.rank(), 3), size=32, steps_each=3)

    def __call__(self, step: int, rng: np.random.Generator) -> Batch:
        shape = (self.side,) * 3
        cuts = [patches.cut(self.scans.draw(step, rng), shape, rng, flips=self.flips) for _ in range(BATCH)]
        scans, light = (patches.batch(each, self.device) for each in zip(*cuts, strict=True))
        blocks = [self.masks.draw(step, rng) for _ in range(BATCH)]
        masks = [patches.cut([block], shape, rng, block, flips=self.flips)[0] for block in blocks]
        return Batch(scans, light, self.modalities.to(self.device), patches.batch(masks, self.device))
