"""Which voxels are measured: the denominator of every density."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline.masks import VESSEL
from napari_vangan.settings import Settings

if TYPE_CHECKING:
    from napari_vangan.morphometry import Depths
    from napari_vangan.pipeline.result import Result

WHOLE_BOX = "scanned box"
FIELD_OF_VIEW = "field of view"


@dataclass(frozen=True, eq=False)
class Extent:
    mask: np.ndarray | None  # None for the whole box
    description: str


def scanned(scan: io.Scan, probability: Any) -> np.ndarray | None:
    """The image less any filled margin or camera's surround, or None if that is all of it."""
    region = io.scanned_region(scan, np.asarray(probability) > Settings.threshold)
    if len(scan.shape) == 2:  # a camera's surround is noisy or white, not zero
        from napari_vangan.inference.pictures import field_of_view

        if not (view := field_of_view(scan.image())).all():
            return view if region is None else view & region
    return region


def extent_of(result: "Result") -> Extent:
    """The user's region or else the box, less what was not scanned. The skin and the depths come later."""
    if result.lost_region:
        raise InputError(
            f"{result.name} was measured in a {result.lost_region}, which was not saved: give it again.",
            setting="roi",
        )
    region, words = None, WHOLE_BOX
    if result.roi:
        source = result.roi.source
        region, words = result.roi.union, f"region from {source}" if source else "drawn region"
    inside = None if result.settings.tissue == "box" else result.scanned
    if inside is not None and result.edits is not None:
        inside = inside | (result.edits == VESSEL)  # what the user calls vessel is no margin
    if inside is None or (region is not None and inside[region].all()):
        return Extent(region, words)
    if region is not None:
        return Extent(region & inside, f"{words} less what was not scanned")
    return Extent(inside, FIELD_OF_VIEW if inside.ndim == 2 else f"{WHOLE_BOX} less its zero-filled margin")


def described(extent: Extent, depths: "Depths") -> str:
    """The tissue in words, as the tables give it."""
    zero = "the surface" if depths.skin else "the first slice"
    if depths.depth_range:
        return f"{extent.description}, {depths.depth_range[0]:g} to {depths.depth_range[1]:g} µm below {zero}"
    return extent.description + f", below {zero}" * bool(depths.skin)
