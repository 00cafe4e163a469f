"""Chunked arrays that stay on disk."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.io.checks import check_claim, reading

SMALL_BYTES = 2**26  # an array this small is read whole sooner than Dask is imported
MAPPED_BYTES = 2**30  # the most that is mapped into memory for good
_BLOCK = "4MiB"  # small enough that a tile reads little beyond itself
_MAPPED_CHUNK = (16, 256, 256)


class _Guarded:
    """A damaged chunk shows only when it is read, long after the file was opened."""

    def __init__(self, array: Any, path: Path) -> None:
        self.array, self.path = array, path
        self.shape, self.ndim, self.dtype = array.shape, array.ndim, array.dtype.newbyteorder("=")

    def __getitem__(self, key: Any) -> np.ndarray:
        with reading(self.path):
            return np.asarray(self.array[key], self.dtype)


class _Remapped:
    """Maps a file anew for each read. The pages of a lasting map would add up in the process's memory."""

    def __init__(self, mapping: Callable[[], np.ndarray]) -> None:
        self.mapping, whole = mapping, mapping()
        self.shape, self.ndim, self.dtype = whole.shape, whole.ndim, whole.dtype
        self.chunks = tuple(map(min, self.shape, ((1,) * self.ndim + _MAPPED_CHUNK)[-self.ndim :]))

    def __getitem__(self, key: Any) -> np.ndarray:
        return np.array(self.mapping()[key])


def mapped(mapping: Callable[[], np.ndarray], path: Path) -> Any:
    """An array on disk, from a function that maps it into memory."""
    array = mapping()
    return lazily(_Remapped(mapping), path) if array.nbytes > MAPPED_BYTES else array


def lazily(array: Any, path: Path) -> Any:
    """A Dask array over a chunked one, such as Zarr's."""
    import dask.array as da

    check_claim(path, array.shape, array.dtype, lazy=True)
    check_claim(path, array.chunks, array.dtype)
    guarded = _Guarded(array, path)
    chunks = da.core.normalize_chunks(
        "auto", array.shape, limit=_BLOCK, dtype=guarded.dtype, previous_chunks=array.chunks
    )
    meta = np.empty((0,) * array.ndim, guarded.dtype)
    return da.from_array(guarded, chunks, name=False, fancy=False, meta=meta)
