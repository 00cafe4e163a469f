"""The model file: safetensors, with its configuration and checksum as metadata. Nothing is unpickled."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from napari_vangan.io.atomic import atomic
from napari_vangan.models.catalog import FORMAT, KEY, damaged, read_config


def _checksum(tensors: Mapping[str, Tensor]) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, checksum)
    return checksum


def save(path: Path, config: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = json.dumps({**config, "format": FORMAT, "crc32": _checksum(tensors)})
    with atomic(path) as partial:
        partial.write_bytes(safetensors.torch.save(tensors, {KEY: header}))


def load(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    config = read_config(path)
    try:
        tensors = safetensors.torch.load(path.read_bytes())  # not mapped: Windows would lock the file
    except SafetensorError as error:
        raise damaged(path) from error
    if config.pop("crc32", None) != _checksum(tensors):
        raise damaged(path)
    return config, tensors


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix` and a dot, by the rest of their names."""
    return {name[len(prefix) + 1 :]: t for name, t in tensors.items() if name.startswith(prefix + ".")}


def fill(network: nn.Module, name: str, tensors: Mapping[str, Tensor], path: Path) -> None:
    """Load the network called `name` from the tensors of the file at `path`."""
    try:
        network.load_state_dict(under(name, tensors))
    except RuntimeError as error:
        raise damaged(path) from error
