"""The skin's surface and the epidermis as layers that can be painted on.

Nobody could paint every slice, so what a stroke does to the columns under it is carried smoothly into the
columns around them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from napari_vangan.morphometry.skin import depth_axis, depth_first
from napari_vangan.plugin import layers
from napari_vangan.plugin.history import History, SkinMaps
from napari_vangan.plugin.napari_private import StrokeLabels
from napari_vangan.plugin.segment.session import Session

COLOURS = {"epidermis": "#ff9e64", "surface": "#19e6a0"}
REACH_VOXELS = 12  # a stroke's effect on the columns around it fades over about this distance


def spread(changes: np.ndarray, edited: np.ndarray) -> np.ndarray:
    """The `changes` of the `edited` columns, as they reach the others: fading with distance."""
    from scipy import ndimage

    distances = ndimage.distance_transform_edt(~edited)
    # Smoothing less than the fade's reach keeps each side of a stroke to its own change.
    total, weight = (
        ndimage.gaussian_filter(each.astype(float), REACH_VOXELS / 2, truncate=8)
        for each in (np.where(edited, changes, 0), edited)
    )
    fade = np.exp(-0.5 * (distances / REACH_VOXELS) ** 2) * (distances < 3 * REACH_VOXELS)
    return fade * total / np.maximum(weight, 1e-30)


def moved_skin(skin: Any, role: str, voxels: np.ndarray, stroke: np.ndarray) -> SkinMaps | None:
    """The skin after a stroke on one of its layers, or None if the stroke says nothing of it.

    A stroke on the surface says where that is: along the stroke's middle. One on the epidermis makes the band
    reach further, or takes some of it away.
    """
    where = list(np.unravel_index(stroke, voxels.shape))
    depths = where.pop(depth_axis(skin.depth))
    columns = np.ravel_multi_index(where, skin.surface.shape)
    counts = np.bincount(columns, minlength=skin.surface.size).reshape(skin.surface.shape)
    if role == "epidermis":
        painted = skin.corrected(epidermis=voxels)
        wanted = painted.surface, painted.epidermis_base
    elif voxels.flat[stroke].any():
        depths = skin.planes - 1 - depths if skin.depth[0] == "-" else depths
        middles = np.bincount(columns, depths, counts.size).reshape(counts.shape) / counts.clip(1)
        wanted = middles, skin.epidermis_base
    else:
        return None
    top, base = (
        np.where(counts, new, old + spread(np.nan_to_num(new - old), counts > 0)).astype(np.float32)
        for old, new in zip((skin.surface, skin.epidermis_base), wanted, strict=True)
    )
    return top, np.fmax(base, top)


class SkinLayer(StrokeLabels):
    def __init__(
        self, data: np.ndarray, history: History, on_stroke: Callable[..., None], **options: Any
    ) -> None:
        self.history, self._on_stroke = history, on_stroke
        super().__init__(data, **options)

    def painted(self, indices: np.ndarray) -> None:
        self._on_stroke(self, indices)

    def undo(self) -> None:
        self.history.undo()

    def redo(self) -> None:
        self.history.redo()


class SkinLayers:
    def __init__(self, session: Session) -> None:
        self._session, self._viewer, self._scan = session, session.viewer, session.layer
        self._skin: Any = None
        session.corrected.connect(self._follow_history)
        self._maps: SkinMaps | None = None

    def display(self, skin: Any) -> None:
        """Draw a `morphometry.Skin`, or take the layers away."""
        before, self._skin = self._skin, skin
        if skin is None:
            layers.remove(self._viewer, self._scan, *COLOURS)
        elif skin is not before or not all(layers.find(self._viewer, self._scan, role) for role in COLOURS):
            self._draw()

    def face(self) -> None:
        """Turn the view so that the skin is seen in section."""
        if self._skin is not None and (layer := layers.find(self._viewer, self._scan, "surface")):
            layers.look_from_the_side(self._viewer, layer, depth_axis(self._skin.depth))

    def _draw(self) -> None:
        skin, history = self._skin, self._session.history
        self._maps = history.skin if history else None
        sheet = np.zeros(skin.shape, np.uint8)
        view, depths = depth_first(sheet, skin.depth), np.rint(skin.surface)
        columns = np.nonzero((depths >= 0) & (depths < len(view)))
        view[(depths[columns].astype(int), *columns)] = 1
        for role, voxels in (
            ("epidermis", np.array(skin.epidermis, np.uint8, order="C")),
            ("surface", sheet),
        ):
            layer = layers.find(self._viewer, self._scan, role)
            if layer is not None and layer.data.shape == voxels.shape and layer.history is history:
                layer.data = voxels
                continue
            style = {
                "colormap": layers.one_colour(COLOURS[role]),
                "opacity": 0.35 if role == "epidermis" else 0.9,
            }
            layer = layers.add(
                self._viewer, self._scan, role, SkinLayer, voxels, history, self._stroke, **style
            )
            layer.brush_size = 3

    def _stroke(self, layer: SkinLayer, indices: np.ndarray) -> None:
        maps = moved_skin(self._skin, str(layers.role_of(layer)), layer.data, indices)
        if maps is None or self._session.history is None:
            self._draw()
        else:
            self._session.history.move_skin(maps)

    def _follow_history(self) -> None:
        history, result = self._session.history, self._session.latest
        if self._skin is not None and history and result and history.skin is not self._maps:
            surface, base = history.skin or (None, None)
            self.display(result.replace(surface=surface, epidermis_base=base).skin)
