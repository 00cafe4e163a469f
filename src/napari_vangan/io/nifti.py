"""NIfTI 1 and 2. The file's axes are x, y, z, time and channel; its orientation is not applied."""

import gzip
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from napari_vangan.io.axes import Stored
from napari_vangan.io.checks import MAX_DEFLATE_RATIO, check_claim, damaged
from napari_vangan.io.units import microns

_HEADERS = {348: nibabel.Nifti1Header, 540: nibabel.Nifti2Header}  # by their length, which comes first
_UNITS = {1: "m", 2: "mm", 3: "um"}


def load(path: Path, lazy: bool) -> Stored:
    is_packed = path.name.lower().endswith(".gz")
    with gzip.open(path) if is_packed else path.open("rb") as file:
        header = _header(path, file)
        shape, dtype = header.get_data_shape(), header.get_data_dtype()
        colours = len(dtype.names or ())
        claimed = check_claim(path, (*shape, colours or 1), np.uint8 if colours else dtype)
        room = path.stat().st_size * (MAX_DEFLATE_RATIO if is_packed else 1)
        if not header.single_vox_offset <= header.get_data_offset() <= room - claimed:
            raise damaged(path, "it has fewer voxels than its header says")
        file.seek(header.get_data_offset())
        data = np.empty(shape[::-1], dtype)
        if file.readinto(data.reshape(-1).view(np.uint8).data) < claimed:
            raise damaged(path, "it has fewer voxels than its header says")
        while is_packed and file.read(2**20):  # gzip checks its sum only at the end
            pass
    axes = "XYZTCQQ"[: len(shape)][::-1]
    if colours:
        data, axes = structured_to_unstructured(data)[..., :3], axes + "S"
    elif (scaling := header.get_slope_inter()) not in ((None, None), (1, 0)):
        data = (data * np.float32(scaling[0]) + np.float32(scaling[1])).astype(np.float32, copy=False)
    return Stored(data, axes, (path,), _sizes(header))


def _header(path: Path, file: Any) -> Any:
    start = file.read(4)
    for length, kind in _HEADERS.items():
        if start in (length.to_bytes(4, "little"), length.to_bytes(4, "big")):
            return kind(start + file.read(length - 4), check=False)  # the check turns a spacing of 0 into 1
    raise damaged(path, "it does not start as a NIfTI file does")


def _sizes(header: Any) -> dict[str, float | None]:
    """A spacing of 1 is what pipelines write when they know none, and a spacing needs its unit."""
    unit = _UNITS.get(int(header["xyzt_units"]) % 8)
    spacings = [abs(float(str(spacing))) for spacing in header["pixdim"][1:4]]  # str: float32's own digits
    ones_are_meant = unit == "um" and set(spacings) != {1}
    return {
        axis: microns(spacing, unit)
        for axis, spacing in zip("XYZ", spacings, strict=True)
        if spacing != 1 or ones_are_meant
    }
