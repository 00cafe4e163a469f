import numpy as np
import pytest
import SimpleITK as sitk

from napari_vangan import InputError
from napari_vangan.io import read

STACK = np.random.default_rng(0).integers(0, 200, (5, 6, 7))


def save(path, array, spacing=(0.012, 0.02, 0.003), **options):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing(spacing)
    sitk.WriteImage(image, path, **options)
    return path


@pytest.mark.parametrize(("name", "packed"), [("é.mha", False), ("a.mha", True), ("a.mhd", True)])
@pytest.mark.parametrize("dtype", ["u1", "i8", "f4"])
def test_a_volume_from_itk(tmp_path, monkeypatch, name, packed, dtype):
    save(tmp_path / name, STACK.astype(dtype), useCompression=packed)
    monkeypatch.chdir(tmp_path.parent)
    scan = read(f"{tmp_path.name}/{name}")
    assert (scan.voxel_size, len(scan.sources)) == ((3, 20, 12), len(list(tmp_path.iterdir())))
    np.testing.assert_array_equal(scan.image(), STACK)


@pytest.mark.parametrize(("spacing", "note"), [((1, 1, 1), "know none"), ((20, 20, 4), "too large")])
def test_a_spacing_that_is_not_in_millimetres(tmp_path, spacing, note):
    scan = read(save(tmp_path / "a.mha", STACK, spacing))
    assert scan.voxel_size is None and note in scan.size_note


def test_a_missing_data_file_is_named(tmp_path):
    save(tmp_path / "a.mhd", STACK)
    (tmp_path / "a.raw").unlink()
    with pytest.raises(InputError, match=r"a\.raw does not exist"):
        read(tmp_path / "a.mhd")
