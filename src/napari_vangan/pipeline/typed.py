"""Voxel sizes as people type them, on a command line or in a spreadsheet."""

import re

from napari_vangan.errors import InputError
from napari_vangan.settings import VoxelSize, checked_voxel_size

MICRONS = {"nm": 1e-3, "mm": 1e3, "um": 1, "μm": 1, "micron": 1, "micromet": 1}  # casefold turns µ into μ
UNIT = re.compile(rf"(?<![a-wyz])({'|'.join(MICRONS)})(?:ers?|res?|s|[3³])?(?![a-wyz])")


def parse_voxel_size(text: str, unit: float = 1) -> VoxelSize | float:
    """µm, from text such as "20", "4 20 20", "4,20,20", "4,5 x 20 x 20" or "0.02 mm".

    `unit` is the µm in the unit to assume. One number stands for every axis.
    """
    folded = text.casefold()
    units = {MICRONS[name] for name in UNIT.findall(folded)} or {unit}
    words = re.split(r",?\s+", re.sub(r"\s*[x×*;/]\s*", " ", UNIT.sub(" ", folded)).strip("()[] \t\xa0"))
    if len(words) == 1 and (words[0].count(",") == 2 or "." in words[0]):
        words = words[0].split(",")
    elif len(words) == 1 and re.fullmatch(r"(\d+),(\1|[1-9]\d*0)", words[0]):
        raise InputError(
            f"The voxel size {text!r} may be one number or two: "
            "write a decimal with a point, or put spaces between the numbers."
        )
    try:
        (scale,) = units
        sizes = [round(float(word.replace(",", ".")) * scale, 9) for word in words]
        checked = checked_voxel_size(sizes, min(len(sizes), 3))
    except (ValueError, InputError):
        raise InputError(
            f"Cannot read the voxel size {text!r}: give z, y and x in µm, each above 0, as in 4 20 20."
        ) from None
    return checked if len(checked) > 1 else checked[0]
