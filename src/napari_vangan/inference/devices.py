"""Choosing where a network runs, and in which number type."""

import logging
import os
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path

import torch
from torch.nn import functional

from napari_vangan.errors import InputError

TILE_VOXELS = 30_000_000
CUDA_TILE_VOXELS = 64_000_000
BYTES_PER_VOXEL = 160  # at most, while the segmenter runs in float32
_APPLE_GPU = threading.RLock()

if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
    # Large tensors then get huge pages, as NumPy's arrays do, which are much quicker to fill.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def _seen() -> list[str]:
    """The GPUs that torch reports, whether or not it can use them."""
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return [*["cuda"] * torch.cuda.is_available(), *cards, *["mps"] * torch.backends.mps.is_available()]


def _trial(device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    volume = torch.arange(8 * 6**3).sin().view(1, 8, 6, 6, 6).to(device, dtype)
    kernel = torch.arange(8 * 8 * 27).cos().view(8, 8, 3, 3, 3).to(device, dtype)
    return functional.conv3d(volume, kernel, padding=1).relu().float().cpu()


@cache
def _fault(name: str) -> str | None:
    """Why a GPU cannot be used, as when torch was built without its generation; None if it can."""
    device, wanted = torch.device(name), _trial(torch.device("cpu"), torch.float32)
    try:
        with exclusive(device):
            error = (_trial(device, fast_type(device)) - wanted).abs().max()
    except (RuntimeError, AssertionError) as failure:
        return str(failure).partition("\n")[0].rstrip(".")
    return None if error < 0.05 * wanted.max() else "it computed a test wrongly"


def available() -> list[str]:
    """The names of the devices that work here, best first."""
    several = torch.cuda.device_count() > 1
    return [name for name in _seen() if (several or ":" not in name) and not _fault(name)] + ["cpu"]


def fallback_note() -> str | None:
    """A sentence for the user, if there is a GPU and the processor has to stand in for it."""
    if _seen() and available() == ["cpu"]:
        return f"This torch cannot use the GPU ({_fault(_seen()[0])}), so the processor does the work."
    return None


@cache
def _best() -> str:
    if note := fallback_note():
        logging.getLogger("napari_vangan").warning(note)
    return available()[0]


def choose(name: str | None = None) -> torch.device:
    """The named device, or the best one that works here."""
    name = _best() if name in (None, "auto") else str(name).lower()
    if name != "cpu" and (fault := _fault(name) if name in _seen() else "there is none"):
        raise InputError(
            f"This computer has no device {name!r} that torch can use ({fault}): "
            f"choose {', '.join(available())}.",
            setting="device",
        )
    return torch.device(name)


def exclusive(device: torch.device) -> AbstractContextManager:
    """Hold this while using a device. Two threads on Apple's GPU at once can abort the process."""
    return _APPLE_GPU if device.type == "mps" else nullcontext()


def tile_voxels(device: torch.device) -> int:
    """The most voxels for one tile. Windows would spill a larger one into slow shared memory."""
    if device.type != "cuda":
        return TILE_VOXELS
    free = (
        torch.cuda.mem_get_info(device)[0]
        + torch.cuda.memory_reserved(device)
        - torch.cuda.memory_allocated(device)
    )
    return min(free // BYTES_PER_VOXEL, CUDA_TILE_VOXELS)


def fast_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it. Elsewhere it is emulated, and slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> AbstractContextManager:
    return torch.autocast(device.type, torch.bfloat16, enabled=fast_type(device) == torch.bfloat16)


def describe(name: str | None = None) -> str:
    device = choose(name)
    label = torch.cuda.get_device_name(device) if device.type == "cuda" else None
    label = label or {"cpu": "CPU", "mps": "Apple GPU"}[device.type]
    note = fallback_note() if name in (None, "auto") else None
    return f"{label}, {str(fast_type(device)).removeprefix('torch.')}" + (f". {note}" if note else "")


def out_of_memory(error: Exception) -> bool:
    """CUDA has an error class for it; MPS, the CPU allocator and oneDNN say so only in the message."""
    signs = (
        "out of memory",
        "can't allocate memory",
        "not enough memory",
        "bad_alloc",
        "could not create a prim",
    )
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(s in str(error) for s in signs)


def place(network: torch.nn.Module, device: torch.device, dtype: torch.dtype = torch.float32) -> None:
    """Move a 3D network to a device, in its fastest memory order. MPS has only the plain one."""
    network.to(device, dtype)
    for weight in network.parameters():
        if weight.ndim == 5 and device.type != "mps":
            weight.data = weight.data.contiguous(memory_format=torch.channels_last_3d)
