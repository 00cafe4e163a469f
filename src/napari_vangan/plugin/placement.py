"""Where a layer's voxels are in the world: calibration, the part in view, and drawn regions."""

import itertools
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from napari.layers import Layer, Shapes

from napari_vangan.errors import InputError
from napari_vangan.settings import VoxelSize

PREVIEW_VOXELS = 4_000_000
PREVIEW_SLICES = 16  # at least
PREVIEW_SIDE_3D = 160
CLICK_PIXELS = 8  # by which a click in 3D may miss a vessel


def spatial_ndim(layer: Layer) -> int:
    """2 or 3. Any axes before these are time points or channels."""
    stacked = layer.ndim > 2 and layer.axis_labels[-3].lower() not in ("t", "time", "c", "channel")
    return 3 if stacked else 2


def spatial_shape(layer: Layer) -> tuple[int, ...]:
    return tuple(int(n) for n in layer.level_shapes[0][: layer.ndim][-spatial_ndim(layer) :])


def _stretch(layer: Layer) -> np.ndarray:
    return np.linalg.norm(layer.affine.linear_matrix, axis=0)


@cache
def _micrometres(unit: Any) -> float | None:
    """Pint takes a millisecond over this, and every refresh of the widget asks."""
    return (1 * unit).m_as("um") if unit.is_compatible_with("um") else None


def has_units(layer: Layer) -> bool:
    return all(_micrometres(unit) for unit in layer.units[-spatial_ndim(layer) :])


def voxel_size(layer: Layer) -> VoxelSize | None:
    """µm along the spatial axes. A scale with no units is in µm, unless it is napari's default of 1."""
    ndim = spatial_ndim(layer)
    steps, units = (np.abs(layer.scale) * _stretch(layer))[-ndim:], layer.units[-ndim:]
    if has_units(layer):
        steps = [step * _micrometres(unit) for step, unit in zip(steps, units, strict=True)]
    elif np.allclose(steps, 1) or any(str(unit) not in ("pixel", "dimensionless") for unit in units):
        return None
    return tuple(float(f"{step:.12g}") for step in steps)


def _reaching(step: float, count: int) -> float:
    """`step`, changed in its last bits if napari's slider would otherwise stop one slice short.

    napari counts slices as int(extent / step) + 1, and that quotient can fall just below a whole number.
    """
    while int((count - 1) * step / step) < count - 1:
        step = math.nextafter(step, 0)
    return step


def calibration(sizes: VoxelSize | None, shape: Sequence[int]) -> dict[str, Any]:
    """The scale and units of a layer of this shape, whose last axes have these sizes in µm."""
    others = len(shape) - len(sizes or ())
    steps = tuple(_reaching(size, count) for size, count in zip(sizes or (), shape[others:], strict=True))
    return {"scale": (1.0,) * others + steps, "units": ("pixel",) * others + ("um",) * len(steps)}


def calibrate(layer: Layer, sizes: VoxelSize | None) -> None:
    """Give the layer's last axes these sizes in µm, or take its calibration away."""
    ndim = len(sizes) if sizes else spatial_ndim(layer)
    shape = layer.level_shapes[0][: layer.ndim] if hasattr(layer, "level_shapes") else (1,) * ndim
    wanted = calibration(sizes, shape[-ndim:])
    scale = np.array(layer.scale, dtype=float)
    scale[-ndim:] = np.sign(scale[-ndim:]) * wanted["scale"] / _stretch(layer)[-ndim:]
    layer.translate = layer.translate * scale / layer.scale
    layer.units = (*layer.units[:-ndim], *wanted["units"])
    layer.scale = scale


def placement(layer: Layer, ndim: int) -> dict[str, Any]:
    """The options that put a new layer on the last `ndim` axes of `layer`."""
    axes = list(range(layer.ndim - ndim, layer.ndim))
    return {
        "scale": layer.scale[axes],
        "translate": layer.translate[axes],
        "rotate": layer.rotate[np.ix_(axes, axes)],
        "shear": layer.shear if ndim == layer.ndim else None,
        "affine": layer.affine.set_slice(axes).affine_matrix,
        "units": layer.units[-ndim:],
        "axis_labels": layer.axis_labels[-ndim:],
    }


def _world_per_unit(viewer: Any, layer: Layer) -> np.ndarray:
    """napari draws in the smallest unit among its layers."""
    if viewer.layers.units is None:
        return np.ones(layer.ndim)
    pairs = zip(layer.units, viewer.layers.units[-layer.ndim :], strict=True)
    return np.array([(1.0 * own).m_as(world) for own, world in pairs])


def to_voxel(viewer: Any, layer: Layer, point: Any) -> np.ndarray:
    return np.array(layer.world_to_data(np.array(point)[-layer.ndim :] / _world_per_unit(viewer, layer)))


def to_world(viewer: Any, layer: Layer, voxel: Any) -> np.ndarray:
    return np.array(layer.data_to_world(voxel)) * _world_per_unit(viewer, layer)


def look_at(viewer: Any, layer: Layer, voxel: Any, voxels_across: float | None = None) -> None:
    """Centre the view on a voxel, and zoom until the canvas is about `voxels_across` voxels high."""
    if voxels_across:
        sides = to_world(viewer, layer, np.ones(layer.ndim)) - to_world(viewer, layer, np.zeros(layer.ndim))
        viewer.scene.camera.zoom = min(viewer.canvas.size) / (voxels_across * np.abs(sides).max())
    point = np.array(viewer.dims.point, dtype=float)
    point[-layer.ndim :] = to_world(viewer, layer, voxel)
    viewer.dims.point = tuple(point)
    viewer.scene.camera.center = tuple(point[list(viewer.dims.displayed)])


