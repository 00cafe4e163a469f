"""OME-Zarr, read lazily at full resolution and written chunk by chunk."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from napari_vangan.errors import InputError
from napari_vangan.io.atomic import atomic
from napari_vangan.io.axes import build_scan
from napari_vangan.io.formats._lazy import lazily
from napari_vangan.io.formats._units import microns
from napari_vangan.io.scan import Scan
from napari_vangan.settings import checked_voxel_size

NAME = "OME-Zarr"
SUFFIXES = (".ome.zarr", ".zarr")
_CHUNK = {2: 1024, 3: 64}
_BLOSC: dict[str, Any] = {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1}
_BY_TYPE = {"time": "T", "channel": "C"}


def load(path: Path, lazy: bool) -> Scan:
    import zarr

    from napari_vangan.io.formats._zarr_store import checked

    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        return build_scan(path, lazily(checked(node), path))
    if "bioformats2raw.layout" in _metadata(node) and "1" not in node:
        node = node["0"]
    metadata = _metadata(node)
    if "multiscales" not in metadata or not isinstance(node, zarr.Group):
        raise InputError(f"{path.name} is not a single OME-Zarr image: save one image as a .zarr of its own.")
    pyramid = metadata["multiscales"][0]
    finest = pyramid["datasets"][0]
    data = lazily(checked(node[finest["path"]]), path)
    axes = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", "tczyx"[-data.ndim :])]
    letters = [_BY_TYPE.get(axis.get("type", ""), axis["name"].upper()) for axis in axes]
    scales = [1.0] * data.ndim
    for level in (finest, pyramid):
        for step in level.get("coordinateTransformations") or ():
            if step["type"] == "scale":
                scales = [old * new for old, new in zip(scales, step["scale"], strict=True)]
    sizes = {
        letter: microns(scale, axis.get("unit"))
        for letter, scale, axis in zip(letters, scales, axes, strict=True)
    }
    names = tuple(str(channel.get("label", "")) for channel in metadata.get("omero", {}).get("channels", ()))
    order = "".join(letter if len(letter) == 1 else "Q" for letter in letters)
    return build_scan(path, data, order, sizes, channel_names=names)


def _metadata(group: Any) -> Any:
    """Version 0.5 moved the metadata under "ome"."""
    return group.attrs.get("ome", group.attrs)


@contextmanager
def ome_zarr(
    path: str | os.PathLike[str], shape: Sequence[int], dtype: Any, voxel_size: Sequence[float] | None
) -> Iterator[Any]:
    """Yield a writable (z, y, x) or (y, x) array of zeros. It appears at `path` if the block succeeds.

    The array is valid only inside the block: afterwards, read `path`. The format is OME-Zarr 0.4, the
    version that Fiji's importers open.
    """
    import zarr

    ndim = len(shape)
    scale = [1.0] * ndim if voxel_size is None else list(checked_voxel_size(voxel_size, ndim))
    unit = {} if voxel_size is None else {"unit": "micrometer"}
    pyramid = {
        "version": "0.4",
        "axes": [{"name": name, "type": "space", **unit} for name in "zyx"[-ndim:]],
        "datasets": [{"path": "0", "coordinateTransformations": [{"type": "scale", "scale": scale}]}],
    }
    with atomic(path) as partial:
        group = zarr.create_group(partial, zarr_format=2, attributes={"multiscales": [pyramid]})
        yield group.create_array(
            "0",
            shape=tuple(shape),
            dtype=dtype,
            chunks=tuple(min(size, _CHUNK[ndim]) for size in shape),
            fill_value=0,
            compressors=_BLOSC,
            chunk_key_encoding={"name": "v2", "separator": "/"},
        )
