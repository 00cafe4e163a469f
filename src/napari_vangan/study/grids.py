"""The voxel sizes of a study's scans: whose size counts, and whether the scans can be compared."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline.voxel_sizes import GivenSize, given_voxel_size
from napari_vangan.settings import VoxelSize
from napari_vangan.study.sheet import Row

SAME_GRID = 0.1  # the most by which the sides of voxels may differ, as a share of the larger
Sides = tuple[float | None, ...]  # what a file says of each axis


def size_text(voxel_size: Sequence[float]) -> str:
    return " x ".join(f"{side:.5g}" for side in voxel_size)


def size_from_row(row: Row, own: Sides) -> GivenSize:
    """The sheet's voxel size, with the file's own along any axis that the sheet leaves out."""
    if row.size_as_typed or not isinstance(row.voxel_size, tuple):
        return row.size_as_typed
    sides = {
        axis: side or its for axis, side, its in zip("xyz", row.voxel_size[::-1], own[::-1], strict=False)
    }
    if missing := [axis for axis, side in sides.items() if not side]:
        raise InputError(
            f"Neither the sheet nor its file gives its voxel size along {' or '.join(missing)}: "
            f"add a column headed voxel {missing[0]}."
        )
    return " ".join(f"{axis}={side}" for axis, side in sides.items())


def size_for_the_rest(
    given: GivenSize | None, own: Sides, files_agree: bool, doubt: str | None
) -> GivenSize | None:
    """The size for a scan that has none in the sheet, or None for its file's own.

    One size `given` for a whole study is meant for the scans that lack one. It replaces the files' own only
    if they all say the same, since then it can have no other purpose. `doubt` is why the file's own size
    is not believed.
    """
    if all(own) and not files_agree:
        return None
    if given is None and not all(own):
        raise InputError(
            f"It has no voxel size: give one in the sheet, or for all scans. {doubt or ''}".strip(),
            setting="voxel_size",
        )
    if given is not None and not files_agree:
        size = given_voxel_size(given, own, None)
        if any(
            its and not math.isclose(side, its, rel_tol=0.02) for side, its in zip(size, own, strict=True)
        ):
            said = ", ".join(
                f"{axis}={its:g}" for axis, its in zip("zyx"[-len(own) :], own, strict=True) if its
            )
            raise InputError(
                f"Its file says {said} µm, unlike the size given for all: give its own in the sheet."
            )
    return given


def is_same_grid(a: VoxelSize, b: VoxelSize) -> bool:
    return len(a) == len(b) and all(
        math.isclose(*sides, rel_tol=SAME_GRID) for sides in zip(a, b, strict=True)
    )


def grids_of(sizes: Sequence[VoxelSize]) -> list[VoxelSize]:
    """For each size, the commonest one that is the same grid."""
    grids: list[VoxelSize] = []
    for size, _ in Counter(sizes).most_common():
        if not any(is_same_grid(size, grid) for grid in grids):
            grids.append(size)
    return [next(grid for grid in grids if is_same_grid(size, grid)) for size in sizes]


def are_evenly_mixed(sizes: Sequence[VoxelSize], samples: Sequence[Hashable]) -> bool:
    """Whether each grid has the same share of every sample, so that it cannot pass for a difference."""
    grids, totals = grids_of(sizes), Counter(samples)
    counts = Counter(zip(grids, samples, strict=True))
    return all(
        len({Fraction(counts[grid, sample], total) for sample, total in totals.items()}) == 1
        for grid in set(grids)
    )


def coarsest(sizes: Sequence[VoxelSize]) -> VoxelSize:
    """The finest grid that none of `sizes` is coarser than, along any axis."""
    if len(set(map(len, sizes))) > 1:
        raise InputError("Stacks and pictures cannot be compared: make a study of each.")
    return tuple(map(max, zip(*sizes, strict=True)))


def resampled(scan: io.Scan, roi: Any, grid: VoxelSize, is_mask: bool) -> tuple[io.Scan, Any]:
    """A scan and its region on a coarser grid. Signal is averaged, and a mask is sampled."""
    from skimage.transform import resize_local_mean

    assert scan.voxel_size
    extent = np.multiply(scan.shape, scan.voxel_size)
    shape = tuple(np.maximum(np.rint(extent / grid), 1).astype(int).tolist())
    centres = np.ix_(
        *(
            ((np.arange(new) + 0.5) * old / new).astype(int)
            for old, new in zip(scan.shape, shape, strict=True)
        )
    )
    image, axes = np.asarray(scan.image()), "ZYX"[-len(shape) :]
    if image.ndim > len(shape):
        axes += "S"
    if is_mask:
        image = image[centres]
    else:
        means = resize_local_mean(image.astype(np.float32), shape, preserve_range=True)
        image = means.astype(image.dtype if "S" in axes else np.float32)
    if roi is not None:
        region = io.as_region(roi, scan.shape, depth_axis=scan.depth_axis)
        roi = io.Region({name: mask[centres] for name, mask in region.masks.items()}, region.source)
    return io.Scan(image, axes, tuple((extent / shape).tolist())), roi
