"""The voxel size and channel names in an OME-TIFF's description."""

import math
from xml.etree.ElementTree import Element

import numpy as np

from napari_vangan.io.formats._units import even_step, microns, unless_print_size

_AGREEMENT = 0.02  # the relative difference between a stated step and the planes' own that rounding explains


def channel_names(pixels: Element) -> list[str]:
    return [channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")]


def sizes(pixels: Element) -> tuple[dict[str, float | None], str]:
    """µm by axis, and why the z size is left out if it is."""
    stated = {
        axis: microns(pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "ZYX"
    }
    step, note = _z_step(pixels, stated["Z"])
    return {"Z": step} | {axis: unless_print_size(stated[axis]) for axis in "YX"}, note


def _z_step(pixels: Element, stated: float | None) -> tuple[float | None, str]:
    """The stated step, checked against the stage's position for each plane.

    The positions replace a step that is missing or was left at 1. Any other conflict cannot be settled,
    since a step may have been corrected on purpose, for refraction.
    """
    planes = [plane for plane in pixels.iterfind("{*}Plane") if plane.get("PositionZ")]
    series = [(plane.get("TheC"), plane.get("TheT")) for plane in planes]
    planes = [plane for plane, key in zip(planes, series, strict=True) if key == series[0]]
    positions = {int(plane.get("TheZ", 0)): float(plane.attrib["PositionZ"]) for plane in planes}
    if len(set(positions.values())) < 2 or len(positions) != int(pixels.get("SizeZ", 1)):
        return stated, ""
    step = even_step(np.array([positions[index] for index in sorted(positions)]))
    if step is None:
        return None, "The file's planes are not evenly spaced."
    measured = microns(step, planes[0].get("PositionZUnit"))
    # With no unit, positions are in the stage's own: they can agree with a step, but cannot give one.
    readings = [measured] if measured else [step * scale for scale in (1e-3, 1, 1e3, 1e6)]
    if stated and any(math.isclose(stated, reading, rel_tol=_AGREEMENT) for reading in readings):
        return stated, ""
    if stated is None or (measured and stated == 1):
        return measured, ""
    apart = f"{measured:g} µm" if measured else f"{step:g} units"
    return None, f"The file gives a z step of {stated:g} µm, but its planes are {apart} apart."
