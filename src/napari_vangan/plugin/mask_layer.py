"""A Labels layer that follows a threshold and keeps what is painted on it.

Its data is an ordinary array. A slider step thresholds only the slice on screen, and the rest catches up
when anything asks for `data`. A correction is a voxel under a brush stroke, one that a script set to a
number, or any that differs from what the threshold last gave it.
"""

import threading
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels

from napari_vangan.errors import InputError
from napari_vangan.pipeline.masks import make_mask
from napari_vangan.settings import Settings

QUICK_VOXELS = 2_000_000  # small objects are dropped from this many without a worker


class _Watched(np.ndarray):
    """An array that notes where it is set to a number, even if those voxels do not change."""

    painted: np.ndarray | None = None  # not handed on to views and copies

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, value)
        if self.painted is not None and np.ndim(value) == 0:
            self.painted[key] = True

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array


class MaskLayer(Labels):
    _type_string = "labels"

    def __init__(self, probabilities: np.ndarray, settings: Settings, **options: Any) -> None:
        self.probabilities, self.settings = probabilities, settings
        self._voxels: np.ndarray = np.zeros(probabilities.shape, np.uint8)
        self._automatic = np.zeros(probabilities.shape, bool)  # what the threshold last gave each voxel
        self._painted = np.zeros(probabilities.shape, bool)
        self._sieved: np.ndarray | None = None  # the mask less its small objects, once that is known
        self._behind, self._stepping = True, False
        self._catching_up = threading.Lock()  # napari reads layers from other threads too
        watched = self._voxels.view(_Watched)
        watched.painted = self._painted
        super().__init__(watched, **options)

    @property
    def data(self) -> Any:
        with self._catching_up:
            if self._behind and not self._stepping:
                for plane in range(len(self._voxels)) if self._voxels.ndim == 3 else [slice(None)]:
                    self._threshold(plane)
                self._behind = False
        return self._data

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
        """Whether small objects are still to be dropped, by passing `make_mask`'s result to `cut`."""
        return self.settings.min_size > 1 and self._sieved is None

    def cut(self, settings: Settings, sieved: np.ndarray | None = None) -> None:
        """Show the mask that `settings` give, under the corrections."""
        if sieved is None and settings.min_size > 1 and self._voxels.size <= QUICK_VOXELS:
            sieved = make_mask(self.probabilities, settings)
        with self._catching_up:
            self.settings, self._sieved, self._behind = settings, sieved, True
        on_screen = self._on_screen()
        if on_screen is not None:
            self._threshold(on_screen)
            self._stepping = True
        try:
            if self._stepping and self.visible and np.may_share_memory(self._slice.image.view, self._voxels):
                # Redraw as a brush stroke does: a refresh spends most of a step placing the layer again.
                self._updated_slice = tuple(slice(0, side) for side in self.probabilities.shape)
                self._partial_labels_refresh()
            else:
                self.refresh(extent=False, thumbnail=False)
        finally:
            self._stepping = False

    def snapshot(self) -> tuple[np.ndarray, int]:
        """The finished mask, and the number of voxels in which corrections make it differ."""
        if self.needs_sieving:
            self.cut(self.settings, make_mask(self.probabilities, self.settings))
        mask = np.asarray(self.data) != 0
        return mask, int(np.count_nonzero(mask != self._automatic))

    def painted_in(self) -> np.ndarray:
        """The voxels that only a correction makes vessel."""
        return (np.asarray(self.data) != 0) & ~self._automatic

    def clear_corrections(self) -> None:
        self.data[...] = self._automatic
        self._painted[...] = False
        self._reset_history()
        self.refresh(extent=False)

    def _threshold(self, key: Any) -> None:
        voxels, automatic, painted = self._voxels[key], self._automatic[key], self._painted[key]
        if (changed := voxels != automatic.view(np.uint8)).any():
            painted |= changed
        if self._sieved is None:
            automatic[...] = make_mask(self.probabilities[key], replace(self.settings, min_size=0))
        else:
            automatic[...] = self._sieved[key]
        np.copyto(voxels, automatic.view(np.uint8), where=~painted if painted.any() else True)

    def _on_screen(self) -> tuple[Any, ...] | None:
        """The index of the slice in view, or None if it is not just one."""
        point = np.round(self._slicing_state.data_slice.point)  # NaN along the displayed axes
        if np.isnan(point).all() or self.projection_mode != "none":
            return None
        inside = np.clip(point, 0, np.array(self._voxels.shape) - 1)
        return tuple(slice(None) if np.isnan(index) else int(index) for index in inside)

    def _get_level_shapes(self) -> list[tuple[int, ...]]:
        return [self._voxels.shape]  # asked for at each draw, which needs no catching up

    def _apply_mask_to_data(self, data: Any, mask: Any, new_label: int, volume_slice: Any) -> Any:
        # napari notes only the voxels that change, so an erased blob's rim would grow back.
        changed = super()._apply_mask_to_data(data, mask, new_label, volume_slice)
        if changed is not None:
            self._painted[volume_slice] |= mask
        return changed

    def undo(self) -> None:
        places = [atom[0] for atom in self._undo_history[-1]] if self._undo_history else []
        super().undo()
        for place in places:  # earlier corrections there still differ from the threshold's, and so stay
            self._painted[place] = False
