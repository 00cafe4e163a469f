"""Two small networks that find a picture's field of view, and its vessels' contrast and width."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from napari_vangan.models.acquisition import FEATURES, view_encoder
from napari_vangan.models.vesselmorph import UNet


class Reading(NamedTuple):
    """One number for each view."""

    bright: Tensor  # the log odds that the vessels are brighter than the tissue
    width: Tensor  # log2 of the main vessels' width, in the view's pixels
    spread: Tensor  # the natural log of that number's expected error


class VesselNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = view_encoder(1)
        self.head = nn.Sequential(nn.Linear(FEATURES, FEATURES), nn.ReLU(), nn.Linear(FEATURES, 3))

    def forward(self, views: Tensor) -> Reading:
        """`views` is (count, 1, height, width)."""
        features = self.body(views.contiguous(memory_format=torch.channels_last)).mean((2, 3))
        bright, width, spread = self.head(features).float().T
        return Reading(bright, width + 2, 2 * spread.tanh() - 0.5)


class OutlineNet(UNet):
    """From (count, 3, y, x) thumbnails, from 0 to 1, to the logits of the field of view."""

    def __init__(self) -> None:
        super().__init__(5, (16, 32, 48, 48))

    def forward(self, colours: Tensor) -> Tensor:
        # A dim rim on black, or a pale one on white, shows only on a logarithmic scale.
        ends = torch.cat([colours.amax(1, keepdim=True), 1 - colours.amin(1, keepdim=True)], 1)
        return 4 * super().forward(torch.cat([4 * colours - 2, (ends + 0.01).log() + 2], 1))


def networks() -> nn.ModuleDict:
    return nn.ModuleDict({"vessels": VesselNet(), "outline": OutlineNet()})
