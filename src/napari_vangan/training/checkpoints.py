"""A training folder: its checkpoint, and the model that comes of it."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from napari_vangan.errors import InputError
from napari_vangan.inference import devices
from napari_vangan.models import catalog, gate, storage, taught
from napari_vangan.progress import Work
from napari_vangan.training import loop
from napari_vangan.training.optimisers import Diverged

CHECKPOINT = "checkpoint.safetensors"


def checkpoint_in(out: Path, name: str = CHECKPOINT) -> Path:
    if (out / catalog.FILE_NAME).exists() and not (out / name).exists():
        raise InputError(f"{out} already holds a model, which would be replaced: choose another folder.")
    return out / name


def public(config: Mapping[str, Any]) -> dict[str, Any]:
    """A configuration without the names of the user's files, so that its model can be shared."""
    return {key: value for key, value in config.items() if key not in ("sources", "simulator", "run")}


def with_weights(tensors: Mapping[str, torch.Tensor], new: Mapping[str, torch.Tensor]) -> dict[str, Any]:
    """A model file's tensors with `new` weights, and without those that were fitted to the old ones."""
    fitted = (f"{taught.NAME}.", f"{gate.NAME}.")
    return {name: tensor for name, tensor in tensors.items() if not name.startswith(fitted)} | dict(new)


def save_model(recipe: loop.Recipe, out: Path, dtype: torch.dtype = torch.float32) -> Path:
    """The networks alone, without the optimisers."""
    if loop.rank() == 0:
        with devices.exclusive(recipe.device):
            tensors = {name: tensor.to(dtype) for name, tensor in recipe.networks.state_dict().items()}
            storage.save(out / catalog.FILE_NAME, public({**recipe.config, **recipe.notes}), tensors)
    return out / catalog.FILE_NAME


def running(
    recipe: loop.Recipe, checkpoint: Path, budget: loop.Budget, seed: int, stop: threading.Event | None
) -> Work[int]:
    """`loop.run`; if it diverges, the last good model is saved and the user is told."""
    try:
        return (yield from loop.run(recipe, checkpoint, budget, seed, stop))
    except Diverged:
        path = save_model(recipe, checkpoint.parent)
        raise InputError(
            f"Training diverged, and the last good model is {path}: try another seed in a new folder."
        ) from None
