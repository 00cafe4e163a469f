"""From the segmenter's second output to two smooth sheets: the surface, and the base of the epidermis."""

import numpy as np

from napari_vangan.inference.isotropic import IsotropicView
from napari_vangan.inference.resampling import Resampler
from napari_vangan.inference.tiling import sides

REACH = 6  # half-size voxels from a column's brightest epidermis that still belong to it
THINNEST = 0.3  # a column with less epidermis, in half-size voxels, shows none
FAINTEST = 0.04  # or with less than this, if the columns' peaks form one sheet, as over a dense bed
UNBROKEN = 0.9  # they do if this share of them lies within a voxel of their neighbours' median
COVERAGE = 0.4  # skin shows in at least this share of the columns
STRAY = 2.5  # a column that lies this far from its neighbours' median has found something else
SMOOTHING = 1.5


def skin_sheets(epidermis: np.ndarray, view: IsotropicView) -> tuple[np.ndarray, np.ndarray] | None:
    """The two depth maps of a `Segmentation`, or None if the scan shows no skin.

    `epidermis` covers `view` at half its size. Each column gives the centre and the thickness of its band.
    Columns that show none, as on a steep flank, take their neighbours'.
    """
    totals = epidermis.sum(axis=0)
    if np.mean(totals > FAINTEST) < COVERAGE:
        return None
    from scipy import ndimage

    peaks = epidermis.argmax(axis=0)
    unbroken = np.mean(np.abs(peaks - ndimage.median_filter(peaks, 7)) <= 1) >= UNBROKEN
    least = np.clip(np.median(totals) / 2, FAINTEST, THINNEST) if unbroken else THINNEST
    if np.mean(totals > least) < COVERAGE:
        return None
    z = np.arange(len(epidermis), dtype=np.float32)[:, None, None]
    band = epidermis * (np.abs(z - peaks.astype(np.float32)) <= REACH)
    thickness = band.sum(axis=0)
    centre = (band * z).sum(axis=0) / np.maximum(thickness, 1e-6)
    seen = thickness > least

    def spread(values: np.ndarray, known: np.ndarray) -> np.ndarray:
        return values[
            tuple(ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True))
        ]

    seen &= np.abs(centre - ndimage.median_filter(spread(centre, seen), 7, mode="nearest")) < STRAY
    if seen.mean() < COVERAGE:
        return None
    centre, thickness = (
        ndimage.gaussian_filter(spread(each, seen), SMOOTHING, mode="nearest") for each in (centre, thickness)
    )
    return _on_scan_grid(centre - thickness / 2, view), _on_scan_grid(centre + thickness / 2, view)


def _on_scan_grid(depths: np.ndarray, view: IsotropicView) -> np.ndarray:
    planes, *lateral = sides(view.box)
    cubes = depths.repeat(2, 0).repeat(2, 1)[: view.shape[1], : view.shape[2]]
    whole = [tuple(slice(0, side) for side in shape) for shape in (cubes.shape, lateral)]
    depths = Resampler(cubes.shape, tuple(lateral))(cubes, *whole)
    depths = (2 * depths + 1) * (planes / view.shape[0]) - 0.5 + view.box[0].start
    frame = [(side.start, size - side.stop) for side, size in zip(view.box, view.image.shape, strict=True)]
    depths = np.pad(depths, frame[1:], "edge").astype(np.float32)
    return np.ascontiguousarray(depths.T) if view.image.axis == 2 else depths
