"""What the pipeline is given for a layer, whether that is lazy, multiscale, RGB, 4D or one band of a pair."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.plugin import placement
from napari_vangan.settings import VoxelSize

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


@dataclass(frozen=True, eq=False)
class Source:
    """A layer's voxels as they are now. It holds no layer, so a worker can use it."""

    name: str
    arrays: tuple[Any, ...]  # one, or two bands
    index: tuple[int, ...]  # the time point, and so on
    shape: tuple[int, ...]
    voxel_size: VoxelSize | None
    files: tuple[Path, ...]
    depth_axis: int

    def image(self) -> Any:
        images = [array[self.index] if self.index else array for array in self.arrays]
        if len(images) == 2:
            return io.combine_bands(*map(np.asarray, images))
        if images[0].ndim == len(self.shape):
            return images[0]
        colours = np.asarray(images[0])[..., :3]
        if len(self.shape) == 2:
            return colours
        if not colours[..., 2].any():  # two bands, as the reader takes such a file
            return io.combine_bands(colours[..., 0], colours[..., 1])
        return colours.mean(axis=-1, dtype=np.float32)

    @property
    def stem(self) -> str:
        """The name of exported files."""
        name = "_t".join([self.name, *map(str, self.index)])
        return re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name).strip(" .") or "scan"

    def same_voxels(self, other: "Source") -> bool:
        return self.index == other.index and list(map(id, self.arrays)) == list(map(id, other.arrays))

    def same_voxel_shape(self, other: "Source") -> bool:
        sizes = [np.array(source.voxel_size or (1.0,) * len(source.shape)) for source in (self, other)]
        return np.allclose(sizes[0] / sizes[0][-1], sizes[1] / sizes[1][-1], rtol=1e-6, atol=0)

    def check_fits(self, bytes_per_voxel: int) -> None:
        import psutil

        needed, memory = math.prod(self.shape) * bytes_per_voxel, psutil.virtual_memory().total
        if needed > memory:
            raise InputError(
                f"{self.name} needs about {needed / 1e9:,.0f} GB, and this computer has {memory / 1e9:.0f}: "
                "crop it, or use the command `vangan segment`, which works from disk."
            )


def leading_shape(layer: Layer) -> tuple[int, ...]:
    return tuple(int(n) for n in layer.level_shapes[0][: layer.ndim - placement.spatial_ndim(layer)])


def source_of(viewer: Any, layer: Layer) -> Source:
    """The time point is the one in view."""
    layers, leading = bands(viewer, layer), leading_shape(layer)
    index = np.round(placement.to_voxel(viewer, layer, viewer.dims.point)) if leading else ()
    opened = [layer.source.path] if layer.source.path and Path(layer.source.path).exists() else []
    return Source(
        name=notes(layer)["name"] if len(layers) == 2 else layer.name,
        arrays=tuple(each.data[0] if each.multiscale else each.data for each in layers),
        index=tuple(int(np.clip(at, 0, size - 1)) for at, size in zip(index, leading, strict=False)),
        shape=placement.spatial_shape(layer),
        voxel_size=placement.voxel_size(layer),
        files=tuple(map(Path, notes(layer).get("files", opened))),
        depth_axis=notes(layer).get("depth_axis", 0),
    )


def set_depth_axis(layer: Layer, axis: int) -> None:
    """Turn a stack so that this one of its three original axes comes first, as `io.read` does."""
    orders = [[depth, *(other for other in range(3) if other != depth)] for depth in range(3)]
    lead, now = layer.ndim - 3, orders[notes(layer).get("depth_axis", 0)]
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
    layer.data = [turned(level) for level in layer.data] if layer.multiscale else turned(layer.data)
