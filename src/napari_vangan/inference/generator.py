"""A 3D generator, ready to turn blocks of a scan into probabilities."""

from pathlib import Path

import numpy as np
import torch

from napari_vangan.inference import devices
from napari_vangan.models import storage
from napari_vangan.models.catalog import damaged
from napari_vangan.models.presets import NETWORKS
from napari_vangan.settings import MODALITIES


class Generator:
    def __init__(self, path: Path, modality: str, device: str | None) -> None:
        self.device = devices.choose(device)
        self.dtype = devices.fast_type(self.device)
        config, tensors = storage.load(path)
        self.preset = str(config.get("preset"))
        if self.preset not in NETWORKS:
            raise damaged(path)
        self.network = NETWORKS[self.preset]["G"]().eval()
        storage.fill(self.network, "G", tensors, path)
        devices.place(self.network, self.device, self.dtype)
        self.modality = torch.tensor([MODALITIES.index(modality)], device=self.device)

    @torch.inference_mode()
    def __call__(self, block: np.ndarray) -> np.ndarray:
        volume = torch.from_numpy(block).to(self.device, self.dtype)[None, None]
        return self.network(volume, self.modality)[0, 0].float().sigmoid_().cpu().numpy()
