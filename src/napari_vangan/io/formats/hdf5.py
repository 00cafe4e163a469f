"""A volume in an HDF5 file, such as those of ilastik, Fiji's HDF5 plugin and h5py."""

import json
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.axes import build_scan
from napari_vangan.io.checks import NotAScanError, check_claim
from napari_vangan.io.formats._lazy import SMALL_BYTES, lazily
from napari_vangan.io.formats._units import microns
from napari_vangan.io.names import split_band
from napari_vangan.io.scan import BANDS, Scan

NAME = "HDF5"
SUFFIXES = (".h5", ".hdf5")
_SCAN_NAMES = ("r", "raw", "image", "volume", "data", "scan", "recon", "reconstruction")


def load(path: Path, lazy: bool) -> Scan:
    with open_hdf5(path) as file:
        datasets = _image_datasets(path, file)
        first = datasets[0]
        axes = _axes(first)
        sizes = _sizes(first)
        if len(datasets) > 1:
            check_claim(path, (len(datasets), *first.shape), first.dtype)
            bands = np.stack([dataset[()] for dataset in datasets])
            return build_scan(path, bands, "C" + axes, sizes, channel_names=BANDS)
        if lazy and first.nbytes > SMALL_BYTES:
            return build_scan(path, lazily(_Reopened(path, first), path), axes, sizes)
        check_claim(path, first.shape, first.dtype)
        return build_scan(path, first[()], axes, sizes)


def files(path: Path) -> tuple[Path, ...]:
    with open_hdf5(path) as file:
        _image_datasets(path, file)
    return (path,)


def open_hdf5(path: Path) -> Any:
    import h5py

    return h5py.File(path, "r", locking=False)  # network drives often cannot lock


def check_not_ipasc(path: Path, names: Container[str]) -> None:
    """Refuse the IPASC exchange format, whose 3D array is detectors by time samples by wavelengths."""
    if "binary_time_series_data" in names:
        raise NotAScanError(
            f"{path.name} holds raw photoacoustic signals (IPASC), not an image: "
            "reconstruct it first, then open the volume."
        )


class _Reopened:
    """Opens the file anew for each read, so that no handle keeps other programs from replacing it."""

    def __init__(self, path: Path, dataset: Any) -> None:
        self.path, self.name = path, dataset.name
        self.shape, self.ndim, self.dtype = dataset.shape, dataset.ndim, dataset.dtype
        self.chunks = dataset.chunks or (1,) * (self.ndim - 2) + self.shape[-2:]

    def __getitem__(self, key: Any) -> np.ndarray:
        with open_hdf5(self.path) as file:
            return file[self.name][key]


def _image_datasets(path: Path, file: Any) -> list[Any]:
    """The only volume at any depth in the file, or a pair of bands, or the one that is named as a scan."""
    import h5py

    check_not_ipasc(path, file)
    names: list[str] = []
    file.visit(names.append)
    volumes = [
        item
        for item in map(file.get, names)
        if isinstance(item, h5py.Dataset) and sum(size > 1 for size in item.shape or ()) >= 3
    ]
    if not volumes:
        raise NotAScanError(f"{path.name} holds no 3D array: save the scan in it as a dataset named image.")
    bands = {split_band(volume.name)[1]: volume for volume in volumes}
    if len(volumes) == 2 and set(bands) == set(BANDS) and volumes[0].shape == volumes[1].shape:
        return [bands[name] for name in BANDS]
    named = [volume for volume in volumes if volume.name.rpartition("/")[2].lower() in _SCAN_NAMES]
    if len(named or volumes) > 1:
        listed = ", ".join(repr(volume.name) for volume in volumes[:6])
        raise InputError(f"{path.name} holds several 3D arrays ({listed}): save the scan in a file alone.")
    return named or volumes


def _axes(dataset: Any) -> str:
    """The letters from ilastik's axis tags or HDF5's dimension labels, with Q for an unnamed axis."""
    if "axistags" in dataset.attrs:
        labels = [axis["key"] for axis in json.loads(dataset.attrs["axistags"])["axes"]]
    else:
        labels = [dimension.label for dimension in dataset.dims]
    return "".join(label.upper() if label.upper() in tuple("TCZYX") else "Q" for label in labels)


def _sizes(dataset: Any) -> dict[str, float | None]:
    """HDF5 has no standard for these. `element_size_um`, as z, y and x, is what Fiji and ilastik read."""
    sizes = np.ravel(dataset.attrs.get("element_size_um", ()))
    if len(sizes) != 3 or (sizes == 1).all():
        return {}
    return {axis: microns(str(size), "um") for axis, size in zip("ZYX", sizes, strict=True)}
