"""A folder of numbered slices as one stack."""

import re
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io import reader
from napari_vangan.io.axes import build_scan
from napari_vangan.io.checks import NotAScanError, check_claim, reading, size_text
from napari_vangan.io.names import format_of, is_hidden, stem
from napari_vangan.io.scan import Scan

NAME = "a folder of slices"
SUFFIXES = ()
_DETAIL_SIDE = 128  # pictures are compared on a grid of about this many blocks across
_COMPARED = 8  # slices that are each compared with the next and with a distant one
_NO_CLOSER = 0.8  # neighbours that differ by this share of what distant pictures do are no more alike
_NOT_NOISE = 0.3  # the correlation between adjacent blocks above which a difference has structure
_SLICE_WORD = re.compile(r"(?i)(?<![a-z])(z|slice|plane|section|layer|depth)[-_ ]?\d")
_DIGITS = re.compile(r"\d+")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def load(path: Path, lazy: bool) -> Scan:
    files = slice_files(path)
    first = _slice(files[0])
    if set(map(Path.resolve, files)) <= set(map(Path.resolve, first.sources)):  # one OME-TIFF in many files
        return replace(first, path=path)
    check_claim(path, (len(files), *first.data.shape), first.data.dtype)
    stack = np.empty((len(files), *first.data.shape), first.data.dtype.newbyteorder("="))
    for index, file in enumerate(files):
        one = _slice(file) if index else first
        if "Z" in one.axes or "T" in one.axes:
            raise NotAScanError(
                f"{path.name} holds whole stacks, not slices: open them, or run a study on it."
            )
        if _form(one) != _form(first):
            raise InputError(
                f"{file.name} is {_form(one)}, unlike {files[0].name} ({_form(first)}): "
                f"export it again, or move it out of {path.name}."
            )
        stack[index] = one.data
    sizes = dict(zip("YX", first.known_sizes, strict=True))
    scan = build_scan(path, stack, "Z" + first.axes, sizes, sources=files, channel_names=first.channel_names)
    is_declared = _SLICE_WORD.search(stem(files[0]))
    if not is_declared and _are_unrelated(scan.data if scan.axes == "ZYX" else scan.data[0]):
        raise NotAScanError(
            f"The pictures in {path.name} do not continue from one to the next, so they are not a stack: "
            "open them one by one or as a study. If they are slices, name them z1, z2 and so on."
        )
    return scan


def is_slice(path: Path) -> bool:
    """Whether the file holds one plane, or one of an OME-TIFF's many files."""
    one = _slice(path, lazy=True)
    return len(one.sources) > 1 or not {"Z", "T"} & set(one.axes)


def series_in(folder: Path) -> list[list[Path]]:
    """Groups of two or more pictures whose names differ only in their numbers. Lone files are strays."""
    groups = defaultdict(list)
    for file in sorted(folder.iterdir()):
        if format_of(file) in ("tiff", "pictures") and not is_hidden(file) and not file.is_dir():
            groups[format_of(file), _NUMBER.sub("/", stem(file).lower())].append(file)
    return [files for files in groups.values() if len(files) > 1]


def slice_files(folder: Path) -> list[Path]:
    """The slices by number, with none missing."""
    series = series_in(folder)
    if not series:
        raise NotAScanError(
            f"{folder.name} holds no numbered slices, such as z001.tif and z002.tif: open a scan inside it."
        )
    if len(series) > 1:
        raise InputError(
            f"{folder.name} holds several series ({series[0][0].name}, {series[1][0].name}): "
            "put each in a folder of its own."
        )
    (files,) = series
    counters = [
        column
        for number in (_NUMBER, _DIGITS)  # "1.10" may be a depth, or the tenth slice of scan 1
        for column in zip(*(map(Decimal, number.findall(stem(file))) for file in files), strict=False)
        if len(set(column)) == len(files)
    ]
    if not counters:
        raise InputError(
            f"The files in {folder.name} are not numbered once each (such as {files[0].name} and "
            f"{files[1].name}): put each channel or time point in a folder of its own."
        )
    counter = min(counters, key=lambda column: len(_gaps(column)))  # an index, rather than a time stamp
    named = dict(zip(counter, files, strict=True))
    if gaps := _gaps(counter):
        before, after = (named[number].name for number in gaps[0])
        raise InputError(
            f"{folder.name} lacks a slice between {before} and {after}: copy it in, "
            "or renumber the files if none is missing."
        )
    return [named[number] for number in sorted(named)]


def _gaps(numbers: tuple[Decimal, ...]) -> list[tuple[Decimal, Decimal]]:
    """Steps well over the smallest. Names may count in fives, or give a rounded depth."""
    steps = list(pairwise(sorted(numbers)))
    least = min(after - before for before, after in steps)
    return [(before, after) for before, after in steps if 2 * (after - before) >= 3 * least]


def _are_unrelated(stack: np.ndarray) -> bool:
    """Whether neighbouring pictures show different things, and are no more alike than distant ones.

    The slices of a stack either resemble their neighbours more than others, or differ only by noise.
    """
    count, block = len(stack), max(2, max(stack.shape[1:]) // _DETAIL_SIDE)
    if min(stack.shape[1:]) < 16 * block:  # too few blocks to judge by
        return False
    detail = cache(lambda index: _detail(stack[index], block))
    starts = np.unique(np.linspace(0, count - 2, _COMPARED).astype(int))
    near = np.array([detail(at + 1) - detail(at) for at in starts])
    far = np.array([detail((at + max(2, count // 2)) % count) - detail(at) for at in starts])
    change = np.square(near).mean()
    structure = min((near[:, 1:] * near[:, :-1]).mean(), (near[..., 1:] * near[..., :-1]).mean())
    return bool(structure > _NOT_NOISE * change and change > _NO_CLOSER * np.square(far).mean())


def _detail(picture: np.ndarray, block: int) -> np.ndarray:
    """The picture in blocks, less its shading, at unit contrast."""
    from scipy import ndimage
    from skimage.measure import block_reduce

    whole = picture[tuple(slice(side - side % block) for side in picture.shape)]
    small = block_reduce(np.nan_to_num(whole.astype(np.float32), posinf=0, neginf=0), block, np.mean)
    detail = small - ndimage.uniform_filter(small, 9)
    return detail / (detail.std() or 1)


def _slice(path: Path, lazy: bool = False) -> Scan:
    with reading(path):
        return reader.load(path, lazy)


def _form(one: Scan) -> str:
    sizes = one.known_sizes[-2:]
    pixel = f" at {sizes[0]:.4g}×{sizes[1]:.4g} µm" if all(sizes) else ""
    return f"{size_text(one.data.shape)} {one.data.dtype.name}{pixel}"
