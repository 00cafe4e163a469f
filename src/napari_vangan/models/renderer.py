"""The fast preset's F, which draws a scan from a mask."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_vangan.models.fast import FastUNet, Up
from napari_vangan.settings import MODALITIES

SHADOW = 12  # voxels above, within which blood takes light
ABSORPTION = {"rsom": 0.4, "pact": 0.05, "microscopy": 0.01}  # per voxel of blood, before training


class FastRenderer(FastUNet):
    """Its input is a mask and white noise. The U-Net corrects vessels lit from above by Beer's law.

    Without that start, G and F agree on masks that are only the bright tops of vessels.
    """

    def __init__(self) -> None:
        super().__init__((32, 32, 64), (1, 1), inputs=3)
        self.absorption = nn.Parameter(torch.tensor([ABSORPTION[name] for name in MODALITIES]))
        self.grain = nn.Parameter(torch.zeros(len(MODALITIES), 2))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        for up in self.modules():
            if isinstance(up, Up):  # equal taps draw no chequers
                up.grow.weight.data[:] = up.grow.weight.data[..., :1, :1, :1].clone()

    def forward(self, volume: Tensor, modality: Tensor) -> Tensor:
        mask, noise = volume.split(1, 1)
        blood = functional.pad(mask.float(), (0, 0, 0, 0, SHADOW + 1, 0)).cumsum(2)
        above = blood[:, :, SHADOW:-1] - blood[:, :, : -SHADOW - 1]
        lit = mask * torch.exp(-self.absorption[modality].abs().view(-1, 1, 1, 1, 1) * above)
        even, skewed = 4 * self.grain[modality].T[..., None, None, None, None]
        correction = super().forward(torch.cat([volume, lit.detach().to(volume.dtype)], 1), modality)
        return 0.8 * lit + correction + even * noise + skewed * noise.abs()
