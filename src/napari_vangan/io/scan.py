"""An image with its axes and calibration."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.names import scan_name
from napari_vangan.settings import VoxelSize

BANDS = ("LF", "HF")
COLOURS = ("red", "green", "blue")
_BRIGHTNESS_SAMPLE = 2_000_000  # voxels enough to judge a band's brightness
_CHOICES = {"T": ("time", "time point"), "C": ("channel", "channel")}  # each axis's setting, and its noun


@dataclass(frozen=True, eq=False)
class Scan:
    """A stack or a picture, with what its file says about it.

    Attributes
    ----------
    data : array
        A numpy array, or a lazy array that is sliced like one.
    axes : str
        The axes of `data` in the order TCZYXS, such as "ZYX", "CZYX" or "YXS". S is a picture's colour.
    voxel_size : tuple of float or None
        µm along each spatial axis, if all are known.
    path : Path or None
        The file or folder that was opened.
    sources : tuple of Path
        Everything that was read, such as both bands or every slice.
    channel_names : tuple of str
        One for each step along C.
    known_sizes : tuple
        µm along each spatial axis as the file gives them, with None where it does not.
    channel, time, depth_axis : int or None
        What was chosen from the file, counted from 0.
    size_note : str
        Why a size that the file stores is not believed, or "".
    header : object
        A NIfTI file's header, which places the scan in space. None for other formats.
    """

    data: Any
    axes: str
    voxel_size: VoxelSize | None = None
    path: Path | None = None
    sources: tuple[Path, ...] = ()
    channel_names: tuple[str, ...] = ()
    known_sizes: tuple[float | None, ...] = ()
    channel: int | None = None
    time: int | None = None
    depth_axis: int | None = None
    size_note: str = ""
    header: Any = None

    @property
    def name(self) -> str:
        """The stem of this scan's layers and output files."""
        return scan_name(self.path) if self.path else "scan"

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of voxels along z, y and x, or along y and x of a picture."""
        return tuple(int(n) for n, axis in zip(self.data.shape, self.axes, strict=True) if axis in "ZYX")

    @property
    def has_bands(self) -> bool:
        """Whether the channels are RSOM's low and high frequency bands."""
        return "C" in self.axes and self.channel_names == BANDS

    def image(self) -> Any:
        """What is segmented: (z, y, x), (y, x) or (y, x, 3). Bands are combined; lazy data stays lazy."""
        for axis, (setting, noun) in _CHOICES.items():
            if axis in self.axes and not (axis == "C" and self.has_bands):
                count = self._count(axis)
                slices = ", or set the depth axis to 0 if they are slices" if self.axes[1:] == "YX" else ""
                raise InputError(
                    f"{self.name} has {count} {noun}s: choose one, from 0 to {count - 1}{slices}.",
                    setting=setting,
                )
        return combine_bands(self.data[0], self.data[1]) if self.has_bands else self.data

    def select(
        self,
        *,
        channel: int | str | None = None,
        time: int | None = None,
        depth_axis: int | str | None = None,
    ) -> "Scan":
        """One channel or time point of the scan, or the stack turned. No voxels are copied.

        A stack in RGB first becomes grey if its colours are equal, two RSOM bands if it has no blue, or else
        three channels.

        Parameters
        ----------
        channel : int or str, optional
            By number from 0 or by name. A picture's colours count as channels.
        time : int, optional
            From 0.
        depth_axis : {0, 1, 2}, optional
            The axis that becomes z, counted as the file stores them even if the scan was turned before.
        """
        scan = self._colours_resolved() if self.axes in ("ZYXS", "TZYXS") else self
        if depth_axis is not None and self.axes in ("TYX", "CYX") and channel is None and time is None:
            # Fiji often stores a stack's slices as frames or channels.
            sizes = (None, *(self.known_sizes or self.voxel_size or (None, None)))
            scan = replace(self, axes="ZYX", voxel_size=None, known_sizes=sizes, channel_names=())
        if time is not None:
            scan = scan._picked("T", time, ())
        if channel is not None and "S" in scan.axes and "C" not in scan.axes:
            scan = scan._picked("S", channel, COLOURS)
        elif channel is not None:
            scan = replace(scan._picked("C", channel, scan.channel_names), channel_names=())
        return scan if depth_axis is None else scan._turned(depth_index(depth_axis))

    def _colours_resolved(self) -> "Scan":
        red, green, blue = (self.data[..., index] for index in range(3))
        axes = self.axes.removesuffix("S")
        if (red == green).all() and (red == blue).all():
            return replace(self, data=red, axes=axes)
        names = COLOURS if blue.any() else BANDS
        data = np.moveaxis(self.data[..., : len(names)], -1, axes.index("Z"))
        return replace(self, data=data, axes=axes.replace("Z", "CZ"), channel_names=names)

    def _count(self, axis: str) -> int:
        return self.data.shape[self.axes.index(axis)] if axis in self.axes else 1

    def _picked(self, axis: str, choice: int | str, names: tuple[str, ...]) -> "Scan":
        setting, noun = _CHOICES.get(axis, _CHOICES["C"])
        count, text = self._count(axis), str(choice).strip().lower()
        lowered = [name.lower() for name in names]
        index = int(text) if text.isdecimal() else lowered.index(text) if text in lowered else count
        if axis not in self.axes and index == getattr(self, setting):  # chosen already
            return self
        if index >= count:
            cure = f"give 0 to {count - 1}" if count > 1 else "it has only one, so choose none"
            raise InputError(f"{self.name} has no {noun} {choice!r}: {cure}.", setting=setting)
        data = (
            self.data[(slice(None),) * self.axes.index(axis) + (index,)] if axis in self.axes else self.data
        )
        chosen: dict[str, Any] = {setting: index}
        return replace(self, data=data, axes=self.axes.replace(axis, ""), **chosen)

    def _turned(self, depth_axis: int) -> "Scan":
        if depth_axis == (self.depth_axis or 0):
            return replace(self, depth_axis=depth_axis)
        if "Z" not in self.axes:
            raise InputError(
                f"{self.name} is a 2D picture, with no depth axis: give none.", setting="depth_axis"
            )
        order = [_axis_order(self.depth_axis or 0).index(axis) for axis in _axis_order(depth_axis)]
        first = self.axes.index("Z")
        axes = [*range(first), *(first + axis for axis in order), *range(first + 3, len(self.axes))]
        return replace(
            self,
            data=self.data.transpose(axes),
            voxel_size=self.voxel_size and tuple(self.voxel_size[axis] for axis in order),
            known_sizes=self.known_sizes and tuple(self.known_sizes[axis] for axis in order),
            depth_axis=depth_axis,
        )


