"""A scan's corrections with their undo history, and the copy on disk that outlasts a crash."""

import logging
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from psygnal import Signal

from napari_vangan.io import atomic
from napari_vangan.models import catalog

logger = logging.getLogger(__name__)

SkinMaps = tuple[np.ndarray, np.ndarray]  # the surface and the base of the epidermis, as in `Segmentation`
UNDO_STEPS = 200
NO_VOXELS = np.zeros(0, np.intp)


@dataclass(frozen=True, eq=False)
class _State:
    """The values of some voxels, and the skin, at one moment."""

    indices: np.ndarray
    values: np.ndarray
    skin: SkinMaps | None


class History:
    """Corrections as `Result.corrections` holds them (0 untouched, 1 vessel, 2 not vessel), and skin edits.

    Voxels are named by flat indices, so an edit costs time and memory only for what it touches.
    """

    changed = Signal(object)  # the indices of the voxels concerned

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.values = np.zeros(shape, np.uint8)
        self.indices = NO_VOXELS  # of the corrected voxels, in order
        self.skin: SkinMaps | None = None  # None until the user moves it
        self._undo: list[_State] = []
        self._redo: list[_State] = []

    @property
    def empty(self) -> bool:
        return not self.indices.size and self.skin is None

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    def array(self) -> np.ndarray:
        """A copy of the corrections, which later edits leave alone."""
        copy = np.zeros(self.values.shape, np.uint8)
        copy.flat[self.indices] = self.values.flat[self.indices]
        return copy

    def correct(self, indices: np.ndarray, values: np.ndarray, skin: SkinMaps | None = None) -> None:
        """Give these voxels new values, and move the skin if one is given, as one step to undo."""
        new = self.values.flat[indices] != values
        if new.any() or skin:
            self._do(_State(indices[new], values[new].astype(np.uint8), skin or self.skin))

    def move_skin(self, skin: SkinMaps) -> None:
        self.correct(NO_VOXELS, NO_VOXELS, skin)

    def clear(self) -> None:
        if not self.empty:
            self._do(_State(self.indices, np.zeros(len(self.indices), np.uint8), None))

    def undo(self) -> None:
        if self._undo:
            self._restore(self._undo.pop(), self._redo)

    def redo(self) -> None:
        if self._redo:
            self._restore(self._redo.pop(), self._undo)

    def forget_steps(self) -> None:
        self._undo.clear()
        self._redo.clear()

    def _do(self, state: _State) -> None:
        self._redo.clear()
        del self._undo[: -UNDO_STEPS + 1]
        self._restore(state, self._undo)

    def _restore(self, state: _State, earlier: list[_State]) -> None:
        earlier.append(_State(state.indices, self.values.flat[state.indices], self.skin))
        self.values.flat[state.indices], self.skin = state.values, state.skin
        touched = np.union1d(self.indices, state.indices)
        self.indices = touched[self.values.flat[touched] != 0]
        self.changed.emit(state.indices)


def recovery_path(key: str) -> Path:
    """Where the corrections of the scan with this fingerprint wait until they are exported."""
    return catalog.home() / "unexported corrections" / f"{key}.npz"


def keep(history: History, path: Path) -> None:
    """Bring the recovery copy up to date."""
    if history.empty:
        path.unlink(missing_ok=True)
        return
    arrays: dict[str, Any] = {"indices": history.indices, "values": history.values.flat[history.indices]}
    with atomic(path) as partial, partial.open("wb") as file:
        np.savez(file, shape=history.values.shape, skin=np.array(history.skin or ()), **arrays)


def recover(history: History, path: Path) -> bool:
    """Lay a recovery copy over the present corrections, and say whether there was one."""
    try:
        with np.load(path) as kept:
            if tuple(kept["shape"]) != history.values.shape:
                return False
            history.correct(kept["indices"], kept["values"], tuple(kept["skin"]) or None)
    except FileNotFoundError:
        return False
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        logger.warning("The unexported corrections in %s cannot be read", path)
        return False
    return True
