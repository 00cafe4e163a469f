import os
import sys

import h5py
import nrrd
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

from napari_vangan import InputError
from napari_vangan.io import find_label, find_scans, read, scan_name, write_tiff

STACK = np.random.default_rng(0).integers(0, 255, (11, 6, 7)).astype(np.uint8)


def slices(folder, name=lambda index: f"mouse3_z{index + 1}.tif"):
    folder.mkdir()
    for index, plane in enumerate(STACK):
        Image.fromarray(plane).save(folder / name(index))
    return folder


@pytest.mark.parametrize(
    "name",
    [
        lambda index: f"Slice {index}.TIF" if index % 2 else f"slice {index}.tiff",
        lambda index: f"{index * 5:04}.png",
        lambda index: f"depth_{index / 3:.2f}mm.tif",
        lambda index: f"scan1.{index + 1}.tif",
        lambda index: f"t{900 + index**2}_z{index}.tif",
    ],
)
def test_slices_in_natural_order_among_strays(tmp_path, name):
    folder = slices(tmp_path / "tumour 1.5", name)
    for stray in ("Thumbs.db", "notes.txt", "._" + name(0), "._" + name(1), "MAX_projection.tif"):
        (folder / stray).write_bytes(b"stray")
    scan = read(folder)
    assert (scan.axes, scan.name, scan.voxel_size, len(scan.sources)) == ("ZYX", "tumour 1.5", None, 11)
    np.testing.assert_array_equal(scan.data, STACK)


def test_calibrated_slices_give_only_the_lateral_size(tmp_path):
    for index, plane in enumerate(STACK):
        write_tiff(tmp_path / f"{index}.tif", plane, (20, 12))
    assert (read(tmp_path).voxel_size, read(tmp_path).known_sizes) == (None, (None, 20, 12))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.unlink(), "between mouse3_z4.tif and mouse3_z6.tif"),
        (lambda file: file.write_bytes(file.read_bytes()[:-9]), "mouse3_z5.tif is cut short"),
        (lambda file: file.write_bytes(b""), "mouse3_z5.tif is empty"),
        (lambda file: tifffile.imwrite(file, STACK[0, 1:]), "mouse3_z5.tif is 5×7"),
        (lambda file: tifffile.imwrite(file, STACK[0].astype("f4")), "mouse3_z5.tif is 6×7 float32"),
    ],
)
def test_a_bad_slice_is_named(tmp_path, spoil, message):
    folder = slices(tmp_path / "a")
    spoil(folder / "mouse3_z5.tif")
    with pytest.raises(InputError, match=message):
        read(folder)
    assert find_scans(tmp_path) == ([folder], {})


@pytest.mark.parametrize(
    "name",
    [lambda index: f"z{index // 2}_c{index % 2}.tif", lambda index: f"{'LH'[index % 2]}F_{index // 2}.tif"],
)
def test_channels_are_never_interleaved(tmp_path, name):
    with pytest.raises(InputError, match="folder of its own"):
        read(slices(tmp_path / "a", name))


def test_one_ome_tiff_in_many_files(tmp_path):
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="z{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(3)
    )
    for z in range(3):
        xml = (
            '<?xml version="1.0"?>'
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{z}">'
            '<Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint8" SizeX="7" SizeY="6" SizeZ="3" '
            'SizeC="1" SizeT="1" PhysicalSizeX="1" PhysicalSizeY="1" PhysicalSizeZ="5">'
            f"{planes}</Pixels></Image></OME>"
        )
        tifffile.imwrite(tmp_path / f"z{z}.ome.tif", STACK[z], description=xml, metadata=None)
    scan = read(tmp_path)
    assert (scan.voxel_size, len(scan.sources)) == ((5, 1, 1), 3)
    np.testing.assert_array_equal(scan.data, STACK[:3])
    assert find_scans(tmp_path)[0] == [tmp_path / "z0.ome.tif"]
    (tmp_path / "z2.ome.tif").unlink()
    with pytest.raises(InputError, match="missing"):
        read(tmp_path)


def test_a_study_folder(tmp_path):
    strays = [
        "m2_mask.tif",
        "m2_probability.tif",
        "m2_skeleton.tif",
        "m2_truth.tif",
        "m2_figure.png",
        "sheet.csv",
    ]
    for name in ["m10.TIF", "m2.tif", "m3.nii.gz", "broken.mat", "left_region.tif", "._m2.tif", *strays]:
        (tmp_path / name).write_bytes(b"x")
    slices(tmp_path / "m4")
    (tmp_path / "m5.ome.zarr").mkdir()
    (tmp_path / "m2_probability.ome.zarr").mkdir()
    for number in (1, 2):
        write_tiff(tmp_path / "results" / f"m{number}_mask.tif", STACK, None)
        write_tiff(tmp_path / "flat results" / f"m{number}_mask.tif", STACK[0], None)
        (tmp_path / "flat results" / f"m{number}_settings.json").touch()
        write_tiff(tmp_path / "older" / f"m{number}.tif", STACK, None)
    scans, skipped = find_scans(tmp_path)
    assert list(map(scan_name, scans)) == ["broken", "left_region", "m2", "m3", "m4", "m5", "m10"]
    folders = {"m2_probability.ome.zarr", "results", "flat results", "older"}
    assert {path.name for path in skipped} == {*strays, *folders}
    assert {tmp_path / "m2_mask.tif", tmp_path / "m2_truth.tif"} < set(find_scans(tmp_path, masks=True)[0])
    with pytest.raises(InputError, match="whole stacks"):
        read(tmp_path / "older")


