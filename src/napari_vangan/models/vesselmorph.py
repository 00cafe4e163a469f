"""VesselMorph (Hu et al. 2023): two encoders to full-size latent images, a decoder and a fusion network.

There are no normalisation layers, so a pixel's result does not depend on the tile that it falls in.
Every side of an input is a multiple of 16.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_vangan.models.winograd import convolve

WIDTHS = (32, 64, 96, 96)
SLOPE = 14  # logits per unit of latent


class _Conv(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, 3, stride, padding=1)
        nn.init.kaiming_normal_(self.weight)

    def forward(self, x: Tensor) -> Tensor:
        return convolve(self, x, relu=True)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = _Conv(width, width)
        self.second = nn.Conv2d(width, width, 3, padding=1)
        nn.init.zeros_(self.second.weight)

    def forward(self, x: Tensor) -> Tensor:
        return convolve(self.second, self.first(x)).add_(x)


class UNet(nn.Module):
    """A residual U-Net to one channel. It folds each 2×2 block into channels and works from there down."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.stem = _Conv(4 * inputs, widths[0])
        self.first = _Residual(widths[0])
        self.downs = nn.ModuleList(nn.Sequential(_Conv(a, b, 2), _Residual(b)) for a, b in pairwise(widths))
        self.grows = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, stride=2) for a, b in pairwise(widths))
        self.ups = nn.ModuleList(_Residual(width) for width in widths[:-1])
        self.head = nn.Linear(widths[0], 4)
        nn.init.normal_(self.head.weight, std=0.01)

    def forward(self, x: Tensor) -> Tensor:
        x = functional.pixel_unshuffle(x, 2).contiguous(memory_format=torch.channels_last)
        x = self.first(self.stem(x))
        skips = []
        for down in self.downs:
            skips.append(x)
            x = down(x)
        for grow, up in zip(reversed(self.grows), reversed(self.ups), strict=True):
            x = up(grow(x).add_(skips.pop()))
        return functional.pixel_shuffle(self.head(x.movedim(1, -1)).movedim(-1, 1), 2).float()


class IntensityEncoder(UNet):
    def __init__(self, widths: Sequence[int] = WIDTHS) -> None:
        super().__init__(2, widths)

    def logits(self, picture: Tensor) -> Tensor:
        magnified = picture / (picture.abs() + 0.3)
        return super().forward(torch.cat([picture, 2 * magnified], 1)) - 1

    def forward(self, picture: Tensor) -> Tensor:
        return self.logits(picture).sigmoid()


class StructureEncoder(UNet):
    def __init__(self) -> None:
        super().__init__(4, WIDTHS)

    def forward(self, field: Tensor) -> Tensor:
        # Lengths, and the direction as a doubled angle, in which an eigenvector's sign cancels.
        y1, x1, y2, x2 = field.split(1, 1)
        along, across = (y1 * y1 + x1 * x1).sqrt(), (y2 * y2 + x2 * x2).sqrt()
        turn = [(y1 * y1 - x1 * x1) / (along + 1e-6), 2 * y1 * x1 / (along + 1e-6)]
        features = [2 * along - 1, -0.5 * (across + 0.004).log() - 0.5, *turn]
        return (super().forward(torch.cat(features, 1)) - 1).sigmoid()


class Decoder(UNet):
    """From latent images to logits, as a correction to their mean, which keeps vessels bright in a latent."""

    def forward(self, latents: Tensor) -> Tensor:
        centred = latents - 0.5
        return SLOPE * centred.mean(1, keepdim=True) + super().forward(4 * centred + 1)


class VesselMorph(nn.ModuleDict):
    """The four networks. The shallow decoder serves training, and the ablation."""

    def __init__(self) -> None:
        super().__init__(
            {
                "intensity": IntensityEncoder(),
                "structure": StructureEncoder(),
                "decoder": Decoder(1, (16,)),
                "fusion": Decoder(2, (32, 48, 64)),
            }
        )

    def latents(self, picture: Tensor, field: Tensor) -> Tensor:
        return torch.cat([self["intensity"](picture), self["structure"](field)], 1)

    def forward(self, picture: Tensor, field: Tensor) -> Tensor:
        return self["fusion"](self.latents(picture, field))
