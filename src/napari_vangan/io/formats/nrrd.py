"""NRRD, as 3D Slicer, ITK and Fiji write it. The file lists its axes as x, y and z."""

from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.io.axes import build_scan
from napari_vangan.io.checks import check_claim, check_present
from napari_vangan.io.formats._units import believed_sizes
from napari_vangan.io.scan import Scan

NAME = "NRRD"
SUFFIXES = (".nrrd", ".nhdr")
_LETTERS = {"domain": "", "space": "", "???": "", "none": "", "time": "T", "rgb-color": "S"}  # by "kind"


def load(path: Path, lazy: bool) -> Scan:
    import nrrd

    sources = files(path)
    check_present(sources[-1])
    with path.open("rb") as file:
        header = nrrd.read_header(file)
        check_claim(path, header["sizes"][::-1], np.uint8)  # the least that it can take, before it is read
        data = nrrd.read_data(header, file, str(path), index_order="C")
    check_claim(path, data.shape, data.dtype)
    steps = _steps(header)
    letters = [_LETTERS.get(kind.lower(), "C") for kind in header.get("kinds", ["space"] * data.ndim)]
    if data.ndim > 3 and not any(letters):  # an axis that has no direction in space is not spatial
        letters = ["" if np.isfinite(step) else "Q" for step in steps]
    spatial = [index for index, letter in enumerate(letters) if not letter]
    if len(spatial) not in (2, 3):
        return build_scan(path, data, sources=sources)
    for index, letter in zip(spatial, "XYZ", strict=False):
        letters[index] = letter
    sizes, note = believed_sizes({letters[index]: steps[index] for index in spatial}, _unit(header))
    return build_scan(path, data, "".join(letters[::-1]), sizes, sources=sources, size_note=note)


def files(path: Path) -> tuple[Path, ...]:
    import nrrd

    with path.open("rb") as file:
        header = nrrd.read_header(file)
    detached = header.get("data file", header.get("datafile"))
    return (path, path.parent / detached) if detached else (path,)


def _steps(header: Any) -> list[float]:
    """The distance between voxels along each axis, or NaN."""
    if "space directions" in header:
        return [np.nan if way is None else float(np.linalg.norm(way)) for way in header["space directions"]]
    return [abs(float(step)) for step in header.get("spacings", [np.nan] * header["dimension"])]


def _unit(header: Any) -> str | None:
    """ITK and Slicer state no unit, but place the scan in a patient's space, which is in mm."""
    units = {unit.strip('"') for unit in header.get("space units", header.get("units", ()))} - {""}
    if units:
        return units.pop() if len(units) == 1 else None
    space = header.get("space", "").lower()
    return "mm" if "superior" in space or space in ("ras", "las", "lps") else None
