"""The papers' losses, for batches of pictures (n, c, y, x) or volumes (n, c, z, y, x)."""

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
