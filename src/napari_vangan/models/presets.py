"""The networks that each preset names."""

from pathlib import Path

from torch import nn

from napari_vangan.models.catalog import damaged
from napari_vangan.models.fast import FastUNet
from napari_vangan.models.paper import PaperUNet

GENERATORS = {"fast": FastUNet, "paper": PaperUNet}


def new_generator(preset: object, path: Path) -> nn.Module:
    """The untrained G of the preset that the file at `path` names."""
    if not isinstance(preset, str) or preset not in GENERATORS:
        raise damaged(path)
    return GENERATORS[preset]()
