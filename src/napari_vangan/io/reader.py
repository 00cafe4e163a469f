"""One way in for every format."""

import os
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from napari_vangan.io import formats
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
    """Read a scan or a picture, with its voxel size.

    Parameters
    ----------
    path : path
        A file of any supported format, or a folder of slices.
    channel : int or str, optional
        The one channel to keep, by number from 0 or by name.
    time : int, optional
        The one time point to keep, from 0.
    depth_axis : {0, 1, 2}, optional
        The axis of the stored stack that becomes z.
    lazy : bool
        Leave the voxels on disk where the format allows it. OME-Zarr always stays on disk.

    Returns
    -------
    Scan

    Raises
    ------
    InputError
        If the file is missing, damaged, too large or not an image.
    """
    path = Path(path)
    with reading(path):
        scan = load(path, lazy).select(channel=channel, time=time, depth_axis=depth_axis)
        if isinstance(scan.data, np.ndarray) and not isinstance(scan.data, np.memmap):
            return replace(scan, data=np.require(scan.data, scan.data.dtype.newbyteorder("="), ["C", "W"]))
        return scan


def load(path: Path, lazy: bool) -> Scan:
    """The whole scan, whose data may be a transposed view of what the format's library returned."""
    check_present(path)
    return format_module(path).load(path, lazy)


def scan_files(path: Path) -> tuple[Path, ...]:
    """The files or the folder that make up a scan, such as both RSOM bands. The first stands for the scan."""
    with reading(path):
        module = format_module(path)
        return module.files(path) if hasattr(module, "files") else (path,)


def format_module(path: Path) -> ModuleType:
    """The module in `formats` that reads this file or folder."""
    modules = formats.modules()
    if name := format_of(path):
        return modules[name]
    for module in modules.values():
        if hasattr(module, "recognises") and module.recognises(path):
            return module
    if path.is_dir():
        return modules["slices"]
    known = ", ".join(module.NAME for module in modules.values())
    raise NotAScanError(f"{path.name} is not a kind of image that can be read: use one of {known}.")
