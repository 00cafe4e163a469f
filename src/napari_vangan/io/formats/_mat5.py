"""Numeric arrays in MATLAB v5 files. scipy's reader is not used: a damaged file can crash its process."""

import math
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_vangan.io.checks import MAX_DEFLATE_RATIO, damaged

_HEADER = 128
_START = 1024  # bytes enough for a variable's flags, shape and name
_MATRIX, _COMPRESSED = 14, 15
_NUMERIC_CLASSES = range(6, 16)
_COMPLEX = 0x800
_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}


class Variable(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: str
    read: Callable[[], np.ndarray]


class _Entry(NamedTuple):
    path: Path
    offset: int
    length: int
    is_compressed: bool


def numeric_variables(path: Path) -> Iterator[Variable]:
    size = path.stat().st_size
    with path.open("rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(_HEADER)[_HEADER - 2 :])
        if not order or size == _HEADER:
            raise damaged(path, "it does not start as a MATLAB v5 or v7.3 file does")
        while (at := file.tell()) < size:
            kind, length = struct.unpack(order + "II", file.read(8).ljust(8, b"\xff"))
            if at + 8 + length > size or kind not in (_MATRIX, _COMPRESSED):
                raise damaged(path, "it ends before its variables do")
            start = file.read(min(length, 4 * _START))
            file.seek(at + 8 + length)
            if kind == _COMPRESSED:
                start = zlib.decompressobj().decompress(start, _START)[8:]
            if variable := _variable(_Entry(path, at + 8, length, kind == _COMPRESSED), start, order):
                yield variable


def _variable(entry: _Entry, start: bytes, order: str) -> Variable | None:
    elements = _elements(start, order)
    (flags,) = struct.unpack_from(order + "I", start, next(elements)[1].start)
    if flags & 0xFF not in _NUMERIC_CLASSES:
        return None
    shape = tuple(np.frombuffer(start[next(elements)[1]], order + "i4").tolist())
    name = start[next(elements)[1]].decode("latin-1")
    kind, span = next(elements)
    room = entry.length * (MAX_DEFLATE_RATIO if entry.is_compressed else 1)
    dtype = order + _TYPES.get(kind, "V0")
    if not span.start + math.prod(shape) * np.dtype(dtype).itemsize == span.stop <= room:
        raise damaged(entry.path, f"{name!r} does not hold what its header says")
    return Variable(
        name, shape, "c16" if flags & _COMPLEX else dtype, partial(_array, entry, span, shape, dtype)
    )


def _elements(start: bytes, order: str) -> Iterator[tuple[int, slice]]:
    """Each element's type, and where its bytes lie."""
    at = 0
    while True:
        kind, length = struct.unpack_from(order + "II", start, at)
        if kind >> 16:  # four bytes or fewer are packed into the tag
            yield kind & 0xFFFF, slice(at + 4, at + 4 + (kind >> 16))
            at += 8
        else:
            yield kind, slice(at + 8, at + 8 + length)
            at += 8 + length + -length % 8


def _array(entry: _Entry, span: slice, shape: tuple[int, ...], dtype: str) -> np.ndarray:
    with entry.path.open("rb") as file:
        file.seek(entry.offset)
        content = memoryview(file.read(entry.length))
    if entry.is_compressed:
        stream = zlib.decompressobj()
        content = memoryview(stream.decompress(content, span.stop + _START))[8:]
        if not stream.eof:
            raise damaged(entry.path, "a variable does not end where its header says")
    return np.frombuffer(content[span], dtype).reshape(shape, order="F")
