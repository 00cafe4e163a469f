import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from napari_vangan import InputError
from napari_vangan.io import read, write_nifti_mask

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
        ((0.72, 0.72, 1), "mm", (1000, 720, 720)),
        ((1, 1, 2.5), "mm", (2500, 1000, 1000)),
        ((20, 20, 4), "mm", (None, None, None)),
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


@pytest.mark.parametrize("depth_axis", [None, 1, 2])
@pytest.mark.parametrize(("codes", "times"), [((0, 2), 1), ((1, 0), 1), ((1, 1), 2)])
def test_a_mask_overlays_its_scan_in_itk(tmp_path, depth_axis, codes, times):
    affine = np.array([[-0.3, 0.56, 0, 90], [0.4, 0.42, 0, -120], [0, 0, 0.8, -70], [0, 0, 0, 1]])
    image = nibabel.Nifti1Image(np.squeeze([STACK / 7] * times).T, affine, dtype=np.int16)
    image.set_qform(affine, codes[0])
    image.set_sform(affine, codes[1])
    nibabel.save(image, tmp_path / "a.nii")
    scan = read(tmp_path / "a.nii", time=0, depth_axis=depth_axis)
    write_nifti_mask(tmp_path / "a_mask.nii.gz", scan.data > 100.5 / 7, scan)

    original, mask = sitk.ReadImage(tmp_path / "a.nii"), sitk.ReadImage(tmp_path / "a_mask.nii.gz")
    original = original[..., 0] if times > 1 else original
    overlaid = sitk.Resample(mask, original, interpolator=sitk.sitkNearestNeighbor)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(overlaid), STACK > 100)
    np.testing.assert_allclose(mask.GetOrigin(), (-90, 120, -70))
    np.testing.assert_allclose(nibabel.load(tmp_path / "a_mask.nii.gz").affine, affine, atol=1e-6)
