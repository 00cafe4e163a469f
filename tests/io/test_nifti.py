import nibabel
import numpy as np
import pytest

from napari_vangan import InputError
from napari_vangan.io import read

STACK = np.random.default_rng(0).integers(1, 200, (5, 6, 7)).astype(np.int16)


def save(path, stack, spacing=(1, 1, 1), unit="mm", kind=nibabel.Nifti1Image, **options):
    image = kind(stack.T, np.diag([*spacing, 1]), **options)
    image.header.set_xyzt_units(unit)
    nibabel.save(image, path)
    return path


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("name", ["a.b.nii", "a.b.NII.GZ"])
def test_axes_and_spacing(tmp_path, kind, name):
    header = kind.header_class(endianness=">")
    header.set_data_dtype(np.int16)
    scan = read(save(tmp_path / name, STACK, (0.012, 0.02, 0.003), kind=kind, header=header))
    assert (scan.axes, scan.name, scan.voxel_size, scan.data.dtype) == ("ZYX", "a.b", (3, 20, 12), np.int16)
    np.testing.assert_array_equal(scan.data, STACK)


@pytest.mark.parametrize(
    ("spacing", "unit", "known"),
    [
        ((1, 1, 1), "mm", (None, None, None)),
        ((1, 1, 1), "micron", (None, None, None)),
        ((20, 20, 4), "unknown", (None, None, None)),
        ((0.02, 0.02, 1), "mm", (None, 20, 20)),
        ((1, 1, 5), "micron", (5, 1, 1)),
    ],
)
def test_a_spacing_that_means_nothing(tmp_path, spacing, unit, known):
    assert read(save(tmp_path / "a.nii", STACK, spacing, unit)).known_sizes == known


def test_scaling_is_applied(tmp_path):
    path = save(tmp_path / "a.nii", STACK / 7 - 3, dtype=np.int16)
    np.testing.assert_allclose(read(path).data, STACK / 7 - 3, atol=1e-3)


def test_bands_packed_as_rgb(tmp_path):
    packed = np.zeros(STACK.shape, [("R", "u1"), ("G", "u1"), ("B", "u1")])
    packed["R"], packed["G"] = STACK, STACK // 2
    scan = read(save(tmp_path / "a_rgb.nii.gz", packed))
    assert scan.channel_names == ("LF", "HF") and scan.image().shape == STACK.shape
    np.testing.assert_array_equal(scan.data, [STACK, STACK // 2])


def test_time_points(tmp_path):
    path = save(tmp_path / "a.nii", np.stack([STACK, -STACK]))
    np.testing.assert_array_equal(read(path, time=1).image(), -STACK)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_a_file_cut_at_any_byte(tmp_path, name):
    path = save(tmp_path / name, STACK)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError):
            read(path)


@pytest.mark.parametrize(("side", "message"), [(30_000, "limit"), (900, "fewer voxels")])
def test_a_header_that_claims_too_much(tmp_path, side, message):
    header = nibabel.Nifti1Header()
    header.set_data_shape((side,) * 3)
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(100))
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.nii")
