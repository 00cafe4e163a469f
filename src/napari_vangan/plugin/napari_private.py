"""Every use of napari's private members. Check this file when the range of napari versions is widened."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from napari.layers import Labels


def unwrapped(viewer: Any) -> Any:
    """The viewer itself. Widgets get a proxy, whose layers are never identical to those in events."""
    return getattr(viewer, "__wrapped__", viewer)


class StrokeLabels(Labels):
    """A Labels layer that reports whole strokes, and redraws parts of itself.

    napari records only the voxels that a stroke changes. A correction must hold all that the stroke covered,
    or the rim of an erased blob would grow back at a lower threshold.
    """

    _type_string = "labels"  # so that napari saves and duplicates it as an ordinary Labels layer

    def __init__(self, data: np.ndarray, **options: Any) -> None:
        self._shape = data.shape
        self._dabs: list[np.ndarray] = []  # flat indices
        super().__init__(data, **options)
        self.events.paint.connect(self._stroke_ended)

    def painted(self, indices: np.ndarray) -> None:
        """Called after each stroke, fill or polygon, with the flat indices of the voxels under it."""
        raise NotImplementedError

    @property
    def mid_stroke(self) -> bool:
        return bool(self._dabs)

    @property
    def raw_data(self) -> Any:
        """`data`, without running a subclass's getter."""
        return self._data

    def slice_in_view(self) -> tuple[Any, ...] | None:
        """The index of the slice on screen, or None if the view is not of just one."""
        point = np.round(self._slicing_state.data_slice.point)  # NaN along the displayed axes
        if np.isnan(point).all() or self.projection_mode != "none":
            return None
        inside = np.clip(point, 0, np.array(self._shape) - 1)
        return tuple(slice(None) if np.isnan(index) else int(index) for index in inside)

    def redraw(self, box: tuple[slice, ...] | None = None) -> None:
        """Show changes inside `box` as a brush stroke does: `refresh` would place the whole layer again."""
        if self.visible and np.may_share_memory(self._slice.image.view, self._data):
            self._updated_slice = box or tuple(slice(0, side) for side in self._shape)
            self._partial_labels_refresh()
        else:
            self.refresh(extent=False, thumbnail=False)

    def data_setitem(self, indices: Any, value: Any, refresh: bool = True) -> None:
        super().data_setitem(indices, value, refresh)
        self._dabs.append(np.ravel_multi_index(indices, self._shape, mode="wrap").ravel())
        if not self._staged_history:  # or else napari announces the end of the block that this is part of
            self._stroke_ended()

    def _get_level_shapes(self) -> list[tuple[int, ...]]:
        return [self._shape]  # napari asks at every draw, through `data`

    def _apply_mask_to_data(self, data: Any, mask: Any, new_label: int, volume_slice: Any) -> Any:
        # Outside a drag, napari would announce the stroke before it has written the voxels.
        with nullcontext() if self._block_history else self.block_history():
            changed = super()._apply_mask_to_data(data, mask, new_label, volume_slice)
            if changed is not None:
                covered = changed if self.preserve_labels else mask
                corner = [side.start or 0 for side in volume_slice]
                self._dabs.append(np.ravel_multi_index(tuple((np.argwhere(covered) + corner).T), self._shape))
        return changed

    def _abort_stroke(self) -> None:
        self._dabs.clear()
        super()._abort_stroke()

    def _stroke_ended(self) -> None:
        dabs, self._dabs = self._dabs, []
        if dabs:
            self.painted(np.unique(np.concatenate(dabs)))
