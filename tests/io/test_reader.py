import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_vangan import InputError
from napari_vangan.io import Scan, combine_bands, read
from napari_vangan.io.formats import pictures

HYPERSTACK = np.random.default_rng(0).integers(0, 255, (2, 5, 3, 6, 7)).astype(np.uint8)
STACK = HYPERSTACK[0, :, 0]


@pytest.fixture
def hyperstack(tmp_path):
    sizes = {"PhysicalSizeZ": 4, "PhysicalSizeY": 2, "PhysicalSizeX": 1}
    metadata = {"axes": "TZCYX", "Channel": {"Name": ["DAPI", "FITC", "CD31"]}, **sizes}
    tifffile.imwrite(tmp_path / "a.ome.tif", HYPERSTACK, photometric="minisblack", metadata=metadata)
    return tmp_path / "a.ome.tif"


def test_channel_and_time_must_be_chosen(hyperstack):
    scan = read(hyperstack)
    assert (scan.axes, scan.name, scan.channel_names) == ("TCZYX", "a", ("DAPI", "FITC", "CD31"))
    with pytest.raises(InputError, match="2 time points"):
        scan.image()
    with pytest.raises(InputError, match="3 channels"):
        read(hyperstack, time=0).image()
    for channel in (2, "2", "cd31"):
        np.testing.assert_array_equal(read(hyperstack, time=1, channel=channel).image(), HYPERSTACK[1, :, 2])


@pytest.mark.parametrize("choice", [{"channel": 3}, {"channel": "GFP"}, {"time": -1}, {"depth_axis": 3}])
def test_a_choice_that_is_not_there(hyperstack, choice):
    with pytest.raises(InputError, match=str(*choice.values())):
        read(hyperstack, **choice)


@pytest.mark.parametrize(
    ("axis", "index", "sizes"), [(0, 0, (4, 2, 1)), ("y", 1, (2, 4, 1)), (-1, 2, (1, 4, 2))]
)
def test_the_voxel_size_moves_with_the_depth_axis(hyperstack, axis, index, sizes):
    scan = read(hyperstack, time=0, depth_axis=axis)
    assert (scan.axes, scan.voxel_size) == ("CZYX", sizes)
    np.testing.assert_array_equal(scan.data[0], np.moveaxis(STACK, index, 0))


def test_slices_saved_as_frames(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, metadata={"axes": "TYX"})
    with pytest.raises(InputError, match="depth axis to 0"):
        read(tmp_path / "a.tif").image()
    np.testing.assert_array_equal(read(tmp_path / "a.tif", depth_axis=0).image(), STACK)


@pytest.mark.parametrize("at", [0, 1, 3])
def test_the_shortest_of_four_unnamed_axes_is_channels(tmp_path, at):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([STACK, STACK // 2], at), photometric="minisblack")
    np.testing.assert_array_equal(read(tmp_path / "a.tif", channel=1).image(), STACK // 2)


def test_a_colour_stack_is_grey_or_bands_or_channels(tmp_path):
    def saved(*colours):
        tifffile.imwrite(tmp_path / "a.tif", np.stack(colours, -1), imagej=True, metadata={"axes": "ZYXS"})
        return read(tmp_path / "a.tif")

    np.testing.assert_array_equal(saved(STACK, STACK, STACK).image(), STACK)
    np.testing.assert_array_equal(saved(STACK, ~STACK, 0 * STACK).image(), combine_bands(STACK, ~STACK))
    assert saved(STACK, ~STACK, STACK).channel_names == ("red", "green", "blue")


def test_bands_count_equally_whatever_their_gain():
    low, high = np.zeros((2, 4, 5, 6), np.float32)
    low[0], high[1], high[2, 0, 0] = 1000, 2, np.nan
    combined = combine_bands(low, high)
    assert combined.dtype == np.float32
    assert combined[0, 0, 0] == combined[1, 0, 0] == pytest.approx(0.5)
    assert not combine_bands(0 * low, 0 * low).any()


@pytest.mark.parametrize(
    ("mode", "axes"), [("L", "YX"), ("LA", "YX"), ("RGB", "YXS"), ("RGBA", "YXS"), ("P", "YXS")]
)
def test_png(tmp_path, mode, axes):
    Image.fromarray(STACK[0]).convert(mode).save(tmp_path / "a.PNG", dpi=(1270, 1270))
    scan = read(tmp_path / "a.PNG")
    assert (scan.axes, scan.voxel_size) == (axes, None)
    np.testing.assert_array_equal(scan.data, STACK[0] if axes == "YX" else np.dstack([STACK[0]] * 3))


def test_sixteen_bit_png_keeps_its_values(tmp_path):
    Image.fromarray(STACK[0] * np.uint16(200)).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read(tmp_path / "a.png").data, STACK[0] * np.uint16(200))


def test_a_fundus_photograph(data):
    path = data / "retina/chase_db1/Image_01L.jpg"
    picture = read(path).image()
    assert picture.shape == (960, 999, 3)
    np.testing.assert_array_equal(read(path, channel="green").image(), picture[..., 1])


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_picture_cut_short(tmp_path, name):
    path = tmp_path / name
    Image.fromarray(np.tile(STACK[0], (4, 4))).save(path)
    whole = path.read_bytes()
    for length in range(0, len(whole) - 12, 3):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=name):
            read(path)


def test_a_picture_over_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 41)
    Image.fromarray(STACK[0]).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="limit of 41"):
        read(tmp_path / "a.png")


@pytest.mark.parametrize(
    "suffix",
    [".tif", ".mat", ".nii", ".nii.gz", ".png", ".zarr", ".h5", ".npy", ".nrrd", ".mha", ".dcm", ".docx"],
)
@pytest.mark.parametrize(
    ("content", "message"), [(None, "does not exist"), (b"", "empty"), (b"text\n" * 99, "not")]
)
def test_bad_input_gets_one_line(tmp_path, suffix, content, message, capfd):
    path = tmp_path / f"scan{suffix}"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=rf"\A.*scan{suffix}.*{message}.*: .*\Z"):
        read(path)
    assert capfd.readouterr().err == ""


def test_format_libraries_wait_until_they_are_needed(hyperstack):
    code = "import sys, napari_vangan as vg; vg.read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code, hyperstack], capture_output=True, text=True, check=True
    )
    assert not {"scipy", "h5py", "nibabel", "zarr", "dask", "pandas", "PIL", "pydicom", "nrrd"} & set(
        loaded.stdout.split()
    )


@pytest.mark.parametrize(("first", "second"), [(1, 2), (2, 1), (2, 0), (2, 2)])
def test_choosing_later_gives_what_reading_does(hyperstack, first, second):
    later = read(hyperstack, depth_axis=first, time=1).select(channel="FITC", time=1, depth_axis=second)
    direct = read(hyperstack, channel=1, time=1, depth_axis=second)
    assert (later.channel, later.time, later.depth_axis) == (1, 1, second)
    assert (later.axes, later.shape, later.voxel_size) == (direct.axes, direct.shape, direct.voxel_size)
    np.testing.assert_array_equal(later.data, direct.data)


def test_a_colour_stack_from_elsewhere_follows_the_same_rule():
    assert Scan(np.stack([STACK, ~STACK, 0 * STACK], -1), "ZYXS").select().has_bands
