"""Validating a segmenter on scans that have no labels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from napari_vangan.inference import devices
from napari_vangan.settings import MODALITIES
from napari_vangan.training import patches
from napari_vangan.training.folders import Stack

VIEW = (96, 128, 128)


def views(stacks: Sequence[Stack], count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Normalised blocks from the stacks in turn, each the brightest of a few tries."""
    blocks = []
    for index, stack in enumerate(stacks[:count]):
        view = stack.view()
        boxes = {
            str(box): box for box in (patches.random_box(view.shape, VIEW, rng) for _ in range(2 * count))
        }
        tries = sorted((view[box] for box in boxes.values()), key=lambda block: -np.square(block).sum())
        blocks += tries[: len(range(index, count, len(stacks)))]
    return blocks


@torch.no_grad()
def predict(segmenter: nn.Module, block: np.ndarray, modality: str, device: torch.device) -> np.ndarray:
    with devices.exclusive(device), devices.mixed_precision(device):
        volume = patches.batch([block], device).to(devices.fast_type(device))
        logits = segmenter(volume, torch.tensor([MODALITIES.index(modality)], device=device))
        return logits[0, 0].float().sigmoid().cpu().numpy()


def flip_inconsistency(
    segmenter: nn.Module, blocks: Sequence[np.ndarray], modality: str, device: torch.device
) -> float:
    """1 − Dice between the masks of each block and of its half turn. Finding nothing at all counts as 1."""
    shared = total = 0
    for block in blocks:
        first = predict(segmenter, block, modality, device) > 0.5
        second = predict(segmenter, block[:, ::-1, ::-1], modality, device)[:, ::-1, ::-1] > 0.5
        shared += 2 * int(np.count_nonzero(first & second))
        total += int(np.count_nonzero(first) + np.count_nonzero(second))
    return 1 - shared / max(total, 1)
