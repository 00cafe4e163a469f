"""Each preset's four networks: G segments, F renders, and Dx and Dy judge scans and masks."""

from collections.abc import Callable

from torch import nn

from napari_vangan.models.critics import FastCritic, PaperCritic
from napari_vangan.models.fast import FastUNet
from napari_vangan.models.paper import PaperUNet
from napari_vangan.models.renderer import FastRenderer

NETWORKS: dict[str, dict[str, Callable[[], nn.Module]]] = {
    "fast": {"G": FastUNet, "F": FastRenderer, "Dx": FastCritic, "Dy": FastCritic},
    "paper": {"G": PaperUNet, "F": PaperUNet, "Dx": PaperCritic, "Dy": PaperCritic},
}
