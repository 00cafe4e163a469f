"""Images, tables and text, each written whole or not at all."""

import os
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.atomic import atomic
from napari_vangan.io.names import readable
from napari_vangan.settings import checked_voxel_size

if TYPE_CHECKING:
    import pandas as pd

_SLAB_BYTES = 2**26
# Where a spreadsheet would start a formula. Excel splits at semicolons in much of Europe.
_FORMULA = re.compile(r"(^|;)(?=\s*[=+\-@])")


def write_tiff(
    path: str | os.PathLike[str],
    array: Any,
    voxel_size: Sequence[float] | None,
    *,
    rgb: bool = False,
    compress: bool = False,
) -> None:
    """An ImageJ TIFF of a (z, y, x) or (y, x) array, with a last axis of colour if `rgb`.

    Booleans become 0 and 255, and number types that Fiji lacks become float32. The array may be lazy.
    Booleans are always compressed without loss, and other types if `compress`.
    """
    import tifffile

    ndim = array.ndim - rgb
    if ndim not in (2, 3) or 0 in array.shape:
        raise InputError(f"Cannot write an image of shape {array.shape}: give a 2D picture or a 3D stack.")
    metadata: dict[str, Any] = {"axes": "ZYX"[-ndim:] + "S" * rgb}
    resolution = None
    if voxel_size is not None:
        *depth, height, width = checked_voxel_size(voxel_size, ndim)
        resolution = (_per_micron(width), _per_micron(height))
        metadata["unit"] = "micron"
        if depth:
            metadata["spacing"] = depth[0]
    is_mask = array.dtype == bool
    compress = compress or is_mask
    dtype = np.dtype(np.uint8 if is_mask else array.dtype.char if array.dtype.char in "BHh" else np.float32)
    with atomic(path) as partial:
        tifffile.imwrite(
            partial,
            _planes(array if ndim == 3 else np.asarray(array)[None], dtype),
            shape=array.shape,
            dtype=dtype,
            imagej=True,
            photometric="rgb" if rgb else "minisblack",
            resolution=resolution,
            metadata=metadata,
            compression="zlib" if compress else None,
            compressionargs={"level": 1} if compress else None,
        )


def _planes(stack: Any, dtype: np.dtype) -> Iterator[np.ndarray]:
    """Slices in the file's type. They are fetched a slab at a time, as suits a chunked array."""
    step = max(1, _SLAB_BYTES // (4 * stack.shape[1] * stack.shape[2]))
    for start in range(0, stack.shape[0], step):
        for plane in np.asarray(stack[start : start + step]):
            yield plane * np.uint8(255) if plane.dtype == bool else np.ascontiguousarray(plane, dtype)


def _per_micron(size: float) -> tuple[int, int]:
    """Pixels per µm as a ratio of signed 32-bit numbers, which is what ImageJ reads."""
    ratio = Fraction(size).limit_denominator(max(1, int(1e9 / max(size, 1))))
    return ratio.denominator, ratio.numerator


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with atomic(path) as partial:
        partial.write_bytes(readable(text).encode("utf-8", "replace"))


def write_csv(path: str | os.PathLike[str], table: "pd.DataFrame") -> None:
    """A table that Excel opens with its accents, and in which no text runs as a formula."""
    safe = table.rename(columns=_as_text)
    for at, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "biuf":
            safe.isetitem(at, safe.iloc[:, at].astype(object).map(_as_text))
    text = safe.to_csv(index=False, lineterminator="\r\n")
    write_text(path, text if text.isascii() else "\ufeff" + text)  # Excel needs the mark to assume UTF-8


def _as_text(cell: Any) -> Any:
    return _FORMULA.sub(r"\1'", readable(str(cell))) if isinstance(cell, str | Path) else cell
