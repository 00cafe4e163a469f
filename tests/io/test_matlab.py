import h5py
import numpy as np
import pytest
from scipy.io import savemat

from napari_vangan import InputError
from napari_vangan.io import combine_bands, find_scans, read

LOW, HIGH = np.random.default_rng(0).normal(size=(2, 7, 3, 5)).astype(np.float32)


def v5(path, **variables):
    savemat(path, variables)


def v7(path, **variables):
    savemat(path, variables, do_compression=True)


def v73(path, **variables):
    """As MATLAB writes it: a text header, then HDF5 with the axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_group("#refs#")
        for name, value in variables.items():
            if isinstance(value, dict):
                file.create_group(name)
            else:
                file.create_dataset(name, data=np.atleast_2d(value).T, compression="gzip")
    with path.open("rb+") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.fixture(params=[v5, v7, v73])
def save(request):
    return request.param


@pytest.mark.parametrize(
    ("low", "high", "name"),
    [
        ("R_20200101_m1_LF.mat", "R_20200101_m1_HF.mat", "R_20200101_m1"),
        ("R_1_RSOM50_wl1_corrLF.mat", "R_1_RSOM50_wl1_corrHF.mat", "R_1_RSOM50_wl1_corr"),
        ("HF diet_lf.MAT", "HF diet_hf.mat", "HF diet"),
    ],
)
def test_either_band_finds_the_other(tmp_path, save, low, high, name):
    save(tmp_path / low, other=HIGH, R=LOW, reconParams={"dz": 3})
    save(tmp_path / high, R=HIGH)
    for dropped in (low, high):
        scan = read(tmp_path / dropped)
        assert (scan.axes, scan.name, scan.voxel_size, scan.has_bands) == ("CZYX", name, None, True)
        assert scan.sources == (tmp_path / low, tmp_path / high)
        np.testing.assert_array_equal(scan.data, [LOW, HIGH])
    np.testing.assert_array_equal(scan.image(), combine_bands(LOW, HIGH))
    np.testing.assert_array_equal(read(tmp_path / low, channel="HF").image(), HIGH)
    assert find_scans(tmp_path) == ([tmp_path / low], {})


def test_bands_pair_in_any_letter_case(tmp_path, save):
    save(tmp_path / "skin_LF.mat", R=LOW)
    save(tmp_path / "Skin_HF.mat", R=HIGH)
    assert read(tmp_path / "skin_LF.mat").has_bands


def test_both_bands_in_one_file(tmp_path, save):
    save(tmp_path / "mat_flat.mat", R_flat_HF=HIGH, R_flat_LF=LOW)
    np.testing.assert_array_equal(read(tmp_path / "mat_flat.mat").data, [LOW, HIGH])


def test_a_band_alone(tmp_path, save):
    save(tmp_path / "R_1_HF.mat", R=HIGH)
    np.testing.assert_array_equal(read(tmp_path / "R_1_HF.mat").image(), HIGH)


def test_raw_signals_need_reconstructing(tmp_path, save):
    save(tmp_path / "raw.mat", S=LOW[0], positionXY=LOW[1], Fs=5e8)
    with pytest.raises(InputError, match="reconstruct"):
        read(tmp_path / "raw.mat")
    scans, skipped = find_scans(tmp_path)
    assert not scans and "reconstruct" in skipped[tmp_path / "raw.mat"]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"a": LOW, "b": HIGH}, "several"),
        ({"surfSmooth": LOW[0]}, "no 3D array"),
        ({"R": LOW * 1j}, "complex"),
    ],
)
def test_files_with_no_single_image(tmp_path, save, variables, message):
    save(tmp_path / "a.mat", **variables)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.mat")


def test_a_bad_partner_is_named(tmp_path, save):
    save(tmp_path / "a_LF.mat", R=LOW)
    save(tmp_path / "a_HF.mat", R=HIGH[1:])
    with pytest.raises(InputError, match="7×3×5 and 6×3×5"):
        read(tmp_path / "a_LF.mat")
    (tmp_path / "a_HF.mat").write_bytes(b"MATLAB")
    with pytest.raises(InputError, match="a_HF"):
        read(tmp_path / "a_LF.mat")


def test_a_file_cut_short(tmp_path, save):
    path = tmp_path / "mat_flat.mat"
    save(path, R_flat_LF=LOW, R_flat_HF=HIGH)
    whole = path.read_bytes()
    for length in range(0, len(whole), 37 if save is v73 else 1):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError):
            read(path)


def test_a_claim_over_the_limit(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file.create_dataset("R", (5000,) * 3, "f4", chunks=(64,) * 3)
    with pytest.raises(InputError, match="limit of 4 GiB"):
        read(tmp_path / "a.mat")


def test_an_unknown_number_type(tmp_path):
    v5(tmp_path / "a.mat", R=LOW)
    tag = np.array([7, LOW.nbytes], "<u4").tobytes()
    (tmp_path / "a.mat").write_bytes((tmp_path / "a.mat").read_bytes().replace(tag, b"\x63" + tag[1:]))
    with pytest.raises(InputError, match="'R' does not hold"):
        read(tmp_path / "a.mat")


def test_other_kinds_of_variable_are_passed_over(tmp_path):
    others = {"note": "text", "cells": np.array([1, "a"], object), "empty": [], "flag": True, "z": 1j}
    v7(tmp_path / "a.mat", **others, a_volume_with_a_long_name=LOW > 0)
    np.testing.assert_array_equal(read(tmp_path / "a.mat").data, LOW > 0)
