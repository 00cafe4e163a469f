"""A small network that tells, from flat views of a stack, how it was taken and stored."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from napari_vangan.settings import MODALITIES

SCALES = (1, 1.5, 2, 3, 4)  # how many times finer than its resolution needs a scan's grid may be
# A view's five scores say that depth runs down it, up it, to its right, to its left, or through it.
# For the views across z, y and x, this picks the score of each of `DEPTH_DIRECTIONS`.
DIRECTION_SCORES = ((4, 4, 0, 1, 2, 3), (0, 1, 4, 4, 2, 3), (0, 1, 2, 3, 4, 4))
FEATURES = 128


class Evidence(NamedTuple):
    """Logits over each setting's choices."""

    modality: Tensor
    depth: Tensor
    vessels: Tensor  # bright, dark
    scale: Tensor


def view_encoder(channels: int) -> nn.Sequential:
    """From small 2D views to `FEATURES` maps of a sixteenth of their side."""
    layers: list[nn.Module] = []
    convs = [nn.Conv2d(channels, 32, 4, 2, 1)]
    for inputs, outputs, stride in ((32, 48, 2), (48, 64, 1), (64, 96, 2), (96, 96, 1), (96, FEATURES, 2)):
        convs.append(nn.Conv2d(inputs, outputs, 3, stride, 1))
    for conv in convs:
        nn.init.kaiming_normal_(conv.weight)
        layers += [conv, nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class AcquisitionNet(nn.Module):
    """Scores each view, and averages the scores with more weight on the views that show more."""

    def __init__(self) -> None:
        super().__init__()
        self.body = view_encoder(3)
        self.sizes = [1, len(MODALITIES), 5, 2, len(SCALES)]
        self.head = nn.Sequential(nn.Linear(FEATURES, 128), nn.ReLU(), nn.Linear(128, sum(self.sizes)))

    def forward(self, views: Tensor) -> Evidence:
        """`views` is (scans, places, 3 planes, 3 channels, height, width)."""
        flat = views.flatten(0, 2).contiguous(memory_format=torch.channels_last)
        scores = self.head(self.body(flat).mean((2, 3))).float().unflatten(0, views.shape[:3])
        weight, modality, depth, vessels, scale = scores.split(self.sizes, -1)
        picks = torch.tensor(DIRECTION_SCORES, device=views.device).expand(*views.shape[:2], -1, -1)
        weight = weight.clamp(-4, 4).softmax(1)  # over the places, so that each plane has its say
        parts = (modality, depth.gather(-1, picks), vessels, scale)
        return Evidence(*((part * weight).sum((1, 2)) for part in parts))
