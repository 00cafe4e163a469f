"""The scan's own values inside the vessels and the epidermis."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.morphometry.skin import Skin, depth_first, first_planes

Channels = dict[str, np.ndarray]  # by the suffix of their columns: "" for a lone one, or such as "_LF"


def checked_channels(signal: Any, shape: tuple[int, ...]) -> Channels:
    """The channels of a Scan, of a mapping from names to arrays, or of one array."""
    if signal is None:
        return {}
    if isinstance(signal, io.Scan):
        signal = _split(signal)
    if not isinstance(signal, Mapping):
        signal = {"": signal}
    channels: Channels = {}
    for number, (name, channel) in enumerate(signal.items()):
        if np.shape(channel) != shape:
            raise InputError(
                f"The signal has shape {np.shape(channel)} but the mask has {shape}: use the mask's own scan."
            )
        suffix = re.sub(r"\W+", "_", f"_{name}").rstrip("_")
        while suffix in channels:
            suffix += f"_{number}"
        channels[suffix] = np.asarray(channel)
    return channels


def _split(scan: io.Scan) -> Any:
    if "T" not in scan.axes and "C" in scan.axes:
        names = scan.channel_names
        if len(set(names)) != len(scan.data):
            names = tuple(map(str, range(len(scan.data))))
        return {name: scan.data[number] for number, name in enumerate(names)}
    if "S" in scan.axes:
        return dict(zip(("red", "green", "blue"), np.moveaxis(np.asarray(scan.image()), -1, 0), strict=False))
    return scan.image()


def values_at(planes: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """An array's values at flat `indices`, without copying it if it is a turned view."""
    if planes.flags.c_contiguous:
        return planes.reshape(-1).take(indices)
    return planes[np.unravel_index(indices, planes.shape)]


def epidermis_signal(skin: Skin, columns: np.ndarray, channels: Channels) -> dict[str, float]:
    """Each channel's mean over the epidermis of some columns. Negative lobes count as no signal."""
    chosen = np.flatnonzero(columns)
    top, bottom = (
        first_planes(level.ravel()[chosen], skin.planes) for level in (skin.surface, skin.epidermis_base)
    )
    starts, thickness = top * np.intp(columns.size) + chosen, bottom - top
    totals = {suffix: np.zeros(2) for suffix in channels}
    for layer in range(thickness.max(initial=0) if channels else 0):
        indices = starts[thickness > layer] + layer * columns.size
        for suffix, channel in channels.items():
            values = values_at(depth_first(channel, skin.depth), indices)
            values = values[np.isfinite(values)]
            totals[suffix] += np.maximum(values, 0).sum(dtype=float), len(values)
    return {suffix: float(total / count) if count else np.nan for suffix, (total, count) in totals.items()}
