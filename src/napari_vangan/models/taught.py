"""The taught head: a small classifier that amends a network's answer as a user's corrections ask.

It sees only the scan and the network's logits, so it fits any network, in 2D or 3D. It works at half the
size, where it gives three numbers: an offset for the logits, and the weights of each voxel's own logit and
brightness. Edges therefore stay as sharp as the scan's.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_vangan.models import storage

NAME = "T"  # of its tensors in a model file
HIDDEN = 64
SIGMAS = (0.7, 1.5, 3, 6)  # of the blurs, in half-size voxels
CLUES = 3 + 10 * len(SIGMAS)
SURE = 8.0  # larger logits say nothing more
SPREAD = 6.0  # a clue is held within this many standard deviations of those that were taught
CHUNK = 8192  # half-size voxels that are classified at once


def _blurred(maps: Tensor, sigma: float, axes: Sequence[int]) -> Tensor:
    """A Gaussian mean of the voxels that there are. Matrix products are quicker than filtering."""
    for axis in axes:
        at = torch.arange(maps.shape[axis], device=maps.device)
        distance = (at[:, None] - at).abs() / sigma
        weights = (-distance.clamp(max=3).square() / 2).exp() * (distance < 3)
        lines = maps.reshape(-1, len(at), maps.shape[axis + 1 :].numel())
        weights = weights / weights.sum(1, keepdim=True)
        maps = (lines[..., 0] @ weights.T if lines.shape[2] == 1 else weights @ lines).view(maps.shape)
    return maps


def _halved(maps: Tensor) -> Tensor:
    for axis in range(2, maps.ndim):
        if maps.shape[axis] % 2:
            maps = torch.cat([maps, maps.narrow(axis, -1, 1)], axis)
        maps = torch.add(*maps.unflatten(axis, (-1, 2)).unbind(axis + 1))
    return maps / 2 ** (maps.ndim - 2)


def _brightness(image: Tensor) -> Tensor:
    return image.abs().mul_(4).add_(1).log_().copysign_(image).mul_(0.6)


def clues(image: Tensor, logits: Tensor) -> list[Tensor]:
    """Half-size maps of the brightness and the probability, at several scales.

    Each blur is also taken along the first axis alone and across it, since depth is unlike the other axes.
    """

    def compressed(pair: Tensor) -> Tensor:
        return torch.cat([_brightness(pair[:, :1]), (pair[:, 1:] + 0.01).log_()], 1)

    pair = torch.cat([_halved(image), _halved(logits.clamp(min=-2 * SURE).sigmoid_())], 1)
    finer = compressed(pair)
    maps = [_halved(logits.clamp(-SURE, SURE)), finer]
    for sigma in SIGMAS:
        along, across = _blurred(pair, sigma, [2]), _blurred(pair, sigma, range(3, pair.ndim))
        whole = compressed(_blurred(across, sigma, [2]))
        edged = torch.cat([whole[:, :, :1], whole, whole[:, :, -1:]], 2)
        slope = edged[:, :, 2:] - edged[:, :, :-2]
        maps += [whole, whole - finer, compressed(across) - whole, compressed(along) - whole, slope]
        finer = whole
    return maps


def amended(logits: Tensor, image: Tensor, terms: Tensor) -> Tensor:
    """The new logits. `terms` has the head's three numbers along its second axis."""
    offset, trust, glow = terms.split(1, 1)
    changed = torch.add(logits, offset, alpha=3).addcmul_(trust, logits.clamp(-SURE, SURE), value=0.5)
    return changed.addcmul_(glow, _brightness(image), value=3)


class TaughtHead(nn.Module):
    """A new one changes nothing."""

    centre: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(CLUES))
        self.register_buffer("spread", torch.ones(CLUES))
        self.hidden, self.out = nn.Linear(CLUES, HIDDEN), nn.Linear(HIDDEN, 3)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def standardised(self, rows: Tensor) -> Tensor:
        return (rows - self.centre).div_(self.spread).clamp_(-SPREAD, SPREAD)

    def terms(self, standardised: Tensor) -> Tensor:
        return self.out(self.hidden(standardised).relu_())

    def forward(self, image: Tensor, logits: Tensor) -> Tensor:
        """The amended logits, for a batch of one."""
        image, logits = image.float(), logits.float()
        maps = clues(image, logits)
        chunks = zip(*(each[0].flatten(1).split(CHUNK, 1) for each in maps), strict=True)
        terms = torch.cat([self.terms(self.standardised(torch.cat(parts).T)).T for parts in chunks], 1)
        terms = functional.interpolate(
            terms.view(1, 3, *maps[0].shape[2:]),
            scale_factor=2,
            mode="trilinear" if image.ndim == 5 else "bilinear",
        )
        return amended(logits, image, terms[tuple(map(slice, (1, 3, *image.shape[2:])))])


def stored_head(tensors: Mapping[str, Tensor], path: Path, device: torch.device) -> TaughtHead | None:
    """The head in a model file's tensors, if it has been taught."""
    if not storage.under(NAME, tensors):
        return None
    head = TaughtHead()
    storage.fill(head, NAME, tensors, path)
    return head.to(device)
