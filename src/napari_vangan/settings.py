"""The choices that decide a result, checked in one place for every interface."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from napari_vangan.errors import InputError

MODALITIES = ("rsom", "pact", "microscopy")
POLARITIES = ("auto", "bright", "dark")
DEPTH_DIRECTIONS = ("+z", "-z", "+y", "-y", "+x", "-x")  # the way along which depth increases

VoxelSize = tuple[float, ...]


def checked_choice(what: str, value: str, choices: Sequence[str]) -> str:
    """`value` as it is spelt in `choices`, whatever its letter case."""
    choice = str(value).strip().lower()
    if choice not in choices:
        raise InputError(f"Unknown {what} {value!r}: choose one of {', '.join(choices)}.")
    return choice


def checked_voxel_size(voxel_size: Sequence[float] | float, ndim: int) -> VoxelSize:
    """µm along each of `ndim` axes. One number means cubes."""
    import numpy as np

    cure = f"give {ndim} positive numbers in µm ({', '.join('zyx'[-ndim:])})"
    try:
        sizes = np.asarray(voxel_size, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"The voxel size {voxel_size!r} is not numbers: {cure}.") from None
    if sizes.shape not in ((), (ndim,)) or not all(0 < size < math.inf for size in sizes.flat):
        raise InputError(f"The voxel size {voxel_size!r} does not fit this image: {cure}.")
    return tuple(np.broadcast_to(sizes, ndim).tolist())


@dataclass(frozen=True)
class Acquisition:
    """How a scan was taken and stored. Each field is the setting of the same name, with "auto" settled."""

    modality: str = "rsom"
    depth: str = "+z"
    vessels: str = "bright"
    scale: float = 1


@dataclass(frozen=True)
class Settings:
    """How a scan becomes a mask."""

    modality: str = "rsom"
    model: str | None = None  # a bundled model's name or a path; None picks by the number of axes
    vessels: str = "auto"  # whether a 2D picture's vessels are bright or dark
    depth: str = "auto"  # one of DEPTH_DIRECTIONS
    scale: float | None = None  # how many times coarser than the scan's grid the network works; None finds it
    threshold: float = 0.5  # probabilities above this are vessel
    min_size: int = 0  # objects of fewer voxels are dropped

    def __post_init__(self) -> None:
        object.__setattr__(self, "modality", checked_choice("modality", self.modality, ("auto", *MODALITIES)))
        object.__setattr__(
            self, "depth", checked_choice("depth direction", self.depth, ("auto", *DEPTH_DIRECTIONS))
        )
        object.__setattr__(self, "vessels", checked_choice("vessel shade", self.vessels, POLARITIES))
        if not 0 <= self.threshold <= 1:
            raise InputError(f"The threshold is a probability: give 0 to 1, not {self.threshold}.")
        if self.min_size < 0:
            raise InputError(f"The smallest object size counts voxels: give 0 or more, not {self.min_size}.")
