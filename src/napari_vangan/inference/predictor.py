"""A 3D model file, ready to turn blocks of a scan into probabilities."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from napari_vangan.inference import devices
from napari_vangan.models import catalog, storage, taught
from napari_vangan.models.acquisition import Evidence
from napari_vangan.models.presets import NETWORKS
from napari_vangan.models.tissue import TissueUNet
from napari_vangan.settings import MODALITIES


class Prediction(NamedTuple):
    vessels: np.ndarray
    epidermis: np.ndarray | None  # the share of each 2×2×2 block, from models that know skin


class Predictor:
    """Call it on a block of an `IsotropicView`, once `modality` is set."""

    def __init__(self, path: Path, device: str | None) -> None:
        self.device = devices.choose(device)
        self.dtype = devices.fast_type(self.device)
        config, tensors = storage.load(path)
        self.preset = str(config.get("preset"))
        if self.preset not in NETWORKS:
            raise catalog.damaged(path)
        self.modalities = catalog.modalities(path)
        self.modality = self.modalities[0]

        def loaded(name: str) -> nn.Module:
            network = NETWORKS[self.preset][name]().eval()
            storage.fill(network, name, tensors, path)
            return network

        self.segmenter = loaded("G")
        with devices.exclusive(self.device):
            devices.place(self.segmenter, self.device, self.dtype)
            self.head = taught.stored_head(tensors, path, self.device)
        # It is small, and in float32 on the processor it gives the same answer on every computer.
        self.acquisition_net = loaded("A") if "A" in NETWORKS[self.preset] else None

    @property
    def knows_tissue(self) -> bool:
        return isinstance(self.segmenter, TissueUNet)

    @torch.inference_mode()
    def __call__(self, block: np.ndarray) -> Prediction:
        with devices.exclusive(self.device):
            volume = torch.from_numpy(np.ascontiguousarray(block)).to(self.device, self.dtype)[None, None]
            modality = torch.tensor([MODALITIES.index(self.modality)], device=self.device)
            if isinstance(self.segmenter, TissueUNet):
                vessels, epidermis = self.segmenter.with_epidermis(volume, modality)
            else:
                vessels, epidermis = self.segmenter(volume, modality), None
            if self.head:
                vessels = self.head(volume, vessels)
            return Prediction(
                _probabilities(vessels), None if epidermis is None else _probabilities(epidermis)
            )

    @torch.inference_mode()
    def evidence(self, views: np.ndarray) -> Evidence:
        """What the acquisition network makes of one scan's views."""
        assert self.acquisition_net is not None
        return Evidence(*(logits[0] for logits in self.acquisition_net(torch.from_numpy(views)[None])))


def _probabilities(logits: torch.Tensor) -> np.ndarray:
    return logits[0, 0].float().sigmoid_().cpu().numpy()
