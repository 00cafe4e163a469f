"""From a user's picture to one grey channel with bright vessels, and to the networks' input."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.inference.pictures.acquisition import find_acquisition, find_field_of_view
from napari_vangan.inference.pictures.levels import eroded, inpaint, levelled, resized, scaled
from napari_vangan.settings import PictureAcquisition

MAX_PIXELS = 80_000_000
# Blood is darkest in green light. Bright vessels may be drawn in any colour.
MIXES = {"dark": (0.15, 0.8, 0.05), "bright": (1 / 3, 1 / 3, 1 / 3)}
RIM = 4  # pixels at the working size, over which a picture fades into its surround


@dataclass(frozen=True, eq=False)
class Picture:
    grey: np.ndarray  # float32, with bright vessels
    inside: np.ndarray  # the field of view, less any pixels that are not numbers
    acquisition: PictureAcquisition

    @property
    def working_shape(self) -> tuple[int, int]:
        return scaled(self.grey.shape, 1 / self.acquisition.scale)

    def inputs(self, surround: bool = True) -> np.ndarray:
        """The networks' (2, y, x) input, at the working size.

        Without `surround`, that is painted over with the tissue's level, for models that never saw one.
        """
        grey = resized(self.grey, self.working_shape)
        inside = resized(self.inside, grey.shape, smooth=True) > 0.5
        return levelled(grey if surround else inpaint(grey, eroded(inside, RIM)), inside)


def prepare(array: Any, vessels: str = "auto", scale: float | None = None) -> Picture:
    """A (y, x) or (y, x, colour) picture, with its contrast and working scale as given or as found."""
    colours, known = colours_of(array)
    inside = find_field_of_view(colours) & known
    acquisition = find_acquisition(colours, inside, vessels, scale)
    if known.size > MAX_PIXELS * acquisition.scale**2:
        raise InputError(
            f"At a working scale of {scale}, the picture is over {MAX_PIXELS:,} pixels: give a larger scale.",
            setting="scale",
        )
    return Picture(grey_of(colours, acquisition.vessels), inside, acquisition)


def grey_of(colours: np.ndarray, vessels: str) -> np.ndarray:
    """One channel with bright vessels, from the `colours_of` a picture whose vessels are bright or dark."""
    grey = np.tensordot(np.array(MIXES[vessels] if len(colours) == 3 else [1], np.float32), colours, 1)
    return grey if vessels == "bright" else 1 - grey


def field_of_view(array: Any) -> np.ndarray:
    """True inside a camera's stop, for a (y, x) or (y, x, colour) picture; everywhere if it has none."""
    return find_field_of_view(colours_of(array)[0])


def colours_of(array: Any) -> tuple[np.ndarray, np.ndarray]:
    """One or three channels from 0 to 1, and which pixels are numbers. The others are painted over."""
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
    colours = colours.astype(np.float32, copy=False)
    return colours if known.all() else np.stack([inpaint(channel, known) for channel in colours]), known
