"""A 3D model file, ready to turn blocks of a scan into probabilities."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import nn

from napari_vangan.inference import devices
from napari_vangan.models import catalog, gate, storage, taught
from napari_vangan.models.acquisition import Evidence
from napari_vangan.models.presets import NETWORKS
from napari_vangan.models.tissue import TissueUNet
from napari_vangan.settings import MODALITIES

N = TypeVar("N", bound=nn.Module)


class Prediction(NamedTuple):
    vessels: np.ndarray
    epidermis: np.ndarray | None  # the share of each 2×2×2 block, from models that know skin


class Networks(NamedTuple):
    segmenter: nn.Module
    head: taught.TaughtHead | None
    gate: gate.Gate | None
    acquisition_net: nn.Module | None


@lru_cache(maxsize=2)
@torch.inference_mode(False)
def _networks(path: Path, contents: str, device: torch.device, dtype: torch.dtype) -> Networks:
    """They are kept for the next scan. `contents` tells apart the files that one path has held."""
    config, tensors = storage.load(path)
    makers = NETWORKS[config["preset"]]

    def loaded(name: str, network: N) -> N:
        storage.fill(network, name, tensors, path)
        return network.eval()

    segmenter, skipping = loaded("G", makers["G"]()), None
    with devices.exclusive(device):
        devices.place(segmenter, device, dtype)
        head = taught.stored_head(tensors, path, device)
    # A head reads the logits everywhere, and a GPU is quickest when it does all the work.
    if storage.under(gate.NAME, tensors) and not head and device.type == "cpu":
        skipping = loaded(gate.NAME, gate.Gate()).to(dtype)
    # The last is small, and in float32 on the processor it gives the same answer on every computer.
    return Networks(segmenter, head, skipping, loaded("A", makers["A"]()) if "A" in makers else None)


class Predictor:
    """Call it on a block of an `IsotropicView`, once `modality` is set. Its networks are shared."""

    def __init__(self, path: Path, device: str | None) -> None:
        self.device = devices.choose(device)
        self.dtype = devices.fast_type(self.device)
        self.preset = str(catalog.read_config(path).get("preset"))
        if self.preset not in NETWORKS:
            raise catalog.damaged(path)
        self.modalities = catalog.modalities(path)
        self.modality = self.modalities[0]
        self.segmenter, self.head, self.gate, self.acquisition_net = _networks(
            path, catalog.model_hash(path), self.device, self.dtype
        )

    @property
    def knows_tissue(self) -> bool:
        return isinstance(self.segmenter, TissueUNet)

    @torch.inference_mode()
    def __call__(self, block: np.ndarray) -> Prediction:
        with devices.exclusive(self.device):
            volume = torch.from_numpy(np.ascontiguousarray(block)).to(self.device, self.dtype)[None, None]
            modality = torch.tensor([MODALITIES.index(self.modality)], device=self.device)
            if not isinstance(self.segmenter, TissueUNet):
                vessels, epidermis = self.segmenter(volume, modality), None
            elif self.gate:
                vessels, epidermis = self.segmenter.gated(volume, modality, self.gate)
            else:
                vessels, epidermis = self.segmenter.with_epidermis(volume, modality)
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
