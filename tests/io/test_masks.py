import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_vangan import InputError
from napari_vangan.io import as_mask, read_mask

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
