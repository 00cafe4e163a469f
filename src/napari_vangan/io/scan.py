"""An image with its axes and calibration."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_vangan.settings import VoxelSize


@dataclass(frozen=True, eq=False)
class Scan:
    data: Any  # a numpy array, or a lazy array that is sliced like one
    axes: str  # such as "ZYX", "CZYX" or "YXS"
    voxel_size: VoxelSize | None = None  # µm per spatial axis
    path: Path | None = None

    def image(self) -> Any:
        """What is segmented: (z, y, x), (y, x) or (y, x, 3)."""
        return self.data
