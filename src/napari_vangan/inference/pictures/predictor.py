"""A VesselMorph model file, ready to run on tiles."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from napari_vangan.inference import devices
from napari_vangan.inference.cleanup import clean_up
from napari_vangan.inference.pictures.tensors import tensor_field
from napari_vangan.models import storage, taught
from napari_vangan.models.vesselmorph import VesselMorph


class PicturePredictor:
    """Its methods map a (2, y, x) tile of `Picture.inputs` to (channel, y, x)."""

    def __init__(self, path: Path, device: str | None) -> None:
        self.device = devices.choose(device)
        self.model = VesselMorph()
        config, tensors = storage.load(path)
        # Models from release 0.1 learned with a camera's surround painted over, and with no clean-up.
        self.sees_surround = bool(config.get("sees_surround"))
        for name, network in self.model.items():
            storage.fill(network, name, tensors, path)
        with devices.exclusive(self.device):
            self.model.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self.head = taught.stored_head(tensors, path, self.device)

    def __call__(self, tile: np.ndarray) -> np.ndarray:
        """The probabilities, with short gaps closed and specks faded."""
        found = self.probabilities(tile)
        if not self.sees_surround:
            return found
        slab = np.pad(found, [(1, 1), (0, 0), (0, 0)])  # a piece that crosses a slab is never a speck
        clean_up(slab)
        return slab[1:2]

    def logits(self, picture: Tensor, field: Tensor) -> Tensor:
        return self.model(picture, field)

    @torch.inference_mode()
    def probabilities(self, tile: np.ndarray) -> np.ndarray:
        """The mean over the tile and the tile turned half round, which leaves a direction's axis as it is."""
        with devices.exclusive(self.device):
            picture, field = self._inputs(tile)
            with devices.mixed_precision(self.device):
                upright = self.logits(picture, field).sigmoid()
                turned = self.logits(picture.flip(2, 3), field.flip(2, 3)).sigmoid().flip(2, 3)
            mean = (upright + turned) / 2
            return (self.head(picture, mean.logit(1e-7)).sigmoid() if self.head else mean)[0].cpu().numpy()

    @torch.inference_mode()
    def insides(self, tile: np.ndarray) -> np.ndarray:
        """The two latent images, then the tensor field."""
        with devices.exclusive(self.device):
            picture, field = self._inputs(tile)
            with devices.mixed_precision(self.device):
                return torch.cat([self.model.latents(picture, field), field], 1)[0].cpu().numpy()

    def _inputs(self, tile: np.ndarray) -> tuple[Tensor, Tensor]:
        picture, rank = torch.from_numpy(tile)[None].to(self.device).split(1, 1)
        return picture, tensor_field(picture, rank)
