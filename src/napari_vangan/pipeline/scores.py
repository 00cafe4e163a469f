"""How well a mask agrees with its label."""

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.morphometry import skeletonize
from napari_vangan.settings import VoxelSize


def _count(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask))


def _share(part: int, whole: int) -> float:
    """All of nothing is a full score."""
    return part / whole if whole else 1.0


def f1(mask: np.ndarray, truth: np.ndarray) -> float:
    return _share(2 * _count(mask & truth), _count(mask) + _count(truth))


def scores(mask: np.ndarray, truth: np.ndarray, voxel_size: VoxelSize | None = None) -> dict[str, float]:
    """F1, IoU, sensitivity, specificity and clDice of two boolean arrays."""
    if mask.shape != truth.shape:
        raise InputError(f"The mask is {mask.shape} and its label {truth.shape}: they must be the same size.")
    both, found, true = (_count(voxels) for voxels in (mask & truth, mask, truth))
    precision, recall = (
        _share(_count(line & other), _count(line))
        for line, other in ((skeletonize(mask, voxel_size), truth), (skeletonize(truth, voxel_size), mask))
    )
    return {
        "f1": f1(mask, truth),
        "iou": _share(both, found + true - both),
        "sensitivity": _share(both, true),
        "specificity": _share(mask.size - found - true + both, mask.size - true),
        "cldice": 2 * precision * recall / (precision + recall or 1),
    }
