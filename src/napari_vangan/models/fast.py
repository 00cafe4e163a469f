"""The fast generator: a residual U-Net that folds each 2×2×2 block into channels and works from there down.

It has no normalisation layers, so a voxel's result does not depend on the tile that it falls in.
"""

from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_vangan.models.winograd import convolve
from napari_vangan.settings import MODALITIES

KNEE = 0.04  # of the input channel that magnifies faint signal
CACHED_ROWS = 4096  # voxels that are grown at once, so that the steps stay in the cache


def even(x: Tensor) -> Tensor:
    """Repeat the last voxel of each odd side."""
    d, h, w = (side % 2 for side in x.shape[2:])
    return functional.pad(x, (0, w, 0, h, 0, d), mode="replicate") if d or h or w else x


def cropped(x: Tensor, size: Sequence[int]) -> Tensor:
    return x if x.shape[2:] == size else x[..., : size[0], : size[1], : size[2]]


def space_to_depth(volume: Tensor) -> Tensor:
    """(n, c, 2d, 2h, 2w) to (n, 8c, d, h, w), channels last in memory."""
    n, c, d, h, w = volume.shape
    blocks = volume.reshape(n, c, d // 2, 2, h // 2, 2, w // 2, 2).permute(0, 2, 4, 6, 1, 3, 5, 7)
    return blocks.reshape(n, d // 2, h // 2, w // 2, 8 * c).permute(0, 4, 1, 2, 3)


def depth_to_space(blocks: Tensor) -> Tensor:
    n, c, d, h, w = blocks.shape
    volume = (
        blocks.permute(0, 2, 3, 4, 1).reshape(n, d, h, w, c // 8, 2, 2, 2).permute(0, 4, 1, 5, 2, 6, 3, 7)
    )
    return volume.reshape(n, c // 8, 2 * d, 2 * h, 2 * w)


def by_planes(function: Callable[..., Tensor], planes: int, *inputs: Tensor) -> Tensor:
    """A function that treats each of the `planes` equal parts along its inputs' depth alone.

    On the processor it takes them in turn, so that its steps stay in the cache and need no fresh memory.
    """
    if torch.is_grad_enabled() or not inputs[0].is_cpu:
        return function(*inputs)
    results = map(function, *(x.chunk(planes, 2) for x in inputs))
    first = next(results)
    n, c, d, h, w = first.shape
    out = first.new_empty(n, planes * d, h, w, c).movedim(-1, 1)
    for part, result in zip(out.chunk(planes, 2), chain([first], results), strict=True):
        part.copy_(result)
    return out


class Conv(nn.Conv3d):
    """A convolution and its ReLU."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, 3, stride, padding=1)
        nn.init.kaiming_normal_(self.weight)

    def forward(self, x: Tensor) -> Tensor:
        return convolve(self, x, relu=True)


class Pointwise(nn.Linear):
    """A 1×1×1 convolution. Torch's own leaves the channels-last layout when it has one thread."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.movedim(1, -1)).movedim(-1, 1)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = Conv(width, width)
        self.second = nn.Conv3d(width, width, 3, padding=1)
        nn.init.zeros_(self.second.weight)

    def forward(self, x: Tensor) -> Tensor:
        return convolve(self.second, self.first(x)).add_(x)


class Down(nn.Module):
    def __init__(self, inputs: int, outputs: int, blocks: int) -> None:
        super().__init__()
        self.shrink = Conv(inputs, outputs, stride=2)
        self.modality = nn.Embedding(len(MODALITIES), outputs)
        self.block = nn.Sequential(*(Residual(outputs) for _ in range(blocks)))
        nn.init.normal_(self.modality.weight, std=0.1)

    def forward(self, x: Tensor, modality: Tensor) -> Tensor:
        x = self.shrink(x)
        return self.block(x + self.modality(modality).to(x.dtype)[..., None, None, None])


class Up(nn.Module):
    def __init__(self, inputs: int, outputs: int, block: nn.Module) -> None:
        super().__init__()
        self.grow = nn.ConvTranspose3d(inputs, outputs, 2, stride=2)
        self.block = block

    def joined(self, x: Tensor, skip: Tensor) -> Tensor:
        """`x` at twice its size, added to `skip`, which may be used up."""
        # The transposed convolution as one matrix product, whose gradient is several times quicker.
        weight, bias = self.grow.weight.movedim(1, -1).flatten(1).T, cast(Tensor, self.grow.bias).repeat(8)

        def grown(part: Tensor, size: Sequence[int]) -> Tensor:
            n, _, d, h, w = part.shape
            blocks = functional.linear(part.movedim(1, -1), weight, bias).view(n, d, h, w, 2, 2, -1)
            whole = blocks.permute(0, 1, 4, 2, 5, 3, 6).reshape(n, 2 * d, 2 * h, 2 * w, -1)
            return cropped(whole.movedim(-1, 1), size)

        if torch.is_grad_enabled() or not x.is_cpu:
            return grown(x, skip.shape[2:]) + skip
        for plane, planes in zip(x.split(1, 2), skip.split(2, 2), strict=True):
            rows = max(CACHED_ROWS // x.shape[4], 1)
            for part, target in zip(plane.split(rows, 3), planes.split(2 * rows, 3), strict=True):
                target.add_(grown(part, target.shape[2:]))
        return skip

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.block(self.joined(x, skip))


class FastUNet(nn.Module):
    """Maps (n, inputs, d, h, w) of any size, and each sample's modality, to one channel of the same size."""

    def __init__(
        self, widths: Sequence[int] = (32, 64, 96, 128), blocks: Sequence[int] = (1, 2, 1), inputs: int = 1
    ) -> None:
        super().__init__()
        self.stem = Conv(16 * inputs, widths[0])
        self.downs = nn.ModuleList(
            Down(a, b, count) for (a, b), count in zip(pairwise(widths), blocks, strict=True)
        )
        self.ups = nn.ModuleList(
            Up(b, a, Residual(a) if level else Conv(a, a)) for level, (a, b) in enumerate(pairwise(widths))
        )
        self.head = Pointwise(widths[0], 8)
        nn.init.constant_(self.head.bias, -3)  # vessels are rare

    def features(self, volume: Tensor) -> Tensor:
        """Each voxel's value, and a copy that magnifies faint signal, folded."""
        folded = space_to_depth(volume).movedim(1, -1)
        return torch.cat([folded, folded / folded.abs().add_(KNEE)], dim=-1).movedim(-1, 1)

    def encode(self, volume: Tensor, modality: Tensor) -> list[Tensor]:
        """The features at each level, from the finest down."""
        levels = [self.stem(self.features(even(volume)))]
        for down in self.downs:
            levels.append(down(levels[-1], modality))
        return levels

    def decode(self, levels: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The last features of the finest of `levels` and of the next. The list is used up."""
        x = coarse = levels.pop()
        for up in list(reversed(self.ups))[: len(levels)]:
            x, coarse = up(x, levels.pop()), x
        return x, coarse

    def logits(self, fine: Tensor, size: Sequence[int]) -> Tensor:
        return cropped(by_planes(lambda part: depth_to_space(self.head(part)), fine.shape[2], fine), size)

    def forward(self, volume: Tensor, modality: Tensor) -> Tensor:
        return self.logits(self.decode(self.encode(volume, modality))[0], volume.shape[2:])
