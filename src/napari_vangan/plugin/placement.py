"""Where a layer's voxels are in the world: calibration, the part in view, and drawn regions."""

from functools import cache
from typing import Any

import numpy as np
from napari.layers import Layer, Shapes

from napari_vangan.errors import InputError
from napari_vangan.settings import VoxelSize

PREVIEW_VOXELS = 4_000_000
PREVIEW_SLICES = 16  # at least
PREVIEW_SIDE_3D = 160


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


def calibration(sizes: VoxelSize | None, ndim: int) -> dict[str, Any]:
    """The scale and units of a layer with `ndim` axes."""
    sizes = sizes or ()
    others = ndim - len(sizes)
    return {"scale": (1.0,) * others + tuple(sizes), "units": ("pixel",) * others + ("um",) * len(sizes)}


def calibrate(layer: Layer, sizes: VoxelSize | None) -> None:
    """Give the layer's last axes these sizes in µm, or take its calibration away."""
    ndim = len(sizes) if sizes else spatial_ndim(layer)
    wanted = calibration(sizes, ndim)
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


def look_at(viewer: Any, layer: Layer, voxel: Any) -> None:
    point = np.array(viewer.dims.point, dtype=float)
    point[-layer.ndim :] = to_world(viewer, layer, voxel)
    viewer.dims.point = tuple(point)
    viewer.scene.camera.center = tuple(point[list(viewer.dims.displayed)])


def visible_box(viewer: Any, layer: Layer) -> tuple[slice, ...]:
    """What is on screen, with as many slices around it as are quick to segment."""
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
    depth = max(PREVIEW_SLICES, PREVIEW_VOXELS // np.prod((high - low)[~hidden]))
    low[hidden], high[hidden] = _around(low[hidden], depth, shape[hidden])
    return tuple(slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True))


def _around(centre: np.ndarray, size: Any, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = np.minimum(size, shape)
    low = np.clip(np.round(centre - size / 2), 0, shape - size)
    return low, low + size


def outlines(viewer: Any, shapes: Shapes, layer: Layer) -> list[np.ndarray]:
    """The closed shapes, as polygons in `layer`'s voxels. Those of a 2D layer have only y and x."""
    found = []
    for corners, kind in zip(shapes.data, shapes.shape_type, strict=True):
        if kind in ("line", "path"):
            continue
        if kind == "ellipse":  # stored as its bounding box
            angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)[:, None]
            u, v = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
            corners = corners.mean(axis=0) + np.cos(angles) * u + np.sin(angles) * v
        world = np.tile(np.array(viewer.dims.point, dtype=float), (len(corners), 1))
        world[:, -shapes.ndim :] = [to_world(viewer, shapes, corner) for corner in corners]
        ndim = min(shapes.ndim, spatial_ndim(layer))
        found.append(np.array([to_voxel(viewer, layer, point)[-ndim:] for point in world]))
    if not found:
        raise InputError(f"{shapes.name} has no closed shape: draw a rectangle, ellipse or polygon in it.")
    return found


def fill_outlines(polygons: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Outlines on one slice go through the whole stack. Between outlined slices, the nearest one holds."""
    from skimage.draw import polygon2mask

    if len(shape) == 2:
        return np.any([polygon2mask(shape, polygon) for polygon in polygons], axis=0)
    if polygons[0].shape[1] == 2:
        return np.broadcast_to(fill_outlines(polygons, shape[1:]), shape).copy()
    across = {int(np.ptp(polygon, axis=0).argmin()) for polygon in polygons}
    if len(across) > 1:
        raise InputError("The region's outlines were drawn from different sides: draw them all in one view.")
    axis = across.pop()
    region = np.zeros(shape, bool)
    planes = np.moveaxis(region, axis, 0)
    drawn: dict[int, list[np.ndarray]] = {}
    for polygon in polygons:
        drawn.setdefault(round(polygon[:, axis].mean()), []).append(np.delete(polygon, axis, axis=1))
    filled = {index: fill_outlines(group, planes.shape[1:]) for index, group in drawn.items()}
    for index in range(len(planes)):
        if len(filled) == 1 or min(filled) <= index <= max(filled):
            planes[index] = filled[min(filled, key=lambda outlined: abs(outlined - index))]
    return region
