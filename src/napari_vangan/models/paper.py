"""The networks of Sweeney et al. (2024): a residual U-Net generator and a PatchGAN discriminator."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1, bias: bool = True) -> nn.Conv3d:
    conv = nn.Conv3d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=bias, padding_mode="reflect")
    nn.init.kaiming_normal_(conv.weight)
    return conv


def _norm(width: int) -> nn.Module:
    """Instance normalisation. As a group per channel, it has a faster kernel."""
    return nn.GroupNorm(width, width)


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(_norm(inputs), nn.ReLU(inplace=True), _conv(inputs, outputs, 3, stride))


class Unit(nn.Module):
    """A pre-activation residual unit. The first one has nothing to activate beforehand."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, first: bool = False) -> None:
        super().__init__()
        entry = _conv(inputs, outputs, 3) if first else _block(inputs, outputs, stride)
        self.body = nn.Sequential(entry, _block(outputs, outputs))
        self.shortcut = nn.Sequential(_conv(inputs, outputs, 1, stride), _norm(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(x)


class PaperUNet(nn.Module):
    """Takes sides that are multiples of 16, from 32 up. Returns z, where the paper's output is tanh(z / 2)."""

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


class PatchGAN(nn.Module):
    """Scores overlapping patches as real or made. Each convolution's input gets Gaussian noise."""

    def __init__(self, widths: tuple[int, ...] = (64, 128, 256, 512)) -> None:
        super().__init__()
        self.layers = nn.ModuleList()
        for level, (a, b) in enumerate(pairwise((1, *widths))):
            conv = nn.Conv3d(a, b, 4, stride=2 if level < 3 else 1, padding=1)
            nn.init.kaiming_normal_(conv.weight, 0.2)
            dropout = nn.Dropout3d(0.2) if level else nn.Identity()
            self.layers.append(nn.Sequential(conv, _norm(b), nn.LeakyReLU(0.2), dropout))
        self.layers.append(nn.Conv3d(widths[-1], 1, 3, padding=1))

    def forward(self, x: Tensor, noise: float) -> Tensor:
        """`noise` is a standard deviation."""
        for layer in self.layers:
            x = layer(x + noise * torch.randn_like(x) if noise else x)
        return x
