"""A summary for each of several regions of one scan."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from napari_vangan import io
from napari_vangan.morphometry.checks import NoTissueError, checked_mask, checked_region
from napari_vangan.morphometry.steps import measuring
from napari_vangan.progress import Work, finish, subprogress


def measure_regions(
    mask: Any, voxel_size: Sequence[float] | float | None, regions: Any, **options: Any
) -> pd.DataFrame:
    """Measure each of several regions, such as a tumour, its rim and the healthy side.

    Parameters
    ----------
    mask, voxel_size
        As for `measure`.
    regions : array, dict of arrays or path
        An image of labels, a mask for each name, or a file of labels or of named Fiji outlines.
    **options
        Any other option of `measure`. An `roi` narrows every region.

    Returns
    -------
    pandas.DataFrame
        A row for each region: its name in `region`, and its summary. A region that holds no tissue has only
        its name.
    """
    return finish(measuring_regions(mask, voxel_size, regions, **options))


def measuring_regions(
    mask: Any, voxel_size: Sequence[float] | float | None, regions: Any, **options: Any
) -> Work[pd.DataFrame]:
    """`measure_regions`, as a generator that yields its progress."""
    if voxel_size is None and isinstance(mask, io.Scan):
        voxel_size = mask.voxel_size
    mask, roi = checked_mask(mask), options.pop("roi", None)
    within = None if roi is None else checked_region(roi, mask.shape)
    masks = io.as_region(regions, mask.shape).masks
    rows = []
    for number, (name, region) in enumerate(masks.items()):
        work = measuring(mask, voxel_size, roi=region if within is None else region & within, **options)
        try:
            measured = yield from subprogress(work, number / len(masks), (number + 1) / len(masks))
            rows.append({"region": name, **measured.summary})
        except NoTissueError:
            rows.append({"region": name})
    return pd.DataFrame(rows)
