"""Fitting the head to the marks.

Marks are few and lie on the errors, so alone they would teach that the model is always wrong. Three things
guard against that. Unmarked voxels are held to the best answer so far. The head is a committee whose members
each see half of the strokes, so that what only one stroke suggests carries little weight. And the change is
scaled down if it alters much of the mask, yet mends few of the strokes that a member did not see.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.optim.adam import adam

from napari_vangan.models.taught import TaughtHead, amended, clues
from napari_vangan.training import loop
from napari_vangan.training.teaching.blocks import Block, values_at

HOLD = 0.5  # the weight of the unmarked voxels, if that of the marks is 1
RATE = 5e-3
STEPS = 200
ROWS = 384  # marks, and as many unmarked voxels, in a step
UNMARKED_ROWS, MARKED_ROWS = 20_000, 200_000  # that those are drawn from
BESIDE_SHARE, BESIDE_REACH = 0.2, 3.0  # more unmarked rows lie beside the marks, about this many voxels away
CLUE_NOISE = 0.5  # in standard deviations. It stops the head from telling the strokes apart by chance
MEMBERS = 4
LEAST_TRUST = 0.55  # the least that is kept of a change, since a few strokes judge it only roughly
STROKES, STROKE_REACH = 16, 10.0  # marks fall into this many groups at most, whose centres are this far apart


class Rows(NamedTuple):
    """Voxels, with one column in each field but `clues`."""

    wanted: Tensor  # a mark's label, or the probability that an unmarked voxel is held to
    belief: Tensor
    logits: Tensor
    image: Tensor
    clues: Tensor

    def at(self, index: Tensor) -> "Rows":
        return Rows(*(field[index] for field in self))


def _joined(parts: Sequence[Rows]) -> Rows:
    return Rows(*map(torch.cat, zip(*parts, strict=True)))


def fit_head(
    blocks: Sequence[Block], caution: float, start: TaughtHead | None, steps: int = STEPS
) -> TaughtHead:
    """A head for the blocks' logits, which goes on from `start` if there is one."""
    generator = torch.Generator().manual_seed(0)
    marked, places, anywhere, volumes, beside = _sample(blocks, generator)
    unmarked, strokes = _joined([anywhere, beside]), _strokes(places)
    # Members come in pairs, which share the strokes out between them.
    sees = torch.stack([(strokes >> (member // 2)) % 2 == member % 2 for member in range(MEMBERS)], 1)
    sees |= ~sees.any(0)

    def drawn(rows: Rows, count: int = ROWS) -> Tensor:
        return torch.randint(len(rows.wanted), (count,), generator=generator)

    if start is None:
        start = TaughtHead()
        for weight in start.hidden.parameters():
            torch.nn.init.uniform_(weight, -0.15, 0.15, generator)
        typical = torch.cat([rows.clues[drawn(rows, 3000)] for rows in (marked, anywhere)])
        start.centre, start.spread = typical.mean(0), typical.std(0) + 1e-3
    head = copy.deepcopy(start)
    descend = _Adam(list(head.parameters()))
    for index in range(steps):
        chosen = drawn(marked)
        rows = _joined([marked.at(chosen), unmarked.at(drawn(unmarked))])
        found = _votes(head, rows, CLUE_NOISE * torch.randn(rows.clues.shape, generator=generator))
        errors = cross_entropy(found[:ROWS], rows.wanted[:ROWS].expand(-1, MEMBERS), reduction="none")
        # A bounded hold gives way where the marks show the earlier answer to be wrong.
        drift = (found[ROWS:].sigmoid() - rows.wanted[ROWS:]).abs().mean()
        descend(errors[sees[chosen]].mean() + HOLD * caution * drift, loop.lr_factor(index / steps, index))
    with torch.no_grad():
        trust = _trust(head, marked, ~sees, anywhere, volumes)
        # A new head's hidden layer has no effect, so it is no answer to go back towards.
        layers = (head, start) if start.out.weight.any() else (head.out, start.out)
        for new, old in zip(*(each.parameters() for each in layers), strict=True):
            new.lerp_(old, 1 - trust)
    return head


def _votes(head: TaughtHead, rows: Rows, noise: Tensor | float = 0) -> Tensor:
    """Each member's logits, in a column. Their mean is the head's."""
    hidden = head.hidden(head.standardised(rows.clues) + noise).relu().unflatten(1, (MEMBERS, -1))
    terms = MEMBERS * torch.einsum("nmh,tmh->ntm", hidden, head.out.weight.unflatten(1, (MEMBERS, -1)))
    return amended(rows.logits[..., None], rows.image[..., None], terms + head.out.bias[:, None])[:, 0]


def _trust(head: TaughtHead, marked: Rows, unseen: Tensor, anywhere: Rows, volumes: Tensor) -> float:
    """The share of errors that members mend unseen, over the share of the mask that changes; 1 at most."""
    votes, wanted = _votes(head, marked), marked.wanted[:, 0] > 0
    wrong = (marked.belief[:, 0] > 0) != wanted
    mended = (((votes * unseen).sum(1) > 0) == wanted)[wrong & unseen.any(1)]
    before, after = anywhere.belief[:, 0] > 0, _votes(head, anywhere).mean(1) > 0
    changed = float(volumes[before != after].sum() / (volumes[before | after].sum() + 1e-9))
    share = float(mended.float().mean()) if len(mended) else 1
    return 1 if share >= changed else max(share / changed, LEAST_TRUST)


def _sample(blocks: Sequence[Block], generator: torch.Generator) -> tuple[Rows, Tensor, Rows, Tensor, Rows]:
    """The marks and their places; voxels from anywhere, and the volume each stands for; voxels by marks."""
    voxels, marks = sum(b.logits.numel() for b in blocks), sum(len(b.places) for b in blocks)
    marked, places, anywhere, volumes, beside = [], [], [], [], []
    for block in blocks:
        maps = torch.cat(clues(block.image, block.logits), 1)
        some = torch.rand(len(block.places), generator=generator) < MARKED_ROWS / marks
        marked.append(_rows(block, maps, block.places[some])._replace(wanted=block.labels[some]))
        places.append(block.places[some] + block.corner)

        (low, high), count = block.inner, 1 + UNMARKED_ROWS * block.logits.numel() // voxels
        tried = low + (high - low) * torch.rand(10 * count, len(low), generator=generator)
        vessel = values_at(block.belief, tried)[:, 0].sigmoid() + 1e-6
        odds = 1 + vessel / vessel.mean()  # vessels are rare, and get half of the rows
        chosen = torch.multinomial(odds, count, replacement=True, generator=generator)
        anywhere.append(_rows(block, maps, tried[chosen]))
        volumes.append(1 / odds[chosen])

        count = int(BESIDE_SHARE * UNMARKED_ROWS * len(block.places) / marks)
        near = block.places[torch.randint(max(len(block.places), 1), (count,), generator=generator)]
        beside.append(_rows(block, maps, near + BESIDE_REACH * torch.randn(near.shape, generator=generator)))
    return _joined(marked), torch.cat(places), _joined(anywhere), torch.cat(volumes), _joined(beside)


def _rows(block: Block, maps: Tensor, places: Tensor) -> Rows:
    belief, logits, image = (values_at(each, places) for each in (block.belief, block.logits, block.image))
    return Rows(belief.sigmoid(), belief, logits, image, values_at(maps, places / 2))


def _strokes(places: Tensor) -> Tensor:
    """The number of each mark's group. Each new centre is the mark farthest from the earlier ones."""
    distances, groups = (places - places[0]).norm(dim=1), torch.zeros(len(places), dtype=torch.long)
    for group in range(1, STROKES):
        if distances.max() < STROKE_REACH:
            break
        to_new = (places - places[distances.argmax()]).norm(dim=1)
        groups[to_new < distances] = group
        distances = distances.minimum(to_new)
    return groups


class _Adam:
    """Torch's optimiser classes import its compiler, which would delay the first answer by seconds."""

    def __init__(self, weights: list[Tensor]) -> None:
        self.weights, self.steps = weights, [torch.zeros(()) for _ in weights]
        self.means, self.squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))

    def __call__(self, loss: Tensor, lr_factor: float) -> None:
        gradients = list(torch.autograd.grad(loss, self.weights))
        with torch.no_grad():
            adam(
                self.weights, gradients, self.means, self.squares, [], self.steps, lr=RATE * lr_factor,
                beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0.1, decoupled_weight_decay=True,
                amsgrad=False, maximize=False,
            )  # fmt: skip
