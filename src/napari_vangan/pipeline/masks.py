"""From probabilities and a user's corrections to a mask."""

from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.proofreading import NOT_VESSEL, VESSEL
from napari_vangan.settings import Settings

BINS = 256


def make_mask(probabilities: Any, settings: Settings) -> np.ndarray:
    return drop_small(np.asarray(probabilities) > float(settings.threshold), settings.min_size)


def drop_small(mask: np.ndarray, min_size: int) -> np.ndarray:
    """`mask` less its objects of fewer than `min_size` voxels. Voxels that share a corner are one object."""
    if min_size <= 1:
        return mask
    from scipy import ndimage

    mask = np.asarray(mask, dtype=bool)
    labels = ndimage.label(mask, np.ones((3,) * mask.ndim))[0][mask]
    kept = np.zeros_like(mask)
    kept[mask] = (np.bincount(labels) >= min_size)[labels]
    return kept


def checked_corrections(corrections: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """A private uint8 copy of `corrections`, or None if they correct nothing."""
    if corrections is None:
        return None
    given = np.asarray(corrections)
    if given.shape != shape:
        raise InputError(
            f"The corrections have shape {given.shape} but the scan has {shape}: make them on this scan.",
            setting="corrections",
        )
    marked = np.flatnonzero(given != 0)
    values = given.flat[marked]
    if not np.isin(values, (VESSEL, NOT_VESSEL)).all():
        raise InputError(
            "Corrections may hold only 0 (untouched), 1 (vessel) and 2 (not vessel).", setting="corrections"
        )
    copy = np.zeros(shape, np.uint8)  # takes memory only where it is written to
    copy.flat[marked] = values
    return copy if len(marked) else None


def apply_corrections(mask: np.ndarray, corrections: np.ndarray | None) -> np.ndarray:
    return mask if corrections is None else (mask & (corrections == 0)) | (corrections == VESSEL)


def corrections_between(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The corrections that turn one boolean mask into the other."""
    corrections = np.zeros(before.shape, np.uint8)
    changed = np.flatnonzero(before != after)
    corrections.flat[changed] = np.where(after.flat[changed], VESSEL, NOT_VESSEL)
    return corrections


def histogram(probabilities: Any) -> np.ndarray:
    """The number of voxels in each of `BINS` equal bins from 0 to 1."""
    counts = np.zeros(BINS, dtype=np.int64)
    for plane in probabilities if probabilities.ndim > 2 else [probabilities]:  # spares a copy of the volume
        values = np.asarray(plane, dtype=np.float32)
        above = values[values >= 1 / BINS]  # nearly all are in the first bin
        counts += np.bincount(np.minimum(above * BINS, BINS - 1).astype(np.uint8), minlength=BINS)
        counts[0] += values.size - above.size
    return counts


def auto_threshold(probabilities: Any) -> float:
    """Otsu's threshold, or the default one where Otsu's would only split the background in two."""
    from skimage.filters import threshold_otsu

    counts = histogram(probabilities)
    if np.count_nonzero(counts) < 2:
        return Settings.threshold
    last_low = int(threshold_otsu(hist=(counts, np.arange(BINS))))
    high = last_low + 1 + np.flatnonzero(counts[last_low + 1 :])
    if np.average(high + 0.5, weights=counts[high]) / BINS <= Settings.threshold:
        return Settings.threshold
    return float(last_low + 1 + high[0]) / 2 / BINS  # the middle of any gap between the two classes
