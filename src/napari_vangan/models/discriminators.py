"""PatchGAN discriminators, which score overlapping patches as real or made."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from napari_vangan.models.fast import space_to_depth
from napari_vangan.models.paper import instance_norm
from napari_vangan.models.winograd import convolve

GAIN = 4  # of the fast discriminators' input, whose faint grain the noise would otherwise hide


class _Conv(nn.Conv3d):
    def forward(self, x: Tensor) -> Tensor:
        return convolve(self, x)


class PatchGAN(nn.Module):
    """Each convolution's input gets Gaussian noise, and dropout follows all but the first and last."""

    def __init__(self, convs: list[_Conv], normalised: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList()
        for level, conv in enumerate(convs):
            nn.init.kaiming_normal_(conv.weight, 0.2)
            norm = instance_norm(conv.out_channels) if normalised else nn.Identity()
            dropout = nn.Dropout3d(0.2) if level else nn.Identity()
            self.layers.append(nn.Sequential(conv, norm, nn.LeakyReLU(0.2), dropout))
        last = _Conv(convs[-1].out_channels, 1, 3, padding=1, padding_mode=convs[-1].padding_mode)
        nn.init.kaiming_normal_(last.weight)
        self.layers.append(last)

    def forward(self, x: Tensor, noise: float) -> Tensor:
        """`noise` is a standard deviation."""
        for layer in self.layers:
            if noise:  # drawn channels last, since filling a strided tensor is slow
                x = x.add(
                    torch.randn(x.movedim(1, -1).shape, device=x.device).to(x.dtype).movedim(-1, 1),
                    alpha=noise,
                )
            x = layer(x)
        return x


class PaperDiscriminator(PatchGAN):
    def __init__(self) -> None:
        steps = zip(pairwise((1, 64, 128, 256, 512)), (2, 2, 2, 1), strict=True)
        super().__init__(
            [_Conv(a, b, 4, stride, padding=1, padding_mode="reflect") for (a, b), stride in steps],
            normalised=True,
        )


class FastDiscriminator(PatchGAN):
    """Folds 2×2×2 blocks into channels first, as the fast generator does."""

    def __init__(self) -> None:
        steps = zip(pairwise((8, 32, 64, 64)), (2, 2, 1), strict=True)
        super().__init__([_Conv(a, b, 3, stride, padding=1) for (a, b), stride in steps], normalised=False)
        last = self.layers[-1].state_dict()
        last["weight"].zero_()
        last["bias"].fill_(0.5)

    def forward(self, x: Tensor, noise: float) -> Tensor:
        return super().forward(space_to_depth(x) * GAIN, noise)