def show_slice(viewer: Any, layer: Layer, axis: int, index: int) -> None:
    """Move the slider of one of `layer`'s axes."""
    voxel = to_voxel(viewer, layer, viewer.dims.point)
    voxel[axis] = index
    viewer.dims.set_point(viewer.dims.ndim - layer.ndim + axis, to_world(viewer, layer, voxel)[axis])


def clicked_voxel(viewer: Any, mask: Layer, event: Any) -> np.ndarray | None:
    """The voxel under the pointer. In 3D it is the middle of the nearest vessel that is seen there."""
    shape, at = np.array(spatial_shape(mask)), to_voxel(viewer, mask, event.position)
    if viewer.dims.ndisplay == 2 or mask.ndim == 2:
        return np.rint(at).astype(int) if ((at > -0.5) & (at < shape - 0.5)).all() else None

    def in_voxels(direction: np.ndarray) -> np.ndarray:
        return to_voxel(viewer, mask, np.add(event.position, direction)) - at

    shown, sideways = list(event.dims_displayed), np.zeros(viewer.dims.ndim)
    ahead, up = np.asarray(event.view_direction), np.asarray(event.up_direction)
    sideways[shown] = np.cross(ahead[shown], up[shown])
    step = in_voxels(ahead) / np.linalg.norm(in_voxels(ahead))
    reach = np.linalg.norm(shape) / 2
    ray = at + (np.arange(-reach, reach, 0.5) + (shape / 2 - at) @ step)[:, None] * step
    pixel = np.array([in_voxels(up), in_voxels(sideways)]) / viewer.scene.camera.zoom
    misses = itertools.product(range(-CLICK_PIXELS, CLICK_PIXELS + 1, 2), repeat=2)
    for miss in sorted(misses, key=np.linalg.norm):
        voxels = np.rint(ray + miss @ pixel).astype(int)
        voxels = voxels[((voxels >= 0) & (voxels < shape)).all(axis=1)]
        if (inside := np.asarray(mask.data)[tuple(voxels.T)] != 0).any():
            first = int(inside.argmax())
            return voxels[first + int(np.append(inside[first:], False).argmin()) // 2]
    return None


def visible_box(viewer: Any, layer: Layer, *, slab: bool = True) -> tuple[slice, ...]:
    """What is on screen; with `slab`, also as many slices around it as are quick to segment."""
    shape, shown = np.array(spatial_shape(layer)), list(viewer.dims.displayed)
    centre = np.array(viewer.dims.point, dtype=float)
    centre[shown] = viewer.scene.camera.center[-len(shown) :]
    reach = np.zeros_like(centre)
    reach[shown[-2:]] = np.array(viewer.canvas.size) / viewer.scene.camera.zoom / 2
    signs = np.ones((4, len(centre)))
    signs[:, shown[-2:]] = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    corners = np.array([to_voxel(viewer, layer, centre + sign * reach)[-len(shape) :] for sign in signs])
    low, high = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0)) + 1
    if len(shown) == 3:
        low, high = _around(corners.mean(axis=0), np.full(len(shape), PREVIEW_SIDE_3D), shape)
    low, high = np.clip(low, 0, shape), np.clip(high, 0, shape)
    if (high <= low).any():
        raise InputError(
            f"{layer.name} is out of view: move the view onto it, or press napari's home button."
        )
    hidden = np.array([axis not in shown for axis in range(len(centre))])[-len(shape) :]
    depth = max(PREVIEW_SLICES, PREVIEW_VOXELS // np.prod((high - low)[~hidden])) if slab else 1
    low[hidden], high[hidden] = _around(low[hidden], depth, shape[hidden])
    return tuple(slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True))


def _around(centre: np.ndarray, size: Any, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = np.minimum(size, shape)
    low = np.clip(np.round(centre - size / 2), 0, shape - size)
    return low, low + size


def outlines(viewer: Any, shapes: Shapes, layer: Layer) -> dict[str, list[np.ndarray]]:
    """The closed shapes, as polygons in `layer`'s voxels. Those of a 2D layer have only y and x.

    They are grouped by the layer's feature "name", if it has one.
    """
    found: dict[str, list[np.ndarray]] = {}
    names = shapes.features.get("name", [None] * len(shapes.data))
    for corners, kind, name in zip(shapes.data, shapes.shape_type, names, strict=True):
        if kind in ("line", "path"):
            continue
        if kind == "ellipse":  # stored as its bounding box
            angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)[:, None]
            u, v = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
            corners = corners.mean(axis=0) + np.cos(angles) * u + np.sin(angles) * v
        world = np.tile(np.array(viewer.dims.point, dtype=float), (len(corners), 1))
        world[:, -shapes.ndim :] = [to_world(viewer, shapes, corner) for corner in corners]
        ndim = min(shapes.ndim, spatial_ndim(layer))
        polygon = np.array([to_voxel(viewer, layer, point)[-ndim:] for point in world])
        found.setdefault(name if isinstance(name, str) and name else shapes.name, []).append(polygon)
    if not found:
        raise InputError(f"{shapes.name} has no closed shape: draw a rectangle, ellipse or polygon in it.")
    return found
