"""From an array as a file stores it to a `Scan`: naming its axes and putting them in order."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from napari_vangan.errors import InputError
from napari_vangan.io.checks import size_text
from napari_vangan.io.scan import COLOURS, Scan

ORDER = "TCZYXS"


def build_scan(
    path: Path,
    data: Any,
    axes: str | None = None,
    sizes: Mapping[str, float | None] | None = None,
    *,
    sources: Sequence[Path] = (),
    channel_names: Sequence[str] = (),
    size_note: str = "",
    header: Any = None,
) -> Scan:
    """The scan that a format's `load` returns.

    Parameters
    ----------
    path : Path
        The file or folder that was opened.
    data : array
        As the file stores it.
    axes : str, optional
        Letters of `ORDER`, in the order of `data`. Any other letter, such as Q, is an axis that the file
        does not name. By default none is named.
    sizes : mapping, optional
        µm along "Z", "Y" and "X", where known.
    sources : sequence of Path
        Every file that was read, if not just `path`.
    channel_names, size_note, header
        See `Scan`.
    """
    data, axes = _named(data, axes or "Q" * data.ndim, path)
    if "S" in axes and "C" not in axes and data.shape[axes.index("S")] != len(COLOURS):
        axes = axes.replace("S", "C")
    ordered = "".join(sorted(axes, key=ORDER.index))
    data = data.transpose([axes.index(axis) for axis in ordered])
    channels = data.shape[ordered.index("C")] if "C" in ordered else 0
    if len(channel_names) != channels or not all(channel_names):
        channel_names = [f"channel {index}" for index in range(channels)]
    known = tuple((sizes or {}).get(axis) for axis in ordered if axis in "ZYX")
    found = tuple(size for size in known if size)
    voxel_size = found if len(found) == len(known) else None
    return Scan(
        data,
        ordered,
        voxel_size,
        path,
        tuple(sources) or (path,),
        tuple(channel_names),
        known,
        size_note="" if voxel_size else size_note,
        header=header,
    ).select()


def _named(data: Any, letters: str, path: Path) -> tuple[Any, str]:
    """Drop axes of one step, and name the unnamed: the last are z, y and x, and a spare one is channels."""
    shape = data.shape
    keep = [size > 1 or axis in "YX" for size, axis in zip(shape, letters, strict=True)]
    data = data if all(keep) else data[tuple(slice(None) if kept else 0 for kept in keep)]
    axes = [axis for axis, kept in zip(letters, keep, strict=True) if kept]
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
    return data, "".join(axes)
