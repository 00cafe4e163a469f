"""From a layer to a `Scan`, whether the layer is lazy, multiscale, RGB, 4D or one band of a pair."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.plugin import placement

KEY = "vangan"  # in a layer's metadata: what the reader knew of its file


def notes(layer: Layer) -> dict[str, Any]:
    return layer.metadata.get(KEY, {})


def family(viewer: Any, layer: Layer) -> list[Layer]:
    """`layer` and the layers that were opened with it: channels, bands or a true mask."""
    opened = notes(layer).get("opened")
    return [
        other
        for other in viewer.layers
        if other is layer or (opened and notes(other).get("opened") == opened)
    ]


def bands(viewer: Any, layer: Layer) -> list[Layer]:
    """The low and high band, if `layer` is one and both are open; or else just `layer`."""
    found = {notes(other).get("band"): other for other in [*family(viewer, layer), layer]}
    return [found["LF"], found["HF"]] if notes(layer).get("band") and {"LF", "HF"} <= set(found) else [layer]


def name_of(viewer: Any, layer: Layer) -> str:
    """The layer's name, less its band or the number that napari adds to a name that is taken."""
    opened_as = notes(layer).get("name")
    unchanged = len(bands(viewer, layer)) == 2 or re.sub(r" \[\d+\]$", "", layer.name) == opened_as
    return opened_as if unchanged and opened_as else layer.name


def leading_shape(layer: Layer) -> tuple[int, ...]:
    """The sizes of the axes before the spatial ones, such as time."""
    return tuple(int(n) for n in layer.level_shapes[0][: layer.ndim - placement.spatial_ndim(layer)])


def time_in_view(viewer: Any, layer: Layer) -> tuple[int, ...]:
    """The index along each leading axis."""
    leading = leading_shape(layer)
    index = np.round(placement.to_voxel(viewer, layer, viewer.dims.point)) if leading else ()
    return tuple(int(np.clip(at, 0, size - 1)) for at, size in zip(index, leading, strict=False))


def arrays_of(viewer: Any, layer: Layer) -> list[Any]:
    """The layer's array at full resolution, or those of its two bands."""
    return [each.data[0] if each.multiscale else each.data for each in bands(viewer, layer)]


def scan_reader(viewer: Any, layer: Layer) -> Callable[[], io.Scan]:
    """A function that gives the layer as it is now. It touches no layer, so a worker can call it."""
    arrays, time, known = arrays_of(viewer, layer), time_in_view(viewer, layer), notes(layer)
    if isinstance(layer, Labels) and isinstance(arrays[0], np.ndarray):
        arrays = [np.array(arrays[0])]  # the user may go on painting
    scan = known.get("scan") if known.get("data_id") == id(layer.data) else None
    if scan is None:
        path = Path(layer.source.path) if layer.source.path and not known else None
        files = (path,) if path and path.exists() else ()
        scan = io.Scan(None, "", path=files[0] if files else None, sources=files)
    axes = "C" * (len(arrays) == 2) + "ZYX"[-placement.spatial_ndim(layer) :]
    sizes = placement.voxel_size(layer)
    scan = replace(
        scan,
        axes=axes + "S" * getattr(layer, "rgb", False),
        voxel_size=sizes,
        known_sizes=sizes or (),
        channel_names=io.BANDS if len(arrays) == 2 else (),
        channel=known.get("channel", scan.channel) if len(arrays) == 1 else scan.channel,
        time=time[0] if len(time) == 1 else scan.time,
        depth_axis=known.get("depth_axis", scan.depth_axis),
    )
    return partial(_with_voxels, scan, arrays, time)


def _with_voxels(scan: io.Scan, arrays: list[Any], time: tuple[int, ...]) -> io.Scan:
    images = [np.asarray(array[time] if time else array) for array in arrays]
    if "S" in scan.axes:
        return replace(scan, data=images[0][..., :3]).select()
    return replace(scan, data=_stacked(*images) if len(images) == 2 else images[0])


def _stacked(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Both bands in one array. Those from our reader are already the halves of one, which spares a copy."""
    whole = low.base
    if isinstance(whole, np.ndarray) and whole.shape == (2, *low.shape):
        halves = zip(whole, (low, high), strict=True)
        if all(half.__array_interface__ == band.__array_interface__ for half, band in halves):
            return whole
    return np.stack([low, high])


def check_fits(layer: Layer, bytes_per_voxel: int) -> None:
    import psutil

    needed, memory = (
        math.prod(placement.spatial_shape(layer)) * bytes_per_voxel,
        psutil.virtual_memory().total,
    )
    if needed > memory:
        raise InputError(
            f"{layer.name} needs about {needed / 1e9:,.0f} GB, and this computer has {memory / 1e9:.0f}: "
            "crop it, or use the command `vangan segment`, which works from disk."
        )


def depth_axis(layer: Layer) -> int:
    """Which of the file's three axes is the layer's z."""
    return notes(layer).get("depth_axis") or 0


def set_depth_axis(layer: Layer, axis: int) -> None:
    """Turn a stack so that this one of its three original axes comes first, as `io.read` does."""
    orders = [[depth, *(other for other in range(3) if other != depth)] for depth in range(3)]
    lead, now = layer.ndim - 3, orders[depth_axis(layer)]
    order = [*range(lead), *(lead + now.index(original) for original in orders[axis])]

    def turned(array: Any) -> Any:
        if not hasattr(array, "transpose"):  # Zarr
            import dask.array as da

            array = da.from_array(array, chunks=getattr(array, "chunks", None) or "auto", name=False)
        return array.transpose([*order, *range(layer.ndim, array.ndim)])

    known = notes(layer).get("known_sizes")
    layer.metadata[KEY] = notes(layer) | {
        "depth_axis": axis,
        "known_sizes": known and tuple(known[at - lead] for at in order[lead:]),
    }
    layer.scale, layer.translate = layer.scale[order], layer.translate[order]
    layer.units = tuple(layer.units[at] for at in order)
    as_opened = notes(layer).get("data_id") == id(layer.data)
    layer.data = [turned(level) for level in layer.data] if layer.multiscale else turned(layer.data)
    if as_opened:
        notes(layer)["data_id"] = id(layer.data)
