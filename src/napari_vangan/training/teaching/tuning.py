"""Tuning the network to the marks, while the rest of each patch is held to the best answer so far."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from napari_vangan.inference import devices
from napari_vangan.training import loop
from napari_vangan.training.teaching.blocks import Block, values_at
from napari_vangan.training.teaching.pupils import Pupil

HOLD = 2.0  # the weight of the unmarked voxels, if that of the marks is 1
RATE = 2e-4
PATCHES = 4  # in a step


def tuning(pupil: Pupil, blocks: Sequence[Block], caution: float, shares: Iterator[float]) -> Iterator[float]:
    """Take a step of the network for each of `shares`, the part of its time that is spent, and yield it."""
    rng, hold = np.random.default_rng(0), HOLD * caution
    optimiser = torch.optim.Adam(pupil.network.parameters())
    # Patches lie round marks, and as often round the few that the network gets wrong as round the others.
    wrong = [((values_at(b.logits, b.places) > 0) != (b.labels > 0))[:, 0].numpy() for b in blocks]
    odds = np.concatenate(wrong) + np.concatenate(wrong).mean() + 1e-6
    odds, firsts = np.cumsum(odds / odds.sum()), np.cumsum([0, *map(len, wrong)])
    size = np.minimum(np.min([block.logits.shape[2:] for block in blocks], 0), pupil.patch_side)
    for index, done in enumerate(shares):
        patches = []
        for mark in np.searchsorted(odds[:-1], rng.random(PATCHES)):
            block = blocks[number := int(np.searchsorted(firsts, mark, "right")) - 1]
            centre = block.places[mark - firsts[number]].numpy() + rng.uniform(-0.2, 0.2, len(size)) * size
            low = (centre - size / 2).clip(0, block.logits.shape[2:] - size).astype(int) // 2 * 2
            patches.append((block, low))
        optimiser.param_groups[0]["lr"] = RATE * loop.lr_factor(done, index, warm_up=3)
        with devices.exclusive(pupil.device):
            optimiser.zero_grad()
            _loss(pupil, patches, size, hold).backward()
            if torch.nn.utils.clip_grad_norm_(pupil.network.parameters(), 1).isfinite():
                optimiser.step()
        yield done


def _loss(pupil: Pupil, patches: Sequence[tuple[Block, np.ndarray]], size: np.ndarray, hold: float) -> Tensor:
    def cut(name: str, shrink: int = 1) -> Tensor:
        boxes = [(block, map(slice, low // shrink, -(-(low + size) // shrink))) for block, low in patches]
        return torch.cat([getattr(block, name)[..., *box] for block, box in boxes])

    logits, *epidermis = pupil.outputs(cut("inputs"), [block.modality for block, _ in patches])
    errors = []
    for found, (block, low) in zip(logits.split(1), patches, strict=True):
        places = block.places - torch.from_numpy(low)
        inside = ((places > 0) & (places < torch.from_numpy(size))).all(1)
        errors.append(cross_entropy(values_at(found, places[inside]), block.labels[inside], reduction="none"))
    marked = torch.cat(errors)
    loss = marked.sum() / max(len(marked), 1) + hold * cross_entropy(logits, cut("belief").sigmoid())
    return loss + cross_entropy(epidermis[0], cut("epidermis", 2).sigmoid()) if epidermis else loss
