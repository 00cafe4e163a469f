"""The region that a scan is measured in: a layer, a file, or the one that a saved result came with."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from napari.layers import Labels, Layer, Shapes

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.plugin import layers, placement, scans

Choice: TypeAlias = Layer | Path | io.Region | None


def options(viewer: Any, scan: Layer | None) -> dict[str, Choice]:
    """The whole scan and the layers that can be regions, by label."""
    found: dict[str, Choice] = {"Whole scan": None}
    for layer in reversed(viewer.layers):
        if isinstance(layer, Labels | Shapes) and not layers.role_of(layer) and layer is not scan:
            found[f"{layer.name} (layer)" if layer.name in found else layer.name] = layer
    return found


def reader(viewer: Any, scan: Layer, chosen: Choice) -> Callable[[], Any]:
    """A function that gives the region as it is now, in a form that `Result.replace` takes."""
    shape = placement.spatial_shape(scan)
    if isinstance(chosen, Shapes):
        masks = partial(_filled, placement.outlines(viewer, chosen, scan), shape)
    elif isinstance(chosen, Labels):
        if placement.spatial_shape(chosen) not in (shape, shape[-2:]):
            raise InputError(
                f"{chosen.name} is not the size of {scan.name}: select the scan in the layer list, "
                "add a new Labels layer, and paint the region in that."
            )
        masks = partial(_painted, scans.scan_reader(viewer, chosen), chosen.name, shape)
    else:
        return lambda: chosen
    return partial(_region, masks, chosen.name, shape)


def _filled(outlines: dict[str, list[np.ndarray]], shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    return {name: io.fill_outlines(polygons, shape) for name, polygons in outlines.items()}


def _painted(read: Callable[[], io.Scan], name: str, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    if not (labels := read().data).any():
        return {name: labels}
    return {part: _completed(mask) for part, mask in io.as_region(labels, shape).masks.items()}


def _completed(painted: np.ndarray) -> np.ndarray:
    """A part painted on separate slices, no two of them neighbours, counts as outlines on those slices."""
    for axis in range(3) if painted.ndim == 3 else ():
        slices = np.moveaxis(painted, axis, 0)
        if (np.diff(np.flatnonzero(slices.any(axis=(1, 2)))) > 1).all():
            return np.moveaxis(io.fill_between_slices(slices), 0, axis)
    return painted


def _region(make: Callable[[], dict[str, np.ndarray]], name: str, shape: tuple[int, ...]) -> io.Region:
    return io.as_region(io.Region(make(), source=name), shape)
