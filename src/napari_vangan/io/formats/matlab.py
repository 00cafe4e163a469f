"""RSOM reconstructions in MATLAB files, v5 and v7.3. Arrays keep the axis order that MATLAB shows."""

from functools import partial
from pathlib import Path

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.axes import build_scan
from napari_vangan.io.checks import NotAScanError, check_claim, check_present, reading, size_text
from napari_vangan.io.formats._mat5 import Variable, numeric_variables
from napari_vangan.io.formats.hdf5 import check_not_ipasc, open_hdf5
from napari_vangan.io.names import format_of, split_band, stem
from napari_vangan.io.scan import BANDS, Scan

NAME = "MATLAB"
SUFFIXES = (".mat",)


def load(path: Path, lazy: bool) -> Scan:
    sources = _band_files(path)
    arrays: list[np.ndarray] = []
    for file in sources:
        with reading(file):
            check_present(file)
            variables = _image_variables(file)
            for variable in variables:
                check_claim(file, (len(sources) * len(variables), *variable.shape), variable.dtype)
                arrays.append(variable.read())
    if len(arrays) == 1:
        return build_scan(path, arrays[0], sources=sources)
    if len(arrays) > 2 or arrays[0].shape != arrays[1].shape:
        sizes = " and ".join(size_text(array.shape) for array in arrays)
        raise InputError(f"The bands of {path.name} do not match ({sizes}): use two from one reconstruction.")
    bands = np.stack(arrays, out=np.empty((2, *arrays[0].shape), np.result_type(*arrays)))
    return build_scan(path, bands, "C" + "Q" * arrays[0].ndim, sources=sources, channel_names=BANDS)


def files(path: Path) -> tuple[Path, ...]:
    try:
        with reading(path):
            _image_variables(path)
    except NotAScanError:
        raise
    except InputError:
        pass  # a damaged band is still one of its pair, and loading it names the fault
    return _band_files(path)


def _band_files(path: Path) -> tuple[Path, ...]:
    """The low and high bands' files, or this file alone if it has no partner."""
    start, band = split_band(stem(path))
    if band:
        other = BANDS[1 - BANDS.index(band)]
        for sibling in sorted(path.parent.iterdir()):
            its_start, its_band = split_band(stem(sibling))
            # On Windows and macOS, `path` may have been typed in another letter case than the files have.
            if format_of(sibling) == "matlab" and (its_start.lower(), its_band) == (start.lower(), other):
                return (path, sibling) if band == BANDS[0] else (sibling, path)
    return (path,)


def _image_variables(path: Path) -> list[Variable]:
    """`R`, else a pair of bands, else the only volume. Reads no pixels."""
    found = {variable.name: variable for variable in _variables(path)}
    if "R" in found and min(found["R"].shape) > 1:
        return [found["R"]]
    volumes = [variable for variable in found.values() if sum(size > 1 for size in variable.shape) >= 3]
    if {"S", "positionXY"} <= found.keys():
        raise NotAScanError(
            f"{path.name} holds raw RSOM signals, not an image: reconstruct it first, "
            "then open the _LF.mat or _HF.mat file."
        )
    check_not_ipasc(path, found)
    if not volumes:
        raise NotAScanError(f"{path.name} holds no 3D array: save the scan in it as a variable named R.")
    bands = {split_band(variable.name): variable for variable in volumes}
    pairs = [[bands[start, name] for name in BANDS] for start in _paired_starts(list(bands))]
    if len(pairs) == 1:
        return pairs[0]
    if len(volumes) > 1:
        names = ", ".join(repr(variable.name) for variable in volumes[:6])
        raise InputError(f"{path.name} holds several 3D arrays ({names}): save the scan alone, named R.")
    if split_band(volumes[0].name)[1] and not split_band(stem(path))[1]:
        raise InputError(
            f"{path.name} holds {volumes[0].name!r} without the other band: copy or save it again, "
            "with both bands or with one named R."
        )
    return volumes


def _paired_starts(names: list[tuple[str, str | None]]) -> list[str]:
    return [start for start, band in names if band == BANDS[0] and (start, BANDS[1]) in names]


def _is_hdf5(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(516)
    return b"\x89HDF" in (start[:4], start[512:])


def _variables(path: Path) -> list[Variable]:
    """The numeric arrays at the top of the file."""
    if not _is_hdf5(path):
        return list(numeric_variables(path))

    import h5py

    with open_hdf5(path) as file:
        items = [
            (name, file[name]) for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink)
        ]
        return [
            Variable(
                name,
                item.shape[::-1],
                "c16" if item.dtype.names else item.dtype.str,
                partial(_hdf5_array, path, name),
            )
            for name, item in items
            if isinstance(item, h5py.Dataset) and item.shape and item.dtype.kind in "buifcV"
        ]


def _hdf5_array(path: Path, name: str) -> np.ndarray:
    with open_hdf5(path) as file:
        return file[name][()].T  # HDF5 lists MATLAB's axes backwards
