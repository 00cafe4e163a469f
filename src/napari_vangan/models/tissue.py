"""The bundled segmenter: the fast U-Net, given local contrast, with a second output for the epidermis."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_vangan.models.fast import (
    KNEE,
    Conv,
    FastUNet,
    Pointwise,
    Up,
    by_planes,
    cropped,
    depth_to_space,
)
from napari_vangan.models.gate import SHUT, Gate
from napari_vangan.models.winograd import convolve_tiles

CELL = 4  # folded voxels along each side of a cell whose peak is taken
FLOOR = 0.1  # added to the local peak, so that bare noise is not lifted to full contrast


def _block_peaks(volume: Tensor) -> Tensor:
    """The largest magnitude in each 2×2×2 block. It is quicker than `max_pool3d`."""
    peaks = volume.abs()
    for axis in (2, 3, 4):
        peaks = torch.maximum(*peaks.unflatten(axis, (-1, 2)).unbind(axis + 1))
    return peaks.float()


def local_peak(volume: Tensor) -> Tensor:
    """At half the size, the brightness of whatever lies within about 12 voxels, varying smoothly."""
    blocks = by_planes(_block_peaks, volume.shape[2] // 2, volume)
    peaks = functional.max_pool3d(blocks, CELL, ceil_mode=True)
    # A root mean square leans to the brightest cell, and so stays level across a vessel.
    around = functional.avg_pool3d(functional.pad(peaks.square(), (1,) * 6, mode="replicate"), 3, 1).sqrt()
    smooth = functional.interpolate(torch.maximum(around, peaks / 2), scale_factor=CELL, mode="trilinear")
    return cropped(smooth, blocks.shape[2:]).to(volume.dtype)


def _contrasts(volume: Tensor, peak: Tensor) -> Tensor:
    """Each voxel's value beside the local peak, and its logarithm, folded."""
    n, _, d, h, w = peak.shape
    # Channels first, where the arithmetic is quickest.
    folded = volume.reshape(n, d, 2, h, 2, w, 2).permute(0, 2, 4, 6, 1, 3, 5).reshape(n, 8, d, h, w)
    logarithmic = folded.abs().div_(KNEE).log1p_().copysign_(folded).mul_(0.35)
    return torch.cat([folded * (0.7 / (peak + FLOOR)), logarithmic], 1)


class TissueUNet(FastUNet):
    """A vessel looks the same to it under dark skin, deep down, or beside a bright bead."""

    def __init__(self) -> None:
        super().__init__()
        self.epidermis = Pointwise(self.ups[0].grow.in_channels, 8)  # type: ignore[union-attr, arg-type]
        nn.init.zeros_(self.epidermis.weight)
        nn.init.constant_(self.epidermis.bias, -3)

    def features(self, volume: Tensor) -> Tensor:
        with torch.no_grad():
            peak = local_peak(volume)
        return by_planes(_contrasts, peak.shape[2], volume, peak)

    def with_epidermis(self, volume: Tensor, modality: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of vessel, and at half the size those of the share that is epidermis."""
        fine, coarse = self.decode(self.encode(volume, modality))
        vessels = self.logits(fine, volume.shape[2:])
        return vessels, cropped(depth_to_space(self.epidermis(coarse)), fine.shape[2:])

    def gated(self, volume: Tensor, modality: Tensor, gate: Gate) -> tuple[Tensor, Tensor]:
        """`with_epidermis` for a batch of one, with the finest level done only where the gate is open."""
        fine, *levels = self.encode(volume, modality)
        coarse, up = self.decode(levels)[0], cast(Up, self.ups[0])
        wanted = gate.open_tiles(coarse)
        d, h, w = wanted.shape
        vessels = volume.new_full((d, 8, h, 8, w, 8), SHUT)
        if wanted.any():
            tiles = convolve_tiles(cast(Conv, up.block), up.joined(coarse, fine), wanted)
            vessels.permute(0, 2, 4, 1, 3, 5)[wanted] = depth_to_space(self.head(tiles))[:, 0]
        epidermis = cropped(depth_to_space(self.epidermis(coarse)), fine.shape[2:])
        return cropped(vessels.view(1, 1, 8 * d, 8 * h, 8 * w), volume.shape[2:]), epidermis
