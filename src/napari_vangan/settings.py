"""The choices that decide a result: one table, from which options, forms and records are made."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from napari_vangan.errors import InputError

MODALITIES = ("rsom", "pact", "microscopy")
POLARITIES = ("auto", "bright", "dark")
DEPTH_DIRECTIONS = ("+z", "-z", "+y", "-y", "+x", "-x")  # the way along which depth increases

VoxelSize = tuple[float, ...]
Step = Literal["read", "segment", "mask", "measure"]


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
        raise InputError(
            f"The voxel size {voxel_size!r} is not numbers: {cure}.", setting="voxel_size"
        ) from None
    if sizes.shape not in ((), (ndim,)) or not all(0 < size < math.inf for size in sizes.flat):
        raise InputError(
            f"The voxel size {voxel_size!r} does not fit this image: {cure}.", setting="voxel_size"
        )
    return tuple(np.broadcast_to(sizes, ndim).tolist())


@dataclass(frozen=True)
class Acquisition:
    """How a scan was taken and stored. Each field is the setting of the same name, with "auto" settled."""

    modality: str = "rsom"
    depth: str = "+z"
    vessels: str = "bright"
    scale: float = 1


@dataclass(frozen=True)
class PictureAcquisition:
    """How a 2D picture was taken. Each field is the setting of the same name, with "auto" settled."""

    vessels: str = "bright"
    scale: float = 1


@dataclass(frozen=True)
class Setting:
    """What an interface needs to know to offer one field of `Settings`."""

    step: Step  # the first step of the pipeline that it changes
    label: str
    help: str
    kind: type = str  # of the value, or of each of its numbers
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] = (-math.inf, math.inf)
    count: int | None = 1  # how many numbers it holds; None for any
    metavar: str = ""  # stands for the value in the command's help

    def checked(self, value: Any) -> Any:
        """`value`, which may be text, in the setting's own type."""
        what = self.label.split(" (")[0].lower()
        if self.choices:
            return checked_choice(what, value, self.choices)
        if self.kind is str:
            return str(value)
        low, high = self.limits
        words: Any = value.replace(",", " ").split() if isinstance(value, str) else value
        try:
            numbers = [float(word) for word in (words if getattr(words, "__len__", None) else [words])]
        except (TypeError, ValueError):
            numbers = [math.nan]
        if len(numbers) != (self.count or len(numbers)) or not all(
            math.isfinite(number) and low <= number <= high and self.kind(number) == number
            for number in numbers
        ):
            wanted = {1: "a {}number", None: "{}numbers"}.get(self.count, f"{self.count} {{}}numbers")
            bounds = f" from {low:g} to {high:g}" if high < math.inf else f" of {low:g} or more"
            raise InputError(
                f"Cannot use {value!r} as the {what}: "
                f"give {wanted.format('whole ' * (self.kind is int))}{bounds * (low > -math.inf)}."
            )
        return self.kind(numbers[0]) if self.count == 1 else tuple(map(self.kind, numbers))


def _setting(default: Any, step: Step, label: str, help: str, **more: Any) -> Any:
    return field(default=default, metadata={"setting": Setting(step, label, help, **more)})


_POSITIVE = (0, math.inf)


@dataclass(frozen=True)
class Settings:
    """Every choice that decides a result, apart from the voxel size, the region and the corrections.

    `SETTINGS` describes each field. None, or "auto", leaves a choice to be found from the scan.
    """

    modality: str = _setting(
        "auto", "segment", "Modality", "The kind of scanner that made a stack.",
        choices=("auto", *MODALITIES),
    )  # fmt: skip
    model: str | None = _setting(
        None, "segment", "Model", "vangan (for stacks), vesselmorph (for pictures), or a model's path.",
        metavar="NAME",
    )  # fmt: skip
    vessels: str = _setting(
        "auto", "segment", "Vessel contrast", "Whether vessels are brighter or darker than the tissue.",
        choices=POLARITIES,
    )  # fmt: skip
    depth: str = _setting(
        "auto", "segment", "Depth direction", "The way along which a stack runs deeper into the tissue.",
        choices=("auto", *DEPTH_DIRECTIONS),
    )  # fmt: skip
    scale: float | None = _setting(
        None, "segment", "Working scale", "How many times coarser than the scan's grid the network works.",
        kind=float, limits=(0.25, 16), metavar="FACTOR",
    )  # fmt: skip
    threshold: float = _setting(
        0.5, "mask", "Threshold", "Probabilities above this are vessel.",
        kind=float, limits=(0, 1), metavar="P",
    )  # fmt: skip
    min_size: int = _setting(
        0, "mask", "Smallest object (voxels)", "Drop objects of fewer voxels than this.",
        kind=int, limits=_POSITIVE, metavar="VOXELS",
    )  # fmt: skip
    tissue: str = _setting(
        "auto", "measure", "Tissue",
        "What densities refer to: the scanned tissue below its surface, or the whole box.",
        choices=("auto", "box"),
    )  # fmt: skip
    depth_range: tuple[float, float] | None = _setting(
        None, "measure", "Depth range (µm)", "Measure only between these depths below the surface, in µm.",
        kind=float, limits=_POSITIVE, count=2, metavar="FROM TO",
    )  # fmt: skip
    small_vessel: float = _setting(
        40.0, "measure", "Small vessels up to (µm)", "The widest diameter that counts as small, in µm.",
        kind=float, limits=(0.1, math.inf), metavar="UM",
    )  # fmt: skip
    channel: int | str | None = _setting(
        None, "read", "Channel", "The channel to use, by name or counted from 0.", metavar="N"
    )
    time: int | None = _setting(
        None, "read", "Time point", "The time point to use, counted from 0.",
        kind=int, limits=_POSITIVE, metavar="N",
    )  # fmt: skip
    depth_axis: int | str | None = _setting(
        None, "read", "Depth axis", "Which of a transposed stack's axes is to become z.", metavar="0|1|2"
    )
    values: tuple[float, ...] | None = _setting(
        None, "read", "Vessel values", "The values that mean vessel, in a mask with more than one.",
        kind=float, count=None, metavar="V...",
    )  # fmt: skip

    def __post_init__(self) -> None:
        for entry in fields(self):
            value = getattr(self, entry.name)
            try:
                value = (
                    getattr(Settings, entry.name) if value is None else SETTINGS[entry.name].checked(value)
                )
            except InputError as error:
                error.setting = entry.name
                raise
            if entry.name in ("channel", "depth_axis") and value and value.isdecimal():
                value = int(value)
            object.__setattr__(self, entry.name, value)
        if self.depth_range and self.depth_range[0] >= self.depth_range[1]:
            raise InputError(
                "The depth range is empty: give the shallower depth first.", setting="depth_range"
            )

    def of(self, *steps: Step) -> dict[str, Any]:
        """The values of the settings that belong to `steps`, by name."""
        return {name: getattr(self, name) for name, setting in SETTINGS.items() if setting.step in steps}


SETTINGS: dict[str, Setting] = {entry.name: entry.metadata["setting"] for entry in fields(Settings)}
