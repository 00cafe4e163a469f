"""NIfTI 1 and 2. The file's axes are x, y, z, time and channel; voxels stay in their stored order."""

import gzip
import os
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.atomic import atomic
from napari_vangan.io.axes import build_scan
from napari_vangan.io.checks import MAX_DEFLATE_RATIO, check_claim, damaged
from napari_vangan.io.formats._units import believed_sizes
from napari_vangan.io.scan import Scan

NAME = "NIfTI"
SUFFIXES = (".nii.gz", ".nii")
_UNITS = {1: "m", 2: "mm", 3: "um"}


def load(path: Path, lazy: bool) -> Scan:
    from numpy.lib.recfunctions import structured_to_unstructured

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
    # The shortest digits that give each float32 are the number that was typed.
    spacings = [abs(float(str(spacing))) for spacing in header["pixdim"][1 : 1 + min(len(shape), 3)]]
    unit = _UNITS.get(int(header["xyzt_units"]) % 8)
    sizes, note = believed_sizes(dict(zip("XYZ", spacings, strict=False)), unit)
    return build_scan(path, data, axes, sizes, size_note=note, header=header)


def _header(path: Path, file: Any) -> Any:
    import nibabel

    start = file.read(4)  # the header's length
    for length, kind in ((348, nibabel.Nifti1Header), (540, nibabel.Nifti2Header)):
        if start in (length.to_bytes(4, "little"), length.to_bytes(4, "big")):
            return kind(start + file.read(length - 4), check=False)  # the check turns a spacing of 0 into 1
    raise damaged(path, "it does not start as a NIfTI file does")


def write_nifti_mask(path: str | os.PathLike[str], mask: Any, scan: Scan) -> None:
    """Write a mask of 0 and 1 that overlays its NIfTI scan in ITK-SNAP, 3D Slicer and FSL.

    Parameters
    ----------
    path : path
        Ends in .nii.gz or .nii.
    mask : array
        On the grid of `scan` as it was read. It is turned back to the file's own axes.
    scan : Scan
        Read from a NIfTI file. The mask takes that file's spacing, origin and orientation, even if the
        scan was given another voxel size, since it would not overlay the file otherwise.
    """
    import nibabel

    if scan.header is None or mask.shape != scan.shape:
        raise InputError(
            f"A NIfTI mask needs the header and the shape of a NIfTI scan, which {scan.name} lacks."
        )
    grid = scan.header.get_data_shape()[:3]
    stored = np.moveaxis(np.asarray(mask, bool), 0, scan.depth_axis or 0).T
    if stored.size != np.prod(grid):  # the file's time points or channels were read as slices
        grid = scan.header.get_data_shape()
    header = scan.header.copy()
    header.set_data_dtype(np.uint8)
    header.set_slope_inter(1, 0)
    header.set_intent("none")
    header.set_data_offset(0)
    header["cal_min"], header["cal_max"] = 0, 1
    kind = nibabel.Nifti2Image if isinstance(header, nibabel.Nifti2Header) else nibabel.Nifti1Image
    content = kind(
        stored.reshape(grid).view(np.uint8), None, header
    ).to_bytes()  # no affine: keep the header's
    with atomic(path) as partial:
        is_packed = os.fspath(path).lower().endswith(".gz")
        partial.write_bytes(gzip.compress(content, compresslevel=1, mtime=0) if is_packed else content)
