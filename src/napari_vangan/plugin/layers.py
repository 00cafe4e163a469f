"""Every layer that the plugin makes, and which scan each belongs to."""

import uuid
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Vectors
from napari.types import FullLayerData
from napari.utils import Colormap, CyclicLabelColormap

from napari_vangan.io import Scan
from napari_vangan.plugin import placement, scans
from napari_vangan.settings import VoxelSize

MASK_COLOUR, TRUTH_COLOUR = "#2f9bff", "#3ddc97"
CHANNEL_COLOURS = ("green", "magenta", "cyan", "yellow", "blue", "red")
NAMED_COLOURS = {"LF": "red", "HF": "green", "red": "red", "green": "green", "blue": "blue"}
ON_TOP: dict[str, Any] = {"blending": "translucent_no_depth"}  # in 3D, seen through what is in front

_origins: "weakref.WeakKeyDictionary[Layer, tuple[weakref.ref[Layer], str]]" = weakref.WeakKeyDictionary()


def scan_layers(scan: Scan, name: str, truth: np.ndarray | None = None) -> list[FullLayerData]:
    """One layer for each channel, and one for a true mask."""
    axes = scan.axes.replace("C", "").replace("S", "")
    shape = [side for side, axis in zip(scan.data.shape, scan.axes, strict=True) if axis in axes]
    placed = placement.calibration(scan.voxel_size, shape) | {"axis_labels": tuple(axes.lower())}
    notes: dict[str, Any] = {"name": name, "opened": uuid.uuid4().hex, "known_sizes": scan.known_sizes}
    notes |= {"depth_axis": scan.depth_axis, "size_note": scan.size_note}
    made: list[Any] = []
    for index, channel in enumerate(scan.channel_names or [""]):
        data = scan.data[(slice(None),) * scan.axes.index("C") + (index,)] if channel else scan.data
        options = placed | {"name": f"{name} {channel}".strip(), "rgb": "S" in scan.axes, "multiscale": False}
        # The file is a result's source only for as long as the layer holds the array that was read from it.
        own = {"scan": replace(scan, data=None), "data_id": id(data)}
        own |= {"band": channel if scan.has_bands else None, "channel": index} if channel else {}
        options["metadata"] = {scans.KEY: notes | own}
        if "S" not in scan.axes:
            options["contrast_limits"] = contrast_limits(data)
        if channel:
            colour = NAMED_COLOURS.get(channel, CHANNEL_COLOURS[index % len(CHANNEL_COLOURS)])
            options |= {"colormap": colour, "blending": "additive"}
        made.append((data, options, "image"))
    if truth is not None:
        options = {"name": f"{name} truth", "colormap": one_colour(TRUTH_COLOUR), "visible": False}
        made.append((truth.view(np.uint8), placed | options | {"metadata": {scans.KEY: notes}}, "labels"))
    return made


