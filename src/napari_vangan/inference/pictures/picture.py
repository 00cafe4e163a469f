"""From a user's picture to one grey channel with bright vessels and no rim."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.inference.pictures import scale_estimation
from napari_vangan.inference.pictures.view import field_of_view, inpaint

MAX_PIXELS = 80_000_000
# Blood is darkest in green light. Bright vessels may be drawn in any colour.
MIXES = {"dark": (0.15, 0.8, 0.05), "bright": (1 / 3, 1 / 3, 1 / 3)}


@dataclass(frozen=True, eq=False)
class Picture:
    grey: np.ndarray  # float32, with bright vessels
    inside: np.ndarray  # the field of view
    polarity: str  # of the vessels, as they were given
    zoom: float  # to the size where the networks work


def prepare(array: Any, vessels: str = "auto") -> Picture:
    colours, known = _colours(array)
    inside = field_of_view(colours)
    known = known & inside

    def mixed(polarity: str) -> tuple[np.ndarray, scale_estimation.Ridges]:
        mix = np.array(MIXES[polarity] if len(colours) == 3 else [1], np.float32)
        grey = inpaint(np.tensordot(mix, colours, 1), known)
        return grey, scale_estimation.ridges(grey, known)

    grey, ridges = mixed("dark" if vessels == "auto" else vessels)
    if vessels == "auto":
        vessels = scale_estimation.polarity(grey, known, ridges)
        if vessels == "bright" and len(colours) == 3:
            grey, ridges = mixed(vessels)
    sigma = scale_estimation.main_sigma(ridges.sigmas, ridges.bright if vessels == "bright" else ridges.dark)
    return Picture(
        grey if vessels == "bright" else 1 - grey, known, vessels, scale_estimation.zoom(grey.shape, sigma)
    )


def vessel_shade(array: Any) -> str:
    """Whether the vessels of a (y, x) or (y, x, colour) picture are "bright" or "dark"."""
    return prepare(array).polarity


def _colours(array: Any) -> tuple[np.ndarray, np.ndarray]:
    """One or three channels from 0 to 1, and which pixels are numbers."""
    shape = tuple(array.shape)
    if len(shape) < 2 or shape[2:] not in ((), (3,), (4,)) or 0 in shape:
        raise InputError(f"The picture's shape is {shape}: give a grey (y, x) or a colour (y, x, 3) picture.")
    if shape[0] * shape[1] > MAX_PIXELS:
        raise InputError(f"The picture is over the limit of {MAX_PIXELS:,} pixels: shrink or crop it.")
    colours = np.moveaxis(np.atleast_3d(np.asarray(array))[..., :3], -1, 0)
    colours = colours.astype(np.result_type(colours.dtype, np.float32), order="C")
    known = np.isfinite(colours).all(0)
    if not known.any():
        raise InputError("The picture holds no numbers, only NaN: check the file that it came from.")
    if not known.all():
        colours[:, ~known] = colours[:, known].min(1, keepdims=True)
    if (colours == colours[0]).all():
        colours = colours[:1]
    colours -= colours.min(axis=(1, 2), keepdims=True)
    colours /= colours.max() or 1
    return colours.astype(np.float32, copy=False), known
