"""Each preset's four networks: G segments, F renders, and Dx and Dy judge scans and masks."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from napari_vangan.models.critics import FastCritic, PaperCritic
from napari_vangan.models.fast import FastUNet
from napari_vangan.models.paper import PaperUNet


class FastRenderer(FastUNet):
    """Also sees noise, from which to make a scan's grain."""

    def __init__(self) -> None:
        super().__init__((32, 32, 64), (1, 1), inputs=2)

    def forward(self, volume: Tensor, modality: Tensor) -> Tensor:
        return super().forward(torch.cat([volume, 0.3 * torch.randn_like(volume)], dim=1), modality)


NETWORKS: dict[str, dict[str, Callable[[], nn.Module]]] = {
    "fast": {"G": FastUNet, "F": FastRenderer, "Dx": FastCritic, "Dy": FastCritic},
    "paper": {"G": PaperUNet, "F": PaperUNet, "Dx": PaperCritic, "Dy": PaperCritic},
}