def _axis_order(depth_axis: int) -> list[int]:
    """The file's spatial axes as a scan holds them: depth first, and the other two in their order."""
    return [depth_axis, *(axis for axis in range(3) if axis != depth_axis)]


def depth_index(depth_axis: int | str) -> int:
    """0, 1 or 2: which of a stack's three axes, as it is read by default, runs into the tissue."""
    name = str(depth_axis).strip().lower()
    for index, names in enumerate((("0", "-3", "z"), ("1", "-2", "y"), ("2", "-1", "x"))):
        if name in names:
            return index
    raise InputError(
        f"Unknown depth axis {depth_axis!r}: give 0, 1 or 2 (z, y or x as the file is stored).",
        setting="depth_axis",
    )


def combine_bands(low: Any, high: Any) -> Any:
    """The float32 mean of two bands, each scaled to its own brightness, since the high band is far weaker."""
    if low.shape != high.shape:
        raise InputError(f"The bands differ in size, {low.shape} and {high.shape}: use two from one scan.")
    combined = low.astype(np.float32) * np.float32(0.5 / _brightness(low))
    combined += high.astype(np.float32) * np.float32(0.5 / _brightness(high))
    return combined


def _brightness(band: Any) -> float:
    step = max(1, round((band.size / _BRIGHTNESS_SAMPLE) ** (1 / band.ndim)))
    sample = np.abs(np.asarray(band[(slice(None, None, step),) * band.ndim], dtype=np.float32))
    sample = sample[np.isfinite(sample) & (sample > 0)]
    return float(np.percentile(sample, 99.9)) if sample.size else 1.0
