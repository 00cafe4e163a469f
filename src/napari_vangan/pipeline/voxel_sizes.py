"""Voxel sizes as people type them, on a command line or in a spreadsheet."""

import math
import re
from collections.abc import Sequence

from napari_vangan.errors import InputError
from napari_vangan.settings import VoxelSize, checked_voxel_size

MICRONS = {"nm": 1e-3, "mm": 1e3, "um": 1, "μm": 1, "micron": 1, "micromet": 1}  # casefold turns µ into μ
UNIT = re.compile(rf"(?<![a-wyz])({'|'.join(MICRONS)})(?:ers?|res?|s|[3³])?(?![a-wyz])")
NAMED_SIDE = re.compile(r"([zyx])\s*[=:]\s*(.+?)[\s,;]*(?=[zyx]\s*[=:]|$)")

# Sound and light resolve nothing that calls for a voxel under this many µm on every side, so such a number
# was meant as mm.
FINEST_UM = {"rsom": 1.0, "pact": 2.0}
FINEST_OPTICAL_UM = 0.11

GivenSize = Sequence[float] | float | str


def parse_voxel_size(text: str, unit: float = 1) -> VoxelSize | float:
    """µm, from text such as "20", "4 20 20", "4,20,20", "4,5 x 20 x 20", "0.02 mm" or "x=20 y=20 z=4".

    `unit` is the µm in the unit to assume. One number stands for every axis.
    """
    folded = text.casefold()
    named = dict(NAMED_SIDE.findall(folded))
    if sorted(named) in (["x", "y"], ["x", "y", "z"]):
        folded = " ".join(named[axis] for axis in "zyx" if axis in named)
    units = {MICRONS[name] for name in UNIT.findall(folded)} or {unit}
    words = re.split(r",?\s+", re.sub(r"\s*[x×*;/]\s*", " ", UNIT.sub(" ", folded)).strip("()[] \t\xa0"))
    if len(words) == 1 and (words[0].count(",") == 2 or "." in words[0]):
        words = words[0].split(",")
    elif len(words) == 1 and re.fullmatch(r"(\d+),(\1|[1-9]\d*0)", words[0]):
        raise InputError(
            f"The voxel size {text!r} may be one number or two: "
            "write a decimal with a point, or put spaces between the numbers.",
            setting="voxel_size",
        )
    try:
        (scale,) = units
        sizes = [round(float(word.replace(",", ".")) * scale, 9) for word in words]
        checked = checked_voxel_size(sizes, min(len(sizes), 3))
    except (ValueError, InputError):
        raise InputError(
            f"Cannot read the voxel size {text!r}: give z, y and x in µm, each above 0, as in 4 20 20.",
            setting="voxel_size",
        ) from None
    return checked if len(checked) > 1 else checked[0]


def given_voxel_size(given: GivenSize, own: Sequence[float | None], modality: str | None) -> VoxelSize:
    """The size that a user gave, unless it looks like a slip of unit or order.

    Text that has a unit is never doubted for its unit, nor text that names its axes for their order.

    Parameters
    ----------
    given : sequence of float, float or str
        In µm, in the order z, y, x.
    own : sequence of float or None
        What the file says for each axis.
    modality : str or None
        The kind of scanner, if it is known.
    """
    text = given.casefold() if isinstance(given, str) else ""
    size = checked_voxel_size(parse_voxel_size(given) if isinstance(given, str) else given, len(own))
    known = [side for side in own if side]
    if len(known) == len(own) and _same(size, known):
        return size
    is_too_fine = max(size) < FINEST_UM.get(modality or "", FINEST_OPTICAL_UM)
    is_thousandth = bool(known) and _same([1000 * a for a, b in zip(size, own, strict=True) if b], known)
    if (is_too_fine or is_thousandth) and not UNIT.search(text):
        raise InputError(
            f"The voxel size {_text(size)} is read as µm, and looks like mm: "
            f'write it with its unit, as "{_text(size)} mm" or "{_text(size)} um".',
            setting="voxel_size",
        )
    is_shuffled = len(known) == len(own) and _same(sorted(size), sorted(known))
    is_reversed = 1 < len(known) < len(own) and _same(size[::-1][-len(known) :], known)
    if (is_shuffled or (is_reversed and not _same(size[-len(known) :], known))) and not NAMED_SIDE.search(
        text
    ):
        axes = "zyx"[-len(size) :]
        says = ", ".join(f"{axis}={side:g}" for axis, side in zip(axes, own, strict=True) if side)
        meant = " ".join(f"{axis}={side:g}" for axis, side in zip(axes, size, strict=True))
        raise InputError(
            f"The voxel size {_text(size)} is the file's own ({says}) in another order: "
            f'give it as {", ".join(axes)}, or if the file is wrong, name the axes, as "{meant}".',
            setting="voxel_size",
        )
    return size


def _same(first: Sequence[float], second: Sequence[float]) -> bool:
    """Equal but for the rounding of someone who types them."""
    return all(math.isclose(a, b, rel_tol=0.02) for a, b in zip(first, second, strict=True))


def _text(size: VoxelSize) -> str:
    return " ".join(f"{side:g}" for side in (size if len(set(size)) > 1 else size[:1]))
