"""Each preset's four networks: G segments, F renders, and Dx and Dy judge scans and masks."""

from collections.abc import Callable

from torch import nn

from napari_vangan.models.acquisition import AcquisitionNet
from napari_vangan.models.discriminators import FastDiscriminator, PaperDiscriminator
from napari_vangan.models.fast import FastUNet
from napari_vangan.models.paper import PaperUNet
from napari_vangan.models.renderer import FastRenderer
from napari_vangan.models.tissue import TissueUNet

NETWORKS: dict[str, dict[str, Callable[[], nn.Module]]] = {
    "fast": {"G": FastUNet, "F": FastRenderer, "Dx": FastDiscriminator, "Dy": FastDiscriminator},
    "tissue": {
        "G": TissueUNet,
        "F": FastRenderer,
        "Dx": FastDiscriminator,
        "Dy": FastDiscriminator,
        "A": AcquisitionNet,
    },
    "paper": {"G": PaperUNet, "F": PaperUNet, "Dx": PaperDiscriminator, "Dy": PaperDiscriminator},
}
