"""From an array as a file stores it to a `Scan`: naming, ordering and choosing along its axes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.checks import size_text
from napari_vangan.io.scan import BANDS, Scan

ORDER = "TCZYXS"
COLOURS = ("red", "green", "blue")


@dataclass(frozen=True)
class Stored:
    """What each format's reader returns."""

    data: Any
    axes: str  # letters of ORDER in any order; any other letter is an axis that the file does not name
    sources: tuple[Path, ...]
    sizes: dict[str, float | None] = field(default_factory=dict)  # µm along "Z", "Y" and "X"
    channel_names: tuple[str, ...] = ()

    def count(self, axis: str) -> int:
        return self.data.shape[self.axes.index(axis)] if axis in self.axes else 1

    def take(self, axis: str, index: int) -> "Stored":
        at = self.axes.index(axis)
        data = self.data[(slice(None),) * at + (index,)]
        return replace(self, data=data, axes=self.axes[:at] + self.axes[at + 1 :])

    def renamed(self, old: str, new: str) -> "Stored":
        return _ordered(replace(self, axes=self.axes.replace(old, new)))


def to_scan(
    stored: Stored, path: Path, channel: int | str | None, time: int | None, depth_axis: int | str | None
) -> Scan:
    stored = _with_colour(tidied(stored, path))
    depth = None if depth_axis is None else depth_index(depth_axis)
    if depth is not None and stored.axes in ("TYX", "CYX") and channel is None and time is None:
        stored = stored.renamed(stored.axes[0], "Z")
    if "S" in stored.axes and "C" not in stored.axes and channel is not None:
        stored = replace(stored.renamed("S", "C"), channel_names=COLOURS)
    names = stored.channel_names
    if len(names) != stored.count("C") or not all(names):
        names = tuple(f"channel {index}" for index in range(stored.count("C")))
    stored = _chosen(stored, "T", time, (), path)
    stored = _chosen(stored, "C", channel, names, path)

    data, axes = stored.data, stored.axes
    spatial = [axis for axis in axes if axis in "ZYX"]
    if depth:
        if "Z" not in axes:
            raise InputError(f"{path.name} is a 2D picture, with no depth axis: leave that option out.")
        spatial.insert(0, spatial.pop(depth))
        data = data.transpose([*range(data.ndim - 3), *map(axes.index, spatial)])
    if isinstance(data, np.ndarray) and not isinstance(data, np.memmap):
        data = np.require(data, data.dtype.newbyteorder("="), ["C", "W"])
    known = tuple(stored.sizes.get(axis) for axis in spatial)
    sizes = tuple(size for size in known if size)
    voxel_size = sizes if len(sizes) == len(known) else None
    return Scan(data, axes, voxel_size, path, stored.sources, names if "C" in axes else (), known)


def depth_index(depth_axis: int | str) -> int:
    """0, 1 or 2: which of a stack's three axes, as it is read by default, runs into the tissue."""
    name = str(depth_axis).strip().lower()
    for index, names in enumerate((("0", "-3", "z"), ("1", "-2", "y"), ("2", "-1", "x"))):
        if name in names:
            return index
    raise InputError(f"Unknown depth axis {depth_axis!r}: give 0, 1 or 2 (z, y or x as the file is stored).")


def tidied(stored: Stored, path: Path) -> Stored:
    """Drop axes of one step, name those that the file does not, and put them in order."""
    shape = stored.data.shape
    keep = [size > 1 or axis in "YX" for size, axis in zip(shape, stored.axes, strict=True)]
    data = stored.data if all(keep) else stored.data[tuple(slice(None) if kept else 0 for kept in keep)]
    axes = [axis for axis, kept in zip(stored.axes, keep, strict=True) if kept]
    unnamed = [index for index, axis in enumerate(axes) if axis not in ORDER]
    free = [axis for axis in "ZYX" if axis not in axes]
    if len(unnamed) == len(free) + 1 and "C" not in axes:
        shortest = min(unnamed, key=lambda index: data.shape[index])
        axes[shortest] = "C"
        unnamed.remove(shortest)
    for index, axis in zip(reversed(unnamed), reversed(free), strict=False):
        axes[index] = axis
    if len(set(axes)) != len(axes) or not {"Y", "X"} <= set(axes) <= set(ORDER):
        raise InputError(
            f"Cannot tell the axes of {path.name} ({size_text(shape)}): save it as a 2D picture, "
            "a 3D stack or a Fiji hyperstack."
        )
    return _ordered(replace(stored, data=data, axes="".join(axes)))


def _ordered(stored: Stored) -> Stored:
    axes = "".join(sorted(stored.axes, key=ORDER.index))
    return replace(stored, data=stored.data.transpose([*map(stored.axes.index, axes)]), axes=axes)


def _with_colour(stored: Stored) -> Stored:
    """A picture keeps its colour. A stack's colours are grey, two packed bands, or channels."""
    if "S" not in stored.axes:
        return stored
    if stored.count("S") != len(COLOURS) and "C" not in stored.axes:
        return stored.renamed("S", "C")
    if "Z" not in stored.axes or "C" in stored.axes:
        return stored
    red, green, blue = (stored.data[..., index] for index in range(3))
    if (red == green).all() and (red == blue).all():
        return stored.take("S", 0)
    if not blue.any():
        return replace(stored, data=stored.data[..., :2], channel_names=BANDS).renamed("S", "C")
    return replace(stored, channel_names=COLOURS).renamed("S", "C")


def _chosen(stored: Stored, axis: str, choice: int | str | None, names: Sequence[str], path: Path) -> Stored:
    if choice is None:
        return stored
    count, text = stored.count(axis), str(choice).strip().lower()
    lowered = [name.lower() for name in names]
    index = int(text) if text.isdecimal() else lowered.index(text) if text in lowered else count
    if index >= count:
        what = "channel" if axis == "C" else "time point"
        cure = f"give 0 to {count - 1}" if count > 1 else "it has only one, so leave that option out"
        raise InputError(f"{path.name} has no {what} {choice!r}: {cure}.")
    return stored.take(axis, index) if axis in stored.axes else stored
