"""Cutting random patches for training."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np
import torch

T = TypeVar("T")
VESSEL_BIAS = 0.9  # the chance that a patch with no vessel is drawn again


class Pool(Generic[T]):
    """A moving window over an endless series of costly items. Its contents follow from the step alone."""

    def __init__(
        self,
        make: Callable[[np.random.Generator], T],
        seed: Sequence[int],
        size: int,
        steps_each: int,
        lead: int = 3,
    ):
        """It starts with `lead` items, gains one every `steps_each` steps, and holds `size` at most."""
        self.lead = lead
        self.make, self.seed, self.size, self.steps_each = make, seed, size, steps_each
        self.items: dict[int, T] = {}

    def draw(self, step: int, rng: np.random.Generator) -> T:
        newest = step // self.steps_each + self.lead
        oldest = max(newest - self.size, 0)
        self.items = {number: item for number, item in self.items.items() if number >= oldest}
        number = int(rng.integers(oldest, newest))
        if number not in self.items:
            self.items[number] = self.make(np.random.default_rng([*self.seed, number]))
        return self.items[number]


def random_box(shape: Sequence[int], size: Sequence[int], rng: np.random.Generator) -> tuple[slice, ...]:
    """A box of `size` within `shape`, or all of an axis that is shorter."""
    starts = [int(rng.integers(max(side - length, 0) + 1)) for side, length in zip(shape, size, strict=True)]
    return tuple(
        slice(start, min(start + n, side)) for start, n, side in zip(starts, size, shape, strict=True)
    )


def cut(
    volumes: Sequence[np.ndarray],
    shape: Sequence[int],
    rng: np.random.Generator,
    vessels: np.ndarray | None = None,
    *,
    flips: bool = True,
) -> list[np.ndarray]:
    """The same random patch of each volume, turned about the depth axis, and mirrored out if too small."""
    turns, flip = int(rng.integers(4)), int(rng.choice([1, -1])) if flips else 1
    if turns % 2:
        shape = (*shape[:-2], shape[-1], shape[-2])
    for _ in range(8):
        box = random_box(volumes[0].shape, shape, rng)
        if vessels is None or vessels[box].any() or rng.random() > VESSEL_BIAS:
            break
    return [np.rot90(mirror_pad(volume[box], shape)[..., ::flip], turns, (-2, -1)) for volume in volumes]


def mirror_pad(patch: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Mirrored out to `shape`."""
    if patch.shape == tuple(shape):
        return patch
    return np.pad(patch, [(0, n - m) for n, m in zip(shape, patch.shape, strict=True)], "symmetric")


def batch(
    patches: Sequence[np.ndarray], device: torch.device, dtype: torch.dtype = torch.float32
) -> torch.Tensor:
    """With a channel axis."""
    return torch.from_numpy(np.ascontiguousarray(np.stack(patches)))[:, None].to(device, dtype)
