"""Where the model is unsure, and how far that could move the metrics."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from napari_vangan import morphometry
from napari_vangan.progress import Work, subprogress

FLOOR = 0.1  # below this probability a voxel is plainly background
CELL = 4  # voxels along each side of the cells that doubt is summed in
ODDS = 4  # the range's thresholds multiply and divide the chosen one's odds by this

RANGE_COVERS = (
    "A range is what the metric becomes with a stricter and a looser threshold. It is no confidence "
    "interval: it leaves out vessels that the scan does not show, mistakes that the model is sure of, "
    "a wrong voxel size, and differences between scans."
)


def doubt_map(probability: Any, threshold: float = 0.5, corrections: np.ndarray | None = None) -> np.ndarray:
    """How doubtful the mask is, in and beside the vessels.

    Every vessel's wall is a little uncertain. So the doubt is the share of wrong voxels that the model
    expects round each place, which is high only where it is unsure of a whole stretch.

    Parameters
    ----------
    probability : array
    threshold : float
    corrections : array, optional
        Corrected voxels are not doubted.

    Returns
    -------
    array of uint8
        From 0, for sure, to 255, where half of the voxels may be wrong.
    """
    from scipy import ndimage

    shape, floor = probability.shape, min(FLOOR, threshold)
    flat, values = [], []
    for index, plane in enumerate(map(np.asarray, probability)):
        flat.append((above := np.flatnonzero(plane > floor)) + index * plane.size)
        values.append(plane.ravel()[above])
    voxels, chance = np.array(np.unravel_index(np.concatenate(flat), shape)), np.concatenate(values)
    wrong = np.where(chance > threshold, 1 - chance, chance)
    if corrections is not None:
        wrong[corrections[tuple(voxels)] != 0] = 0
    grid = tuple(side // CELL + 1 for side in shape)
    cells = np.ravel_multi_index(tuple(voxels // CELL), grid)
    mistakes, counts = (
        ndimage.gaussian_filter(np.bincount(cells, weights, np.prod(grid)).reshape(grid).astype("f4"), 0.6)
        for weights in (wrong, None)
    )
    shares = ndimage.map_coordinates(
        mistakes / counts.clip(1e-6), (voxels + 0.5) / CELL - 0.5, order=1, mode="nearest"
    )
    doubt = np.zeros(shape, np.uint8)
    doubt[tuple(voxels)] = np.rint(255 * np.minimum(2 * shares, 1))
    if corrections is not None:
        doubt[corrections != 0] = 0
    return doubt


def ranging(
    threshold: float, summarise: Callable[[float], Work[Mapping[str, Any]]], summary: Mapping[str, Any]
) -> Work[dict[str, tuple[float, float]]]:
    """The least and greatest of each headline metric and count over three thresholds: see `RANGE_COVERS`.

    Parameters
    ----------
    threshold : float
        The one in use.
    summarise : callable
        Measures the mask at another threshold.
    summary : dict
        Of the mask at `threshold`.

    Returns
    -------
    Work of dict
    """
    summaries = [summary]
    for half, factor in enumerate((ODDS, 1 / ODDS)):
        moved = factor * threshold / (factor * threshold + 1 - threshold)
        summaries.append((yield from subprogress(summarise(moved), half / 2, (half + 1) / 2)))
    ranges = {}
    for key in (*morphometry.HEADLINE, "components", "loops"):
        values = [one[key] for one in summaries if one.get(key) is not None and np.isfinite(one[key])]
        if values and summary.get(key) in values:
            ranges[key] = min(values), max(values)
    return ranges
