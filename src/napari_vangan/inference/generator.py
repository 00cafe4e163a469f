"""A 3D generator, ready to turn blocks of a scan into probabilities."""

from pathlib import Path

import numpy as np
import torch

from napari_vangan.inference import devices
from napari_vangan.models import storage
from napari_vangan.models.presets import new_generator
from napari_vangan.settings import MODALITIES


class Generator:
    def __init__(self, path: Path, modality: str, device: str | None) -> None:
        self.device = devices.choose(device)
        self.dtype = devices.fast_type(self.device)
        config, tensors = storage.load(path)
        self.preset = config.get("preset")
        with torch.device("meta"):
            network = new_generator(self.preset, path)
        storage.fill(network.to_empty(device="cpu"), "G", tensors, path)
        self.network = network.eval().to(self.device, self.dtype, memory_format=devices.layout(self.device))
        self.modality = torch.tensor([MODALITIES.index(modality)], device=self.device)

    @torch.inference_mode()
    def __call__(self, block: np.ndarray) -> np.ndarray:
        volume = torch.from_numpy(block).to(self.device, self.dtype)[None, None]
        return self.network(volume, self.modality)[0, 0].float().sigmoid_().cpu().numpy()
