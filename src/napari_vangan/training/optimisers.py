"""One network's optimiser, with gradient clipping, averaging across processes, and a state to save."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, distributed, nn

from napari_vangan.models.storage import under
from napari_vangan.training.muon import Muon


class Diverged(Exception):
    """A loss or gradient stopped being a number."""


class Optimiser:
    """Adam; or with `muon`, Muon for the hidden convolutions, which learns more from each step."""

    def __init__(
        self,
        network: nn.Module,
        rate: float,
        *,
        betas: tuple[float, float] = (0.9, 0.99),
        clip: float = 100,
        muon: bool = False,
    ) -> None:
        self.weights = list(network.parameters())
        self.clip = clip
        kernels = [w for w in self.weights if muon and w.ndim > 2 and min(w.shape[:2]) >= 16]
        others = [w for w in self.weights if not any(w is kernel for kernel in kernels)]
        self.parts: list[tuple[torch.optim.Optimizer, float]] = []
        self.parts.append((torch.optim.Adam(others, betas=betas), rate / 4 if muon else rate))
        if kernels:
            self.parts.append((Muon(kernels), rate))

    def step(self, loss: Tensor, lr_factor: float) -> None:
        """Descend `loss` in this network's weights alone, at `lr_factor` times the full learning rate."""
        gradients = torch.autograd.grad(loss, self.weights, materialize_grads=True)
        if distributed.is_available() and distributed.is_initialized():
            total = torch.cat([gradient.reshape(-1) for gradient in gradients])
            distributed.all_reduce(total)
            pieces = (total / distributed.get_world_size()).split([w.numel() for w in self.weights])
            gradients = tuple(piece.view(w.shape) for piece, w in zip(pieces, self.weights, strict=True))
        if not torch.stack([gradient.norm() for gradient in gradients]).isfinite().all():
            raise Diverged
        self.descend(gradients, lr_factor)

    def descend(self, gradients: Sequence[Tensor], lr_factor: float | Tensor) -> None:
        norms = torch.stack([gradient.norm() for gradient in gradients])
        for weight, gradient, factor in zip(
            self.weights, gradients, (self.clip / norms).clamp(max=1), strict=True
        ):
            weight.grad = gradient * factor
        for optimiser, rate in self.parts:
            optimiser.param_groups[0]["lr"] = rate * lr_factor
            optimiser.step()

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{part}.{index}.{name}": value
            for part, (optimiser, _) in enumerate(self.parts)
            for index, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        for part, (optimiser, _) in enumerate(self.parts):
            saved = optimiser.state_dict()
            states = {
                index: under(f"{part}.{index}", tensors) for index in saved["param_groups"][0]["params"]
            }
            optimiser.load_state_dict({**saved, "state": {i: state for i, state in states.items() if state}})
