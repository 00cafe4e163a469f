"""File > Save for images and labels, as a TIFF that keeps the voxel size."""

from typing import Any

import numpy as np
from napari.layers import Layer

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.plugin import placement


def write_image(path: str, data: Any, options: dict[str, Any]) -> list[str]:
    data = data[0] if options.get("multiscale") else data
    rgb = bool(options.get("rgb"))
    # A layer of one voxel, placed like the real one, tells the voxel size.
    placed = {key: options[key] for key in ("scale", "units", "affine", "axis_labels")}
    stand_in = Layer.create(np.zeros((1,) * (data.ndim - rgb)), placed, "image")
    if stand_in.ndim > placement.spatial_ndim(stand_in):
        raise InputError(
            f"{options['name']} has time points or channels: split it, and save one stack at a time."
        )
    io.write_tiff(path, data[..., :3] if rgb else data, placement.voxel_size(stand_in), rgb=rgb)
    return [path]


def write_labels(path: str, data: Any, options: dict[str, Any]) -> list[str]:
    """Labels get the smallest type that holds them and that Fiji reads."""
    labels = np.asarray(data[0] if options.get("multiscale") else data)
    low, high = int(labels.min()), int(labels.max())
    if low < 0 or high > 2**24:  # float32 holds every whole number up to there
        raise InputError(f"{options['name']} has labels outside 0 to {2**24:,}: number them again from 1.")
    kind = np.uint8 if high < 2**8 else np.uint16 if high < 2**16 else np.float32
    return write_image(path, labels.astype(kind, copy=False), options | {"multiscale": False})