@pytest.mark.parametrize(
    ("file", "name"), [("half.mat", "half"), ("a_LF.tif", "a_LF"), ("v1.2.OME.TIFF", "v1.2")]
)
def test_names(file, name):
    assert scan_name(file) == name


def texture(seed, shape, blur):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur)
    return (128 + 30 * field / field.std()).clip(0, 255).astype(np.uint8)


def pictures(folder, stack, name):
    folder.mkdir()
    for number, plane in enumerate(stack, 1):
        Image.fromarray(plane).save(folder / name.format(number))
    return folder


@pytest.mark.parametrize("count", [2, 5, 20])
def test_unrelated_pictures_are_not_a_stack(tmp_path, count):
    field_of_view = np.hypot(*np.indices((96, 96)) - 47.5) < 44
    eyes = texture(0, (count, 96, 96), (0, 2, 2)) * field_of_view
    with pytest.raises(InputError, match="not a stack"):
        read(pictures(tmp_path / "a", eyes, "eye{}.png"))
    assert read(pictures(tmp_path / "b", eyes, "eye_z{}.png")).shape == eyes.shape


@pytest.mark.parametrize("blur", [0, (1, 2, 2), (50, 2, 2)])
@pytest.mark.parametrize("noise", [0, 20])
def test_slices_that_continue_or_differ_by_noise_are_a_stack(tmp_path, blur, noise):
    stack = texture(0, (8, 96, 96), blur) + np.random.default_rng(1).normal(0, noise, (8, 96, 96))
    stack = stack.clip(0, 255).astype(np.uint8)
    np.testing.assert_array_equal(read(pictures(tmp_path / "a", stack, "eye{}.png")).data, stack)


@pytest.mark.parametrize(
    ("files", "scans"),
    [
        ("eye.tif eye_gt.tif eye-Truth.png eye_ROI.tif eye_projection.tif", "eye"),
        ("m1_projection.tif m2_projection.jpg m3.tif m3_skin.tif", "m1_projection m2_projection m3 m3_skin"),
        ("m1_mask.tif m1_truth.tif m2_mask.nii.gz m2_roi.tif", "m1_mask m2_mask"),
        ("m1_settings.json m1_mask.nii.gz m1_figure.png m1_skin.tif m1_edited_0a1b2c_mask.tif", ""),
        ("m1_corrections.tif m1_probability.tif m1_skeleton.tif m1_mesh.ply m1_figure.pdf", ""),
    ],
)
def test_what_a_name_means_depends_on_what_is_beside_it(tmp_path, files, scans):
    for name in files.split():
        (tmp_path / name).write_bytes(b"x")
    assert list(map(scan_name, find_scans(tmp_path)[0])) == scans.split()


def test_finding_labels(tmp_path):
    (tmp_path / "labels").mkdir()
    for name in ("Eye.tif", "eye_GT.png", "eye_mask.tif", "ear.tif", "labels/ear.tif", "labels/eye_mask.tif"):
        (tmp_path / name).touch()
    assert (
        find_label(tmp_path / "Eye.tif") == find_label(tmp_path / "eye_mask.tif") == tmp_path / "eye_GT.png"
    )
    assert find_label(tmp_path / "ear.tif") is None
    assert find_label(tmp_path / "ear.tif", tmp_path / "labels") == tmp_path / "labels/ear.tif"
    assert find_label(tmp_path / "Eye.tif", tmp_path / "labels") == tmp_path / "labels/eye_mask.tif"
    (tmp_path / "eye_truth.tif").touch()
    with pytest.raises(InputError, match="keep one"):
        find_label(tmp_path / "Eye.tif")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("suffix", [".tif", ".npy", ".h5", ".nrrd"])
def test_a_latin_1_name(tmp_path, suffix):
    write_tiff(tmp_path / "a.tif", STACK, None)
    np.save(tmp_path / "a.npy", STACK)
    nrrd.write(str(tmp_path / "a.nrrd"), STACK.T)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["image"] = STACK
    path = (tmp_path / f"a{suffix}").rename(tmp_path / os.fsdecode(f"souris é{suffix}".encode("latin-1")))
    assert path in find_scans(tmp_path)[0]
    assert (read(path).name, read(path).shape) == ("souris é", STACK.shape)
    path.write_bytes(b"")
    with pytest.raises(InputError, match=f"souris é{suffix} is empty"):
        read(path)
