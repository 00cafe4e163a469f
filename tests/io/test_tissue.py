import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

from napari_vangan.io import Scan, content_box, read, scanned_region

NOISE = np.random.default_rng(0).normal(size=(40, 64, 64)).astype(np.float32)
FRAME = ((0, 3), (20, 1), (5, 0))
INSIDE = (slice(0, 40), slice(20, 84), slice(5, 69))
REAL = [
    "phantoms/rsom_planar",
    "phantoms/rsom_skin",
    "phantoms/rsom_envelope",
    "phantoms/pact_bowl",
    "pact/human_vessel",
    "two_photon/burgess2014_tgMouse",
    "two_photon/santos2015_lowContrastVessels",
]


def tissue(kind, shape):
    z, y, x = np.meshgrid(*[np.linspace(-1, 1, size) for size in shape], indexing="ij")
    return {
        "cylinder": np.hypot(y, x) < 0.9,
        "dome": z**2 + y**2 + x**2 < 1,
        "under a surface": z > -0.5 + 0.2 * np.sin(3 * x) * np.cos(2 * y),
        "missing corner": (x < 0.3) | (y < 0.3),
    }[kind]


@pytest.mark.parametrize("fill", [0, -7, np.nan])
@pytest.mark.parametrize("wrap", [np.asarray, lambda array: da.from_array(array, chunks=32)])
def test_a_frame(fill, wrap):
    framed = wrap(np.pad(NOISE, FRAME, constant_values=fill))
    assert content_box(framed) == INSIDE
    np.testing.assert_array_equal(scanned_region(framed), np.pad(np.ones(NOISE.shape, bool), FRAME))


def test_a_colour_picture_has_a_flat_region():
    picture = np.pad(np.moveaxis(NOISE[:3], 0, -1), (*FRAME[1:], (0, 0)))
    expected = np.pad(np.ones(NOISE.shape[1:], bool), FRAME[1:])
    np.testing.assert_array_equal(scanned_region(Scan(picture, "YXS")), expected)


def test_a_stack_three_voxels_wide_is_not_colour():
    pad = (*FRAME[:2], (0, 0))
    stack = np.pad(NOISE[..., :3], pad)
    for image in (stack, Scan(stack, "ZYX")):
        np.testing.assert_array_equal(scanned_region(image), np.pad(np.ones((40, 64, 3), bool), pad))


@pytest.mark.parametrize("image", [NOISE, 0 * NOISE, NOISE * np.nan, NOISE[:3], NOISE[0], NOISE[:1, :2, :2]])
def test_nothing_to_trim(image):
    assert image[content_box(image)].shape == image.shape
    assert scanned_region(image) is None


@pytest.mark.parametrize("kind", ["cylinder", "dome", "under a surface", "missing corner"])
@pytest.mark.parametrize(("name", "error"), [("phantoms/rsom_skin", 0.01), ("phantoms/rsom_planar", 0.03)])
def test_irregular_margins(data, name, error, kind):
    scan = read(data / f"{name}.tif").data
    truth = tissue(kind, scan.shape)
    assert (scanned_region(scan * truth) != truth).sum() < error * truth.sum()


@pytest.mark.parametrize("image", [NOISE, NOISE[:3], NOISE.clip(0)])
@pytest.mark.parametrize("fill", [0, np.nan])
def test_a_round_field(image, fill):
    truth = tissue("cylinder", image.shape)
    assert (scanned_region(np.where(truth, image, fill)) != truth).mean() < 0.02


@pytest.mark.parametrize("name", REAL)
def test_clipped_and_dark_scans_have_no_margin(data, name):
    scan = read(data / f"{name}.tif").data
    assert scanned_region(scan) is None
    assert scanned_region(scan.clip(0)) is None
    assert scanned_region(np.pad(scan, FRAME)).sum() == scan.size


@pytest.mark.parametrize("blur", [0, 1, 3])
def test_clipped_noise_has_no_margin(blur):
    assert scanned_region(ndimage.gaussian_filter(NOISE, blur).clip(0)) is None


@pytest.mark.parametrize("blur", [0, 1])
def test_vessels_on_a_blank_background_are_not_the_tissue(blur):
    vessels = np.zeros_like(NOISE)
    vessels[10:14, 20:24, 5:60] = vessels[8:30, 40:44, 30:34] = vessels[25:29, 5:60, 10:14] = 1
    assert scanned_region(ndimage.gaussian_filter(vessels, blur)) is None


@pytest.mark.parametrize("fill", [0, 10])
@pytest.mark.parametrize("radius", [1.5, 4, 14])
@pytest.mark.parametrize("kind", ["mask", "blurred", "thresholded", "noisy"])
def test_one_vessel_on_a_blank_background_is_not_the_tissue(kind, radius, fill):
    z, y, x = np.indices((56, 64, 64))
    tube = (np.hypot(z - 27.5, y - 31.5) < radius) & (abs(x - 30) < 25)
    blurred = ndimage.gaussian_filter(100.0 * tube, 1.5)
    signal = {
        "mask": 100 * tube,
        "blurred": blurred,
        "thresholded": np.where(blurred > 0.2 * blurred.max(), blurred, 0),
        "noisy": tube * np.random.default_rng(0).normal(100, 10, tube.shape),
    }[kind]
    assert scanned_region(signal + fill, tube) is None


@pytest.mark.parametrize("name", ["phantoms/rsom_skin", "phantoms/pact_bowl", "cases/dense"])
def test_a_scan_whose_background_was_zeroed_is_all_tissue(data, name):
    scan, vessels = read(data / f"{name}.tif").data, read(data / f"{name}_truth.tif").data > 0
    assert scanned_region(scan * vessels, vessels) is None
    assert scanned_region(np.pad(scan, FRAME), np.pad(vessels, FRAME)).sum() == scan.size


def test_the_box_round_one_vessel_is_no_frame():
    image = np.zeros_like(NOISE)
    image[10:16, 20:26, 5:60] = NOISE[:6, :6, :55]
    assert image[content_box(image)].shape == image.shape


def test_padding_is_the_same_when_it_is_found_in_slabs(monkeypatch):
    z, y, x = np.ogrid[:200, :48, :48]
    scan = np.random.default_rng(0).normal(size=(200, 48, 48)) * (
        np.hypot(y - 24, x - 24) < 18 + 8 * np.sin(z / 20)
    )
    whole = scanned_region(scan)
    monkeypatch.setattr("napari_vangan.io.tissue._SLAB_VOXELS", 1)
    assert not whole.all()
    np.testing.assert_array_equal(scanned_region(scan), whole)
