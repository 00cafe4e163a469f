"""Muon (Jordan et al. 2024) for convolution kernels.

Torch's own takes only matrices and always computes in bfloat16, which most processors emulate very slowly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
DECAY = 0.03
QUINTIC = (3.4445, -4.775, 2.0315)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, taken on the small Gram matrix so that the wide one is multiplied once."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    gram = matrix @ matrix.T
    product = identity = torch.eye(len(gram), device=gram.device)
    for _ in range(5):
        factor = QUINTIC[0] * identity + QUINTIC[1] * gram + QUINTIC[2] * gram @ gram
        product, gram = factor @ product, factor @ gram @ factor
    return product @ matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[Tensor]) -> None:
        super().__init__(kernels, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for kernel in self.param_groups[0]["params"]:
            gradient = kernel.grad.flatten(1).contiguous()
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(gradient))
            momentum.lerp_(gradient, 1 - MOMENTUM)
            update = orthogonalised(gradient.lerp(momentum, MOMENTUM))
            tall = max(1, update.shape[0] / update.shape[1]) ** 0.5
            kernel.mul_(1 - rate * DECAY).sub_(update.reshape(kernel.shape) * (rate * tall))
