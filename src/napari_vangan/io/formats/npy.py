"""An array saved by NumPy. The file names no axes and holds no voxel size."""

from functools import partial
from pathlib import Path

import numpy as np

from napari_vangan.io.axes import build_scan
from napari_vangan.io.checks import check_claim
from napari_vangan.io.formats._lazy import mapped
from napari_vangan.io.scan import Scan

NAME = "NumPy"
SUFFIXES = (".npy",)


def load(path: Path, lazy: bool) -> Scan:
    mapping = partial(np.lib.format.open_memmap, path, "r")  # which never unpickles
    array = mapping()
    check_claim(path, array.shape, array.dtype, lazy=lazy)
    is_picture = array.ndim == 3 and array.shape[2] == 3 and array.dtype == np.uint8  # as Pillow gives it
    return build_scan(path, mapped(mapping, path) if lazy else np.array(array), "YXS" if is_picture else None)
