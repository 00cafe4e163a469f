"""An image with its axes and calibration."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.names import scan_name
from napari_vangan.settings import VoxelSize

BANDS = ("LF", "HF")
_SAMPLE = 2_000_000  # voxels enough to judge a band's brightness


@dataclass(frozen=True, eq=False)
class Scan:
    data: Any  # a numpy array, or a lazy array that is sliced like one
    axes: str  # in the order TCZYXS, such as "ZYX", "CZYX" or "YXS"
    voxel_size: VoxelSize | None = None  # µm per spatial axis, if the file gives all of them
    path: Path | None = None
    sources: tuple[Path, ...] = ()  # everything that was read: both bands, every slice
    channel_names: tuple[str, ...] = ()  # one for each step along C
    known_sizes: tuple[float | None, ...] = ()  # µm per spatial axis, None where the file does not say

    @property
    def name(self) -> str:
        """The stem of this scan's layers and output files."""
        return scan_name(self.path) if self.path else "scan"

    @property
    def has_bands(self) -> bool:
        """Whether the channels are RSOM's low and high frequency bands."""
        return "C" in self.axes and self.channel_names == BANDS

    def image(self) -> Any:
        """What is segmented: (z, y, x), (y, x) or (y, x, 3). Bands are combined; lazy data stays lazy."""
        for axis, what in (("T", "time"), ("C", "channel")):
            if axis in self.axes and not (axis == "C" and self.has_bands):
                count = self.data.shape[self.axes.index(axis)]
                things = "time points" if axis == "T" else "channels"
                slices = ", or set the depth axis to 0 if they are slices" if self.axes[1:] == "YX" else ""
                raise InputError(
                    f"{self.name} has {count} {things}: choose one with the {what} option "
                    f"(0 to {count - 1}){slices}."
                )
        return combine_bands(self.data[0], self.data[1]) if self.has_bands else self.data


def combine_bands(low: Any, high: Any) -> Any:
    """The float32 mean of two bands, each scaled to its own brightness, since the high band is far weaker."""
    if low.shape != high.shape:
        raise InputError(f"The bands differ in size, {low.shape} and {high.shape}: use two from one scan.")
    combined = low.astype(np.float32) * np.float32(0.5 / _brightness(low))
    combined += high.astype(np.float32) * np.float32(0.5 / _brightness(high))
    return combined


def _brightness(band: Any) -> float:
    step = max(1, round((band.size / _SAMPLE) ** (1 / band.ndim)))
    sample = np.abs(np.asarray(band[(slice(None, None, step),) * band.ndim], dtype=np.float32))
    sample = sample[np.isfinite(sample) & (sample > 0)]
    return float(np.percentile(sample, 99.9)) if sample.size else 1.0
