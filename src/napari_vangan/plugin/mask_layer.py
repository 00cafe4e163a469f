"""A Labels layer that shows thresholded probabilities under the user's corrections.

The corrections live in a `History`: painting adds to it, undo and redo act on it, and the layer only draws
it. `data` is an ordinary array. A slider step thresholds only the slice on screen, and the rest catches up
when anything asks for `data`.
"""

import threading
from functools import lru_cache
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.pipeline import masks
from napari_vangan.plugin.history import History
from napari_vangan.plugin.napari_private import StrokeLabels
from napari_vangan.settings import Settings

QUICK_VOXELS = 2_000_000  # small objects are dropped from this many without a worker
SET_BY_SCRIPT = 255


@lru_cache(maxsize=1)
def _threshold_only(threshold: float) -> Settings:
    """Checking settings takes longer than thresholding a slice."""
    return Settings(threshold=threshold)


class _Watched(np.ndarray):
    """An array that notes where a script sets it to a number, even if those voxels do not change."""

    drawn: np.ndarray | None = None  # not handed on to views and copies

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, value)
        if self.drawn is not None and np.ndim(value) == 0:
            self.drawn[key] = SET_BY_SCRIPT if value != SET_BY_SCRIPT else 0

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array


class MaskLayer(StrokeLabels):
    def __init__(self, probability: np.ndarray, settings: Settings, history: History, **options: Any) -> None:
        self.probability, self.settings, self.history = probability, settings, history
        self._voxels = np.zeros(probability.shape, np.uint8)
        self._drawn = np.zeros(probability.shape, np.uint8)  # a voxel that differs from this was edited
        self._sieved: np.ndarray | None = None  # the mask less its small objects, once that is known
        self._behind, self._stepping = True, False
        self._catching_up = threading.RLock()  # napari reads layers from other threads too
        watched = self._voxels.view(_Watched)
        watched.drawn = self._drawn
        super().__init__(watched, **options)
        history.changed.connect(self._draw_corrections)

    @property
    def data(self) -> Any:
        with self._catching_up:
            if self._behind and not self._stepping:
                self._behind = False
                for plane in self._planes():
                    self._threshold(plane)
        return self.raw_data

    @data.setter
    def data(self, data: Any) -> None:
        if data.shape != self._voxels.shape:
            raise InputError(
                f"This mask has its scan's shape, {self._voxels.shape}: add a new layer instead."
            )
        self.data[...] = np.asarray(data) != 0
        self.refresh()
        self.events.data(value=self.data)

    @property
    def needs_sieving(self) -> bool:
        """Whether small objects are still to be dropped, by passing the finished mask to `show`."""
        return self.settings.min_size > 1 and self._sieved is None

    def show(self, settings: Settings, sieved: np.ndarray | None = None) -> None:
        """Draw the mask that `settings` give, under the corrections."""
        if sieved is None and settings.min_size > 1 and self._voxels.size <= QUICK_VOXELS:
            sieved = masks.make_mask(self.probability, settings)
        with self._catching_up:
            self.settings, self._sieved, self._behind = settings, sieved, True
        if (in_view := self.slice_in_view()) is None:
            self.refresh(extent=False, thumbnail=False)
            return
        self._threshold(in_view)
        self._stepping = True
        try:
            self.redraw()
        finally:
            self._stepping = False

    def painted(self, indices: np.ndarray) -> None:
        values = np.where(self._voxels.flat[indices], masks.VESSEL, masks.NOT_VESSEL)
        self._voxels.flat[indices] = self._drawn.flat[indices] = values == masks.VESSEL
        self.history.correct(indices, values)

    def take_script_edits(self) -> None:
        """Make corrections of any voxels that were written straight into `data`."""
        same = (np.array_equal(self._voxels[plane], self._drawn[plane]) for plane in self._planes())
        if not self.mid_stroke and not all(same):
            self.painted(np.flatnonzero(self._voxels != self._drawn))

    def refresh(self, *event: Any, **parts: Any) -> None:
        if not event and not parts:  # as a script calls it after writing into `data`
            self.take_script_edits()
        super().refresh(*event, **parts)

    def undo(self) -> None:
        self.take_script_edits()
        self.history.undo()

    def redo(self) -> None:
        self.history.redo()

    def _planes(self) -> Any:
        """Keys that cover the mask in pieces small enough to stay in the processor's cache."""
        return range(len(self._voxels)) if self._voxels.ndim == 3 else [slice(None)]

    def _corrected(self, key: Any) -> np.ndarray:
        if self._sieved is None:
            mask = masks.make_mask(self.probability[key], _threshold_only(self.settings.threshold))
        else:
            mask = self._sieved[key]
        return masks.apply_corrections(mask, self.history.values[key]) if self.history.indices.size else mask

    def _threshold(self, key: Any) -> None:
        """Draw a plane afresh, but for edits that are not yet corrections."""
        voxels, drawn, mask = self._voxels[key], self._drawn[key], self._corrected(key).view(np.uint8)
        unedited = True if np.array_equal(voxels, drawn) else voxels == drawn
        np.copyto(voxels, mask, where=unedited)
        np.copyto(drawn, mask, where=unedited)

    def _draw_corrections(self, indices: np.ndarray) -> None:
        if indices.size:
            where = np.unravel_index(indices, self._voxels.shape)
            self._voxels[where] = self._drawn[where] = self._corrected(where)
            self.redraw(tuple(slice(int(along.min()), int(along.max()) + 1) for along in where))
