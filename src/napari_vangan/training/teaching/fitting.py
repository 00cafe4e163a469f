"""Fitting the head, and tuning the network, to the marks.

Marks are few and lie on the errors, so alone they would teach that the model is always wrong. Everywhere
else, each learner is therefore held to the best answer so far. That hold slackens as marks grow in number.
"""

import copy
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from napari_vangan.inference import devices
from napari_vangan.models.taught import TaughtHead, amended, clues
from napari_vangan.training import loop
from napari_vangan.training.teaching.blocks import Block, values_at
from napari_vangan.training.teaching.pupils import Pupil

PLENTY = 30_000  # with this many marks, the holds are half as strong
HEAD_HOLD, NETWORK_HOLD = 0.55, 3.0  # the weight of the unmarked voxels, if that of the marks is 1
HEAD_RATE, NETWORK_RATE = 5e-3, 2e-4
HEAD_STEPS = 200
ROWS = 512  # marks, and as many unmarked voxels, in a step of the head
UNMARKED_ROWS, MARKED_ROWS = 20_000, 200_000  # that those are drawn from
CLUE_NOISE = 0.5  # in standard deviations. It stops the head from telling the strokes apart by chance
PATCHES = 4  # in a step of the network


def disagreement(blocks: Sequence[Block]) -> float:
    """The share of the marks that the answer so far gets wrong, among those that either calls vessel."""
    found = torch.cat([values_at(block.belief.sigmoid(), block.places) > 0.5 for block in blocks])
    wanted = torch.cat([block.labels > 0 for block in blocks])
    return int((found != wanted).sum()) / max(int((found | wanted).sum()), 1)


def _slack(blocks: Sequence[Block]) -> float:
    return PLENTY / (PLENTY + sum(len(block.places) for block in blocks))


def _unmarked_places(block: Block, count: int, generator: torch.Generator) -> Tensor:
    """Half are anywhere and half are in vessels, which are rare."""
    low, high = block.inner
    places = low + (high - low) * torch.rand(10 * count, len(low), generator=generator)
    vessel = values_at(block.belief, places)[:, 0].sigmoid() + 1e-6
    return places[torch.multinomial(vessel + vessel.mean(), count, replacement=True, generator=generator)]


def fit_head(blocks: Sequence[Block], start: TaughtHead | None) -> TaughtHead:
    """A head for the blocks' logits, which goes on from `start` if there is one."""
    generator = torch.Generator().manual_seed(0)
    voxels, marks = (sum(b.logits.numel() for b in blocks), sum(len(b.places) for b in blocks))
    marked_rows, unmarked_rows = [], []
    for block in blocks:
        some = torch.rand(len(block.places), generator=generator) < MARKED_ROWS / marks
        others = _unmarked_places(block, 1 + UNMARKED_ROWS * block.logits.numel() // voxels, generator)
        places = torch.cat([block.places[some], others])
        rows = torch.cat(
            [
                torch.cat([block.labels[some], values_at(block.belief, others).sigmoid()]),
                values_at(block.logits, places),
                values_at(block.image, places),
                values_at(torch.cat(clues(block.image, block.logits), 1), places / 2),
            ],
            1,
        )
        marked_rows.append(rows[: -len(others)])
        unmarked_rows.append(rows[-len(others) :])
    tables = torch.cat(marked_rows), torch.cat(unmarked_rows)

    def drawn(count: int) -> tuple[Tensor, ...]:
        rows = torch.cat([each[torch.randint(len(each), (count,), generator=generator)] for each in tables])
        return rows.tensor_split([1, 2, 3], 1)

    head = copy.deepcopy(start) if start else TaughtHead()
    if start is None:
        torch.nn.init.uniform_(head.hidden.weight, -0.15, 0.15, generator)
        torch.nn.init.uniform_(head.hidden.bias, -0.15, 0.15, generator)
        spread, centre = torch.std_mean(drawn(8 * ROWS)[3], 0)
        head.centre, head.spread = centre, spread + 1e-3
    optimiser, hold = torch.optim.AdamW(head.parameters(), weight_decay=0.1), HEAD_HOLD * _slack(blocks)
    for index in range(HEAD_STEPS):
        optimiser.param_groups[0]["lr"] = HEAD_RATE * loop.lr_factor(index / HEAD_STEPS, index)
        wanted, logits, image, rows = drawn(ROWS)
        noisy = head.standardised(rows) + CLUE_NOISE * torch.randn(rows.shape, generator=generator)
        found = amended(logits, image, head.terms(noisy))
        # A bounded hold gives way where the marks show the earlier answer to be wrong.
        drift = (found[ROWS:].sigmoid() - wanted[ROWS:]).abs().mean()
        optimiser.zero_grad()
        (cross_entropy(found[:ROWS], wanted[:ROWS]) + hold * drift).backward()
        optimiser.step()
    return head


def tuning(pupil: Pupil, blocks: Sequence[Block], shares: Iterator[float]) -> Iterator[float]:
    """Take a step of the network for each of `shares`, the part of its time that is spent, and yield it."""
    rng, hold = np.random.default_rng(0), NETWORK_HOLD * _slack(blocks)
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
        optimiser.param_groups[0]["lr"] = NETWORK_RATE * loop.lr_factor(done, index, warm_up=3)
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
