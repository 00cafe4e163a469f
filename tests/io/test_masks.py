import dask.array as da
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

from napari_vangan import InputError
from napari_vangan.io import Scan, as_mask, is_mask, read, read_mask

MASK = np.random.default_rng(0).random((5, 6, 7)) > 0.7


@pytest.mark.parametrize("value", [True, np.uint8(1), np.uint8(255), np.uint8(254), np.int8(-1), 255.0])
def test_zero_and_one_other_value(value):
    for mask in (MASK, MASK & False, MASK | True):
        result = as_mask(mask * value)
        assert result.dtype == bool
        np.testing.assert_array_equal(result, mask)


@pytest.mark.parametrize(
    "array",
    [
        MASK + 1,
        MASK * 2 - 1,
        MASK * np.arange(7),
        MASK * 0.9 + 0.05,
        np.where(MASK, 1, np.nan),
        MASK * 0 + 37,
    ],
)
def test_anything_else_is_ambiguous(array):
    with pytest.raises(InputError, match="which values"):
        as_mask(array)


def test_the_user_says_which_values():
    np.testing.assert_array_equal(as_mask(MASK + 1, 2), MASK)
    np.testing.assert_array_equal(as_mask(~MASK * 255, 0), MASK)
    np.testing.assert_array_equal(as_mask(MASK * np.arange(1, 8), range(1, 8)), MASK)
    with pytest.raises(InputError, match="among 1, 2"):
        as_mask(MASK + 1, [3])


def test_fijis_inverted_display_does_not_invert_the_mask(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", MASK * np.uint8(255), photometric="miniswhite")
    np.testing.assert_array_equal(read_mask(tmp_path / "a.tif").data, MASK)


@pytest.mark.parametrize("colour", [(255, 255, 255), (255, 0, 0), (0, 9, 200)])
def test_a_mask_saved_in_colour(tmp_path, colour):
    rgb = MASK[..., None] * np.array(colour, np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", rgb)
    Image.fromarray(rgb[0]).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "a.tif").image(), MASK)
    np.testing.assert_array_equal(read_mask(tmp_path / "a.png").image(), MASK[0])


def test_two_colours_are_ambiguous(tmp_path):
    Image.fromarray(np.array([[[255, 0, 0], [0, 0, 255], [0, 0, 0]]] * 2, np.uint8)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"a\.png holds 0, 255, 16711680"):
        read_mask(tmp_path / "a.png")


def test_real_labels(data):
    assert read_mask(data / "masks/capillary_bed.tif").voxel_size == (5, 0.994, 0.994)
    for name in ("chase_db1/Image_01L_truth.png", "chase_db1/Image_01L_second.png"):
        mask = read_mask(data / "retina" / name).data
        assert mask.ndim == 2 and 0.03 < mask.mean() < 0.15


TUBES = np.zeros((12, 40, 48), bool)
TUBES[3:7, 5:9] = TUBES[5:9, 20:36, 10:14] = True


def save_one_bit(path, white, photometric):
    bits = ~white if photometric == "miniswhite" else white
    tifffile.imwrite(path, bits, photometric=photometric, software="a scanner", metadata=None)


@pytest.mark.parametrize("photometric", ["miniswhite", "minisblack"])
def test_a_one_bit_tiff_is_read_as_it_looks(tmp_path, photometric):
    save_one_bit(tmp_path / "a.tif", TUBES, photometric)
    np.testing.assert_array_equal(read(tmp_path / "a.tif").data, TUBES * 255)


def test_booleans_saved_from_python_stay_as_they_were(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", TUBES)
    np.testing.assert_array_equal(read(tmp_path / "a.tif").data, TUBES * 255)


@pytest.mark.parametrize(
    "save",
    [
        lambda path: save_one_bit(path, ~TUBES, "miniswhite"),
        lambda path: save_one_bit(path, ~TUBES, "minisblack"),
        lambda path: tifffile.imwrite(path, ~TUBES * np.uint8(255)),
        lambda path: tifffile.imwrite(path, ~TUBES * np.uint8(255), photometric="miniswhite"),
        lambda path: tifffile.imwrite(path, ~TUBES[..., None] * np.uint8([255, 255, 255])),
        lambda path: tifffile.imwrite(path, np.where(TUBES[..., None], [255, 0, 0], 255).astype(np.uint8)),
    ],
)
def test_a_mask_on_a_white_background(tmp_path, save):
    save(tmp_path / "a.tif")
    assert is_mask(read(tmp_path / "a.tif"))
    np.testing.assert_array_equal(read_mask(tmp_path / "a.tif").data, TUBES)


def test_a_vessel_that_fills_its_box_is_not_background():
    fat = np.broadcast_to(np.hypot(*np.indices((22, 22, 1))[:2] - 10.5) < 10.4, (22, 22, 60))
    assert fat.mean() > 2 / 3
    np.testing.assert_array_equal(as_mask(fat * 255), fat)
    np.testing.assert_array_equal(as_mask(~TUBES), ~TUBES)


def test_nearly_even_black_and_white_is_ambiguous():
    with pytest.raises(InputError, match="either may be the background"):
        as_mask((np.random.default_rng(0).random(TUBES.shape) < 0.6) * 255)


def test_fijis_inverted_display_does_not_invert_a_png(tmp_path):
    picture = Image.fromarray(TUBES[5] * np.uint8(255))
    picture.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    picture.save(tmp_path / "a.png")
    np.testing.assert_array_equal(read(tmp_path / "a.png").data, TUBES[5] * 255)


@pytest.mark.parametrize(
    "image",
    [
        TUBES,
        TUBES * 255,
        TUBES * -1,
        TUBES * 0.5,
        TUBES + 1,
        TUBES * 2 - 1,
        ndimage.label(TUBES)[0],
        TUBES[5] * 9,
    ],
)
def test_masks_are_recognised(image):
    assert is_mask(image) and is_mask(da.from_array(image, chunks=8))


@pytest.mark.parametrize(
    "image",
    [
        TUBES * 0,
        np.full(TUBES.shape, np.nan),
        TUBES * 190 + 10,
        ndimage.gaussian_filter(TUBES * 1.0, 1),
        ndimage.gaussian_filter(TUBES * np.uint8(255), 1),
        TUBES * np.random.default_rng(0).integers(90, 110, TUBES.shape),
        np.random.default_rng(0).poisson(0.05 + 3 * TUBES),
        np.pad(np.random.default_rng(0).normal(size=TUBES.shape), 9),
    ],
)
def test_scans_are_not_masks(image):
    assert not is_mask(Scan(image, "ZYX"))


def test_a_scan_is_known_without_reading_it_all():
    def block(block_id=None):
        assert block_id[0] == 0, "read beyond the first slices"
        return np.random.default_rng(0).random((16, 512, 512), np.float32)

    assert not is_mask(da.map_blocks(block, chunks=((16,) * 50, 512, 512), meta=np.empty((0, 0, 0), "f4")))
