"""The user's folders of scans and of unpaired masks: checking them, and drawing patches from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.inference.acquisition import consensus, find_acquisition
from napari_vangan.inference.isotropic import AS_STORED, IsotropicView
from napari_vangan.inference.normalise import sample_rows
from napari_vangan.inference.predictor import Predictor
from napari_vangan.inference.resampling import Resampler, cube_shape
from napari_vangan.models import catalog
from napari_vangan.progress import Progress, Work
from napari_vangan.settings import Acquisition, Settings, VoxelSize, checked_voxel_size
from napari_vangan.training import patches
from napari_vangan.training.reports import FolderCheck

BLOCK = (128, 192, 192)  # the most of one file that is held in memory
IDENTIFIED = 7  # the most scans whose acquisition is looked at


@dataclass(frozen=True)
class Stack:
    path: Path
    voxel_size: VoxelSize | None
    acquisition: Acquisition = AS_STORED
    wide: bool = False  # as for `IsotropicView`

    @property
    def cube_size(self) -> float:
        """The side of a voxel of `view`, in µm."""
        assert self.voxel_size is not None
        return self.acquisition.scale * min(
            np.delete(self.voxel_size, "zyx".index(self.acquisition.depth[1]))
        )

    def view(self) -> IsotropicView:
        return IsotropicView(
            io.read(self.path, lazy=True).image(), self.voxel_size, self.acquisition, wide=self.wide
        )


def checking_scans(folder: Path, voxel_size: Sequence[float] | float | None) -> Work[list[Stack]]:
    """The stacks to learn from. What is not a scan is skipped and listed; a bad scan is refused by name."""
    given = None if voxel_size is None else checked_voxel_size(voxel_size, 3)

    def examine(path: Path) -> Stack | str:
        scan = io.read(path, lazy=True)
        if "Z" not in scan.axes or min(scan.image().shape) < 3:
            return "a picture, not a stack"
        stack = Stack(path, given or scan.voxel_size)
        view = IsotropicView(scan.image(), stack.voxel_size)
        rows = sample_rows(view.image, view.box)
        low, high = np.nanmin(rows), np.nanmax(rows)
        if not np.any((rows > low) & (rows < high)):
            return "a mask, not a scan" if low < high else "blank"
        return stack

    return (yield from _checking(folder, "scans", examine))


def as_seen_by(settings: Settings, stacks: Sequence[Stack]) -> list[Stack]:
    """The stacks as the settings' model is to see them, with one acquisition for all."""
    predictor = Predictor(catalog.resolve(settings.model, 3), "cpu")
    acquisition = consensus(
        find_acquisition(io.read(stack.path, lazy=True).image(), stack.voxel_size, settings, predictor)
        for stack in stacks[:: -(-len(stacks) // IDENTIFIED)]
    )
    return [replace(stack, acquisition=acquisition, wide=predictor.knows_tissue) for stack in stacks]


def checking_masks(folder: Path) -> Work[list[Stack]]:
    def examine(path: Path) -> Stack | str:
        if "Z" not in io.read(path, lazy=True).axes:
            return "a picture, not a stack"
        mask = io.read_mask(path)
        return Stack(path, mask.voxel_size) if mask.data.any() else "holds no vessel"

    return (yield from _checking(folder, "masks", examine))


def _checking(folder: Path, kind: str, examine: Callable[[Path], Stack | str]) -> Work[list[Stack]]:
    paths, skipped = io.find_scans(folder, masks=kind == "masks")
    stacks = []
    for count, path in enumerate(paths):
        yield Progress(f"Checking the {kind}", count / len(paths))
        try:
            verdict = examine(path)
        except InputError as error:
            raise error if path.name in str(error) else InputError(f"{path.name}: {error}") from None
        if isinstance(verdict, str):
            skipped[path] = verdict
        else:
            stacks.append(verdict)
    if not stacks:
        reasons = "".join(f" ({path.name}: {reason})" for path, reason in list(skipped.items())[:3])
        raise InputError(f"{folder} holds no 3D {kind} to learn from{reasons}: choose the folder of stacks.")
    yield Progress(f"Checking the {kind}", 1, FolderCheck([stack.path for stack in stacks], skipped))
    return stacks


def split(stacks: Sequence[Stack], seed: int) -> tuple[list[Stack], list[Stack], list[Stack]]:
    """Training, validation and test stacks: a tenth for testing, and the rest 80 to 20, as in the paper."""
    order = [stacks[i] for i in np.random.default_rng(seed).permutation(len(stacks))]
    tests = max(round(0.1 * len(order)), len(order) > 2)
    checks = tests + int(0.2 * (len(order) - tests))
    return order[checks:], order[tests:checks], order[:tests]


def fingerprint(stacks: Sequence[Stack]) -> list[Any]:
    return [[stack.path.name, stack.path.stat().st_size, list(stack.voxel_size or ())] for stack in stacks]


def random_block(volume: Any, rng: np.random.Generator) -> np.ndarray:
    return volume[patches.random_box(volume.shape, BLOCK, rng)]


def mask_block(stack: Stack, rng: np.random.Generator) -> np.ndarray:
    """Part of a mask, in cubic voxels."""
    mask = io.read_mask(stack.path).data
    resampler = Resampler(mask.shape, cube_shape(mask.shape, stack.voxel_size))
    for _ in range(8):
        box = patches.random_box(resampler.target, BLOCK, rng)
        held = resampler.needs(box)
        if mask[held].any():
            break
    return resampler(mask[held].astype(np.float32), held, box) > 0.5
