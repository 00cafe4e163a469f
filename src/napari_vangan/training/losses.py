"""The papers' losses, for batches of pictures (n, c, y, x) or volumes (n, c, z, y, x)."""

from collections.abc import Callable
from functools import reduce

import torch
from torch import Tensor

SKELETON_STEPS = 15


def least_squares(scores: Tensor, target: float) -> Tensor:
    """The adversarial loss of Mao et al.: the target is 1 for real and 0 for made."""
    return (scores.float() - target).square().mean()


def soft_dice(found: Tensor, truth: Tensor, smooth: float = 1) -> Tensor:
    return (2 * (found * truth).sum() + smooth) / (found.sum() + truth.sum() + smooth)


def ssim(first: Tensor, second: Tensor, c1: float, c2: float, window: int = 11, sigma: float = 1.5) -> Tensor:
    """Mean structural similarity under a Gaussian window, wherever the whole window fits."""
    moments = torch.stack([first, second, first * first + second * second, first * second])
    for size in first.shape[2:]:
        taps = min(window, size)
        offsets = (
            torch.arange(size, device=first.device)
            - torch.arange(size - taps + 1, device=first.device)[:, None]
        )
        weights = torch.exp(-((offsets - (taps - 1) / 2) ** 2) / (2 * sigma**2)) * (
            (offsets >= 0) & (offsets < taps)
        )
        weights = weights / weights.sum(1, keepdim=True)
        moments = torch.tensordot(
            moments, weights.to(moments.dtype), ([3], [1])
        )  # moves that axis to the end
    a, b, squares, products = moments
    means = a * a + b * b
    return ((2 * a * b + c1) * (2 * (products - a * b) + c2) / ((means + c1) * (squares - means + c2))).mean()


def _least(a: Tensor, b: Tensor) -> Tensor:
    """`torch.minimum`, whose own gradient is several times slower."""
    return a - (a - b).relu()


def _greatest(a: Tensor, b: Tensor) -> Tensor:
    return a + (b - a).relu()


def _neighbours(x: Tensor, axis: int, pick: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """The least or greatest of each voxel and its two neighbours along an axis. Far quicker than pooling."""
    size = x.shape[axis]
    padded = torch.cat([x.narrow(axis, 0, 1), x, x.narrow(axis, size - 1, 1)], axis)
    return pick(pick(padded.narrow(axis, 0, size), x), padded.narrow(axis, 2, size))


def soft_skeleton(x: Tensor, steps: int = SKELETON_STEPS) -> Tensor:
    """Shit et al. (2021): what opening removes, gathered over repeated erosions."""
    axes = range(2, x.ndim)
    skeleton = torch.zeros_like(x)
    for _ in range(steps + 1):
        opened = eroded = reduce(_least, (_neighbours(x, axis, _least) for axis in axes))
        for axis in axes:
            opened = _neighbours(opened, axis, _greatest)
        skeleton = skeleton + (x - opened).relu() * (1 - skeleton)
        x = eroded
    return skeleton


def soft_cldice(found: Tensor, truth: Tensor, steps: int = SKELETON_STEPS, smooth: float = 1) -> Tensor:
    precision, sensitivity = (
        ((line * other).sum() + smooth) / (line.sum() + smooth)
        for line, other in ((soft_skeleton(found, steps), truth), (soft_skeleton(truth, steps), found))
    )
    return 2 * precision * sensitivity / (precision + sensitivity)
