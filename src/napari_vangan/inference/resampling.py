"""Moving between a scan's own grid and a grid of cubes, one tile at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.inference.tiling import Box

MAX_ANISOTROPY = 50
TOLERANCE = 0.02  # voxels this close to cubes are taken as they are


def cube_shape(shape: Sequence[int], voxel_size: Sequence[float] | None, scale: float = 1) -> tuple[int, ...]:
    """The shape that covers the same box with cubes of `scale` times the finer lateral spacing."""
    voxel_size = voxel_size or (1,) * len(shape)
    if max(voxel_size) > MAX_ANISOTROPY * min(voxel_size):
        raise InputError(
            f"The voxel's sides {tuple(voxel_size)} differ more than {MAX_ANISOTROPY}-fold: "
            "check that all are in µm.",
            setting="voxel_size",
        )
    ratios = [size / min(voxel_size[-2:]) / scale for size in voxel_size]
    return tuple(
        n if abs(r - 1) < TOLERANCE else max(round(n * r), 1) for n, r in zip(shape, ratios, strict=True)
    )


@dataclass(frozen=True)
class Resampler:
    """From one grid to another over the same box: averaging where it is coarser, linear where it is finer."""

    source: tuple[int, ...]
    target: tuple[int, ...]

    def needs(self, box: Box) -> Box:
        """The source voxels that the target voxels in `box` are made from."""
        return tuple(
            side
            if n == m
            else slice(
                max(math.floor(side.start * n / m - 0.5), 0), min(math.ceil(side.stop * n / m + 0.5), n)
            )
            for side, n, m in zip(box, self.source, self.target, strict=True)
        )

    def covered(self, box: Box) -> Box:
        """The target voxels that start within a box of source voxels. Boxes that tile still tile."""
        return tuple(
            slice(-(-side.start * m // n), -(-side.stop * m // n))
            for side, n, m in zip(box, self.source, self.target, strict=True)
        )

    def __call__(self, block: np.ndarray, held: Box, wanted: Box) -> np.ndarray:
        """The target voxels `wanted`, from a `block` that is the source voxels `held`."""
        axes = list(zip(self.source, self.target, held, wanted, strict=True))
        block = block[
            tuple(
                slice(want.start - have.start, want.stop - have.start) if n == m else slice(None)
                for n, m, have, want in axes
            )
        ]
        for axis, (n, m, have, want) in enumerate(axes):
            if n == m:
                continue
            from scipy.sparse import csr_array

            centres = (np.arange(want.start, want.stop)[:, None] + 0.5) * n / m
            reach, starts = max(n / m, 1) / 2, np.arange(have.start, have.stop)
            weights = np.maximum(
                np.minimum(centres + reach, starts + 1) - np.maximum(centres - reach, starts), 0
            )
            weights /= weights.sum(axis=1, keepdims=True)
            lines = np.moveaxis(block, axis, 0)
            mixed = csr_array(weights.astype(np.float32)) @ lines.reshape(len(lines), -1)
            block = np.moveaxis(mixed.reshape(-1, *lines.shape[1:]), 0, axis)
        return block
