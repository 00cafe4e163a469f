"""The bipolar tensor field: the Hessian's eigenvectors at Frangi's best scale, scaled by brightness."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

SIGMAS = (1.2, 2, 3.2, 5, 8)
BETA = C = EPSILON = 0.5
TRUNCATE = 4  # sigmas
BLOCK = 64
TINY = 1e-12


@cache
def _filters(sigma: float, device: torch.device) -> Tensor:
    """Matrices that give a block of a line, and its first and second σ-normalised derivatives, blurred."""
    reach = round(TRUNCATE * sigma)
    impulses = np.eye(BLOCK + 2 * reach)
    blur, slope, bend = (
        ndimage.gaussian_filter1d(impulses, sigma, order=order, radius=reach)[:, reach:-reach] * sigma**order
        for order in range(3)
    )
    bend -= blur * bend.sum(0)  # the cut-off tails would make a constant look curved
    return torch.from_numpy(np.stack([blur, slope, bend]).astype(np.float32)).to(device)


@lru_cache(32)
def _pieces(size: int, length: int, device: torch.device) -> Tensor:
    reach = (length - BLOCK) // 2
    index = np.pad(np.arange(size), (reach, reach + -size % BLOCK), "symmetric")
    return torch.from_numpy(index).unfold(0, length, BLOCK).to(device)


def _blocks(lines: Tensor, length: int) -> Tensor:
    """Overlapping pieces of the last axis, mirrored at its ends, one for each block."""
    pieces = _pieces(lines.shape[-1], length, lines.device)
    return lines.gather(-1, pieces.flatten().expand(*lines.shape[:-1], -1)).unflatten(-1, pieces.shape)


def hessian(picture: Tensor, sigma: float) -> list[Tensor]:
    """σ² times the yy, xy and xx derivatives. Matrix products are several times quicker than filtering."""
    filters = _filters(sigma, picture.device)
    height, width = picture.shape[-2:]
    columns = _blocks(picture.mT, filters.shape[1])
    parts = []
    for order in range(3):
        rows = (columns @ filters[2 - order]).flatten(-2)[..., :height].mT
        parts.append((_blocks(rows, filters.shape[1]) @ filters[order]).flatten(-2)[..., :width])
    return parts


def _best_hessian(picture: Tensor, sigmas: Sequence[float]) -> Tensor:
    """Half the trace, half of yy − xx, and xy, where vesselness peaks; at the first scale where it is 0."""
    best, top = picture.new_zeros(3, *picture.shape), torch.full_like(picture, -1)
    for sigma in sigmas:
        yy, xy, xx = hessian(picture, sigma)
        mean, skew = (yy + xx) / 2, (yy - xx) / 2
        radius, size = (skew * skew + xy * xy).sqrt_(), mean.abs()
        small, large = (size - radius).square_(), (size + radius).square_()
        blobness = (small / (large + TINY)).mul_(-0.5 / BETA**2).exp_()
        strength = (small + large).mul_(-0.5 / C**2).clamp_(min=-30).expm1_().neg_()
        vesselness = blobness.mul_(strength).mul_(mean.sign().neg_().relu_())
        best.lerp_(torch.stack([mean, skew, xy]), (vesselness - top).sign_().relu_())
        top = torch.maximum(top, vesselness)
    return best


def tensor_field(picture: Tensor, rank: Tensor, sigmas: Sequence[float] = SIGMAS) -> Tensor:
    """(n, 4, y, x) from (n, 1, y, x) pictures with bright vessels, and each pixel's rank from 0 to 1.

    The channels are α1·v1 and α2·v2, each as (y, x). v1 runs along the vessel and never points left;
    v2 is v1 turned by a right angle.
    """
    mean, skew, xy = _best_hessian(picture, sigmas)
    radius, size = (skew * skew + xy * xy).sqrt_(), mean.abs()
    small, large = (size - radius).square_(), (size + radius).square_()
    share = small / (small + large + TINY)
    along, across = rank * (-EPSILON * share).exp(), (1 - rank) * (-EPSILON * (1 - share)).exp()
    side = torch.where(mean < 0, 1.0, -1.0)
    angle = (torch.atan2(side * xy, side * skew) / 2).remainder_(torch.pi)
    y, x = angle.cos(), angle.sin()
    return torch.cat([along * y, along * x, across * x, -across * y], 1)
