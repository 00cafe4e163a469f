"""A MetaImage volume, ITK's own format. It states no unit, and ITK's is the millimetre."""

import re
from pathlib import Path

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.axes import build_scan
from napari_vangan.io.checks import check_claim, check_present, damaged
from napari_vangan.io.formats._units import believed_sizes
from napari_vangan.io.scan import Scan

NAME = "MetaImage"
SUFFIXES = (".mha", ".mhd")
_HEADER_BYTES = 2**16


def load(path: Path, lazy: bool) -> Scan:
    import metaimageio

    # ITK's names for 64-bit integers, which are what a mask made with NumPy often has.
    metaimageio.reader.TYPES.update(MET_LONG_LONG=np.int64, MET_ULONG_LONG=np.uint64)
    if _field(path, "NDims") != "3":
        raise InputError(f"{path.name} is not a 3D volume: save it as a TIFF or NIfTI file.")
    sources = files(path)
    check_present(sources[-1])
    shape = [int(size) for size in _field(path, "DimSize").split()]
    check_claim(path, shape[::-1], metaimageio.reader.TYPES[_field(path, "ElementType")])
    data, header = metaimageio.read(path)
    spacings = header.get("ElementSpacing", header.get("ElementSize", (1, 1, 1)))
    sizes, note = believed_sizes(dict(zip("XYZ", spacings, strict=True)), header.get("DistanceUnits", "mm"))
    return build_scan(path, data, "ZYXS"[: data.ndim], sizes, sources=sources, size_note=note)


def files(path: Path) -> tuple[Path, ...]:
    detached = _field(path, "ElementDataFile")
    is_one_file = detached.upper() not in ("LOCAL", "LIST") and "%" not in detached
    return (path, path.parent / detached) if is_one_file else (path,)


def _field(path: Path, key: str) -> str:
    """A line of the header. The library gives these only with the voxels, and omits the data file's name."""
    with path.open("rb") as file:
        found = re.search(rf"(?im)^\s*{key}\s*=(.*)$", file.read(_HEADER_BYTES).decode(errors="replace"))
    if not found:
        raise damaged(path, f"its header has no {key}")
    return found[1].strip()
