"""A model while it is being taught, and its view of a scan. Stacks and pictures differ only here."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from napari_vangan.errors import InputError
from napari_vangan.inference import devices, stacks
from napari_vangan.inference.pictures.picture import prepare
from napari_vangan.inference.pictures.predictor import PicturePredictor
from napari_vangan.inference.pictures.tensors import tensor_field
from napari_vangan.inference.predictor import Predictor
from napari_vangan.inference.tiling import ALIGN, Box
from napari_vangan.inference.upright import Upright
from napari_vangan.models import storage, taught
from napari_vangan.models.tissue import TissueUNet
from napari_vangan.settings import MODALITIES
from napari_vangan.training import checkpoints
from napari_vangan.training.teaching.examples import Example


@dataclass(frozen=True, eq=False)
class Canvas:
    """A scan on the network's grid. Its marks stay on the scan's own, which covers the same box."""

    shape: tuple[int, ...]
    read: Callable[[Box], np.ndarray]  # the network's input there, channels first; the scan is the first
    marks: np.ndarray
    modality: int = 0


class Pupil(ABC):
    """The network in float32, and the head that amends its answer, if it has one."""

    block_side: int  # of the parts of a scan that are kept
    patch_side: int  # of those that one step of the network learns from
    network: nn.Module
    prefix = ""  # of the network's tensors in the file

    def __init__(self, path: Path, device: str | None) -> None:
        self.path, self.device = path, devices.choose(device)
        self.config, self.tensors = storage.load(path)
        self.head = taught.stored_head(self.tensors, path, torch.device("cpu"))

    @abstractmethod
    def canvas(self, example: Example) -> Canvas: ...

    @abstractmethod
    def _outputs(self, inputs: Tensor, modalities: Tensor) -> tuple[Tensor, ...]: ...

    def outputs(self, inputs: Tensor, modalities: list[int]) -> list[Tensor]:
        """The logits of vessel, and then any of the epidermis at half the size, on the processor."""
        with devices.mixed_precision(self.device):
            found = self._outputs(inputs.to(self.device), torch.tensor(modalities, device=self.device))
        return [each.float().cpu() for each in found]

    def keep_network(self) -> None:
        """Have `save` write the network as it is now."""
        self.tensors = checkpoints.with_weights(
            self.tensors, {self.prefix + name: value for name, value in self.network.state_dict().items()}
        )

    def save(self, path: Path) -> None:
        """Every network is written, so that the file needs no other."""
        head = self.head.state_dict(prefix=f"{taught.NAME}.") if self.head else {}
        with devices.exclusive(self.device):
            storage.save(path, checkpoints.public(self.config) | {"taught": True}, self.tensors | head)


class StackPupil(Pupil):
    block_side, patch_side, prefix = 64, 40, "G."

    def __init__(self, path: Path, device: str | None) -> None:
        super().__init__(path, device)
        with devices.exclusive(self.device):
            self.network = copy.deepcopy(Predictor(path, "cpu").segmenter).float()
            storage.fill(self.network, "G", self.tensors, path)  # the predictor's may have been rounded
            devices.place(self.network, self.device)

    def canvas(self, example: Example) -> Canvas:
        settings = replace(example.settings, model=str(self.path))
        view = stacks.prepare(example.scan.image(), example.scan.voxel_size, settings, "cpu")[0]
        if not view.levels.scale:
            raise InputError(f"{example.scan.name} is blank: teach with scans that show vessels.")
        marks = Upright(example.marks, view.acquisition.depth)[view.box]
        return Canvas(
            view.shape, lambda box: view[box][None], marks, MODALITIES.index(view.acquisition.modality)
        )

    def _outputs(self, inputs: Tensor, modalities: Tensor) -> tuple[Tensor, ...]:
        inputs = inputs.to(devices.fast_type(self.device))
        if isinstance(self.network, TissueUNet):
            return self.network.with_epidermis(inputs, modalities)
        return (self.network(inputs, modalities),)


class PicturePupil(Pupil):
    block_side, patch_side = 256, 96

    def __init__(self, path: Path, device: str | None) -> None:
        super().__init__(path, device)
        self.predictor = PicturePredictor(path, device)
        self.network = self.predictor.model

    def canvas(self, example: Example) -> Canvas:
        picture = prepare(example.scan.image(), example.settings.vessels, example.settings.scale)
        if not np.ptp(picture.grey):
            raise InputError(f"{example.scan.name} is blank: teach with pictures that show vessels.")
        inputs = picture.inputs(self.predictor.sees_surround)
        return Canvas(inputs.shape[1:], lambda box: inputs[:, *box], example.marks * picture.inside)

    def _outputs(self, inputs: Tensor, modalities: Tensor) -> tuple[Tensor, ...]:
        height, width = inputs.shape[2:]
        y, x = (np.pad(np.arange(side), (0, -side % ALIGN), "symmetric") for side in (height, width))
        picture, rank = inputs[:, :, y][..., x].split(1, 1)
        with torch.autocast(self.device.type, enabled=False):
            field = tensor_field(picture, rank)
        # As in segmenting, the picture is also seen turned half round.
        turned = self.network(picture.flip(2, 3), field.flip(2, 3)).flip(2, 3)
        return ((self.network(picture, field) + turned)[..., :height, :width] / 2,)
