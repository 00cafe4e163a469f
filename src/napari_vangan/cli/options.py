"""Options that several commands share."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from napari_vangan.errors import InputError
from napari_vangan.pipeline.typed import parse_voxel_size
from napari_vangan.settings import MODALITIES, POLARITIES, VoxelSize

Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Size = Annotated[
    str | None,
    Option(metavar="Z Y X", help="In µm, in place of the file's. Two numbers for a picture, one for cubes."),
]
Modality = Annotated[str, Option(metavar="|".join(MODALITIES), help="The kind of scanner.")]
Model = Annotated[
    str | None,
    Option(metavar="NAME", help="vangan (for stacks), vesselmorph (for pictures), or a model's path."),
]
Shade = Annotated[str, Option(metavar="|".join(POLARITIES), help="How vessels look in a 2D picture.")]
Threshold = Annotated[float, Option(metavar="P", help="Probabilities above this are vessel.")]
MinSize = Annotated[int, Option(metavar="VOXELS", help="Drop objects smaller than this.")]
Roi = Annotated[Path | None, Option(metavar="FILE", help="Measure within this mask, Fiji .roi or ROI .zip.")]
Device = Annotated[str | None, Option(metavar="cpu|cuda|mps", help="By default, the fastest one present.")]
Channel = Annotated[str | None, Option(metavar="N", help="The channel to use, by name or counted from 0.")]
Time = Annotated[int | None, Option(metavar="N", help="The time point to use, counted from 0.")]
DepthAxis = Annotated[
    str | None, Option(metavar="0|1|2", help="Which of a transposed stack's axes runs into the tissue.")
]
Values = Annotated[
    str | None, Option(metavar="V...", help="The values that mean vessel, in a mask with more than one.")
]
Extras = Annotated[bool, Option("--extras", help="Also write profiles, the graph as GraphML, and a figure.")]

_LISTS = ("--voxel-size", "--values")
_NUMBER = re.compile(r"-?[\d.][\d.,]*(e-?\d+)?([uµμnm]m)?|[uµμnm]m|[x×]")


def with_numbers_joined(arguments: Sequence[str]) -> list[str]:
    """Make one argument of the numbers after an option, since Typer cannot take a varying count of them."""
    joined: list[str] = []
    for argument in map(str, arguments):
        if len(joined) > 1 and joined[-2] in _LISTS and _NUMBER.fullmatch(argument):
            joined[-1] += f" {argument}"
        elif argument.partition("=")[0] in _LISTS:
            joined += argument.split("=", 1)
        else:
            joined.append(argument)
    return joined


def with_home(argument: str) -> str:
    """Windows' shells pass ~ on as it is, and the results would go to a folder of that name."""
    return str(Path.home() / argument[2:]) if argument[:2] in ("~/", "~\\") else argument


def voxel_size(text: str | None) -> VoxelSize | float | None:
    return None if text is None else parse_voxel_size(text)


def values(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"Cannot read the values {text!r}: give numbers, such as --values 2 3.") from None


def expanded(paths: Sequence[Path]) -> list[Path]:
    """`paths` with wildcards filled in, which Windows' shells leave to the program."""
    found: list[Path] = []
    for path in paths:
        pattern = str(path).replace("[", "[[]")  # only * and ? are wild: brackets are common in names
        matches = [] if os.path.exists(path) else sorted(glob.glob(pattern))  # noqa: PTH110, PTH207
        found += map(Path, matches or [str(path)])
    return found
