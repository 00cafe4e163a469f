"""Each preset's four networks: G segments, F renders, and Dx and Dy judge scans and masks."""

from collections.abc import Callable

from torch import nn

from napari_vangan.models.acquisition import AcquisitionNet
from napari_vangan.models.critics import FastCritic, PaperCritic
from napari_vangan.models.fast import FastUNet
from napari_vangan.models.paper import PaperUNet
from napari_vangan.models.renderer import FastRenderer
from napari_vangan.models.tissue import TissueUNet

NETWORKS: dict[str, dict[str, Callable[[], nn.Module]]] = {
    "fast": {"G": FastUNet, "F": FastRenderer, "Dx": FastCritic, "Dy": FastCritic},
    "tissue": {"G": TissueUNet, "F": FastRenderer, "Dx": FastCritic, "Dy": FastCritic, "A": AcquisitionNet},
    "paper": {"G": PaperUNet, "F": PaperUNet, "Dx": PaperCritic, "Dy": PaperCritic},
}
