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
DIFFERENCES = {1: 4, 2: 4, 3: 2, 4: 2, 8: 2}  # the highest order that is taken at each lag
EDGE_ORDERS = 8  # of the differences between neighbours that show where a spectrum ends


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


def texture(slices: Tensor) -> Tensor:
    """The typical size and the skewness of each (y, x) slice's differences. Zeros are margin.

    The sizes show how fine the finest detail is, however faint. The skewness shows whether ridges are bright
    or dark, and on which side they are sharper. Convolutions are slow to learn either.
    """
    slices, found = slices.float().masked_fill(slices == 0, torch.nan), []
    for lines in (slices, slices.mT):
        sizes = []
        for lag, orders in DIFFERENCES.items():
            steps = lines
            for _ in range(orders):
                steps = steps[:, lag:] - steps[:, :-lag]
                sizes.append((steps.abs() + 1e-3).log().nanmean((1, 2)))
                squares = steps * steps
                skewness = (squares * steps).nanmean((1, 2)) / (squares.nanmean((1, 2)) + 1e-6) ** 1.5
                found.append(2 * skewness.asinh())
        found += [sizes[0] / 2 + 1, *(2 * (size - sizes[0]) for size in sizes[1:])]
    return torch.stack(found, 1).nan_to_num(0)


def roll_off(slices: Tensor) -> Tensor:
    """How each order of difference compares with the last, which shows where a slice's spectrum ends.

    A view's compressed scale is undone first, since it adds harmonics beyond that end.
    """
    slices, found = slices.float().sinh().masked_fill(slices == 0, torch.nan), []
    for steps in (slices, slices.mT):
        sizes = []
        for _ in range(EDGE_ORDERS):
            steps = steps.diff(dim=1)
            sizes.append((steps.abs() + 1e-5).log().nanmean((1, 2)))
        found.append(4 * torch.stack(sizes, 1).diff())
    return torch.cat(found, 1).nan_to_num(0)


class AcquisitionNet(nn.Module):
    """Scores each view, and averages the scores with more weight on the views that show more."""

    def __init__(self) -> None:
        super().__init__()
        self.body = view_encoder(3)
        self.sizes = [1, len(MODALITIES), 5, 2, len(SCALES)]
        self.head = nn.Sequential(nn.Linear(FEATURES, 128), nn.ReLU(), nn.Linear(128, sum(self.sizes)))
        last = nn.Linear(128, sum(self.sizes))
        nn.init.zeros_(last.weight)
        inputs = 4 * sum(DIFFERENCES.values()) + 2 * (EDGE_ORDERS - 1)
        self.texture = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), last)

    def forward(self, views: Tensor) -> Evidence:
        """`views` is (scans, places, 3 planes, 3 channels, height, width)."""
        return self.judge(self.describe(views))

    def describe(self, views: Tensor) -> Tensor:
        """Each view's learned features, and then its texture."""
        flat = views.flatten(0, 2).contiguous(memory_format=torch.channels_last)
        slices = flat[:, 0].contiguous()
        features = [self.body(flat).mean((2, 3)).float(), texture(slices), roll_off(slices)]
        return torch.cat(features, 1).unflatten(0, views.shape[:3])

    def judge(self, features: Tensor) -> Evidence:
        scores = (self.head(features[..., :FEATURES]) + self.texture(features[..., FEATURES:])).float()
        weight, modality, depth, vessels, scale = scores.split(self.sizes, -1)
        picks = torch.tensor(DIRECTION_SCORES, device=features.device).expand(*features.shape[:2], -1, -1)
        weight = weight.clamp(-4, 4).softmax(1)  # over the places, so that each plane has its say
        parts = (modality, depth.gather(-1, picks), vessels, scale)
        return Evidence(*((part * weight).sum((1, 2)) for part in parts))
