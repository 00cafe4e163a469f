"""What a proofreading tool does to a mask."""

from dataclasses import dataclass

import numpy as np

VESSEL, NOT_VESSEL = 1, 2  # the values of corrections; 0 is untouched


@dataclass(frozen=True, eq=False, repr=False)
class Edit:
    """The few voxels that one use of a tool corrects.

    Attributes
    ----------
    index : tuple of arrays
        The voxels, as `numpy.nonzero` gives them.
    values : array of uint8
        `VESSEL` or `NOT_VESSEL` for each.
    """

    index: tuple[np.ndarray, ...]
    values: np.ndarray

    @property
    def added(self) -> int:
        return int(np.count_nonzero(self.values == VESSEL))

    @property
    def removed(self) -> int:
        return len(self.values) - self.added

    def onto(self, corrections: np.ndarray) -> np.ndarray:
        """A copy of `corrections` with this edit laid over them."""
        corrections = np.array(corrections, np.uint8)
        corrections[self.index] = self.values
        return corrections

    def __repr__(self) -> str:
        return f"Edit(added={self.added}, removed={self.removed})"
