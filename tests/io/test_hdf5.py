import json

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from napari_vangan import InputError
from napari_vangan.io import find_scans, read

STACK = np.random.default_rng(0).random((5, 6, 7)).astype(np.float32)


def save(path, datasets, **attributes):
    with h5py.File(path, "w") as file:
        for name, array in datasets.items():
            file.create_dataset(name, data=array).attrs.update(attributes)
    return path


@pytest.mark.parametrize("lazy", [False, True])
def test_the_only_volume_at_any_depth(tmp_path, monkeypatch, lazy):
    monkeypatch.setattr("napari_vangan.io.formats.hdf5.SMALL_BYTES", 0)
    datasets = {"t0/channel0": STACK, "preview": STACK[0], "gain": 3}
    scan = read(save(tmp_path / "a.H5", datasets, element_size_um=np.float32([4, 0.7, 12])), lazy=lazy)
    assert (scan.axes, scan.voxel_size, isinstance(scan.data, np.ndarray)) == ("ZYX", (4, 0.7, 12), not lazy)
    np.testing.assert_array_equal(scan.data, STACK)


def test_ilastiks_axes(tmp_path):
    tags = json.dumps({"axes": [{"key": key} for key in "xyzc"]})
    scan = read(save(tmp_path / "a.h5", {"exported_data": STACK.T[..., None]}, axistags=tags))
    assert scan.voxel_size is None
    np.testing.assert_array_equal(scan.data, STACK)


def test_choosing_among_volumes(tmp_path):
    np.testing.assert_array_equal(read(save(tmp_path / "a.h5", {"label": -STACK, "raw": STACK})).data, STACK)
    bands = read(save(tmp_path / "a.h5", {"R_HF": -STACK, "R_LF": STACK}))
    assert bands.has_bands
    np.testing.assert_array_equal(bands.data, [STACK, -STACK])
    with pytest.raises(InputError, match=r"several 3D arrays .*'/after', '/before'"):
        read(save(tmp_path / "a.h5", {"before": STACK, "after": STACK}))


def test_raw_ipasc_signals_are_not_an_image(tmp_path):
    signals = {"binary_time_series_data": STACK}
    save(tmp_path / "a.hdf5", signals | {"meta_data/ad_sampling_rate": 4e7})
    savemat(tmp_path / "b.mat", signals)
    for name in ("a.hdf5", "b.mat"):
        with pytest.raises(InputError, match="reconstruct it first"):
            read(tmp_path / name)
    assert find_scans(tmp_path)[0] == []
