"""Segment and measure blood vessels. Torch, napari and Qt are imported only when they are needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from napari_vangan import _numba_cache
from napari_vangan.errors import InputError

if TYPE_CHECKING:
    from napari_vangan.inference import segment
    from napari_vangan.io import Scan, read
    from napari_vangan.morphometry import Measurements, measure
    from napari_vangan.pipeline import Result, analyze, load
    from napari_vangan.study import run_study
    from napari_vangan.training import finetune

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Measurements",
    "Result",
    "Scan",
    "analyze",
    "finetune",
    "load",
    "measure",
    "read",
    "run_study",
    "segment",
]

_HOMES = {
    "Measurements": "morphometry",
    "Result": "pipeline",
    "Scan": "io",
    "analyze": "pipeline",
    "finetune": "training",
    "load": "pipeline",
    "measure": "morphometry",
    "read": "io",
    "run_study": "study",
    "segment": "inference",
}

_numba_cache.provide()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
