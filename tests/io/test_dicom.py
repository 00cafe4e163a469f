import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from napari_vangan import InputError
from napari_vangan.io import find_scans, read

STACK = np.random.default_rng(0).integers(-900, 900, (5, 16, 17)).astype(np.int16)
SHUFFLED = (3, 0, 4, 1, 2)


def series(folder, name="s{}.dcm", place=lambda z: (9 - 0.5 * z, 2, 7), **tags):
    """Sagittal slices whose names and numbers do not follow their positions."""
    folder.mkdir(exist_ok=True)
    series_id = uid.generate_uid()
    for z, number in enumerate(SHUFFLED):
        one = pydicom.Dataset()
        one.set_pixel_data(STACK[z], "MONOCHROME2", 16)
        one.update({"SOPClassUID": uid.CTImageStorage, "SeriesInstanceUID": series_id, "Modality": "CT"})
        one.update({"InstanceNumber": number, "PixelSpacing": [0.2, 0.3], "SliceThickness": 2})
        one.update({"ImagePositionPatient": list(place(z)), "ImageOrientationPatient": [0, 1, 0, 0, 0, -1]})
        one.update(tags)
        one.save_as(folder / name.format(number), enforce_file_format=True)
    return folder


@pytest.mark.parametrize("name", ["s{}.DCM", "IM000{}"])
def test_a_series_is_ordered_and_spaced_by_position_as_itk_does(tmp_path, name):
    folder = series(tmp_path / "a", name, RescaleSlope=2, RescaleIntercept=-1024)
    (folder / "notes.txt").write_text("stray")
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    for path in (folder, folder / name.format(2)):
        scan = read(path)
        assert (scan.axes, scan.voxel_size, len(scan.sources)) == ("ZYX", (500, 200, 300), 5)
        np.testing.assert_array_equal(scan.data, 2 * STACK - 1024)
        np.testing.assert_array_equal(scan.data, sitk.GetArrayFromImage(image))
    assert find_scans(tmp_path) == ([folder], {})


def test_two_series_in_one_folder(tmp_path):
    series(series(tmp_path, "a{}.dcm"), "b{}.dcm")
    with pytest.raises(InputError, match="2 DICOM series"):
        read(tmp_path)
    assert read(tmp_path / "b3.dcm").shape == STACK.shape
    assert find_scans(tmp_path) == ([tmp_path / "a0.dcm", tmp_path / "b0.dcm"], {})


def test_a_missing_or_damaged_slice(tmp_path):
    middle = series(tmp_path) / "s4.dcm"
    whole = middle.read_bytes()
    for length in range(0, len(whole), 37):
        middle.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"s4\.dcm"):
            read(tmp_path)
    middle.write_bytes(whole[:200])
    assert find_scans(tmp_path)[0] == [tmp_path / "s0.dcm", middle]
    middle.unlink()
    with pytest.raises(InputError, match="not evenly spaced"):
        read(tmp_path)


def test_a_lone_slice_is_a_picture(tmp_path):
    (series(tmp_path / "a") / "s3.dcm").rename(tmp_path / "s3.dcm")
    scan = read(tmp_path / "s3.dcm")
    assert (scan.axes, scan.voxel_size) == ("YX", (200, 300))


def test_a_tilted_gantry(tmp_path):
    with pytest.raises(InputError, match="tilted"):
        read(series(tmp_path, place=lambda z: (z, 0.25 * z, 0)))


@pytest.mark.parametrize("compressor", ["", "JPEG", "JPEG2000"])
def test_one_file_of_many_frames(tmp_path, compressor):
    image = sitk.GetImageFromArray(STACK.astype(np.uint16))
    image.SetSpacing((0.012, 0.02, 0.003))
    sitk.WriteImage(image, tmp_path / "a.dcm", useCompression=bool(compressor), compressor=compressor)
    scan = read(tmp_path / "a.dcm")
    assert scan.voxel_size == (3, 20, 12)
    np.testing.assert_array_equal(scan.data, STACK.astype(np.uint16))


def test_a_signed_slice_in_lossless_jpeg(tmp_path):
    sitk.WriteImage(
        sitk.GetImageFromArray(STACK[0]), tmp_path / "a.dcm", useCompression=True, compressor="JPEG"
    )
    assert pydicom.dcmread(tmp_path / "a.dcm").file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1
    np.testing.assert_array_equal(read(tmp_path / "a.dcm").data, STACK[0])
