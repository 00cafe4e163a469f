"""Choosing where a network runs, and in which number type."""

from contextlib import AbstractContextManager

import torch

from napari_vangan.errors import InputError


def choose(name: str | None = None) -> torch.device:
    """The named device, or the best one here."""
    if name in (None, "auto"):
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    present = ["cpu", *["mps"] * torch.backends.mps.is_available(), *["cuda"] * torch.cuda.is_available()]
    present += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if str(name).lower() not in present:
        raise InputError(
            f"This computer has no device {name!r} that torch can use: choose {', '.join(present)}."
        )
    return torch.device(str(name).lower())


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
    return f"{label}, {str(fast_type(device)).removeprefix('torch.')}"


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
