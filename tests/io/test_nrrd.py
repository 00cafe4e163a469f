import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

from napari_vangan.io import read

STACK = np.random.default_rng(0).integers(0, 200, (5, 6, 7)).astype(np.int16)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
@pytest.mark.parametrize("channels", [1, 2])
def test_a_turned_volume_from_itk(tmp_path, name, channels):
    image = sitk.GetImageFromArray(STACK if channels == 1 else np.stack([STACK, -STACK], -1), channels > 1)
    image.SetSpacing((0.012, 0.02, 0.003))
    image.SetDirection((0.6, -0.8, 0, 0.8, 0.6, 0, 0, 0, 1))
    sitk.WriteImage(image, tmp_path / name, useCompression=True)
    scan = read(tmp_path / name, channel=0)
    assert (scan.voxel_size, set(scan.sources)) == ((3, 20, 12), set(tmp_path.iterdir()))
    np.testing.assert_array_equal(scan.image(), STACK)


@pytest.mark.parametrize(
    ("header", "voxel_size"),
    [
        ({"spacings": [12, 20, 3], "units": ["microns"] * 3}, (3, 20, 12)),
        (
            {"space dimension": 3, "space directions": np.diag([2, 2, 5]), "space units": ["um"] * 3},
            (5, 2, 2),
        ),
        ({"spacings": [2, 2, 3]}, None),
        ({"space": "left-posterior-superior", "space directions": np.eye(3)}, None),
        ({}, None),
    ],
)
def test_a_size_needs_a_unit(tmp_path, header, voxel_size):
    nrrd.write(str(tmp_path / "a.nrrd"), STACK.T, header)
    scan = read(tmp_path / "a.nrrd")
    assert scan.voxel_size == voxel_size
    np.testing.assert_array_equal(scan.image(), STACK)
