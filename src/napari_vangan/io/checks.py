"""Limits on what is read, and turning any reader's failure into one clear line."""

import errno
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.names import readable

GIB = 2**30
MAX_BYTES = 4 * GIB  # of pixels read into memory
MAX_LAZY_BYTES = 256 * GIB  # of pixels left on disk
MAX_DEFLATE_RATIO = 1032  # the most that zlib or gzip can shrink anything
_WINDOWS_OUT_OF_MEMORY = (8, 14, 1455)  # not enough memory or storage, and paging file too small

_inside_reader = ContextVar("inside_reader", default=False)
for _library in (
    "tifffile",
    "nibabel.global",
    "roifile",
    "pydicom",
):  # they would log what our error already says
    logging.getLogger(_library).addFilter(lambda _: not _inside_reader.get())


class NotAScanError(InputError):
    """A sound file or folder that holds something else. A study passes over it."""


def damaged(path: Path, detail: str) -> InputError:
    detail = " ".join(detail.split())[:120]
    return InputError(
        f"{path.name} is cut short, damaged or not what its name says ({detail}): copy or export it again."
    )


def size_text(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape))


def check_claim(path: Path, shape: Sequence[int], dtype: Any, *, lazy: bool = False) -> int:
    """Refuse a header that claims what we cannot use, before memory is taken. Returns the bytes claimed."""
    dtype = np.dtype(dtype)
    if dtype.kind not in "buif":
        kind = "complex numbers" if dtype.kind == "c" else "values that are not numbers"
        raise InputError(f"{path.name} holds {kind}: save the image as real numbers, such as its magnitude.")
    if min(shape, default=0) < 1:
        raise InputError(f"{path.name} holds an empty image: export it again.")
    claimed = math.prod(map(int, shape)) * dtype.itemsize
    limit = MAX_LAZY_BYTES if lazy else MAX_BYTES
    if claimed > limit:
        cure = "crop it" if lazy else "crop it, or open it lazily as a TIFF or OME-Zarr"
        raise InputError(
            f"{path.name} has {size_text(shape)} values ({claimed / GIB:,.1f} GiB), over the limit of "
            f"{limit // GIB} GiB: {cure}."
        )
    return claimed


def check_present(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist: check the name and the folder.")
    if not path.is_dir() and path.stat().st_size == 0:
        raise InputError(f"{path.name} is empty (0 bytes): copy or export it again.")


def _explained(path: Path, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    if isinstance(error, PermissionError):
        return InputError(
            f"Cannot open {path} (permission denied): close it in other programs, or ask for access to it."
        )
    if _is_out_of_memory(error):
        return InputError(
            f"{path.name} is too large for this computer's free memory: close other programs, or crop it."
        )
    return damaged(path, str(error) or type(error).__name__)


def _is_out_of_memory(error: BaseException | None) -> bool:
    """Mapping a file, starting a decoder's thread and allocating each report a lack of memory differently."""
    if error is None:
        return False
    return (
        isinstance(error, MemoryError)
        or getattr(error, "errno", None) == errno.ENOMEM
        or getattr(error, "winerror", None) in _WINDOWS_OUT_OF_MEMORY
        or "can't start new thread" in str(error)
        or _is_out_of_memory(error.__cause__)
    )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Format libraries raise errors of every class on damaged files; users get an `InputError`."""
    token = _inside_reader.set(True)
    try:
        yield
    except ImportError:
        raise
    except Exception as error:
        explained = _explained(path, error)
        explained.args = (readable(str(explained)),)
        if explained is error:
            raise
        raise explained from error
    finally:
        _inside_reader.reset(token)