def contrast_limits(data: Any) -> tuple[float, float]:
    """Limits that neither negative lobes nor a few hot voxels can wash out."""
    if isinstance(data, np.ndarray):
        step = max(1, round((data.size / 500_000) ** (1 / data.ndim)))
        sample = data[tuple(slice(None, None, step if size > 16 else 1) for size in data.shape)]
    else:  # the middle only, as a strided sample would read every chunk
        reach = [1] * (data.ndim - 3) + [16, 256, 256][-data.ndim :]
        sample = data[
            tuple(slice(max(n // 2 - r, 0), n // 2 + r) for n, r in zip(data.shape, reach, strict=True))
        ]
    values = np.asarray(sample, dtype=float)
    values = values[np.isfinite(values)]
    if not values.size:
        return 0, 1
    low, middle, high = np.percentile(values, [0.1, 50, 99.95])
    low = middle if low < 0 else low
    return float(low), float(next(top for top in (high, values.max(), low + abs(low) + 1) if top > low))


def add_scan(viewer: Any, layer_data: Sequence[FullLayerData]) -> Layer:
    added = [viewer.add_layer(Layer.create(*each)) for each in layer_data]
    viewer.layers.selection.active = added[0]
    return added[0]


def add_projection(viewer: Any, scan: Layer, picture: np.ndarray, depth_axis: int) -> Image:
    """A stack as seen from above, which is a scan in its own right."""
    name, limits = f"{scans.name_of(viewer, scan)} projection", contrast_limits(picture)
    options = placement.placement(scan, 2) | {"metadata": {scans.KEY: {"settings": {"vessels": "bright"}}}}
    options["scale"] = np.delete(scan.scale[-3:], depth_axis)
    look_from_above(viewer)
    return viewer.add_layer(Image(picture, name=name, contrast_limits=limits, **options))


def add_latents(viewer: Any, scan: Layer, pictures: Mapping[str, np.ndarray]) -> None:
    """What the 2D model sees in a picture, by role."""
    for role, picture in pictures.items():
        add(viewer, scan, role, Image, picture, rgb=picture.ndim == 3, contrast_limits=(0, 1))


def look_from_above(viewer: Any) -> None:
    viewer.dims.ndisplay = 2
    viewer.dims.order = tuple(range(viewer.dims.ndim))


def look_from_the_side(viewer: Any, layer: Layer, depth_axis: int) -> None:
    """Show the middle slice across `layer` in which depth runs down the screen."""
    first = viewer.dims.ndim - 3
    if viewer.dims.ndisplay == 3 or first + depth_axis not in viewer.dims.displayed:
        sliced, across = (axis for axis in range(3) if axis != depth_axis)
        viewer.dims.ndisplay = 2
        viewer.dims.order = (*range(first), first + sliced, first + depth_axis, first + across)
        placement.show_slice(viewer, layer, sliced, layer.data.shape[sliced] // 2)
        viewer.reset_view()


def belongs_to(viewer: Any, layer: Layer) -> Layer | None:
    """The open layer that `layer` was made from."""
    scan = _origins[layer][0]() if layer in _origins else None
    return scan if scan is not None and scan in viewer.layers else None


def role_of(layer: Layer) -> str | None:
    return _origins[layer][1] if layer in _origins else None


def find(viewer: Any, scan: Layer | None, role: str) -> Any:
    """The layer made from `scan` in this role, whatever it is now called, or None."""
    found = (each for each in viewer.layers if role_of(each) == role and _origins[each][0]() is scan)
    return None if scan is None else next(found, None)


def remove(viewer: Any, scan: Layer | None, *roles: str) -> None:
    for role in roles:
        if (layer := find(viewer, scan, role)) is not None:
            viewer.layers.remove(layer)


def set_aside(layer: Layer) -> None:
    """Make a mask a layer of its own, so that its corrections outlive its scan's next result."""
    del _origins[layer]
    layer.name, layer.visible = f"{layer.name} (earlier)", False


def follow(viewer: Any, scan: Layer) -> None:
    """Keep what was made from `scan` on top of it."""
    for layer in viewer.layers:
        if layer.ndim <= scan.ndim and belongs_to(viewer, layer) is scan:
            for option, value in placement.placement(scan, layer.ndim).items():
                if value is not None:
                    setattr(layer, option, value)


def add(
    viewer: Any, scan: Layer, role: str, kind: type[Layer], *data: Any, ndim: int = 0, **options: Any
) -> Any:
    """Make a layer that lies on `scan`, in place of any that has this role. The selection stays."""
    remove(viewer, scan, role)
    name = f"{scans.name_of(viewer, scan)} {role}"
    layer = kind(
        *data, name=name, **placement.placement(scan, ndim or placement.spatial_ndim(scan)), **options
    )
    _origins[layer] = (weakref.ref(scan), role)
    selected = list(viewer.layers.selection)
    viewer.add_layer(layer)
    if selected:  # the user may be painting
        viewer.layers.selection.clear()
        viewer.layers.selection.update(selected)
    return layer


def one_colour(colour: str) -> CyclicLabelColormap:
    """For every label but 0. A `DirectLabelColormap` would make napari compile code for a second or more."""
    return CyclicLabelColormap(colors=["transparent", colour])


def show_probabilities(viewer: Any, scan: Layer, role: str, probabilities: np.ndarray) -> Image:
    layer = find(viewer, scan, role)
    if layer is None or layer.data.shape != probabilities.shape:
        glow = Colormap([(0.5, 0, 0.4, 0), (0.9, 0.25, 0.2, 0.6), (1, 0.85, 0.2, 0.9)], name="probability")
        options: dict[str, Any] = ON_TOP | {"colormap": glow, "contrast_limits": (0, 1)}
        return add(viewer, scan, role, Image, probabilities, rgb=False, **options)
    if layer.data is probabilities:
        layer.refresh(extent=False, thumbnail=False)
    else:
        layer.data, layer.visible = probabilities, True
    return layer


def show_lines(viewer: Any, scan: Layer, role: str, steps: np.ndarray, colours: Any, width: float) -> Vectors:
    """`steps` is (n, 2, ndim): the start of each straight piece, and the way to its end."""
    layer = find(viewer, scan, role)
    if layer is None or layer.ndim != steps.shape[2]:
        options: dict[str, Any] = ON_TOP | {"vector_style": "line", "opacity": 1, "edge_width": width}
        layer = add(viewer, scan, role, Vectors, steps[:0], **options)
    layer.data = steps
    if len(steps):
        layer.edge_color = colours
    return layer


def show_points(viewer: Any, scan: Layer, role: str, points: Any, colour: Any, **style: Any) -> Points:
    options: dict[str, Any] = ON_TOP | {
        "face_color": colour,
        "border_color": colour,
        "border_width": 0,
        "opacity": 0.85,
    }
    options |= {"size": 3, "canvas_size_limits": (6, 14)} | style
    inside = np.clip(points, 0, np.subtract(placement.spatial_shape(scan), 1))  # or the sliders would grow
    layer = add(viewer, scan, role, Points, inside.astype(float), **options)
    layer.editable = False
    return layer


def calibrate(viewer: Any, scan: Layer, sizes: VoxelSize | None) -> None:
    """Give a voxel size to a scan, the layers opened with it, and the shapes drawn on it."""
    ndim = placement.spatial_ndim(scan)
    drawn = [
        layer
        for layer in viewer.layers
        if not isinstance(layer, Image | Labels)
        and layer not in _origins
        and np.array_equal(layer.scale[-ndim:], scan.scale[-min(ndim, layer.ndim) :])
        and layer.units[-1] == scan.units[-1]
    ]
    for layer in [*scans.family(viewer, scan), *drawn]:
        placement.calibrate(layer, sizes and sizes[-layer.ndim :])
        follow(viewer, layer)
