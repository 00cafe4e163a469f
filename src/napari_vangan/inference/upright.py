"""An array seen with depth increasing along its first axis, whichever way it is stored."""

from typing import Any, TypeVar

import numpy as np

from napari_vangan.inference.tiling import Box

T = TypeVar("T")


class Upright:
    """Swaps the depth axis with the first, and reverses it if need be. Lazy arrays stay lazy.

    A swap takes a stack that is stored as (x, y, z) back to (z, y, x) exactly.
    """

    def __init__(self, array: Any, depth: str) -> None:
        self.array, self.axis, self.reversed = array, "zyx".index(depth[1]), depth[0] == "-"
        self.shape = self.swapped(tuple(array.shape))

    def swapped(self, values: tuple[T, ...]) -> tuple[T, ...]:
        """One value for each axis, from the stored order to the upright one or back."""
        order = [0, 1, 2]
        order[0], order[self.axis] = self.axis, 0
        return tuple(values[axis] for axis in order)

    def upright_box(self, stored: Box) -> Box:
        return self._mirrored(self.swapped(stored))

    def stored_box(self, upright: Box) -> Box:
        return self.swapped(self._mirrored(upright))

    def _mirrored(self, box: Box) -> Box:
        planes = range(self.shape[0])[box[0]]
        if not (self.reversed and planes):
            return box
        last = self.shape[0] - 1
        return slice(last - planes[-1], last - planes[0] + 1, box[0].step), *box[1:]

    def __getitem__(self, box: Box) -> np.ndarray:
        block = np.swapaxes(np.asarray(self.array[self.stored_box(box)]), 0, self.axis)
        return block[::-1] if self.reversed else block

    def __setitem__(self, box: Box, block: np.ndarray) -> None:
        self.array[self.stored_box(box)] = np.swapaxes(block[::-1] if self.reversed else block, 0, self.axis)
