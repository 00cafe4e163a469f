"""One way in for every format."""

import os
from importlib import import_module
from pathlib import Path

from napari_vangan.io.axes import Stored, to_scan
from napari_vangan.io.checks import NotAScanError, check_present, reading
from napari_vangan.io.names import format_of
from napari_vangan.io.scan import Scan


def read(
    path: str | os.PathLike[str],
    *,
    channel: int | str | None = None,
    time: int | None = None,
    depth_axis: int | str | None = None,
    lazy: bool = False,
) -> Scan:
    """Read a TIFF, RSOM .mat, NIfTI, OME-Zarr or picture, or a folder of slices.

    `channel` (a number from 0, or a name) and `time` choose one and drop that axis. `depth_axis` (0, 1 or 2)
    is the axis of a transposed stack that becomes z. `lazy` leaves a TIFF on disk, as OME-Zarr always is.
    """
    path = Path(path)
    with reading(path):
        return to_scan(load(path, lazy), path, channel, time, depth_axis)


def load(path: Path, lazy: bool) -> Stored:
    """Each format has a module with its own `load`, imported only when a file needs its library."""
    check_present(path)
    module = format_of(path)
    if path.is_dir() and module != "omezarr":
        module = "slices"
    if module is None:
        raise NotAScanError(
            f"{path.name} is not a kind of image that can be read: use TIFF, MATLAB .mat, NIfTI, OME-Zarr, "
            "PNG, JPEG or a folder of slices."
        )
    return import_module(f"{__package__}.{module}").load(path, lazy)
