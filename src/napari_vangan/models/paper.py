"""The generator of Sweeney et al. (2024): a residual U-Net at full resolution."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1, bias: bool = True) -> nn.Conv3d:
    conv = nn.Conv3d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=bias, padding_mode="reflect")
    nn.init.kaiming_normal_(conv.weight)
    return conv


def instance_norm(width: int) -> nn.Module:
    """Instance normalisation. As a group per channel, it has a faster kernel."""
    return nn.GroupNorm(width, width)


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(instance_norm(inputs), nn.ReLU(inplace=True), _conv(inputs, outputs, 3, stride))


class Unit(nn.Module):
    """A pre-activation residual unit. The first one has nothing to activate beforehand."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, first: bool = False) -> None:
        super().__init__()
        entry = _conv(inputs, outputs, 3) if first else _block(inputs, outputs, stride)
        self.body = nn.Sequential(entry, _block(outputs, outputs))
        self.shortcut = nn.Sequential(_conv(inputs, outputs, 1, stride), instance_norm(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(x)


class PaperUNet(nn.Module):
    """Sides are multiples of 16, from 32 up. Returns z, where the paper's output is tanh(z / 2)."""

    def __init__(self) -> None:
        super().__init__()
        widths = (16, 32, 64, 128, 256)
        self.stem = Unit(1, widths[0], first=True)
        self.downs = nn.ModuleList(Unit(a, b, stride=2) for a, b in pairwise(widths))
        self.bridge = nn.Sequential(_block(widths[-1], widths[-1]), _block(widths[-1], widths[-1]))
        self.ups = nn.ModuleList(Unit(a + b, a) for a, b in pairwise(widths))
        self.head = _conv(widths[0], 1, 1)

    def forward(self, volume: Tensor, modality: Tensor) -> Tensor:
        x, skips = self.stem(volume), []
        for down in self.downs:
            skips.append(x)
            x = down(x)
        x = self.bridge(x)
        for up in reversed(self.ups):
            x = up(torch.cat([functional.interpolate(x, scale_factor=2), skips.pop()], dim=1))
        return 2 * self.head(x)  # (tanh(z) + 1) / 2 is sigmoid(2z), so both generators return logits
