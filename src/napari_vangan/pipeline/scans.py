"""From whatever a user gives to a `Scan`."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline.voxel_sizes import GivenSize, given_voxel_size
from napari_vangan.settings import Settings


def open_scan(scan: Any, settings: Settings | None = None, voxel_size: GivenSize | None = None) -> io.Scan:
    """A path, `Scan` or array as a `Scan`, left on disk if its format allows.

    `settings` choose the channel, the time point and the depth axis. `voxel_size` replaces the scan's own.
    """
    settings = settings or Settings()
    choices: dict[str, Any] = {name: getattr(settings, name) for name in ("channel", "time", "depth_axis")}
    if isinstance(scan, str | os.PathLike):
        scan = io.read(scan, lazy=True, **choices)
    else:
        scan = scan if isinstance(scan, io.Scan) else _from_array(scan, settings)
        scan = scan.select(**choices)
    if voxel_size is None:
        return scan
    return replace(scan, voxel_size=given_voxel_size(voxel_size, own_sizes(scan), None))


def every_channel(scan: io.Scan) -> io.Scan:
    """The scan with the channels that were not chosen too, if its file is still there to give them."""
    if scan.channel is not None and scan.path:
        with suppress(InputError):
            whole = io.read(scan.path, time=scan.time, depth_axis=scan.depth_axis, lazy=True)
            if whole.shape == scan.shape:
                return whole
    return scan


def own_sizes(scan: io.Scan) -> tuple[float | None, ...]:
    """What the scan's file says of each axis."""
    return scan.known_sizes or scan.voxel_size or (None,) * len(scan.shape)


def in_memory(scan: io.Scan) -> io.Scan:
    if type(scan.data) is np.ndarray:
        return scan
    data = np.array(scan.data) if isinstance(scan.data, np.memmap) else np.asarray(scan.data)
    return replace(scan, data=np.require(data, data.dtype.newbyteorder("="), "C"))


def _from_array(array: Any, settings: Settings) -> io.Scan:
    if not isinstance(getattr(array, "dtype", None), np.dtype):
        array = np.asarray(array)
    if array.ndim not in (2, 3) or 0 in array.shape or array.dtype.kind not in "buif":
        raise InputError(
            f"Cannot analyse {array.dtype} values of shape {array.shape}: "
            "give a path, a Scan, or a (z, y, x) or (y, x) array of real numbers."
        )
    if array.ndim == 3 and array.shape[2] in (3, 4) and settings.model:
        from napari_vangan.models import catalog

        if catalog.dimensions(settings.model) == 2:
            return io.Scan(array[..., :3], "YXS")
    return io.Scan(array, "ZYX"[-array.ndim :])
